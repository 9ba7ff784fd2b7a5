#include "opt/rewrite/kinds.hpp"

#include <algorithm>

#include <teq/op_table.hpp>

namespace teq::opt {
namespace {

bool nonnegative_within(const Expr& e, int depth) {
    if (const Number* value = finite_constant(e)) return value->sign() >= 0;
    const auto holds = [&](const Expr& operand) {
        return depth > 0 && nonnegative_within(operand, depth - 1);
    };
    switch (e.op()) {
        case Op::size: return e.attribute<Dim>().is_never_negative();
        case Op::pow: {
            const Number* exponent = finite_constant(e.operand(1));
            return (exponent != nullptr && (is_even(*exponent) || !exponent->is_integer())) ||
                   holds(e.operand(0));
        }
        case Op::mul:
            if (e.operands().size() == 2 && e.operand(0) == e.operand(1)) return true;
            [[fallthrough]];
        case Op::add:
        case Op::div:
        case Op::einsum:
            return e.operands().size() <= 8 && std::ranges::all_of(e.operands(), holds);
        default: return e.info().facts.never_negative;
    }
}

}  // namespace

bool is_nonnegative(const Expr& e) { return nonnegative_within(e, 4); }

}  // namespace teq::opt
