#include "eteq/reference/operations.hpp"

namespace teq::reference {

Numbers pointwise(const Call& call) {
    const Extents extents = call.result_extents();
    std::vector<Strides> strides;
    std::vector<const double*> operands;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
        strides.push_back(broadcast_strides(call.extents(i), extents.size()));
        operands.push_back(call.numbers(i).data());
    }

    const auto& value = call.node.info().value;
    Numbers result = call.zeros(extents);
    Numbers arguments(operands.size());
    auto next = result.begin();
    for_each_position(extents, strides, [&](auto at) {
        for (std::size_t i = 0; i < operands.size(); ++i) arguments[i] = operands[i][at[i]];
        *next++ = value(arguments);
    });
    return result;
}

}  // namespace teq::reference
