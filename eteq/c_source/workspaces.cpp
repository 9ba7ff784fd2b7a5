#include "eteq/c_source/workspaces.hpp"

#include <map>
#include <optional>

#include "eteq/compiler/passes.hpp"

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

}  // namespace

void fit_workspaces(compiler::Program& program) {
    Lengths lengths;
    for (compiler::Routine& routine : program.routines)
        fit_block(routine.body, program.buffers, lengths);
    if (!lengths.empty()) compiler::place_buffers(program);
}

}  // namespace teq::c_source
