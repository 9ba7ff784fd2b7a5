#pragma once

#include <algorithm>
#include <functional>
#include <vector>

// What C++20's ranges lack for working with vectors.
namespace teq {

/// The vector of `function(item)` for each item, in order.
template <class Range, class Function>
auto mapped(const Range& items, Function function) {
    std::vector<std::decay_t<decltype(std::invoke(function, *std::begin(items)))>> results;
    results.reserve(std::size(items));
    for (const auto& item : items) results.push_back(std::invoke(function, item));
    return results;
}

template <class List, class Range>
void append(List& list, const Range& more) {
    list.insert(list.end(), std::begin(more), std::end(more));
}

/// Where a value first occurs, or -1.
template <class Range, class T>
int index_of(const Range& items, const T& value) {
    const auto found = std::ranges::find(items, value);
    return found == std::end(items) ? -1 : static_cast<int>(found - std::begin(items));
}

/// Sorts the list and drops its repeats.
template <class T>
void sort_distinct(std::vector<T>& list) {
    std::ranges::sort(list);
    list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace teq
