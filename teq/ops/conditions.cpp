#include "teq/ops/conditions.hpp"

namespace teq::detail {
namespace {

Expr join_conditions(Op op, const Expr& a, const Expr& b) {
    const auto contains = [op](const Expr& whole, const Expr& part) {
        return !part.defined() || whole == part ||
               (whole.defined() && whole.op() == op &&
                (whole.operand(0) == part || whole.operand(1) == part));
    };
    if (contains(a, b)) return a;
    return contains(b, a) ? b : make(op, {a, b});
}

}  // namespace

Expr opposite(const Expr& x) { return x.op() == Op::neg ? x.operand(0) : make(Op::neg, {x}); }

Expr negation(const Expr& condition) {
    return condition.op() == Op::logical_not ? condition.operand(0)
                                             : make(Op::logical_not, {condition});
}

Expr both(const Expr& a, const Expr& b) { return join_conditions(Op::logical_and, a, b); }

Expr either(const Expr& a, const Expr& b) { return join_conditions(Op::logical_or, a, b); }

}  // namespace teq::detail
