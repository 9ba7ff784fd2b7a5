#include <teq/custom.hpp>

#include "teq/ops/pointwise_row.hpp"

namespace teq {

CustomOp::CustomOp(OpInfo row) {
    if (row.name.empty() || row.arity < 1 || !(row.value || row.kernel))
        throw ValueError{"a custom op needs a name, at least one operand, and a value function"};
    info_ = std::make_shared<const OpInfo>(std::move(row));
}

CustomOp CustomOp::pointwise(std::string name, int arity, decltype(OpInfo::value) value,
                             decltype(OpInfo::slope) slope) {
    OpInfo row =
        detail::pointwise_info(detail::Unary{.op = Op::custom, .name = {}, .value = {}}, arity);
    row.name = std::move(name);
    row.value = std::move(value);
    row.slope = std::move(slope);
    return CustomOp{std::move(row)};
}

CustomOp CustomOp::tensor(std::string name, int arity,
                          std::function<Shape(std::span<const Expr>)> shape,
                          decltype(OpInfo::kernel) kernel, decltype(OpInfo::pullback) pullback) {
    auto type = [shape = std::move(shape)](const OpInfo&, detail::Args operands, const Attribute&) {
        return Type{detail::real_dtype(operands), shape(operands)};
    };
    return CustomOp{{.name = std::move(name),
                     .arity = arity,
                     .type = std::move(type),
                     .kernel = std::move(kernel),
                     .pullback = std::move(pullback)}};
}

}  // namespace teq
