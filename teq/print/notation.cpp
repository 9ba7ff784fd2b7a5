// Builds phrases, and tidies each as a person would while writing it. A minus sign moves to the
// front of a product, `a + -b` becomes `a - b`, `sum(x)/n` becomes `mean(x)`, and `x[1][:, 0]`
// becomes `x[1, :, 0]`. Nothing is reordered, so the formula still reads as its expression does.

#include "teq/print/notation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <teq/op_table.hpp>

#include "teq/ir/dim_clamps.hpp"
#include "teq/ir/lists.hpp"

namespace teq::printing {
namespace {

/// The decimal of a positive number, if people would write that rather than a fraction.
std::optional<std::string> preferred_decimal(const Number& value, bool is_coefficient) {
    constexpr std::size_t longest_spelled_out = 7;
    std::string fraction = value.to_string();
    if (value.is_integer() && fraction.size() < longest_spelled_out) return fraction;
    std::optional<std::string> decimal = value.to_decimal();
    if (!decimal || decimal->size() < fraction.size()) return decimal;
    if (value.is_integer()) return fraction;
    const std::string denominator = value.denominator().to_string();
    const bool tenths =
        denominator.starts_with('1') && denominator.find_first_not_of('0', 1) == std::string::npos;
    const bool fifths = denominator.ends_with('0') || denominator.ends_with('5');
    return tenths || (fifths && !is_coefficient) ? decimal : std::nullopt;
}

}  // namespace

Id Notation::number(const Number& value, bool is_coefficient) {
    if (value.sign() < 0) return plain(negate(number(-value, is_coefficient)));
    // Python's integers are not doubles: NumPy refuses those that do not fit 64 bits.
    constexpr std::size_t exact_bits = 53;
    if (!value.is_finite() || (!for_reader() && value.bits() > exact_bits))
        return decimal(value.to_double());
    if (const auto digits = preferred_decimal(value, is_coefficient))
        return make({Kind::number}, *digits);
    return plain(binary(Kind::divide, number(value.numerator()), number(value.denominator())));
}

Id Notation::decimal(double value) {
    if (value < 0) return plain(negate(decimal(-value)));
    if (!std::isfinite(value)) return make({Kind::constant}, std::isnan(value) ? "nan" : "inf");
    const Number exact = Number::from_double(value);
    return make({Kind::number}, exact.is_integer() && exact < 1'000'000
                                    ? exact.to_string()
                                    : exact.to_decimal().value_or(exact.to_string()));
}

Id Notation::size_factor(const Dim::Factor& factor) {
    const auto& [kind, name, argument, divisor] = factor;
    switch (kind) {
        case Dim::Factor::Kind::name: return make({Kind::name}, name);
        case Dim::Factor::Kind::quotient: return floor_divide(size(argument), size(divisor));
        case Dim::Factor::Kind::positive_part: return size(Dim{factor});
        case Dim::Factor::Kind::step: break;
    }
    const Dim offset = argument.offset();
    const Id holds = infix(Op::greater_equal, size(argument - offset), size(-offset));
    return call(Op::where, 0, {holds, number(1), number(0)});
}

Id Notation::size(const Dim& dim) {
    if (const auto value = dim.literal()) {
        // The least integer has no magnitude that is one.
        if (*value == std::numeric_limits<std::int64_t>::min())
            return plain(binary(Kind::subtract, size(dim + 1), number(1)));
        const Id digits = make({Kind::number}, std::to_string(std::abs(*value)));
        return plain(with_sign(digits, *value < 0));
    }
    if (const auto extreme = detail::as_extreme(dim))
        return plain(call(extreme->is_max ? Op::maximum : Op::minimum, 0,
                          {size(extreme->usual), size(extreme->limit)}));
    Ids terms;
    for (const Dim::Term& term : dim.terms()) {
        Id product = size(term.coefficient);
        for (const Dim::Factor& factor : term.factors) {
            product = plain(multiply(product, plain(size_factor(factor))));
            if (kind(product) == Kind::negate) plain(child(product));
        }
        terms.push_back(product);
    }
    if (dim.offset() != 0) terms.push_back(size(dim.offset()));
    // `3 - n`, not `-n + 3`.
    const auto positive =
        std::ranges::find_if(terms, [this](Id term) { return kind(term) != Kind::negate; });
    if (positive != terms.end()) std::rotate(terms.begin(), positive, positive + 1);
    return std::accumulate(terms.begin() + 1, terms.end(), terms.front(),
                           [this](Id total, Id term) { return plain(add(total, term)); });
}

Id Notation::sizes(const Shape& shape) {
    return list(mapped(shape, [this](const Dim& dim) { return size(dim); }));
}

Id Notation::binary(Kind kind, Id a, Id b) {
    return make({kind, std::max(rank(a), rank(b))}, {}, {a, b});
}

bool Notation::take_sign(Id& x) const {
    const bool negative = kind(x) == Kind::negate;
    if (negative) x = child(x);
    return negative;
}

Id Notation::negate(Id x) {
    if (kind(x) == Kind::negate) return child(x);
    return make({Kind::negate, rank(x)}, {}, {as_number(x)});
}

// Between two conditions NumPy takes + for "or" and refuses -, so one becomes a number.
Id Notation::add(Id a, Id b) {
    if (kind(b) == Kind::negate) return subtract(a, child(b));
    return binary(Kind::add, traits(b).boolean ? as_number(a) : a, b);
}

Id Notation::subtract(Id a, Id b) {
    if (kind(b) == Kind::negate) return add(a, child(b));
    return binary(Kind::subtract, traits(b).boolean ? as_number(a) : a, b);
}

Id Notation::multiply(Id a, Id b) {
    const bool negative = take_sign(a) != take_sign(b);
    if (is(a, Kind::number, "1")) return with_sign(b, negative);
    if (is(b, Kind::number, "1")) return with_sign(a, negative);
    for (const auto& [factor, other] : {std::pair{b, a}, std::pair{a, b}}) {
        if (for_reader() && kind(factor) == Kind::divide && is(child(factor), Kind::number, "1"))
            return with_sign(divide(other, child(factor, 1)), negative);
    }
    const bool are_conditions = traits(a).boolean && traits(b).boolean;
    return with_sign(are_conditions ? infix(Op::logical_and, a, b) : binary(Kind::multiply, a, b),
                     negative);
}

Id Notation::divide(Id a, Id b) {
    const bool negative = take_sign(a) != take_sign(b);
    constexpr int factors_searched = 4;
    std::optional<Id> quotient = as_mean(a, b, factors_searched);
    for (std::size_t i = 0; i < 2 && !quotient && kind(b) == Kind::multiply; ++i) {
        const Id rest = child(b, i);
        if (const auto mean = as_mean(a, child(b, 1 - i), factors_searched))
            quotient = binary(Kind::divide, *mean, rest);
    }
    return with_sign(quotient ? *quotient : binary(Kind::divide, a, b), negative);
}

/// The product with one of its sums, of `count` entries, turned into a mean.
std::optional<Id> Notation::as_mean(Id product, Id count, int depth) {
    if (reductions_.empty() || depth == 0) return std::nullopt;
    if (kind(product) == Kind::multiply) {
        const Id left = child(product, 0);
        const Id right = child(product, 1);
        if (const auto mean = as_mean(right, count, depth - 1)) return multiply(left, *mean);
        if (const auto mean = as_mean(left, count, depth - 1)) return multiply(*mean, right);
    }
    const auto found = reductions_.find(product);
    if (found == reductions_.end()) return std::nullopt;
    Reduction mean = found->second;
    if (mean.function != "sum" || size(mean.count) != count) return std::nullopt;
    mean.function = "mean";
    return reduce(mean);
}

Id Notation::scale(const Number& coefficient, std::span<const Id> factors) {
    Id product = number(coefficient, true);
    Id magnitude = product;
    const bool negative = take_sign(magnitude);
    const bool is_fraction = kind(magnitude) == Kind::divide;
    if (is_fraction) product = with_sign(child(magnitude, 0), negative);
    for (const Id factor : factors) product = multiply(product, factor);
    return is_fraction ? divide(product, child(magnitude, 1)) : product;
}

Id Notation::matmul(Id a, Id b) {
    const bool negative = take_sign(a) != take_sign(b);
    if (traits(b).boolean) a = as_number(a);
    const int result = std::max(rank(a), rank(b)) - (std::min(rank(a), rank(b)) == 1 ? 1 : 0);
    return with_sign(make({Kind::matmul, result}, {}, {a, b}), negative);
}

Id Notation::infix(Op op, Id a, Id b) {
    return make(
        {.kind = Kind::infix, .rank = std::max(rank(a), rank(b)), .op = op, .boolean = true},
        info(op).spelling.infix, {a, b});
}

Id Notation::transpose(Id x) {
    if (kind(x) == Kind::transpose) return child(x);
    if (kind(x) == Kind::negate) return negate(transpose(child(x)));
    return make({.kind = Kind::transpose, .rank = rank(x), .boolean = traits(x).boolean}, {}, {x});
}

Id Notation::permute(Id x, const std::vector<int>& order) {
    if (std::ranges::is_sorted(order)) return x;
    if (order.size() == 2) return transpose(x);
    return call("transpose", rank(x), {as_number(x), sizes({order.begin(), order.end()})});
}

Id Notation::as_number(Id x) {
    if (!traits(x).boolean) return x;
    const Id one = make({Kind::number}, for_reader() ? "1" : "1.0");
    return call(Op::where, rank(x), {x, one, number(0)});
}

Id Notation::call(std::string_view function, int rank, const Ids& arguments, Op op) {
    Traits result{Kind::call, rank, op};
    result.symmetric = function == "eye" || (function == "diag" && rank == 2) ||
                       (op == Op::inv && traits(arguments.front()).symmetric);
    return make(result, function, arguments);
}

Id Notation::call(Op op, int rank, const Ids& arguments) {
    return call(info(op).name, rank, arguments, op);
}

Id Notation::axis_keyword(const std::vector<int>& axes) {
    const Ids items = mapped(axes, [this](int axis) { return size(axis); });
    return keyword("axis", items.size() == 1 ? items.front() : make({Kind::tuple}, {}, items));
}

Id Notation::array(const Ids& entries, int rank, DType dtype) {
    return make({.kind = Kind::array, .rank = rank, .integer = dtype == DType::i64}, {}, entries);
}

Id Notation::filled(std::string_view function, const Shape& shape) {
    return call(function, static_cast<int>(shape.size()),
                {shape.size() == 1 ? size(shape.front()) : sizes(shape)});
}

Id Notation::eye(const Dim& n) { return call("eye", 2, {size(n)}); }

Id Notation::reduce(const Reduction& reduction) {
    const int before = rank(reduction.operand);
    const int after = before - static_cast<int>(reduction.axes.size());
    if (const auto pool = pools_.find({reduction.operand, reduction.axes});
        pool != pools_.end() && !reduction.keepdims &&
        (reduction.op == Op::max || reduction.function == "mean"))
        return call(reduction.op == Op::max ? "max_pool" : "avg_pool", after, pool->second);

    Ids arguments{reduction.operand};
    if (after > 0) arguments.push_back(axis_keyword(reduction.axes));
    if (reduction.keepdims) arguments.push_back(flag("keepdims"));
    // NumPy refuses the greatest or least of no entries.
    const bool is_extreme = reduction.op == Op::max || reduction.op == Op::min;
    if (is_extreme && !for_reader() && reduction.count.literal().value_or(0) == 0) {
        const Id infinity = reduction.of_integers
                                ? size(Dim{std::numeric_limits<std::int64_t>::max()})
                                : number(Number::infinity());
        arguments.push_back(keyword("initial", with_sign(infinity, reduction.op == Op::max)));
    }
    const Id result =
        call(reduction.function, reduction.keepdims ? before : after, arguments, reduction.op);
    reductions_.try_emplace(result, reduction);
    return result;
}

Id Notation::range(std::optional<Id> start, std::optional<Id> stop, std::optional<Id> step) {
    const Id absent = word("");
    return make({Kind::range}, {},
                {start.value_or(absent), stop.value_or(absent), step.value_or(absent)});
}

Id Notation::subscript(Id x, int axis, Id item) {
    if (const auto found = reductions_.find(x);
        found != reductions_.end() && is(item, Kind::number, "0")) {
        if (Reduction dropped = found->second;
            dropped.keepdims && dropped.axes == std::vector{axis}) {
            dropped.keepdims = false;
            return reduce(dropped);
        }
    }
    const Id whole = range();
    const Id none = word("None");
    const auto axes_made = [&](Id made) {
        return kind(made) == Kind::range || made == none ? 1 : rank(made);
    };
    Traits result{Kind::subscript, rank(x) + axes_made(item) - (item == none ? 0 : 1)};
    result.boolean = traits(x).boolean;
    const auto placed_among = [&](Ids parts) -> std::optional<Id> {
        std::size_t place = 1;
        for (int made = 0;; ++place) {
            if (place == parts.size()) parts.push_back(whole);
            if (made == axis && axes_made(parts[place]) > 0) break;
            made += axes_made(parts[place]);
        }
        const auto here = parts.begin() + static_cast<std::ptrdiff_t>(place);
        if (item == none)
            parts.insert(here, none);
        else if (*here == whole)
            *here = item;
        else if (*here == none && is(item, Kind::number, "0"))
            parts.erase(here);
        else
            return std::nullopt;
        while (parts.back() == whole) parts.pop_back();
        if (parts.size() == 1) return parts.front();
        // `x[None, :]` reads better than `x[None]`.
        if (parts.size() == 2 && item == none && rank(x) == 1) parts.push_back(whole);
        return make(result, {}, parts);
    };
    // Tensors of positions change the meaning of their neighbours, so they stand alone.
    const auto is_basic = [this](Id part) { return rank(part) == 0; };
    if (kind(x) == Kind::subscript && rank(child(x)) > 0 && is_basic(item) &&
        std::ranges::all_of(children(x).subspan(1), is_basic)) {
        if (const auto merged = placed_among({children(x).begin(), children(x).end()}))
            return *merged;
    }
    return placed_among({x}).value_or(x);
}

Id Notation::expand(Id x, const std::vector<int>& positions) {
    if (const auto found = reductions_.find(x); found != reductions_.end()) {
        if (Reduction kept = found->second; !kept.keepdims && kept.axes == positions) {
            kept.keepdims = true;
            return reduce(kept);
        }
    }
    for (const int position : positions) x = subscript(x, position, word("None"));
    return x;
}

}  // namespace teq::printing
