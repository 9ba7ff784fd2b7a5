// A Function keeps its expressions, and an Executable for each set of sizes and layouts that it has
// been called with. Most calls have arrays just like those of an earlier one, and go straight to
// its code.

#include <algorithm>
#include <list>
#include <mutex>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/compiler/arguments.hpp"
#include "eteq/compiler/executable.hpp"
#include "eteq/compiler/pipeline.hpp"
#include "eteq/tensor/stack.hpp"

namespace teq {
namespace {

/// LLVM has large frames, and some of its passes recurse along chains of instructions.
constexpr std::size_t compiler_stack_bytes = 1 << 20;

/// Its values must be looked at in each call.
bool is_symmetric(const Expr& input) { return input.attribute<Symbol>().symmetric; }

}  // namespace

struct Function::State {
    /// The sizes, and which arrays are column-major.
    using Variant = std::pair<Sizes, compiler::Positions>;
    struct Compiled {
        Variant variant;
        Executable code;
        /// For calls without and with outputs, the last arrays that it took in place.
        std::array<compiler::Layouts, 2> layouts{};
    };

    Executable executable(Variant variant);
    std::vector<Tensor> first_call(compiler::Arguments arguments);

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
    if (const auto found = std::ranges::find(compiled, variant, &Compiled::variant);
        found != compiled.end()) {
        compiled.splice(compiled.begin(), compiled, found);
        return found->code;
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
    compiled.push_front({std::move(variant), executable});
    return executable;
}

std::vector<Tensor> Function::State::first_call(compiler::Arguments arguments) {
    if (arguments.inputs.size() != source.inputs.size())
        throw ValueError{fmt::format("the function has {} inputs, but was given {}",
                                     source.inputs.size(), arguments.inputs.size())};
    Sizes sizes = arguments.sizes(source, options.sizes);
    compiler::Layouts layouts{arguments.inputs, arguments.outputs};
    const Executable code = executable({std::move(sizes), arguments.transpose_column_major()});
    if (arguments.fit(code) && std::ranges::none_of(source.inputs, is_symmetric)) {
        const std::scoped_lock lock{mutex};
        for (Compiled& each : compiled)
            if (each.code.state_ == code.state_)
                each.layouts[arguments.outputs.empty() ? 0 : 1] = layouts;
    }
    return arguments.run(code, [&](std::size_t k) { return code.state_->results[k]->tensor(); });
}

std::vector<Tensor> Function::call(std::span<const TensorView> inputs,
                                   std::span<const MutableTensorView> outputs) const {
    Executable code;
    {
        const std::scoped_lock lock{state_->mutex};
        std::list<State::Compiled>& all = state_->compiled;
        const auto found = std::ranges::find_if(all, [&](const State::Compiled& each) {
            return each.layouts[outputs.empty() ? 0 : 1].suit(inputs, outputs);
        });
        if (found != all.end()) code = found->code;
        if (found != all.end() && found != all.begin()) all.splice(all.begin(), all, found);
    }
    if (!code.state_)
        return state_->first_call(
            {{inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}});

    boost::container::small_vector<const void*, 16> reads;
    boost::container::small_vector<void*, 16> writes;
    for (const TensorView& input : inputs) reads.push_back(input.data());
    for (const MutableTensorView& output : outputs) writes.push_back(output.data());
    std::vector<Tensor> results;
    if (outputs.empty()) {
        results.reserve(code.state_->results.size());
        for (const auto& spare : code.state_->results)
            writes.push_back(results.emplace_back(spare->tensor()).bytes().data());
    }
    code.run({reads.data(), reads.size()}, {writes.data(), writes.size()});
    return results;
}

std::vector<Tensor> Function::operator()(std::span<const Tensor> arguments) const {
    return call(std::vector<TensorView>{arguments.begin(), arguments.end()}, {});
}

void Function::run(Arrays<TensorView> inputs, Arrays<MutableTensorView> outputs) const {
    if (outputs.size() != state_->source.outputs.size())
        throw ValueError{fmt::format("the function has {} outputs, but was given {}",
                                     state_->source.outputs.size(), outputs.size())};
    call(inputs, outputs);
}

}  // namespace teq
