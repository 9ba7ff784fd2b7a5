#pragma once

#include <algorithm>
#include <string>

#include <teq/custom.hpp>

namespace teq::training {

/// An op that passes its operand on unchanged, once `check` has seen each entry.
inline CustomOp identity_op(std::string name, void (*check)(double),
                            Expr (*pullback)(const Expr& upstream)) {
    return CustomOp::tensor(
        std::move(name), 1, [](std::span<const Expr> operands) { return operands[0].shape(); },
        [check](auto operands, auto /*shapes*/, std::span<double> result) {
            std::ranges::for_each(operands[0], check);
            std::ranges::copy(operands[0], result.begin());
        },
        [pullback](const Expr&, const Expr& upstream, std::size_t) { return pullback(upstream); });
}

}  // namespace teq::training
