#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <teq/attribute.hpp>
#include <teq/tensor.hpp>

namespace teq::reference {

/// How far apart neighbours along each axis lie in memory.
using Strides = std::vector<std::size_t>;

/// The number of elements along these axes.
std::size_t count(std::span<const std::int64_t> extents);
Strides row_major_strides(const Extents& extents);
/// The strides that read `extents` as if stretched to a shape with `rank` axes.
Strides broadcast_strides(const Extents& extents, std::size_t rank);

/// The axes of an einsum, which are named by labels.
struct LabelSpace {
    /// The size of each label.
    Extents sizes;

    [[nodiscard]] Extents extents(const Labels& labels) const;
    /// How a row-major tensor with these labels moves with each of the `loops`.
    [[nodiscard]] Strides strides(const Labels& labels, const Labels& loops) const;
};

/// The labels of both lists, each once and in ascending order.
Labels union_of(Labels labels, const Labels& more = {});

/// Goes through the positions of a shape in row-major order, and calls `visit` with the offset of
/// each position under every one of the `strides`.
template <class Visit>
void for_each_position(const Extents& extents, const std::vector<Strides>& strides, Visit visit) {
    std::vector<std::size_t> offsets(strides.size());
    Extents position(extents.size());
    for (std::size_t left = count(extents); left > 0; --left) {
        visit(std::span<const std::size_t>{offsets});
        for (std::size_t axis = extents.size(); axis-- > 0;) {
            for (std::size_t k = 0; k < strides.size(); ++k) offsets[k] += strides[k][axis];
            if (++position[axis] < extents[axis]) break;
            position[axis] = 0;
            for (std::size_t k = 0; k < strides.size(); ++k)
                offsets[k] -= strides[k][axis] * static_cast<std::size_t>(extents[axis]);
        }
    }
}

/// A row-major tensor as lanes along some axes: entry j of lane i lies at starts[i] + steps[j].
struct Lanes {
    std::vector<std::size_t> starts;
    std::vector<std::size_t> steps;
};
Lanes lanes_along(const Extents& extents, const std::vector<int>& axes);

/// Positions along one axis of a whole tensor: a list for each entry of its first `batch` axes.
struct Picks {
    std::size_t axis = 0;
    std::size_t batch = 0;
    std::vector<std::size_t> positions{};
};

/// Throws ShapeError if the sizes put the window outside its axis.
Picks window_picks(const Window& window, const Sizes& named);

/// Calls `visit` with the offset in the whole tensor of each picked entry, in their order.
template <class Visit>
void for_each_pick(const Picks& picks, std::span<const std::int64_t> whole, Visit visit) {
    const std::size_t batches = count(whole.first(picks.batch));
    const std::size_t rows = count(whole.first(picks.axis));
    const std::size_t inner = count(whole.subspan(picks.axis + 1));
    const auto length = static_cast<std::size_t>(whole[picks.axis]);
    for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t each = picks.positions.size() / batches;
        const std::size_t batch = row / (rows / batches);
        for (const std::size_t position : std::span{picks.positions}.subspan(batch * each, each))
            for (std::size_t i = 0; i < inner; ++i) visit((row * length + position) * inner + i);
    }
}

}  // namespace teq::reference
