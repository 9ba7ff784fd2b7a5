#pragma once

#include <numeric>

#include <teq/attribute.hpp>

namespace teq::detail {

/// first, first + 1, ...: `count` labels or axes.
inline Labels consecutive(int count, int first = 0) {
    Labels labels(static_cast<std::size_t>(count));
    std::iota(labels.begin(), labels.end(), first);
    return labels;
}

template <class T>
std::vector<T> joined(std::vector<T> front, const std::vector<T>& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

/// An operand of an einsum, in whatever form, with the label of each of its axes.
template <class Tensor>
struct Labelled {
    Tensor value;
    Labels labels;

    friend bool operator==(const Labelled&, const Labelled&) = default;
};

}  // namespace teq::detail
