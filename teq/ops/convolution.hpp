#pragma once

#include <teq/attribute.hpp>

namespace teq::detail {

/// The role of a conv node's operand i.
Convolution::Role role_of(const Convolution& form, std::size_t i);
Shape shape_of(const Convolution& form, Convolution::Role role);
/// How many windows of `size` fit in an axis.
Dim window_count(const Dim& whole, const Dim& size, std::int64_t stride, std::int64_t dilation);

}  // namespace teq::detail
