// Random draws are symbols, which a session fills before each run. The generator is counter-based:
// entry i of a draw in run r is a function of the draw's key, r and i alone. So the whole state is
// the number of runs, and each rank can make its own part of a batch without making the others.

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/random.hpp>

#include "eteq/training/generator.hpp"
#include "teq/builders/loop.hpp"

namespace teq {
namespace training {
namespace {

constexpr std::uint32_t low_word(std::uint64_t x) { return static_cast<std::uint32_t>(x); }
constexpr std::uint32_t high_word(std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32U); }
constexpr std::uint64_t join_words(std::uint32_t high, std::uint32_t low) {
    return std::uint64_t{high} << 32U | low;
}

/// As many bits as the type holds exactly, so that nothing rounds up to 1.
void to_uniform(const RandomWords& words, std::span<float, 4> numbers) {
    for (std::size_t i = 0; i < 4; ++i) numbers[i] = static_cast<float>(words[i] >> 8U) * 0x1p-24F;
}

void to_uniform(const RandomWords& words, std::span<double, 2> numbers) {
    for (std::size_t i = 0; i < 2; ++i)
        numbers[i] =
            static_cast<double>(join_words(words[2 * i], words[2 * i + 1]) >> 11U) * 0x1p-53;
}

/// Box and Muller's transform, on each pair of uniform numbers.
template <class T>
void to_normal(std::span<T> numbers) {
    for (std::size_t i = 0; i < numbers.size(); i += 2) {
        const T radius = std::sqrt(-2 * std::log(1 - numbers[i]));
        const T angle = 2 * std::numbers::pi_v<T> * numbers[i + 1];
        numbers[i] = radius * std::cos(angle);
        numbers[i + 1] = radius * std::sin(angle);
    }
}

template <class T>
void fill_from(const Stream& stream, std::span<T> numbers, std::uint64_t run, std::uint64_t first) {
    constexpr std::size_t per_counter = sizeof(RandomWords) / sizeof(T);
    // A block of fixed length is a loop that compilers vectorise.
    constexpr std::size_t counters = 32;
    std::array<T, counters * per_counter> block{};
    for (std::uint64_t position = first; !numbers.empty();) {
        for (std::size_t i = 0; i < counters; ++i)
            to_uniform(philox(stream.key, position / per_counter + i, run),
                       std::span<T, per_counter>{&block[i * per_counter], per_counter});
        if (stream.distribution == Distribution::normal) to_normal<T>(block);
        const std::size_t skipped = position % per_counter;
        const std::size_t count = std::min(block.size() - skipped, numbers.size());
        std::copy_n(&block[skipped], count, numbers.begin());
        numbers = numbers.subspan(count);
        position += count;
    }
}

Expr user_draw(Shape shape, Distribution distribution, std::uint64_t seed, DType dtype) {
    const bool has_batch = !element_count(shape).literal();
    return make_draw({dtype, std::move(shape)}, distribution, seed, has_batch);
}

}  // namespace

RandomWords philox(std::uint64_t key, std::uint64_t low, std::uint64_t high) {
    RandomWords x{low_word(low), high_word(low), low_word(high), high_word(high)};
#pragma GCC unroll 10
    for (std::uint32_t round = 0; round < 10; ++round) {
        const std::uint64_t a = std::uint64_t{0xD2511F53} * x[0];
        const std::uint64_t b = std::uint64_t{0xCD9E8D57} * x[2];
        x = {high_word(b) ^ x[1] ^ (low_word(key) + round * 0x9E3779B9), low_word(b),
             high_word(a) ^ x[3] ^ (high_word(key) + round * 0xBB67AE85), low_word(a)};
    }
    return x;
}

void Stream::fill(Tensor& numbers, std::uint64_t run, std::uint64_t first) const {
    if (numbers.dtype() == DType::f32)
        fill_from(*this, numbers.data<float>(), run, first);
    else
        fill_from(*this, numbers.data<double>(), run, first);
}

Stream Streams::next(const DrawData& draw) {
    const RandomWords words = philox(draw.seed, uses_of_seed_[draw.seed]++, salt_);
    return {draw.distribution, join_words(words[0], words[1])};
}

Expr make_draw(Type type, Distribution distribution, std::uint64_t seed, bool per_example) {
    if (type.dtype != DType::f32 && type.dtype != DType::f64)
        throw ShapeError{
            fmt::format("random numbers are f32 or f64, not {}", to_string(type.dtype))};
    const auto data = std::make_shared<DrawData>();
    data->distribution = distribution;
    data->seed = seed;
    data->per_example = per_example;
    return detail::for_each_step([&](const Shape& lengths) {
        type.shape.insert(type.shape.begin(), lengths.begin(), lengths.end());
        return make(Op::symbol, {}, Symbol{.name = "random", .type = type, .data = data});
    });
}

}  // namespace training

Expr random_uniform(Shape shape, std::uint64_t seed, DType dtype) {
    return training::user_draw(std::move(shape), training::Distribution::uniform, seed, dtype);
}

Expr random_normal(Shape shape, std::uint64_t seed, DType dtype) {
    return training::user_draw(std::move(shape), training::Distribution::normal, seed, dtype);
}

}  // namespace teq
