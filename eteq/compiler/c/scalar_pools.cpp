#include "eteq/compiler/c/scalar_pools.hpp"

#include <map>

namespace teq::c_source {

void pool_scalars(compiler::Program& program) {
    std::vector<bool> in_call(program.buffers.size());
    for (const compiler::Routine& routine : program.routines)
        compiler::for_each_statement(routine.body, [&](const compiler::Statement& statement) {
            if (const auto* call = std::get_if<std::shared_ptr<const compiler::Invoke>>(&statement))
                for (const compiler::Pointer& pointer : (*call)->pointers)
                    in_call[pointer.buffer] = true;
        });

    // The first scalar of each type grows to hold the others.
    std::map<DType, compiler::BufferId> pools;
    std::map<compiler::BufferId, std::int64_t> positions;
    std::map<DType, std::int64_t> counts;
    const auto move_to_pool = [&](compiler::BufferId& id, compiler::Affine& address) {
        const compiler::Buffer& buffer = program.buffers[id];
        if (buffer.kind != compiler::Buffer::Kind::scratch || buffer.size() != 1 || in_call[id])
            return;
        const auto [position, is_new] = positions.try_emplace(id);
        if (is_new) position->second = counts[buffer.dtype]++;
        address = address + position->second;
        id = pools.try_emplace(buffer.dtype, id).first->second;
    };
    for (compiler::Routine& routine : program.routines)
        compiler::for_each_statement(routine.body, [&](compiler::Statement& statement) {
            if (auto* store = std::get_if<compiler::Store>(&statement)) {
                move_to_pool(store->buffer, store->address);
            } else if (const auto* define = std::get_if<compiler::Define>(&statement)) {
                compiler::Value& value = program.values[define->value];
                if (value.code == compiler::Value::Code::load)
                    move_to_pool(value.slot, value.affine);
            }
        });
    for (const auto& [dtype, id] : pools) program.buffers[id].extents = {counts[dtype]};
}

}  // namespace teq::c_source
