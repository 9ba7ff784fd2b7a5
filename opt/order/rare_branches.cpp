// A stable form may need far more work near a corner than elsewhere, and writes that as
// where(rarely(c), careful, quick). Since `where` computes both sides, the careful ones are moved
// into a loop of at most one step, which is how a graph says "if":
//
//     results = roots, with every rarely(c) false
//     if any c holds: results = roots

#include <teq/error.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "teq/ops/conditions.hpp"

namespace teq::order {
namespace {

/// The loop that replaces `quick` by `careful` if the condition holds. The body is closed here,
/// since `scan` would move all of it in front of the loop.
Expr replaced_if(const Expr& condition, const std::vector<Expr>& quick,
                 const std::vector<Expr>& careful) {
    std::vector<Expr> operands{cast(condition, DType::i64)};
    operands.insert(operands.end(), quick.begin(), quick.end());
    std::vector<Expr> body =
        transform(Graph{careful}, [&](const Expr& node, std::span<const Expr> below) {
            if (node.op() == Op::rarely) return below[0];
            if (!below.empty() || !node.has_inputs()) return rebuild(node, below);
            operands.push_back(node);
            return make(Op::parameter, {},
                        Parameter{static_cast<int>(operands.size()) - 1, node.type()});
        });
    body.insert(body.begin(), make(Op::parameter, {}, Parameter{0, {DType::i64}}));
    return make(Op::scan, operands,
                Loop{tuple(body), 1, static_cast<int>(body.size()), 0, false, true});
}

}  // namespace

std::vector<Expr> branch_on_rare(const std::vector<Expr>& roots) {
    Expr is_rare;
    std::vector<Expr> results =
        transform(Graph{roots}, [&](const Expr& node, std::span<const Expr> operands) {
            if (node.op() != Op::rarely) return rebuild(node, operands);
            is_rare = detail::either(is_rare, node.rank() == 0 ? operands[0] : any(operands[0]));
            return convert(0, node.type());
        });
    std::vector<Expr> quick;
    std::vector<Expr> careful;
    for (std::size_t k = 0; k < roots.size(); ++k) {
        if (results[k] == roots[k]) continue;
        quick.push_back(results[k]);
        careful.push_back(roots[k]);
    }
    if (careful.empty()) return roots;
    try {
        const Expr loop = replaced_if(is_rare, quick, careful);
        for (int k = 0, state = 1; k < std::ssize(roots); ++k)
            if (results[k] != roots[k]) results[k] = project(loop, state++);
        return results;
    } catch (const Error&) {
        // Loops are nested to their limit, or a root is a tuple. Both sides are computed then.
        return roots;
    }
}

}  // namespace teq::order
