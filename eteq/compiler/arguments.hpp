#pragma once

#include <optional>
#include <vector>

#include <teq/compile.hpp>

#include "eteq/compiler/lower/prepare.hpp"

namespace teq::compiler {

/// Positions among a function's inputs, followed by its outputs.
using Positions = std::vector<std::size_t>;

/// The same function, but taking or giving the transpose at each of the positions.
Source with_transposed(Source function, const Positions& positions);

/// The caller's arrays for one call. There is an output for each of the function's, or none at all.
struct Arguments {
    std::vector<TensorView> inputs;
    std::vector<MutableTensorView> outputs;

    /// `known`, plus the named sizes that the arrays imply. Throws ValueError if one does not fit.
    [[nodiscard]] Sizes sizes(const Source& function, const Sizes& known) const;
    /// Replaces each column-major array by its transpose, and returns their positions.
    Positions transpose_column_major();
    /// Whether the code can take each array as it is.
    [[nodiscard]] bool fit(const Executable& code) const;
    /// Fills the outputs or, if there are none, returns the results, which `new_result` makes.
    [[nodiscard]] std::vector<Tensor> run(
        const Executable& code, const std::function<Tensor(std::size_t)>& new_result) const;
};

/// The types, extents and strides of one call's arrays, each of which has no gaps.
class Layouts {
public:
    /// No call has these.
    Layouts() = default;
    Layouts(std::span<const TensorView> inputs, std::span<const MutableTensorView> outputs);

    /// Whether these arrays are laid out alike, and no output overlaps another array.
    [[nodiscard]] bool suit(std::span<const TensorView> inputs,
                            std::span<const MutableTensorView> outputs) const;

private:
    struct Array {
        TensorView like;
        std::uintptr_t bytes;
    };

    std::optional<std::vector<Array>> arrays_;
};

}  // namespace teq::compiler
