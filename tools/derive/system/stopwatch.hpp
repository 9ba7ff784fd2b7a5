#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace command {

enum class Phase : std::uint8_t { parse, derive, simplify, compile, run };

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start);

/// The seconds spent in each phase.
class Stopwatch {
public:
    /// Returns what `work` does, and adds its time to the phase, less what it adds to others.
    template <class Work>
    auto time(Phase phase, const Work& work) {
        const auto start = Clock::now();
        const double counted = total();
        auto result = work();
        add(phase, seconds_since(start) - (total() - counted));
        return result;
    }
    void add(Phase phase, double seconds);
    /// Takes the median time of many calls as that of the phase `run`.
    void time_runs(const std::function<void()>& call);

    /// A JSON object of the phases that ran.
    [[nodiscard]] std::string to_json() const;

private:
    [[nodiscard]] double total() const;

    std::array<std::optional<double>, 5> seconds_;
};

}  // namespace command
