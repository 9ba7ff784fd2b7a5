// The arithmetic of single entries. It folds as it builds: zeros and ones disappear, equal
// operations are made once, and signs and powers of two stay outside until they meet a sum. So
// (2*a)*(b/2) - (0*c - b*a) takes one product, and is 2 times that.

#include "eteq/compiler/scalarize/scalar_graph.hpp"

#include <bit>
#include <cmath>

#include "eteq/reference/operations.hpp"

namespace teq::compiler {
namespace {

using Kind = Scalar::Kind;

/// Numbers are compared bit for bit, which tells 0 from -0.
auto fields_of(const Scalar& scalar) {
    return std::tuple{scalar.kind,  scalar.dtype,
                      scalar.op,    std::bit_cast<std::uint64_t>(scalar.number),
                      scalar.batch, scalar.is_sensitive};
}

/// A larger factor could move an overflow noticeably.
bool suits_as_factor(double number) {
    int exponent = 0;
    return std::abs(std::frexp(number, &exponent)) == 0.5 && std::abs(exponent) <= 8;
}

Entry rounded(double number, DType dtype) { return {reference::round_to(dtype, number)}; }

}  // namespace

bool operator==(const Scalar& a, const Scalar& b) {
    return fields_of(a) == fields_of(b) && a.operands == b.operands;
}

std::size_t hash_value(const Scalar& scalar) {
    std::size_t hash = boost::hash_value(fields_of(scalar));
    boost::hash_range(hash, scalar.operands.begin(), scalar.operands.end());
    return hash;
}

ScalarId ScalarGraph::intern(Scalar scalar) {
    for (const ScalarId operand : scalar.operands)
        scalar.batch = std::max(scalar.batch, scalars_[operand].batch);
    const auto [place, is_new] = known_.try_emplace(scalar, size());
    if (is_new) scalars_.push_back(std::move(scalar));
    return place->second;
}

ScalarId ScalarGraph::make(const OpInfo& op, DType dtype, Few<ScalarId> operands,
                           bool is_sensitive) {
    if (op.op == Op::add || op.op == Op::mul || op.op == Op::logical_and || op.op == Op::logical_or)
        std::ranges::sort(operands);
    return intern({.kind = Kind::apply,
                   .dtype = dtype,
                   .operands = std::move(operands),
                   .op = &op,
                   .is_sensitive = is_sensitive && (op.op == Op::add || op.op == Op::sub)});
}

Entry ScalarGraph::load(Load element, DType dtype, Batch batch) {
    const auto varies = [](const Affine& position) { return !position.is_constant(); };
    if (std::ranges::none_of(element.index, varies)) batch = none;
    const auto [place, is_new] =
        known_loads_.try_emplace(element, static_cast<ScalarId>(loads_.size()));
    if (is_new) loads_.push_back(std::move(element));
    return {1, intern({.kind = Kind::load,
                       .dtype = dtype,
                       .number = static_cast<double>(place->second),
                       .batch = batch})};
}

Entry ScalarGraph::row_is(Batch batch, std::int64_t row) {
    return {1, intern({.kind = Kind::row_is,
                       .dtype = DType::boolean,
                       .number = static_cast<double>(row),
                       .batch = batch})};
}

ScalarId ScalarGraph::settle(Entry entry, DType dtype) {
    if (entry.is_number())
        return intern({.kind = Kind::constant, .dtype = dtype, .number = entry.factor});
    if (entry.factor == 1) return entry.scalar;
    if (entry.factor == -1) return make(info(Op::neg), dtype, {entry.scalar}, false);
    return make(info(Op::mul), dtype, {settle({entry.factor}, dtype), entry.scalar}, false);
}

Entry ScalarGraph::scaled(double factor, ScalarId scalar, Arithmetic how) {
    if (factor == 0) return {};
    if (suits_as_factor(factor)) return {factor, scalar};
    return {std::copysign(1, factor), settle({std::abs(factor), scalar}, how.dtype)};
}

Entry ScalarGraph::convert(Entry entry, DType dtype) {
    if (entry.is_number()) return rounded(entry.factor, dtype);
    const DType own = scalars_[entry.scalar].dtype;
    if (own == dtype) return entry;
    return {1, intern({.kind = Kind::convert, .dtype = dtype, .operands = {settle(entry, own)}})};
}

// The difference the other way round will do if it is there already.
Entry ScalarGraph::subtract(ScalarId a, ScalarId b, DType dtype) {
    const auto reverse = known_.find({.kind = Kind::apply,
                                      .dtype = dtype,
                                      .operands = {b, a},
                                      .op = &info(Op::sub),
                                      .batch = std::max(scalars_[a].batch, scalars_[b].batch)});
    return reverse != known_.end() ? Entry{-1, reverse->second}
                                   : Entry{1, make(info(Op::sub), dtype, {a, b}, false)};
}

Entry ScalarGraph::add(Entry a, Entry b, Arithmetic how) {
    if (a.is_number() && b.is_number()) return rounded(a.factor + b.factor, how.dtype);
    if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
    if (how.is_sensitive) {
        const bool subtracts = b.factor < 0;
        return {1, make(info(subtracts ? Op::sub : Op::add), how.dtype,
                        {settle(a, how.dtype), settle(subtracts ? -b : b, how.dtype)}, true)};
    }
    if (a.scalar == b.scalar) return scaled(a.factor + b.factor, a.scalar, how);

    const bool shares =
        !a.is_number() && !b.is_number() && std::abs(a.factor) != 1 && std::abs(b.factor) != 1;
    const double outside = shares ? std::min(std::abs(a.factor), std::abs(b.factor)) : 1;
    const ScalarId x = settle({std::abs(a.factor) / outside, a.scalar}, how.dtype);
    const ScalarId y = settle({std::abs(b.factor) / outside, b.scalar}, how.dtype);
    const bool is_difference = (a.factor < 0) != (b.factor < 0);
    const Entry total = !is_difference ? Entry{a.factor < 0 ? -1.0 : 1.0,
                                               make(info(Op::add), how.dtype, {x, y}, false)}
                        : b.factor < 0 ? subtract(x, y, how.dtype)
                                       : subtract(y, x, how.dtype);
    return {outside * total.factor, total.scalar};
}

// Zeros here are those of identities, masks and padding, so 0*x is 0 whatever x is.
Entry ScalarGraph::multiply(Entry a, Entry b, Arithmetic how) {
    if (a.is_number() && b.is_number()) return rounded(a.factor * b.factor, how.dtype);
    if (b.is_number()) std::swap(a, b);
    const double factor = a.factor * b.factor;
    if (!a.is_number())
        return scaled(factor, make(info(Op::mul), how.dtype, {a.scalar, b.scalar}, false), how);
    if (a.is(0) || std::isnormal(static_cast<float>(factor))) return scaled(factor, b.scalar, how);
    return {1, make(info(Op::mul), how.dtype, {settle(a, how.dtype), settle(b, how.dtype)}, false)};
}

Entry ScalarGraph::divide(Entry a, Entry b, Arithmetic how) {
    if (a.is_number() && b.is_number()) return rounded(a.factor / b.factor, how.dtype);
    if (a.is(0)) return a;
    if (b.is_number() && suits_as_factor(b.factor)) return multiply(a, {1 / b.factor}, how);
    const auto split = [&](Entry x) { return x.is_number() ? Entry{1, settle(x, how.dtype)} : x; };
    a = split(a);
    b = split(b);
    return scaled(a.factor / b.factor, make(info(Op::div), how.dtype, {a.scalar, b.scalar}, false),
                  how);
}

Entry ScalarGraph::select(Entry condition, Entry a, Entry b, Arithmetic how) {
    if (condition.is_number()) return condition.factor != 0 ? a : b;
    if (a == b) return a;
    if (scalars_[condition.scalar].is(Op::logical_not))
        return select({1, scalars_[condition.scalar].operands[0]}, b, a, how);
    double outside = 1;
    if (!a.is_number() && (b.is(0) || (!b.is_number() && a.factor == b.factor))) outside = a.factor;
    if (a.is(0) && !b.is_number()) outside = b.factor;
    if (how.is_sensitive) outside = 1;
    const auto inside = [&](Entry x) {
        return settle({x.is(0) ? x.factor : x.factor / outside, x.scalar}, how.dtype);
    };
    return {outside,
            make(info(Op::where), how.dtype, {condition.scalar, inside(a), inside(b)}, false)};
}

Entry ScalarGraph::apply(const OpInfo& op, DType result, std::span<const Entry> operands,
                         Arithmetic how) {
    const Entry a = operands.front();
    const Entry b = operands.back();
    switch (op.op) {
        case Op::add: return add(a, b, how);
        case Op::sub: return add(a, -b, how);
        case Op::mul: return multiply(a, b, how);
        case Op::div: return divide(a, b, how);
        case Op::neg: return {-a.factor, a.scalar};
        case Op::where: return select(a, operands[1], b, how);
        case Op::logical_and:
        case Op::logical_or:
            if (const double neutral = op.op == Op::logical_and ? 1 : 0; a.is_number())
                return a.is(neutral) ? b : a;
            else if (b.is_number() || a == b)
                return b.is(neutral) ? a : b;
            else if (is_opposite(a.scalar, b.scalar) || is_opposite(b.scalar, a.scalar))
                return {1 - neutral};
            break;
        case Op::logical_not:
            if (!a.is_number() && scalars_[a.scalar].is(Op::logical_not))
                return {1, scalars_[a.scalar].operands[0]};
            break;
        default: break;
    }
    if (op.op != Op::custom && std::ranges::all_of(operands, &Entry::is_number)) {
        Few<double> numbers;
        for (const Entry operand : operands) numbers.push_back(operand.factor);
        return rounded(op.value({numbers.data(), numbers.size()}), result);
    }
    Few<ScalarId> settled;
    for (const Entry operand : operands) settled.push_back(settle(operand, how.dtype));
    return {1, make(op, result, std::move(settled), false)};
}

}  // namespace teq::compiler
