// Runs machine code: gives each call its working memory, its threads and enough stack. A small
// function needs none of those, and is entered with a single jump.

#include "eteq/compiler/executable.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/compiler/runtime/blas_threads.hpp"
#include "eteq/tensor/stack.hpp"

namespace teq {
namespace {

constexpr std::size_t stack_scratch_bytes = 32 << 10;

bool has_tasks(const compiler::Program& program) {
    return std::ranges::any_of(program.routines, &compiler::Routine::spawned);
}

std::vector<Type> types_of(const compiler::Program& program, compiler::Buffer::Kind kind) {
    std::vector<Type> types;
    for (const compiler::Buffer& buffer : program.buffers)
        if (buffer.kind == kind)
            types.push_back({buffer.dtype, {buffer.extents.begin(), buffer.extents.end()}});
    return types;
}

[[noreturn, gnu::noinline]] void refuse_counts(const Executable& code, std::size_t inputs,
                                               std::size_t outputs) {
    throw ValueError{
        fmt::format("the function has {} inputs and {} outputs, but was given {} and {}",
                    code.input_types().size(), code.output_types().size(), inputs, outputs)};
}

}  // namespace

Executable::State::State(compiler::Source prepared, compiler::Program program, int threads)
    : source{std::move(prepared)},
      code{program, threads},
      inputs{types_of(program, compiler::Buffer::Kind::input)},
      outputs{types_of(program, compiler::Buffer::Kind::output)},
      shared_bytes(program.shared_bytes),
      per_thread_bytes(program.per_thread_bytes),
      workers{has_tasks(program) ? threads : 1},
      blas_threads{compiler::blas_threads_for(program, threads)},
      scratch_bytes{shared_bytes + workers.count() * per_thread_bytes},
      buffers{std::move(program.buffers)},
      direct{blas_threads == 0 ? code.standalone() : nullptr} {
    // Working memory is kept for as many calls as run at once, and a result's for a caller that
    // still holds the last one.
    scratch = std::make_shared<detail::SpareMemory>(
        DType::boolean, Extents{static_cast<std::int64_t>(scratch_bytes)}, 256,
        "the working memory");
    for (const Type& type : outputs)
        results.push_back(
            std::make_shared<detail::SpareMemory>(type.dtype, extents(type.shape), 2, "a result"));
}

[[gnu::noinline]] void Executable::State::run(const void* const* reads, void* const* writes) const {
    alignas(Tensor::alignment) std::array<std::byte, stack_scratch_bytes> on_stack;
    const auto run_in = [&](std::byte* memory) {
        compiler::Frame frame{memory,           reads,          writes,   memory + shared_bytes,
                              per_thread_bytes, buffers.data(), &workers, code.stack_bytes()};
        const auto run_routines = [&] {
            for (const compiler::RoutineCode routine : code.entries())
                if (!frame.failure) routine(reads, writes, &frame, nullptr, 0);
        };
        if (blas_threads == 0) {
            with_stack(code.stack_bytes(), run_routines);
        } else {
            const compiler::BlasThreads blas{blas_threads};
            with_stack(code.stack_bytes() + blas.stack_bytes(), run_routines);
        }
        if (frame.failure) std::rethrow_exception(frame.failure);
    };
    if (scratch_bytes <= on_stack.size())
        run_in(on_stack.data());
    else
        run_in(scratch->memory().get());
}

std::span<const Type> Executable::input_types() const { return state_->inputs; }
std::span<const Type> Executable::output_types() const { return state_->outputs; }
std::size_t Executable::scratch_bytes() const { return state_->scratch_bytes; }
double Executable::simplify_seconds() const { return state_->source.simplify_seconds; }

void Executable::run(std::span<const void* const> inputs, std::span<void* const> outputs) const {
    const State& state = *state_;
    if (inputs.size() != state.inputs.size() || outputs.size() != state.outputs.size())
        refuse_counts(*this, inputs.size(), outputs.size());
    if (state.direct != nullptr)
        state.direct(inputs.data(), outputs.data(), nullptr, nullptr, 0);
    else
        state.run(inputs.data(), outputs.data());
}

}  // namespace teq
