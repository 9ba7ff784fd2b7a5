// Powers and roots. sqrt(x^2 + y^2) overflows although its value would fit, so it becomes an op
// that scales its operands. norm(x)^2 and x*sqrt(x) have slopes at 0 although their parts do not,
// so they become sum(x^2) and x^1.5.

#include <teq/linalg.hpp>
#include <teq/reduce.hpp>

#include "teq/ir/expr_map.hpp"
#include "teq/stabilize/names/rules.hpp"

namespace teq::stable {
namespace {

Expr root_of(const Product& scale) {
    Product root;
    root.multiply(scale.write(), {1, 2});
    return root.write();
}

/// The y whose square is x, for an x like y^2, 3*y^2, y^2/3 or 3.
Expr side_of(const Expr& x) {
    if (const Number* value = finite_constant(x)) return *value > 0 ? root_of({*value}) : Expr{};
    const auto [scale, rest] = Multiple{x};
    Expr base = squared_base(rest);
    return !base.defined() || scale.is_one() ? base : root_of(scale) * base;
}

Expr root_of_squares(const Expr& x) {
    Operands sides;
    for (const auto& [term, sign] : addends_of(x))
        if (sign < 0 || !sides.emplace_back(side_of(*term)).defined()) return {};
    return sides.empty() ? Expr{} : make(Op::root_of_squares, sides);
}

Expr root(const Expr& x) {
    if (x.op() == Op::add) return x.has_inputs() ? root_of_squares(x) : Expr{};
    if (x.op() == Op::exp) return exp(x.operand(0) / 2);
    if (x.op() == Op::einsum && x.operand(0).rank() == 1 && x == dot(x.operand(0), x.operand(0)))
        return norm(x.operand(0));
    const auto [scale, total] = Multiple{x};
    const auto [terms, axes] = Summed{total};
    const Expr base = terms.defined() ? squared_base(terms) : Expr{};
    if (!base.defined()) return {};
    Product length = Product::of(root_of(scale));
    length.include(norm(base, axes, x.rank() == base.rank()), 1);
    return length.write();
}

Expr length_by_op(const Expr& node) {
    const auto [base, exponent] = Power::of(node);
    const Expr length = exponent.magnitude() == Number{1, 2} ? root(base) : Expr{};
    return length.defined() && exponent < 0 ? 1 / length : length;
}

// The square of a norm is smooth at 0, where the norm is not.
Expr square_of_length(const Expr& node) {
    const Expr base = squared_base(node);
    if (!base.defined()) return {};
    switch (base.op()) {
        case Op::norm: return sum(pow(base.operand(0), 2), base.attribute<Along>().axes);
        case Op::hypot: return pow(base.operand(0), 2) + pow(base.operand(1), 2);
        case Op::root_of_squares: return base.info().textbook(base).operand(0);
        case Op::abs: return pow(base.operand(0), 2);
        case Op::sqrt: return base.operand(0);
        default: return {};
    }
}

Expr power_of_power(const Expr& node) {
    const Power outer = Power::of(node);
    const Power inner = Power::of(outer.base);
    if (inner.base == outer.base || (inner.exponent.is_integer() && outer.exponent.is_integer()))
        return {};
    const Number exponent = inner.exponent * outer.exponent;
    const bool forgets_sign = is_even(inner.exponent) && !is_even(exponent);
    return Power{forgets_sign ? abs(inner.base) : inner.base, exponent}.write();
}

/// How each factor goes to 0 with its innermost operand, whatever its sign.
Product orders_at_zero(const Product& product) {
    Product orders;
    for (auto [base, exponent] : product.factors) {
        if (base.op() == Op::cbrt) exponent = exponent / 3;
        if (base.op() == Op::cbrt) base = Expr{base.operand(0)};
        orders.include(base.op() == Op::abs ? base.operand(0) : base, exponent);
    }
    return orders;
}

/// A base of which one operand has a root, whose slope at 0 is infinite, although the whole product
/// has at least its first power. `read` gives the factors of an expression.
template <class Read>
Expr outweighed_root(const Expr& product, const Read& read) {
    const Product whole = read(product);
    for (const Expr& operand : product.operands()) {
        const bool divides = product.op() == Op::div && &operand == &product.operand(1);
        for (const auto& [base, exponent] : read(operand).factors)
            if (!exponent.is_integer() && (divides || exponent < 1) && base.has_inputs() &&
                whole.exponent_of(base) >= 1)
                return base;
    }
    return {};
}

}  // namespace

Expr in_written_order(const Product& product) {
    Expr value = product.coefficient;
    for (const auto& [base, exponent] : product.factors) {
        const Expr power = Power{base, exponent.magnitude()}.write();
        value = exponent < 0 ? value / power : is_number(value, 1) ? power : value * power;
    }
    return value;
}

Expr square_without_roots(const Expr& x) {
    Product square;
    bool has_root = false;
    const Product whole = Product::as_written(x, {});
    for (const auto& [base, exponent] : whole.factors) {
        const Expr plain = exponent == 1 ? square_of_length(pow(base, 2)) : Expr{};
        has_root |= plain.defined() && base.has_inputs();
        square.include(plain.defined() ? plain : base, plain.defined() ? exponent : 2 * exponent);
    }
    return has_root ? in_written_order(square) : Expr{};
}

Expr joined_powers(const Expr& node) {
    if (!is_product(node)) return power_of_power(node);
    if (!properties(node).has_root) return {};
    // In r*sqrt(r), the first r must stay whole even if it is a product.
    const Product bases = orders_at_zero(Product::as_written(node, {}));
    const auto powers = [&](const Expr& x) { return Product::as_written(x, bases); };
    if (outweighed_root(node, powers).defined()) return in_written_order(powers(node));
    // No one power has the signs of x*sqrt(abs(x)) or x*cbrt(x). Their slope at 0 is 0.
    const auto orders = [&](const Expr& x) { return orders_at_zero(powers(x)); };
    const Expr base = outweighed_root(node, orders);
    if (!base.defined() || orders(node).exponent_of(base).is_integer()) return {};
    return zero_at(equal(base, 0), node);
}

std::vector<Rule> power_rules() {
    return {
        {"length-by-op", {Op::sqrt, Op::pow}, length_by_op},
        {"square-of-length", {Op::mul, Op::pow}, square_of_length},
    };
}

}  // namespace teq::stable
