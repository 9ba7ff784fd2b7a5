#include "eteq/reference/operations.hpp"
#include "teq/ir/lists.hpp"

namespace teq::reference {

template <class T>
std::vector<T> pointwise(const Call& call) {
    const Extents extents = call.result_extents();
    const std::vector<Value> converted = call.all_operands<T>();
    const auto operands = mapped(converted, [](const Value& x) { return x.entries<T>().data(); });
    const auto strides = mapped(call.node.operands(), [&](const Expr& x) {
        return broadcast_strides(call.context.extents(x.shape()), extents.size());
    });

    const OpInfo& row = call.node.info();
    std::vector<T> result = call.zeros<T>(extents);
    std::vector<T> arguments(operands.size());
    auto next = result.begin();
    for_each_position(extents, strides, [&](auto at) {
        for (std::size_t i = 0; i < operands.size(); ++i) arguments[i] = operands[i][at[i]];
        if constexpr (std::same_as<T, double>)
            *next++ = row.value(arguments);
        else
            *next++ = row.integer_value(arguments);
    });
    return result;
}

template Numbers pointwise(const Call&);
template Integers pointwise(const Call&);

}  // namespace teq::reference
