// Constant folding for the tensors that steer shapes. Exporters write x.view(-1, x.size(1)//2) as a
// chain of Shape, Gather, Div and Concat nodes, and Reshape needs its entries before the model
// runs. Nodes of plain numbers go to the reference evaluator. This file adds arithmetic on named
// sizes, so that the chain above gives [-1, n//2]. Each entry is a rational factor times a Dim.

#include "eteq/onnx/import/fold.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <teq/error.hpp>
#include <teq/evaluate.hpp>
#include <teq/graph.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "teq/ir/lists.hpp"

namespace teq::onnx {
namespace {

using Entry = ConstantFolder::Entry;
using Entries = ConstantFolder::Entries;

constexpr std::int64_t max_folded_entries = 1 << 16;
constexpr std::size_t max_factor_bits = 40;
constexpr std::size_t max_exact_bits = 16;
/// The rounding of a float that is computed from a named size is followed up to this size.
constexpr std::int64_t max_float_size = 1 << 20;

bool is_plain(const Entry& entry) { return entry.size == 1; }

Entry entry_of(const Dim& size, const Number& factor = 1) {
    if (size.literal()) return {factor * size.value()};
    return factor == 0 ? Entry{0} : Entry{factor, size};
}

/// The value itself, and not the shortest decimal near it.
Number exact_number(double value) {
    if (!std::isfinite(value)) return Number::from_double(value);
    constexpr int digits = std::numeric_limits<double>::digits;
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    return static_cast<std::int64_t>(std::ldexp(fraction, digits)) *
           *Number{2}.power(exponent - digits);
}

Entries entries_of(const Tensor& tensor) {
    if (tensor.dtype() == DType::i64)
        return mapped(tensor.data<std::int64_t>(), [](std::int64_t value) { return Entry{value}; });
    return mapped(tensor.values(), [](double value) { return Entry{exact_number(value)}; });
}

std::vector<double> numbers_of(const Entries& entries) {
    return mapped(entries, [](const Entry& entry) { return entry.factor.to_double(); });
}

/// `Number::to_integer` leaves out the least integer, which models write for "to the start".
std::optional<std::int64_t> integer_of(const Number& number) {
    constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
    return number == Number{least, 1} ? least : number.to_integer();
}

/// Plain entries as a tensor. A constant stays one, so that a whole one keeps integers exact.
Expr literal_of(const Entries& entries, const Type& type) {
    if (type.dtype == DType::untyped && type.shape.empty()) return entries.front().factor;
    if (type.dtype != DType::i64) return literal(numbers_of(entries), type.shape, type.dtype);
    Extents values;
    for (const Entry& entry : entries) {
        const auto value = integer_of(entry.factor);
        if (!value) throw LimitError{"a size does not fit in 64 bits"};
        values.push_back(*value);
    }
    return integer_literal(values, type.shape);
}

/// numerator/denominator, with a positive denominator.
struct Ratio {
    Dim numerator;
    std::int64_t denominator;
};

/// A named size times a long factor might overflow when the model runs.
std::optional<Ratio> ratio_of(const Entry& entry) {
    const auto above = integer_of(entry.factor.numerator());
    const auto below = entry.factor.denominator().to_integer();
    if (!entry.factor.is_finite() || !above || !below ||
        (!is_plain(entry) && entry.factor.bits() > max_factor_bits))
        return {};
    return Ratio{entry.size * *above, *below};
}

std::optional<Dim> floor_of(const Entry& entry) {
    const auto ratio = ratio_of(entry);
    return ratio ? std::optional{ratio->numerator.divided_down(ratio->denominator)} : std::nullopt;
}

/// A short fraction whose multiples have the same floors as the floats nearest to the entry's, as
/// 7/10 is for 0.7f. The candidates are the convergents of the factor's continued fraction.
std::optional<Number> equivalent_fraction(const Entry& entry) {
    const double factor = entry.factor.to_double();
    const auto agrees = [&](std::int64_t above, std::int64_t below) {
        if (above == 0) return false;
        for (auto k = entry.size.is_never_negative() ? 0 : -max_float_size; k < max_float_size; ++k)
            if (std::floor(static_cast<float>(factor * static_cast<double>(k))) !=
                std::floor(static_cast<double>(k * above) / static_cast<double>(below)))
                return false;
        return true;
    };
    std::array<Number, 2> above{0, 1};
    std::array<Number, 2> below{1, 0};
    for (Number rest = entry.factor; rest.is_finite(); rest = 1 / (rest - rest.rounded_down())) {
        above = {above[1], rest.rounded_down() * above[1] + above[0]};
        below = {below[1], rest.rounded_down() * below[1] + below[0]};
        if (agrees(*above[1].to_integer(), *below[1].to_integer())) return above[1] / below[1];
    }
    return {};
}

/// The floor of the nearest float. 10*0.7f is a little below 7, but by less than half the distance
/// between floats there, so it gives 7. That distance doubles at each power of two.
std::optional<Dim> floor_of_float(const Entry& entry) {
    const auto ratio = ratio_of(entry);
    if (!ratio || ratio->denominator == 1) return floor_of(entry);
    if (const auto fraction = equivalent_fraction(entry)) return floor_of({*fraction, entry.size});
    const auto& [numerator, denominator] = *ratio;
    const Dim magnitude = numerator.at_least(-numerator);
    const Number greatest = entry.factor.magnitude().numerator() * max_float_size;
    std::int64_t slack = denominator >> (std::numeric_limits<float>::digits + 1);
    Dim raised = numerator + slack;
    for (std::int64_t power = denominator; power < greatest; power *= 2) {
        const std::int64_t half_gap = power >> std::numeric_limits<float>::digits;
        raised = raised + Dim::choose(magnitude - power, half_gap - slack, 0);
        slack = half_gap;
    }
    return raised.divided_down(denominator);
}

Entry negated(const Entry& entry) { return {-entry.factor, entry.size}; }

/// Applies a function of two sizes that commutes with scaling, as the sum and the maximum do.
template <class Function>
std::optional<Entry> on_numerators(const Entry& a, const Entry& b, Function function) {
    if (!a.factor.is_finite() || !b.factor.is_finite()) return {};
    const Number common = gcd(1 / a.factor.denominator(), 1 / b.factor.denominator());
    // A long fraction is a float that has been rounded, and a sum would be rounded once more.
    if (common.bits() > max_exact_bits) return {};
    const auto left = floor_of({a.factor / common, a.size});
    const auto right = floor_of({b.factor / common, b.size});
    if (!left || !right) return {};
    return entry_of(function(*left, *right), common);
}

std::optional<Entry> sum_of(const Entry& a, const Entry& b) {
    return on_numerators(a, b, std::plus{});
}

/// Whether a size is taken to be positive where it must match another: `n - 5` is, `5 - n` is not.
bool is_usually_positive(const Dim& size) {
    const Dim usual = size.unclamped();
    return (usual.literal() ? usual.offset() : usual.terms().front().coefficient) > 0;
}

/// One of three sizes, by the sign of an entry.
Dim by_sign(const Entry& entry, const Dim& negative, const Dim& zero, const Dim& positive) {
    const Dim size = entry.size * entry.factor.sign();
    return is_usually_positive(size)
               ? Dim::choose(size - 1, positive, Dim::choose(size, zero, negative))
               : Dim::choose(-size - 1, negative, Dim::choose(-size, zero, positive));
}

std::optional<Entry> greater_of(const Entry& a, const Entry& b) {
    return on_numerators(a, b, [](const Dim& x, const Dim& y) {
        return is_usually_positive(x - y) ? x.at_least(y) : y.at_least(x);
    });
}

std::optional<Entry> lesser_of(const Entry& a, const Entry& b) {
    return on_numerators(
        a, b, [](const Dim& x, const Dim& y) { return x.literal() ? y.at_most(x) : x.at_most(y); });
}

std::optional<Entry> comparison_of(const Expr& node, const Entry& a, const Entry& b) {
    const auto difference = sum_of(a, negated(b));
    if (!difference) return {};
    const auto at = [&](double sign) {
        return node.info().value(std::array{sign, 0.0}) != 0 ? 1 : 0;
    };
    return entry_of(by_sign(*difference, at(-1), at(0), at(1)));
}

std::optional<Entry> quotient_of(const Entry& a, const Entry& b) {
    const auto quotient = a.size.divided_exactly(b.size);
    return quotient ? std::optional{entry_of(*quotient, a.factor / b.factor)} : std::nullopt;
}

std::optional<Entry> whole_quotient_of(const Entry& a, const Entry& b) {
    const auto quotient = quotient_of(a, b);
    const auto whole = quotient ? floor_of(*quotient) : std::nullopt;
    return whole ? std::optional{entry_of(*whole)} : std::nullopt;
}

/// A truth value is a size that is 0 or 1.
Dim truth_of(const Entry& entry) { return entry.size * entry.factor.sign(); }

std::optional<Entry> combine(const Expr& node, const Entry& a, const Entry& b) {
    switch (node.op()) {
        case Op::add: return sum_of(a, b);
        case Op::sub: return sum_of(a, negated(b));
        case Op::prod:
        case Op::logical_and:
        case Op::mul: return entry_of(a.size * b.size, a.factor * b.factor);
        case Op::logical_or: return entry_of(1 - (1 - truth_of(a)) * (1 - truth_of(b)));
        case Op::div: return quotient_of(a, b);
        case Op::floor_divide: return whole_quotient_of(a, b);
        case Op::mod:
            if (const auto times = whole_quotient_of(a, b))
                return sum_of(a, entry_of(times->size * b.size, -times->factor * b.factor));
            return {};
        case Op::maximum: return greater_of(a, b);
        case Op::minimum: return lesser_of(a, b);
        default: return node.dtype() == DType::boolean ? comparison_of(node, a, b) : std::nullopt;
    }
}

/// Floor, ceil, or a cast to an integer, which rounds towards 0.
std::optional<Entry> whole_part(const Expr& node, const Entry& entry) {
    const auto floor = node.operand(0).dtype() == DType::f32 ? floor_of_float : floor_of;
    const auto difference_of_floors = [&](const Entry& a, const Entry& b) {
        const auto left = floor(a);
        const auto right = floor(b);
        return left && right ? std::optional{entry_of(*left - *right)} : std::nullopt;
    };
    if (node.op() == Op::floor) return difference_of_floors(entry, {0});
    if (node.op() == Op::ceil) return difference_of_floors({0}, negated(entry));
    const Number scale = entry.factor.magnitude();
    const Dim size = entry.size * entry.factor.sign();
    const Dim positive = is_usually_positive(size) ? size.at_least(0) : Dim{0}.at_least(size);
    return difference_of_floors(entry_of(positive, scale), entry_of(positive - size, scale));
}

/// One entry of a pointwise op, or the product of all `operands`.
std::optional<Entry> apply(const Expr& node, const Entries& operands) {
    if (node.op() != Op::prod && std::ranges::all_of(operands, is_plain)) {
        std::vector<Expr> literals;
        for (const Entry& entry : operands)
            literals.push_back(literal_of({entry}, {node.operand(literals.size()).dtype()}));
        return entries_of(evaluate(rebuild(node, literals))).front();
    }
    const Entry& first = operands.front();
    switch (node.op()) {
        case Op::where:
            if (is_plain(first)) return operands[first.factor != 0 ? 1 : 2];
            return on_numerators(operands[1], operands[2], [&](const Dim& a, const Dim& b) {
                return b + truth_of(first) * (a - b);
            });
        case Op::logical_not: return entry_of(1 - truth_of(first));
        case Op::neg: return negated(first);
        case Op::abs: return greater_of(first, negated(first));
        case Op::sign: return entry_of(by_sign(first, -1, 0, 1));
        case Op::floor:
        case Op::ceil: return whole_part(node, first);
        case Op::cast:
            if (node.dtype() == DType::boolean) return entry_of(by_sign(first, 1, 0, 1));
            return is_real(node.dtype()) ? first : whole_part(node, first);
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
        append(pool, *entries);
        stand_ins.push_back(literal(positions, node.operand(stand_ins.size()).shape(), DType::i64));
    }
    return stand_ins;
}

Entries picked(const Expr& positions, const Entries& pool) {
    return mapped(evaluate(positions).values(),
                  [&](double position) { return pool[static_cast<std::size_t>(position)]; });
}

bool only_moves_entries(const Expr& node) {
    if (node.op() == Op::unslice || node.op() == Op::scatter_add) return false;
    if (node.op() != Op::einsum) return node.info().family == Family::movement;
    const auto& form = node.attribute<Contraction>();
    return form.inputs.size() == 1 && std::ranges::all_of(form.inputs[0], [&](int label) {
               return form.sizes[label] == 1 || std::ranges::count(form.output, label) == 1;
           });
}

/// Folds a node whose operands hold named sizes. The evaluator cannot move those, so it moves their
/// positions in a pool, and the entries are looked up afterwards.
std::optional<Entries> fold_symbolic(const Expr& node, std::span<const Entries* const> operands) {
    Entries pool;
    std::vector<Expr> stand_ins = numbered(node, operands, pool);
    if (node.op() == Op::gather) {
        if (!std::ranges::all_of(*operands[1], is_plain)) return {};
        stand_ins[1] = literal_of(*operands[1], stand_ins[1].type());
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

Expr integer_literal(std::span<const std::int64_t> values, const Shape& shape) {
    const auto part = [&](const auto& of) {
        const auto parts = mapped(values, of);
        return literal({parts.begin(), parts.end()}, shape, DType::i64);
    };
    constexpr std::int64_t exact = std::int64_t{1} << std::numeric_limits<double>::digits;
    if (std::ranges::all_of(values,
                            [](std::int64_t value) { return value <= exact && value >= -exact; }))
        return part(std::identity{});
    constexpr std::int64_t word = std::int64_t{1} << 32;
    return part([](std::int64_t value) { return value / word; }) * word +
           part([](std::int64_t value) { return value % word; });
}

std::optional<Entries> ConstantFolder::fold_node(const Expr& node) const {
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
            literals.push_back(literal_of(*entries, operand.type()));
    }
    if (literals.size() < operands.size()) return fold_symbolic(node, operands);
    return entries_of(evaluate(rebuild(node, literals)));
}

const std::optional<Entries>& ConstantFolder::fold(const Expr& expr) {
    const Graph graph{expr, [&](const Expr& node) { return folded_.contains(node); }};
    for (const Expr& node : graph)
        if (!folded_.contains(node)) folded_.emplace(node, fold_node(node));
    return folded_.at(expr);
}

std::optional<Shape> ConstantFolder::sizes(const Expr& expr) {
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

std::optional<std::vector<double>> ConstantFolder::numbers(const Expr& expr) {
    const auto& entries = fold(expr);
    if (!entries || !std::ranges::all_of(*entries, is_plain)) return {};
    return numbers_of(*entries);
}

bool ConstantFolder::are_valid_indices(const Expr& indices, const Dim& size) {
    const auto entries = sizes(indices);
    return entries && std::ranges::all_of(*entries, [&](const Dim& index) {
               return (size + index).is_never_negative() && (size - 1 - index).is_never_negative();
           });
}

}  // namespace teq::onnx
