#include "tools/derive/system/stopwatch.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include <fmt/format.h>

namespace command {

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

double Stopwatch::total() const {
    double sum = 0;
    for (const std::optional<double>& seconds : seconds_) sum += seconds.value_or(0);
    return sum;
}

void Stopwatch::add(Phase phase, double seconds) {
    std::optional<double>& total = seconds_.at(static_cast<std::size_t>(phase));
    total = total.value_or(0) + seconds;
}

void Stopwatch::time_runs(const std::function<void()>& call) {
    constexpr double total_seconds = 0.2;
    // A shorter batch would mostly measure the clock.
    constexpr double batch_seconds = 1e-4;
    const auto begin = Clock::now();
    std::vector<double> samples;
    for (int batch = 1; samples.size() < 3 || seconds_since(begin) < total_seconds;) {
        const auto start = Clock::now();
        for (int k = 0; k < batch; ++k) call();
        if (const double seconds = seconds_since(start); seconds < batch_seconds)
            batch *= 2;
        else
            samples.push_back(seconds / batch);
    }
    std::ranges::sort(samples);
    add(Phase::run, samples[samples.size() / 2]);
}

std::string Stopwatch::to_json() const {
    constexpr auto names =
        std::to_array<std::string_view>({"parse", "derive", "simplify", "compile", "run"});
    std::string fields;
    for (std::size_t k = 0; k < names.size(); ++k)
        if (const std::optional<double> seconds = seconds_.at(k))
            fields +=
                fmt::format(R"({}"{}": {:.6g})", fields.empty() ? "" : ", ", names.at(k), *seconds);
    return '{' + fields + '}';
}

}  // namespace command
