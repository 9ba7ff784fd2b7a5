#include "eteq/reference/operations.hpp"

namespace teq::reference {

template <class T>
std::vector<T> pointwise(const Call& call) {
    const Extents extents = call.result_extents();
    std::vector<Value> converted;
    std::vector<Strides> strides;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
        converted.push_back(call.operand<T>(i));
        strides.push_back(broadcast_strides(call.extents(i), extents.size()));
    }
    std::vector<const T*> operands;
    operands.reserve(converted.size());
    for (const Value& operand : converted) operands.push_back(operand.entries<T>().data());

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
