// A Function keeps its expressions, and an Executable for each set
// of sizes and layouts that it has been called with. An Executable holds the machine code, and
// gives each call its working memory, threads and stack.

#include <algorithm>
#include <list>
#include <mutex>

#include <fmt/format.h>

#include <teq/compile.hpp>
#include <teq/error.hpp>

#include "eteq/compiler/arguments.hpp"
#include "eteq/compiler/native/jit.hpp"
#include "eteq/compiler/pipeline.hpp"
#include "eteq/compiler/runtime/blas_threads.hpp"
#include "eteq/compiler/runtime/scratch_pool.hpp"
#include "eteq/compiler/runtime/workers.hpp"
#include "eteq/tensor/stack.hpp"

namespace teq {
namespace {

constexpr std::size_t stack_scratch_bytes = 32 << 10;
/// LLVM has large frames, and some of its passes recurse along chains of instructions.
constexpr std::size_t compiler_stack_bytes = 1 << 20;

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

}  // namespace

struct Executable::State {
    State(compiler::Source prepared, compiler::Program program, int threads)
        : source{std::move(prepared)},
          code{program},
          inputs{types_of(program, compiler::Buffer::Kind::input)},
          outputs{types_of(program, compiler::Buffer::Kind::output)},
          shared_bytes(program.shared_bytes),
          per_thread_bytes(program.per_thread_bytes),
          workers{has_tasks(program) ? threads : 1},
          blas_threads{compiler::blas_threads_for(program, threads)},
          scratch{shared_bytes + workers.count() * per_thread_bytes},
          buffers{std::move(program.buffers)},
          is_plain{blas_threads == 0 && code.stack_bytes() == 0} {}

    /// Keeps users' ops alive for the code that calls them.
    compiler::Source source;
    compiler::NativeCode code;
    std::vector<Type> inputs;
    std::vector<Type> outputs;
    std::size_t shared_bytes;
    std::size_t per_thread_bytes;
    mutable compiler::Workers workers;
    int blas_threads;
    mutable compiler::ScratchPool scratch;
    std::vector<compiler::Buffer> buffers;
    /// Whether a call can do without setting up threads for BLAS and checking its stack.
    bool is_plain;
};

std::span<const Type> Executable::input_types() const { return state_->inputs; }
std::span<const Type> Executable::output_types() const { return state_->outputs; }
std::size_t Executable::scratch_bytes() const { return state_->scratch.bytes(); }
double Executable::simplify_seconds() const { return state_->source.simplify_seconds; }

void Executable::run(std::span<const void* const> inputs, std::span<void* const> outputs) const {
    const State& state = *state_;
    if (inputs.size() != state.inputs.size() || outputs.size() != state.outputs.size())
        throw ValueError{
            fmt::format("the function has {} inputs and {} outputs, but was given {} and {}",
                        state.inputs.size(), state.outputs.size(), inputs.size(), outputs.size())};
    compiler::Frame frame{inputs.data(),  outputs.data(),          nullptr,
                          nullptr,        state.per_thread_bytes,  state.buffers.data(),
                          &state.workers, state.code.stack_bytes()};
    const auto run_routines = [&] {
        for (const compiler::Entry routine : state.code.entries())
            if (!frame.failure) routine(&frame, nullptr, 0);
    };
    const auto run_in = [&](std::byte* memory) {
        frame.shared = memory;
        frame.per_thread = memory + state.shared_bytes;
        if (state.is_plain) {
            run_routines();
            return;
        }
        const compiler::BlasThreads blas{state.blas_threads};
        with_stack(state.code.stack_bytes() + blas.stack_bytes(), run_routines);
    };
    if (state.scratch.bytes() <= stack_scratch_bytes) {
        alignas(Tensor::alignment) std::array<std::byte, stack_scratch_bytes> memory;
        run_in(memory.data());
    } else {
        state.scratch.lend(run_in);
    }
    if (frame.failure) std::rethrow_exception(frame.failure);
}

struct Function::State {
    /// The sizes, and which arrays are column-major.
    using Variant = std::pair<Sizes, compiler::Positions>;
    using Compiled = std::pair<Variant, Executable>;

    Executable executable(Variant variant);
    std::vector<Tensor> call(compiler::Arguments arguments);

    compiler::Source source;
    CompileOptions options;
    std::mutex mutex{};
    /// The most recently used first.
    std::list<Compiled> compiled{};
};

Function::Function(std::vector<Expr> inputs, std::vector<Expr> outputs, CompileOptions options) {
    if (options.threads < 0) throw ValueError{"the number of threads cannot be negative"};
    if (std::ranges::count(std::array{0, 16, 32, 64}, options.vector_bytes) == 0)
        throw ValueError{"vectors have 16, 32 or 64 bytes"};
    state_ = std::make_shared<State>();
    state_->source = compiler::make_source(std::move(inputs), std::move(outputs));
    state_->options = std::move(options);
}

Executable Function::executable(const Sizes& sizes) const {
    Sizes all = sizes;
    all.insert(state_->options.sizes.begin(), state_->options.sizes.end());
    return state_->executable({std::move(all), compiler::Positions{}});
}

Executable Function::State::executable(Variant variant) {
    const auto& [sizes, column_major] = variant;
    const std::scoped_lock lock{mutex};
    if (const auto found = std::ranges::find(compiled, variant, &Compiled::first);
        found != compiled.end()) {
        compiled.splice(compiled.begin(), compiled, found);
        return found->second;
    }

    compiler::Target target = compiler::host_target();
    if (options.vector_bytes != 0) target.vector_bytes = options.vector_bytes;
    Executable executable;
    with_stack(compiler_stack_bytes, [&] {
        compiler::Source prepared =
            compiler::prepare(compiler::with_transposed(source, column_major),
                              {.sizes = sizes,
                               .simplify = options.simplify,
                               .checkpoint_above = options.checkpoint_above},
                              target);
        compiler::Program program = compiler::build_program(prepared, target, options.on_stage);
        executable.state_ = std::make_shared<const Executable::State>(
            std::move(prepared), std::move(program), compiler::usable_threads(options.threads));
    });
    constexpr std::size_t max_kept = 16;
    if (compiled.size() == max_kept) compiled.pop_back();
    return compiled.emplace_front(std::move(variant), std::move(executable)).second;
}

std::vector<Tensor> Function::State::call(compiler::Arguments arguments) {
    if (arguments.inputs.size() != source.inputs.size())
        throw ValueError{fmt::format("the function has {} inputs, but was given {}",
                                     source.inputs.size(), arguments.inputs.size())};
    Sizes sizes = arguments.sizes(source, options.sizes);
    return arguments.run(executable({std::move(sizes), arguments.transpose_column_major()}));
}

std::vector<Tensor> Function::operator()(std::span<const Tensor> arguments) const {
    return call({arguments.begin(), arguments.end()});
}

std::vector<Tensor> Function::call(const std::vector<TensorView>& inputs) const {
    return state_->call({inputs, {}});
}

void Function::run(const std::vector<TensorView>& inputs,
                   const std::vector<MutableTensorView>& outputs) const {
    if (outputs.size() != state_->source.outputs.size())
        throw ValueError{fmt::format("the function has {} outputs, but was given {}",
                                     state_->source.outputs.size(), outputs.size())};
    state_->call({inputs, outputs});
}

}  // namespace teq
