#pragma once

#include <teq/attribute.hpp>
#include <teq/movement.hpp>

// What Python's subscripts mean on an axis of size `whole`, for every value of the named sizes.
namespace teq::detail {

/// The position that an index stands for; a negative one counts from the end.
Dim position_of(const Dim& subscript, const Dim& whole);
/// The length of `range(start, stop, step)`.
Dim count_steps(const Dim& start, const Dim& stop, std::int64_t step);
/// The entries that a slice takes.
Window window_of(const Slice& range, int axis, const Dim& whole);

}  // namespace teq::detail
