#pragma once

#include <cstdint>
#include <string_view>

// The structural hash. It orders printed formulas, so it must not vary with the platform or with a
// library's version, as std::hash and boost::hash do.
namespace teq::detail {

constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
    std::uint64_t x = (seed ^ value) * 0x9E3779B97F4A7C15ULL + (seed >> 29U) + 1;
    x = (x ^ (x >> 32U)) * 0xD6E8FEB86659FD93ULL;
    return x ^ (x >> 32U);
}

constexpr std::uint64_t hash_text(std::string_view text) {
    std::uint64_t hash = text.size();
    for (const char letter : text) hash = mix(hash, static_cast<unsigned char>(letter));
    return hash;
}

}  // namespace teq::detail
