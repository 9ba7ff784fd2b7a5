// Writes an einsum as MatMul, Mul, ReduceSum and Transpose, for which every runtime has fast
// kernels. The labels of each pair of operands fall into a batch, rows, columns and those that are
// summed, so "bik,bjk->bij" is a MatMul with the second operand transposed. A diagonal becomes a
// mask.

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "eteq/onnx/export/exporter.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/lists.hpp"

namespace teq::onnx {
namespace {

using detail::joined;

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

std::string spelled(const Labels& labels) {
    std::string text;
    for (const int label : labels) text += letters[label];
    return text;
}

bool has_label(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Labels with_labels_of(Labels labels, const Labels& others, bool shared = true) {
    std::erase_if(labels, [&](int label) { return has_label(others, label) != shared; });
    return labels;
}

/// The first axis whose label an earlier axis has too, and that earlier one.
std::optional<std::pair<int, int>> repeated_axes(const Labels& labels) {
    for (int axis = 0; axis < std::ssize(labels); ++axis)
        if (const int first = index_of(labels, labels[axis]); first < axis)
            return std::pair{first, axis};
    return {};
}

Expr diagonal_mask(const Dim& size, std::pair<int, int> axes, int rank) {
    const auto positions = [&](int axis) {
        return expand_dims(arange(size), detail::consecutive(rank - axis - 1, 1));
    };
    return equal(positions(axes.first), positions(axes.second));
}

/// The einsum with one diagonal turned into a mask; undefined if it has none.
Expr without_a_diagonal(const Expr& node) {
    auto [inputs, output, sizes] = node.attribute<Contraction>();
    std::vector<Expr> operands{node.operands().begin(), node.operands().end()};
    if (const auto axes = repeated_axes(output)) {
        output[axes->second] = static_cast<int>(sizes.size());
        return where(diagonal_mask(node.dim(axes->first), *axes, node.rank()),
                     einsum(operands, inputs, output, node.shape()), 0);
    }
    for (std::size_t k = 0; k < inputs.size(); ++k)
        if (const auto axes = repeated_axes(inputs[k])) {
            Expr& x = operands[k];
            x = sum(where(diagonal_mask(x.dim(axes->first), *axes, x.rank()), x, 0), axes->second);
            inputs[k].erase(inputs[k].begin() + axes->second);
            return einsum(operands, inputs, output, node.shape());
        }
    return {};
}

class ContractionWriter {
public:
    ContractionWriter(Exporter& out, const Expr& node)
        : out_{out}, form_{node.attribute<Contraction>()}, dtype_{out.stored(node.dtype())} {}

    /// A written value, and the label of each of its axes.
    struct Term {
        Exporter::Name name;
        Labels labels;
    };

    /// Sums over the labels that are not `needed`.
    Term summed(const Term& x, const Labels& needed) {
        std::vector<int> axes;
        bool only_units = true;
        for (int axis = 0; axis < std::ssize(x.labels); ++axis) {
            if (has_label(needed, x.labels[axis])) continue;
            axes.push_back(axis);
            only_units &= form_.sizes[x.labels[axis]] == 1;
        }
        if (axes.empty()) return x;
        return {only_units ? out_.add("Squeeze", {x.name, out_.integers(axes)})
                           : out_.reduced("ReduceSum", x.name, axes),
                with_labels_of(x.labels, needed)};
    }

    /// x with an axis for each of `order`, of size 1 where it has none.
    Exporter::Name arranged(const Term& x, const Labels& order) {
        Extents permutation;
        std::vector<int> added;
        for (int axis = 0; axis < std::ssize(order); ++axis)
            if (const int found = index_of(x.labels, order[axis]); found >= 0)
                permutation.push_back(found);
            else
                added.push_back(axis);
        const auto name = std::ranges::is_sorted(permutation)
                              ? x.name
                              : out_.add("Transpose", {x.name}, {{"perm", permutation}});
        return added.empty() ? name : out_.add("Unsqueeze", {name, out_.integers(added)});
    }

    Term product(Term a, Term b, const Labels& needed) {
        a = summed(a, joined(needed, b.labels));
        b = summed(b, joined(needed, a.labels));
        const Labels shared = with_labels_of(a.labels, b.labels);
        const Labels inner = with_labels_of(shared, needed, false);
        const Labels batch = with_labels_of(shared, needed);
        Labels left = with_labels_of(a.labels, shared, false);
        Labels right = with_labels_of(b.labels, shared, false);
        if (inner.empty() || (left.empty() && right.empty())) {
            const Labels all = joined(a.labels, right);
            return summed({out_.add("Mul", {arranged(a, all), arranged(b, all)}), all}, needed);
        }
        if (with_labels_of(needed, joined(left, right)) == joined(right, left)) {
            std::swap(a, b);
            std::swap(left, right);
        }
        const Labels all = joined(batch, joined(left, right));
        // ONNX Runtime fuses a Transpose into a MatMul, and then has no kernel for it in double.
        // Its Einsum crashes on an empty operand.
        if (dtype_ == DType::f64 && form_.sizes.size() <= letters.size()) {
            const std::string equation =
                spelled(a.labels) + ',' + spelled(b.labels) + "->" + spelled(all);
            const Node product{"Einsum", {a.name, b.name}, {}, {{"equation", equation}}};
            return {unless_empty(joined(all, inner), product, shape_of(all)), all};
        }
        // Over an empty inner axis, its MatMul sets only the first matrix of a batch to 0.
        const Node product{"MatMul",
                           {matrices(a, batch, left, inner), matrices(b, batch, inner, right)}};
        const auto name = unless_empty(batch.empty() ? Labels{} : inner, product,
                                       matrices_shape(batch, left, right));
        return {left.size() == 1 && right.size() == 1 ? name : out_.reshaped(name, shape_of(all)),
                all};
    }

    [[nodiscard]] Shape shape_of(const Labels& labels) const {
        return mapped(labels, [&](int label) { return form_.sizes[label]; });
    }

private:
    Exporter::Name matrices(const Term& x, const Labels& batch, const Labels& rows,
                            const Labels& columns) {
        auto name = arranged(x, joined(batch, joined(rows, columns)));
        if (rows.size() == 1 && columns.size() == 1) return name;
        return out_.reshaped(name, matrices_shape(batch, rows, columns));
    }

    [[nodiscard]] Shape matrices_shape(const Labels& batch, const Labels& rows,
                                       const Labels& columns) const {
        return joined(shape_of(batch),
                      {element_count(shape_of(rows)), element_count(shape_of(columns))});
    }

    /// The product, or zeros if one of the labels has size 0.
    Exporter::Name unless_empty(const Labels& labels, const Node& product, const Shape& shape) {
        return out_.add_unless_empty(element_count(shape_of(labels)), product, {{dtype_, shape}})
            .front();
    }

    Exporter& out_;
    const Contraction& form_;
    DType dtype_;
};

}  // namespace

Exporter::Name write_einsum(Exporter& out, const Expr& node) {
    // ONNX Runtime drops an Expand from size 1 to size 0 as if it did nothing.
    if (element_count(node.shape()) == 0) return out.zero_filled(node.shape(), node.dtype());
    if (const Expr masked = without_a_diagonal(node); masked.defined())
        return out.value(masked, node.dtype());
    const auto& form = node.attribute<Contraction>();
    ContractionWriter writer{out, node};
    const auto term = [&](std::size_t k) {
        return ContractionWriter::Term{out.value(node.operand(k), node.dtype()), form.inputs[k]};
    };
    ContractionWriter::Term total = term(0);
    for (std::size_t k = 1; k < form.inputs.size(); ++k) {
        Labels needed = form.output;
        for (std::size_t later = k + 1; later < form.inputs.size(); ++later)
            needed = joined(needed, form.inputs[later]);
        total = writer.product(total, term(k), needed);
    }
    total = writer.summed(total, form.output);
    auto name = writer.arranged(total, form.output);
    if (element_count(writer.shape_of(with_labels_of(form.output, total.labels, false))) == 1)
        return name;
    return out.add("Expand", {name, out.sizes(node.shape())});
}

}  // namespace teq::onnx
