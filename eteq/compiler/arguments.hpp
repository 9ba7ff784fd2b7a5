#pragma once

#include <span>
#include <vector>

#include <teq/compile.hpp>

#include "eteq/compiler/lower/prepare.hpp"

namespace teq::compiler {

/// Positions among a function's inputs, followed by its outputs.
using Positions = std::vector<std::size_t>;

/// The same function, but taking or giving the transpose at each of the positions.
Source with_transposed(Source function, const Positions& positions);

/// The caller's arrays for one call. Those that the code cannot use in place go through copies.
class Arguments {
public:
    /// `outputs` is empty, or has an array for each output. Throws ValueError if one does not fit.
    Arguments(const Source& function, const Sizes& known, std::span<const TensorView> inputs,
              std::span<const MutableTensorView> outputs);

    [[nodiscard]] const Sizes& sizes() const { return sizes_; }
    /// The arrays that are the transposes of row-major ones, as the code must then take them.
    [[nodiscard]] const Positions& column_major() const { return column_major_; }

    /// Fills the outputs or, if there are none, returns the results.
    [[nodiscard]] std::vector<Tensor> run(const Executable& code) const;

private:
    [[nodiscard]] bool overlaps_another(const MutableTensorView& output) const;

    Sizes sizes_;
    Positions column_major_;
    std::vector<TensorView> inputs_;
    std::vector<MutableTensorView> outputs_;
};

}  // namespace teq::compiler
