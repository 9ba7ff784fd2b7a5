#include "eteq/compiler/c/workspaces.hpp"

#include <map>
#include <optional>

namespace teq::c_source {
namespace {

using InvokePointer = std::shared_ptr<const compiler::Invoke>;
/// For each workspace, its length for one entry of a batch: before, and now.
using Lengths = std::map<compiler::BufferId, std::pair<std::int64_t, std::int64_t>>;

/// The length of the call's last argument, if that is working memory.
std::optional<std::int64_t> workspace_length(const compiler::Call& call) {
    if (call.takes_frame) return std::nullopt;
    const std::int64_t n = call.sizes.front();
    const std::int64_t k = call.sizes.back();
    if (call.name == "factor") return n * n + 4 * n + 1;
    if (call.name == "eigh") return 2 * n * n + 1;
    if (call.name == "cofactor") return (k + 3) * n * n + k * k + k + 1;
    if (call.name == "coproduct") return k < n ? (n + 1) << k : 1;
    return std::nullopt;
}

void fit_block(compiler::Block& block, std::vector<compiler::Buffer>& buffers, Lengths& lengths) {
    for (compiler::Statement& statement : block) {
        if (auto* loop = std::get_if<compiler::ForLoop>(&statement))
            fit_block(loop->body, buffers, lengths);
        if (!std::holds_alternative<InvokePointer>(statement)) continue;

        compiler::Invoke invoke = *std::get<InvokePointer>(statement);
        if (const auto length = workspace_length(invoke.call)) {
            compiler::Buffer& buffer = buffers[invoke.pointers.back().buffer];
            lengths.try_emplace(invoke.pointers.back().buffer, buffer.extents.back(), *length);
            buffer.extents.back() = *length;
            if (invoke.call.name == "factor") buffer.dtype = invoke.call.dtype;
        }
        for (auto& [buffer, address] : invoke.pointers) {
            const auto found = lengths.find(buffer);
            if (found == lengths.end()) continue;
            const auto [before, now] = found->second;
            compiler::Affine moved = address.offset() / before * now;
            for (const auto& [variable, coefficient] : address.terms())
                moved.add(compiler::Affine::of(variable), coefficient / before * now);
            address = moved;
        }
        statement = std::make_shared<const compiler::Invoke>(std::move(invoke));
    }
}

/// Calls visit(buffer, address) for each load and store.
template <class Visit>
void for_each_element(compiler::Block& block, std::vector<compiler::Value>& values,
                      const Visit& visit) {
    for (compiler::Statement& statement : block) {
        if (auto* loop = std::get_if<compiler::ForLoop>(&statement)) {
            for_each_element(loop->body, values, visit);
        } else if (auto* store = std::get_if<compiler::Store>(&statement)) {
            visit(store->buffer, store->address);
        } else if (const auto* define = std::get_if<compiler::Define>(&statement)) {
            compiler::Value& value = values[define->value];
            if (value.code == compiler::Value::Code::load) visit(value.slot, value.affine);
        }
    }
}

}  // namespace

void pool_scalars(compiler::Program& program) {
    std::vector<bool> in_call(program.buffers.size());
    for (const compiler::Routine& routine : program.routines)
        compiler::for_each_statement(routine.body, [&](const compiler::Statement& statement) {
            if (const auto* call = std::get_if<InvokePointer>(&statement))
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
        for_each_element(routine.body, program.values, move_to_pool);
    for (const auto& [dtype, id] : pools) program.buffers[id].extents = {counts[dtype]};
}

void fit_workspaces(compiler::Program& program) {
    Lengths lengths;
    for (compiler::Routine& routine : program.routines)
        fit_block(routine.body, program.buffers, lengths);
}

}  // namespace teq::c_source
