#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "eteq/linalg/kernels.hpp"

namespace teq::linalg {

/// Hands out consecutive arrays of the caller's memory. On null, it serves to measure them.
class Workspace {
public:
    explicit Workspace(const void* memory) : memory_{static_cast<const std::byte*>(memory)} {}

    template <class T>
    T* take(Index count) {
        const std::byte* start = memory_ != nullptr ? memory_ + used_ : nullptr;
        used_ += (static_cast<std::size_t>(count) * sizeof(T) + 7) / 8 * 8;
        // Readers and writers of one workspace share its layout.
        return reinterpret_cast<T*>(const_cast<std::byte*>(start));  // NOLINT(*-const-cast)
    }
    [[nodiscard]] std::size_t used() const { return used_; }

private:
    const std::byte* memory_;
    std::size_t used_ = 0;
};

template <class T>
void fill_nan(T* x, Index count) {
    std::fill_n(x, count, std::numeric_limits<T>::quiet_NaN());
}

template <class T>
bool all_finite(const T* x, Index count) {
    return std::all_of(x, x + count, [](T value) { return std::isfinite(value); });
}

/// Calls `visit(i, j)` for every j < i, in tiles, so that (j, i) is in the cache too.
template <class Visit>
void for_each_below_diagonal(Index n, Visit visit) {
    constexpr Index tile = 32;
    for (Index top = 0; top < n; top += tile)
        for (Index left = 0; left <= top; left += tile)
            for (Index i = top; i < std::min(top + tile, n); ++i)
                for (Index j = left, end = std::min(left + tile, i); j < end; ++j) visit(i, j);
}

template <class T>
void transpose_in_place(Index n, T* a) {
    for_each_below_diagonal(n, [=](Index i, Index j) { std::swap(a[i * n + j], a[j * n + i]); });
}

template <class T>
void clear_upper(Index n, T* a) {
    for (Index i = 0; i < n; ++i) std::fill(a + i * n + i + 1, a + (i + 1) * n, T{0});
}

}  // namespace teq::linalg
