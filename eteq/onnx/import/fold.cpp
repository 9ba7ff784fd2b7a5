#include "eteq/onnx/import/fold.hpp"

#include <algorithm>
#include <numeric>

#include <teq/evaluate.hpp>
#include <teq/graph.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>

namespace teq::onnx {
namespace {

using Entry = Folder::Entry;
using Entries = Folder::Entries;

constexpr std::int64_t max_folded_entries = 1 << 16;

bool is_plain(const Entry& entry) { return entry.size == 1; }

Entry entry_of(const Dim& size, const Number& factor = 1) {
    if (size.literal()) return {factor * size.value()};
    return factor == 0 ? Entry{0} : Entry{factor, size};
}

Entries entries_of(const Tensor& tensor) {
    Entries entries;
    for (const double value : tensor.values()) entries.push_back({Number::from_double(value)});
    return entries;
}

std::vector<double> numbers_of(const Entries& entries) {
    std::vector<double> numbers;
    for (const Entry& entry : entries) numbers.push_back(entry.factor.to_double());
    return numbers;
}

std::optional<Dim> floor_of(const Entry& entry) {
    const auto above = entry.factor.numerator().to_integer();
    const auto below = entry.factor.denominator().to_integer();
    if (!entry.factor.is_finite() || !above || !below) return {};
    return (entry.size * *above).divided_down(*below);
}

std::optional<Entry> sum_of(const Entry& a, const Entry& b) {
    if (!a.factor.is_finite() || !b.factor.is_finite()) return {};
    const Number common = a.factor.denominator() * b.factor.denominator();
    const auto left = floor_of({a.factor * common, a.size});
    const auto right = floor_of({b.factor * common, b.size});
    if (!left || !right) return {};
    return entry_of(*left + *right, 1 / common);
}

/// The sign of a - b, if it is the same for all named sizes from 1 up.
std::optional<int> order_of(const Entry& a, const Entry& b) {
    const auto difference = sum_of(a, {-b.factor, b.size});
    if (!difference) return {};
    if (is_plain(*difference)) return difference->factor.sign();
    Sizes least;
    for (const std::string& name : difference->size.names()) least[name] = 1;
    const int sign = Number{difference->size.bind(least).value()}.sign();
    const auto agrees = [&](const Dim::Term& term) { return term.coefficient * sign > 0; };
    if (!std::ranges::all_of(difference->size.terms(), agrees)) return {};
    return sign * difference->factor.sign();
}

std::optional<Entry> combine(const Expr& node, const Entry& a, const Entry& b) {
    switch (node.op()) {
        case Op::add: return sum_of(a, b);
        case Op::sub: return sum_of(a, {-b.factor, b.size});
        case Op::prod:
        case Op::mul: return entry_of(a.size * b.size, a.factor * b.factor);
        case Op::div:
            if (const auto quotient = a.size.divided_exactly(b.size))
                return entry_of(*quotient, a.factor / b.factor);
            return {};
        case Op::mod:
            if (const auto times = floor_of({a.factor / b.factor, a.size}); times && is_plain(b))
                return sum_of(a, entry_of(*times, -b.factor));
            return {};
        default: break;
    }
    const auto order = order_of(a, b);
    if (!order) return {};
    if (node.op() == Op::maximum || node.op() == Op::minimum)
        return (*order > 0) == (node.op() == Op::maximum) ? a : b;
    if (node.dtype() != DType::boolean) return {};
    return Entry{Number::from_double(node.info().value(std::array<double, 2>{1.0 * *order, 0}))};
}

/// One entry of a pointwise op, or the product of all `operands`.
std::optional<Entry> apply(const Expr& node, const Entries& operands) {
    if (node.op() != Op::prod && std::ranges::all_of(operands, is_plain) && node.op() != Op::cast)
        return Entry{Number::from_double(node.info().value(numbers_of(operands)))};
    const Entry& first = operands.front();
    const auto rounded = [](const Entry& entry, int sign) {
        const auto size = floor_of({entry.factor * sign, entry.size});
        return size ? std::optional{entry_of(*size * sign)} : std::nullopt;
    };
    switch (node.op()) {
        case Op::where:
            return is_plain(first) ? std::optional{operands[first.factor != 0 ? 1 : 2]}
                                   : std::nullopt;
        case Op::neg: return Entry{-first.factor, first.size};
        case Op::floor: return rounded(first, 1);
        case Op::ceil: return rounded(first, -1);
        case Op::abs:
            if (const auto sign = order_of(first, {0}))
                return Entry{first.factor * *sign, first.size};
            return {};
        case Op::cast:
            if (node.dtype() == DType::boolean) return {};
            if (is_real(node.dtype())) return first;
            return rounded(first, order_of(first, {0}).value_or(1) < 0 ? -1 : 1);
        default: break;
    }
    if (operands.size() == 1 && node.op() != Op::prod) return {};
    std::optional<Entry> total = first;
    for (std::size_t k = 1; total && k < operands.size(); ++k)
        total = combine(node, *total, operands[k]);
    return total;
}

/// Stand-ins for the operands, whose entries are their positions in `pool`.
std::vector<Expr> numbered(const Expr& node, std::span<const Entries* const> operands,
                           Entries& pool) {
    std::vector<Expr> stand_ins;
    for (const Entries* entries : operands) {
        std::vector<double> positions(entries->size());
        std::iota(positions.begin(), positions.end(), static_cast<double>(pool.size()));
        pool.insert(pool.end(), entries->begin(), entries->end());
        stand_ins.push_back(literal(positions, node.operand(stand_ins.size()).shape(), DType::i64));
    }
    return stand_ins;
}

Entries picked(const Expr& positions, const Entries& pool) {
    Entries entries;
    for (const double position : evaluate(positions).values())
        entries.push_back(pool[static_cast<std::size_t>(position)]);
    return entries;
}

bool only_moves_entries(const Expr& node) {
    if (node.op() == Op::unslice || node.op() == Op::scatter_add) return false;
    if (node.op() != Op::einsum) return node.info().family == Family::movement;
    const auto& form = node.attribute<Contraction>();
    return form.inputs.size() == 1 && std::ranges::all_of(form.inputs[0], [&](int label) {
               return form.sizes[label] == 1 || std::ranges::count(form.output, label) == 1;
           });
}

/// A node among whose operands' entries are named sizes.
std::optional<Entries> fold_symbolic(const Expr& node, std::span<const Entries* const> operands) {
    Entries pool;
    std::vector<Expr> stand_ins = numbered(node, operands, pool);
    if (node.op() == Op::gather) {
        if (!std::ranges::all_of(*operands[1], is_plain)) return {};
        stand_ins[1] = literal(numbers_of(*operands[1]), stand_ins[1].shape(), DType::i64);
    }
    if (only_moves_entries(node)) return picked(rebuild(node, stand_ins), pool);

    std::vector<Entries> rows(element_count(node.shape()).value());
    if (node.op() == Op::prod && rows.size() == 1)
        rows.front() = pool;
    else if (node.info().family != Family::pointwise)
        return {};
    else
        for (const Expr& positions : stand_ins)
            for (std::size_t k = 0;
                 Entry & entry : picked(broadcast_to(positions, node.shape()), pool))
                rows[k++].push_back(std::move(entry));
    Entries entries;
    for (const Entries& row : rows) {
        const auto entry = apply(node, row);
        if (!entry) return {};
        entries.push_back(*entry);
    }
    return entries;
}

}  // namespace

std::optional<Entries> Folder::fold_node(const Expr& node) const {
    const auto count = element_count(node.shape()).literal();
    if (!count || *count > max_folded_entries || node.dtype() == DType::tuple ||
        node.op() == Op::custom)
        return {};
    if (node.op() == Op::size) return Entries{entry_of(node.attribute<Dim>())};
    if (node.op() == Op::symbol) {
        const auto value = lookup_(node.attribute<Symbol>().name);
        return value ? std::optional{entries_of(*value)} : std::nullopt;
    }

    std::vector<const Entries*> operands;
    std::vector<Expr> literals;
    for (const Expr& operand : node.operands()) {
        const auto& entries = folded_.at(operand);
        if (!entries) return {};
        operands.push_back(&*entries);
        if (std::ranges::all_of(*entries, is_plain))
            literals.push_back(literal(numbers_of(*entries), operand.shape(), operand.dtype()));
    }
    if (literals.size() < operands.size()) return fold_symbolic(node, operands);
    return entries_of(evaluate(rebuild(node, literals)));
}

const std::optional<Entries>& Folder::fold(const Expr& expr) {
    const Graph graph{expr, [&](const Expr& node) { return folded_.contains(node); }};
    for (Graph::Index node = 0; node < graph.size(); ++node)
        if (!folded_.contains(graph[node])) folded_.emplace(graph[node], fold_node(graph[node]));
    return folded_.at(expr);
}

std::optional<Shape> Folder::sizes(const Expr& expr) {
    const auto& entries = fold(expr);
    if (!entries) return {};
    Shape sizes;
    for (const Entry& entry : *entries) {
        const auto size = floor_of(entry);
        if (!size) return {};
        sizes.push_back(*size);
    }
    return sizes;
}

std::optional<std::vector<double>> Folder::numbers(const Expr& expr) {
    const auto& entries = fold(expr);
    if (!entries || !std::ranges::all_of(*entries, is_plain)) return {};
    return numbers_of(*entries);
}

}  // namespace teq::onnx
