#include "tests/support/random.hpp"

#include <cstdlib>
#include <numeric>
#include <string>

namespace teq::test {

// SplitMix64
std::uint64_t Random::next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111eb;
    return z ^ (z >> 31U);
}

int Random::below(std::int64_t bound) { return static_cast<int>(next() % bound); }

double Random::uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(next() >> 11U) * 0x1p-53;
}

std::vector<int> Random::permutation(int n) {
    std::vector<int> order(n);
    std::iota(order.begin(), order.end(), 0);
    for (int i = 1; i < n; ++i) std::swap(order[i], order[below(i + 1)]);
    return order;
}

Tensor Random::tensor(const Extents& extents, double low, double high, DType dtype) {
    Tensor result{DType::f64, extents};
    for (double& value : result.data<double>()) value = uniform(low, high);
    return result.cast(dtype);
}

std::vector<std::uint64_t> seeds(std::uint64_t count) {
    std::uint64_t first = 0;
    if (const char* setting = std::getenv("TEQ_SEEDS")) {  // NOLINT(concurrency-mt-unsafe)
        const std::string range = setting;
        first = std::stoull(range);
        count = std::stoull(range.substr(range.find(':') + 1)) - first;
    }
    std::vector<std::uint64_t> result(count);
    std::iota(result.begin(), result.end(), first);
    return result;
}

int floor_of(int comparisons) {
    return std::getenv("TEQ_SEEDS") == nullptr ? comparisons : 0;  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace teq::test
