#pragma once

#include <algorithm>
#include <functional>

namespace teq::algebra {

/// For short lists: it is stable and, unlike std::stable_sort, never allocates.
template <class Range, class Less = std::ranges::less, class Key = std::identity>
void insertion_sort(Range& range, Less less = {}, Key key = {}) {
    for (auto next = range.begin(); next != range.end(); ++next) {
        const auto place =
            std::ranges::upper_bound(range.begin(), next, std::invoke(key, *next), less, key);
        std::rotate(place, next, next + 1);
    }
}

}  // namespace teq::algebra
