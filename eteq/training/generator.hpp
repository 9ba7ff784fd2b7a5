#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "eteq/training/symbols.hpp"

namespace teq::training {

using RandomWords = std::array<std::uint32_t, 4>;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) on the counter with these two halves.
RandomWords philox(std::uint64_t key, std::uint64_t low, std::uint64_t high);

/// The numbers of one draw. Each is a function of the key, the run and its own position.
struct Stream {
    Distribution distribution;
    std::uint64_t key;

    /// Fills an f32 or f64 tensor with the numbers of a run, from position `first` on.
    void fill(Tensor& numbers, std::uint64_t run, std::uint64_t first = 0) const;
};

/// Gives each draw of a graph a stream of its own, whatever their seeds.
class Streams {
public:
    explicit Streams(std::uint64_t salt = 0) : salt_{salt} {}

    Stream next(const DrawData& draw);

private:
    std::uint64_t salt_;
    std::map<std::uint64_t, std::uint64_t> uses_of_seed_;
};

Expr make_draw(Type type, Distribution distribution, std::uint64_t seed, bool per_example);

}  // namespace teq::training
