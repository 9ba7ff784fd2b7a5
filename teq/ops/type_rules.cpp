#include "teq/ops/type_rules.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "teq/ir/fit.hpp"

namespace teq::detail {
namespace {

bool is_whole_constant(const Expr& operand) {
    const Number* value = uniform_value(operand);
    return operand.dtype() == DType::untyped &&
           (operand.op() == Op::size || (value != nullptr && value->to_integer()));
}

ShapeError broadcast_mismatch(std::string_view function, Args operands, const Expr& late,
                              int axis) {
    const Expr& early = *std::ranges::find_if(operands, [&](const Expr& operand) {
        return operand.rank() >= -axis && operand.dim(axis) != 1;
    });
    const bool named = !early.dim(axis).literal() || !late.dim(axis).literal();
    std::string hint = named ? "only a literal size 1 broadcasts, never a named size" : "";
    if (early.rank() != late.rank() && early.dim(0) == late.dim(0))
        hint = "shapes are matched from the right; add an axis with [:, None] to match rows";
    return misfit(function, "shapes that broadcast", std::array{early, late}, std::move(hint));
}

}  // namespace

DType common_dtype(Args operands) {
    DType widest = DType::boolean;
    for (const Expr& operand : operands) widest = std::max(widest, operand.dtype());
    const auto is_integer = [](const Expr& operand) { return operand.dtype() == DType::i64; };
    const auto is_whole = [](const Expr& operand) {
        return operand.dtype() <= DType::i64 || is_whole_constant(operand);
    };
    if (widest == DType::untyped && std::ranges::any_of(operands, is_integer) &&
        std::ranges::all_of(operands, is_whole))
        return DType::i64;
    return widest;
}

DType arithmetic_dtype(Args operands) {
    const DType common = common_dtype(operands);
    return common == DType::boolean ? DType::untyped : common;
}

DType real_dtype(Args operands) { return std::max(common_dtype(operands), DType::untyped); }

DType working_dtype(const Expr& node) {
    const bool compares = node.dtype() == DType::boolean && node.op() != Op::where &&
                          node.op() != Op::cast && node.info().family == Family::pointwise;
    return compares || node.op() == Op::argmax || node.op() == Op::argmin
               ? common_dtype(node.operands())
               : node.dtype();
}

Shape broadcast_shape(std::string_view function, Args operands) {
    Shape shape;
    for (const Expr& operand : operands) {
        if (operand.rank() == 0) continue;
        if (operand.shape().size() > shape.size())
            shape.insert(shape.begin(), operand.shape().size() - shape.size(), 1);
        for (int axis = -operand.rank(); axis < 0; ++axis) {
            Dim& size = shape.end()[axis];
            const Dim& own = operand.dim(axis);
            if (own == size || own == 1) continue;
            const bool alike = fits(size, own);
            if (size == 1 || (alike ? !own.is_clamped() : fits(size, 1)))
                size = own;
            else if (!alike && !fits(own, 1))
                throw broadcast_mismatch(function, operands, operand, axis);
        }
    }
    return shape;
}

std::string describe(const Expr& operand, std::string_view role) {
    const bool named = operand.op() == Op::symbol && operand.attribute<Symbol>().name != "_";
    return fmt::format("{} is {}", named ? operand.attribute<Symbol>().name : role,
                       operand.rank() == 0 ? "a scalar" : to_string(operand.shape()));
}

ShapeError misfit(std::string_view function, std::string_view requirement, Args operands,
                  std::string hint) {
    const std::string found = operands.size() == 1
                                  ? describe(operands[0], "its operand")
                                  : describe(operands[0], "the first operand") + " and " +
                                        describe(operands[1], "the second operand");
    return ShapeError{fmt::format("{} needs {}, but {}", function, requirement, found),
                      std::move(hint)};
}

void require_equal_shapes(const OpInfo& row, Args operands) {
    for (const Expr& operand : operands)
        if (operand.shape() != operands[0].shape())
            throw misfit(row.name, "equal shapes", std::array{operands[0], operand});
}

void require_axes(const OpInfo& row, const std::vector<int>& axes, int rank) {
    int least = 0;
    for (const int axis : axes) {
        if (axis < least || axis >= rank)
            throw ShapeError{fmt::format("{} cannot use axis {} of {}", row.name, axis, rank)};
        least = axis + 1;
    }
}

Shape splice(Shape shape, int axis, std::size_t count, std::span<const Dim> sizes) {
    const auto first = shape.begin() + axis;
    shape.insert(shape.erase(first, first + static_cast<int>(count)), sizes.begin(), sizes.end());
    return shape;
}

}  // namespace teq::detail
