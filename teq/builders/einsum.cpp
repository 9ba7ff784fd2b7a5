// Builds einsums from NumPy's subscripts or from labels. Labels are renumbered as they first
// appear, so that "ij,j->i" and "ab,b->a" give the same node.

#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/format.h>

#include <teq/linalg.hpp>

#include "teq/builders/labels.hpp"
#include "teq/ir/fit.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace {

// Letters are their own labels. The axes under `...` count down from -1, from the right, and axes
// of size 1 that stretch get labels of their own above the letters.
constexpr int first_spare_label = 256;

Labels read_labels(std::string_view text, int ellipsis_rank) {
    const std::size_t dots = text.find("...");
    Labels labels;
    for (std::size_t k = 0; k < text.size(); ++k) {
        if (k == dots) {
            labels = detail::joined(labels, detail::consecutive(ellipsis_rank, -ellipsis_rank));
            k += 2;
        } else if (std::isalpha(static_cast<unsigned char>(text[k])) != 0) {
            labels.push_back(text[k]);
        } else {
            throw ShapeError{
                fmt::format("einsum needs letters as labels, but was given \"{}\"", text)};
        }
    }
    return labels;
}

Labels read_operand_labels(std::string_view text, const Expr& operand) {
    const int letters = static_cast<int>(read_labels(text, 0).size());
    Labels labels = read_labels(text, std::max(operand.rank() - letters, 0));
    if (std::cmp_not_equal(labels.size(), operand.rank()))
        throw detail::misfit("einsum", fmt::format("{} axes for \"{}\"", letters, text),
                             {&operand, 1});
    return labels;
}

/// NumPy's broadcasting: an axis of size 1 leaves its label if that is longer elsewhere.
void detach_unit_axes(std::vector<Expr>& operands, std::vector<Labels>& inputs) {
    const auto is_unit = [&](std::size_t k, int axis) {
        return detail::fits(operands[k].dim(axis), 1);
    };
    std::map<int, bool> longer;
    for (std::size_t k = 0; k < inputs.size(); ++k)
        for (int axis = 0; axis < operands[k].rank(); ++axis)
            longer[inputs[k][axis]] |= !is_unit(k, axis);
    int spare = first_spare_label;
    for (std::size_t k = 0; k < inputs.size(); ++k)
        for (int axis = 0; axis < operands[k].rank(); ++axis)
            if (int& label = inputs[k][axis];
                is_unit(k, axis) && longer[label] && std::ranges::count(inputs[k], label) == 1) {
                operands[k] = detail::fitted(operands[k], axis, 1);
                label = spare++;
            }
}

}  // namespace

Expr einsum(std::string_view subscripts, const std::vector<Expr>& operands) {
    std::string text{subscripts};
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string_view left = std::string_view{text}.substr(0, arrow);
    if (const auto terms = std::ranges::count(left, ',') + 1;
        std::cmp_not_equal(terms, operands.size()))
        throw ShapeError{fmt::format("einsum \"{}\" needs {} operands, but was given {}",
                                     subscripts, terms, operands.size())};

    std::vector<Labels> inputs;
    std::map<int, int> counts;
    for (std::size_t from = 0; const Expr& operand : operands) {
        const std::size_t comma = left.find(',', from);
        inputs.push_back(read_operand_labels(left.substr(from, comma - from), operand));
        for (const int label : inputs.back()) ++counts[label];
        from = comma + 1;
    }

    Labels output;
    if (arrow == std::string::npos) {
        for (const auto& [label, count] : counts)
            if (label < 0 || count == 1) output.push_back(label);
    } else {
        output = read_labels(text.substr(arrow + 2),
                             counts.empty() ? 0 : std::max(-counts.begin()->first, 0));
    }
    for (const int label : output)
        if (!counts.contains(label))
            throw ShapeError{fmt::format("einsum \"{}\" has the label {} in its output alone",
                                         subscripts, static_cast<char>(label))};
    std::vector<Expr> factors = operands;
    detach_unit_axes(factors, inputs);
    return einsum(factors, std::move(inputs), std::move(output));
}

Expr einsum(const std::vector<Expr>& operands, std::vector<Labels> inputs, Labels output,
            const Shape& shape) {
    if (inputs.size() != operands.size()) throw ShapeError{"einsum needs labels for each operand"};
    Labels original;
    std::vector<std::size_t> owners;
    Shape sizes;
    const auto renumber = [&](int& label, std::size_t owner, const auto& size) {
        const auto position = std::ranges::find(original, label) - original.begin();
        if (position == std::ssize(original)) {
            original.push_back(label);
            owners.push_back(owner);
            sizes.push_back(size());
        }
        label = static_cast<int>(position);
    };

    std::vector<Expr> factors = operands;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
        if (std::cmp_not_equal(inputs[k].size(), operands[k].rank()))
            throw detail::misfit("einsum", fmt::format("{} axes", inputs[k].size()),
                                 {&operands[k], 1});
        for (int axis = 0; int& label : inputs[k]) {
            renumber(label, k, [&] { return operands[k].dim(axis); });
            factors[k] = detail::fitted(factors[k], axis, sizes[label]);
            if (sizes[label] != factors[k].dim(axis++))
                throw detail::misfit("einsum", "one size for each label",
                                     std::array{operands[owners[label]], operands[k]});
        }
    }
    for (std::size_t axis = 0; axis < output.size(); ++axis)
        renumber(output[axis], 0, [&] {
            if (shape.size() != output.size())
                throw ShapeError{"einsum needs the result's shape for a label in the output alone"};
            return shape[axis];
        });

    if (operands.size() == 1 && inputs[0] == output && output.size() == sizes.size())
        return operands[0];
    return make(Op::einsum, factors,
                Contraction{std::move(inputs), std::move(output), std::move(sizes)});
}

}  // namespace teq
