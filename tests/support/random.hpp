#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include <teq/tensor.hpp>

namespace teq::test {

/// Random numbers that depend on the seed alone, whatever the standard library.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_{seed} {}

    /// One of 0, 1, ..., bound - 1.
    int below(std::int64_t bound);
    bool one_in(int odds) { return below(odds) == 0; }
    double uniform(double low, double high);
    template <class T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[below(std::ssize(choices))];
    }
    /// 0, 1, ..., n - 1 in some order.
    std::vector<int> permutation(int n);
    Tensor tensor(const Extents& extents, double low = -1, double high = 1,
                  DType dtype = DType::f64);

private:
    std::uint64_t next();

    std::uint64_t state_;
};

/// The seeds 0, 1, ..., count - 1; or those from A up to B, if the environment has TEQ_SEEDS=A:B.
std::vector<std::uint64_t> seeds(std::uint64_t count);
/// The least number of comparisons that a test which passes over some cases must make, as in
/// `CHECK(compared >= floor_of(90))`. It is 0 under TEQ_SEEDS, which may name a single seed.
int floor_of(int comparisons);

}  // namespace teq::test
