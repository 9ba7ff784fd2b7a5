#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <teq/expr.hpp>
#include <teq/view.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// Takes the name of one of the compiler's stages, and the program after it as text for reading.
using StageListener = std::function<void(std::string_view stage, std::string_view listing)>;

struct CompileOptions {
    /// Values for named sizes. Those left open are taken from the tensors of each call.
    Sizes sizes{};
    /// The most threads that one call may use; 0 means all usable cores.
    int threads = 0;
    /// Whether to simplify for least work first.
    bool simplify = true;
    /// The width of vectors, 16, 32 or 64; 0 means the processor's widest.
    int vector_bytes = 0;
    /// A loop whose steps would take more bytes than this to record keeps checkpoints instead, and
    /// the steps between two of them are run again when they are needed.
    std::size_t checkpoint_above = std::size_t{256} << 20;
    /// Told of each stage that changes the program. It must not call the function being compiled.
    StageListener on_stage{};
};

/// Native code for fixed sizes. It may be called from many threads at once, and copies share it.
class Executable {
public:
    [[nodiscard]] std::span<const Type> input_types() const;
    [[nodiscard]] std::span<const Type> output_types() const;
    /// The working memory of one call, in bytes.
    [[nodiscard]] std::size_t scratch_bytes() const;
    /// How much of the time of compiling went into simplifying.
    [[nodiscard]] double simplify_seconds() const;

    /// Runs on the caller's row-major memory, which must fit the types and not overlap an output.
    /// Nothing is copied or allocated. Throws ValueError if an index is out of range.
    void run(std::span<const void* const> inputs, std::span<void* const> outputs) const;

private:
    friend class Function;
    struct TEQ_HIDDEN State;

    std::shared_ptr<const State> state_;
};

/// The arrays of one call: a list in braces, or a vector or array of views.
template <class View>
struct Arrays : std::span<const View> {
    Arrays() = default;
    Arrays(std::initializer_list<View> views) : std::span<const View>{views} {}
    Arrays(const std::convertible_to<std::span<const View>> auto& views)
        : std::span<const View>{views} {}
};

/// Expressions as a function of their inputs, compiled for each set of sizes that it meets.
class Function {
public:
    Function(std::vector<Expr> inputs, std::vector<Expr> outputs, CompileOptions options = {});

    /// The code for these sizes, compiled now unless it is at hand.
    [[nodiscard]] Executable executable(const Sizes& sizes = {}) const;

    /// The outputs for one array per input, in order: anything that a `TensorView` can be made of.
    template <std::convertible_to<TensorView>... Arguments>
    std::vector<Tensor> operator()(const Arguments&... arguments) const {
        return call(std::array<TensorView, sizeof...(Arguments)>{TensorView(arguments)...}, {});
    }
    std::vector<Tensor> operator()(std::span<const Tensor> arguments) const;

    /// The same into the caller's arrays, which must have the outputs' shapes. Row-major and
    /// column-major arrays are used in place. One that has gaps or another element type is copied,
    /// and so is an output that overlaps another array.
    void run(Arrays<TensorView> inputs, Arrays<MutableTensorView> outputs) const;

private:
    struct TEQ_HIDDEN State;

    std::vector<Tensor> call(std::span<const TensorView> inputs,
                             std::span<const MutableTensorView> outputs) const;

    std::shared_ptr<State> state_;
};

/// Compiles `outputs` as a function of `inputs`, which are symbols or any other subexpressions.
inline Function compile(std::vector<Expr> inputs, std::vector<Expr> outputs,
                        CompileOptions options = {}) {
    return {std::move(inputs), std::move(outputs), std::move(options)};
}

TEQ_END_EXPORTED_NAMESPACE
