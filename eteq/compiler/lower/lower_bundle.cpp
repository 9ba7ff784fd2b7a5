// Turns a bundle of scalars into one kernel with many results. Those that later bundles use go to
// a buffer of their own, with the rows side by side:
//
//     for i0 < 50:
//       v1 = sin(x[i0, 0])
//       t3[0, i0] = v1
//       t3[1, i0] = v1 * x[i0, 1]

#include "eteq/compiler/lower/lower_bundle.hpp"

#include <map>

#include "eteq/compiler/scalarize/entries.hpp"
#include "eteq/tensor/elements.hpp"
#include "teq/ir/lists.hpp"

namespace teq::compiler {

Kernel BundleLowering::lower(const Bundle& bundle, Fusion fusion) {
    const std::int64_t count = bundle.batch == none ? 1 : scalarized_.counts[bundle.batch];
    const Affine row = fusion.new_axis(count);
    for (const ScalarId id : std::exchange(made_, {})) operations_[id] = none;
    // Calls share a vector only if no load stands between them.
    const ScalarGraph& scalars = scalarized_.scalars;
    for (const ScalarId id : bundle.scalars)
        for (const ScalarId operand : scalars[id].operands)
            if (scalars[id].is_function() && scalars[operand].is_leaf())
                operation_for(operand, fusion, row);
    for (const ScalarId id : bundle.scalars) {
        const Scalar& scalar = scalars[id];
        Operation operation{
            .kind = scalar.op != nullptr ? Operation::Kind::apply : Operation::Kind::convert,
            .dtype = scalar.dtype,
            .op = scalar.op,
            .may_fuse = !scalar.is_sensitive};
        for (const ScalarId operand : scalar.operands)
            operation.operands.push_back(operation_for(operand, fusion, row));
        operations_[made_.emplace_back(id)] = fusion.add(std::move(operation));
    }

    std::vector<Write> writes;
    for (const StoredEntry& store : bundle.stores) {
        const int axis = scalarized_.nodes[store.node].row_axis;
        const Extents position = position_of(store.offset, row_extents(graph_[store.node], axis));
        Index index{position.begin(), position.end()};
        if (axis != none) index[axis] = row + store.row;
        writes.push_back({operation_for(store.value, fusion, row), places_[store.node].at(index)});
    }
    std::map<DType, std::vector<ScalarId>> by_type;
    for (const ScalarId id : bundle.passed_on) by_type[scalars[id].dtype].push_back(id);
    for (const auto& [dtype, ids] : by_type) {
        const Access table = plan_.new_buffer(dtype, {std::ssize(ids), count});
        plan_.buffers[table.buffer].lay_out_row_major();
        for (std::int64_t slot = 0; const ScalarId id : ids)
            writes.push_back({operations_[id], (passed_[id] = table.at({slot++, 0})).at({row})});
    }
    return std::move(fusion).finish(std::move(writes));
}

OperationId BundleLowering::operation_for(ScalarId id, Fusion& fusion, const Affine& row) {
    if (operations_[id] != none) return operations_[id];
    const Scalar& scalar = scalarized_.scalars[id];
    OperationId& operation = operations_[made_.emplace_back(id)];
    switch (scalar.kind) {
        case Scalar::Kind::constant:
            return operation = fusion.constant(scalar.number, scalar.dtype);
        case Scalar::Kind::row_is:
            return operation =
                       fusion.add({.kind = Operation::Kind::vanishes,
                                   .dtype = DType::boolean,
                                   .affine = row - static_cast<std::int64_t>(scalar.number)});
        case Scalar::Kind::load: {
            const auto& [node, index] = scalarized_.scalars.load_of(scalar);
            return operation = fusion.element_of(
                       node, mapped(index, [&](const Affine& at) { return at.with(0, row); }));
        }
        default:
            return operation =
                       fusion.add(plan_.load(passed_.at(id).at({scalar.batch == none ? 0 : row})));
    }
}

}  // namespace teq::compiler
