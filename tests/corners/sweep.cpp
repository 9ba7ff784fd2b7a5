#include "tests/corners/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <stdexcept>

#include <fmt/format.h>

#include <teq/io.hpp>

namespace teq::test {
namespace {

// One distance in each decade, and several where an engine must hand over from one method to
// another: from a series to the formula below 1, and from the formula to an asymptote above 1.
std::vector<double> distances_of(const Path& path) {
    const int first_dense = path.top > 0 ? 0 : -3;
    std::vector<double> distances{0};
    for (int decade = path.top - 20; decade <= path.top; ++decade) {
        std::vector<double> digits{1};
        if (decade >= first_dense && decade < first_dense + 3) digits = {1, 1.7, 2.9, 4.3, 7.3};
        for (const double digit : digits) {
            distances.push_back(digit * std::pow(10.0, decade));
            if (path.both_ways) distances.push_back(-distances.back());
        }
    }
    return distances;
}

// The oracle cannot tell a smaller result from 0. At the start of a path it stands a little aside,
// where what should be 0 is about 1e-29.
double oracle_noise(bool at_start) { return at_start ? 1e-25 : 1e-90; }

double largest(const std::vector<double>& entries) {
    double size = 0;
    for (const double entry : entries) size = std::max(size, std::abs(entry));
    return size;
}

// A bound on how far a result moves when the target's entries move by `errors`, to first order.
std::vector<double> propagate(const std::vector<double>& slopes,
                              const std::vector<double>& errors) {
    std::vector<double> moves(slopes.size() / errors.size());
    for (std::size_t k = 0; k < slopes.size(); ++k)
        moves[k / errors.size()] += std::abs(slopes[k]) * errors[k % errors.size()];
    return moves;
}

}  // namespace

Bindings point_along(const Textbook& formula, double distance) {
    Bindings point;
    std::istringstream given{formula.given};
    for (std::string name, value;
         getline(given >> std::ws, name, '=') && getline(given, value, ';');)
        point.set(name, parse_tensor(value));

    Tensor x = parse_tensor(formula.path.start);
    const std::vector<double> direction = parse_tensor(formula.path.direction).values();
    for (std::size_t i = 0; i < x.size(); ++i) x.data<double>()[i] += distance * direction[i];
    point.set(formula.target, x);
    return point;
}

Sweep::Sweep(const Textbook& formula) : formula_{formula} {
    const Program program = parse(
        formula.without_cancellation.empty() ? formula.program : formula.without_cancellation);
    const Expr target = program.find(formula.target);
    const std::vector<double> start = parse_tensor(formula.path.start).values();
    const std::vector<double> direction = parse_tensor(formula.path.direction).values();

    for (const double distance : distances_of(formula.path)) {
        const Bindings point = point_along(formula, distance);
        const std::vector<double> x = point.find(target)->values();
        if (distance != 0 && x == start) continue;

        bool at_start = false;
        for (std::size_t i = 0; i < x.size(); ++i)
            at_start |= direction[i] != 0 && x[i] == start[i];
        Derivatives exact = exact_derivatives(program.root, target, point,
                                              at_start ? direction : std::vector<double>{});
        for (std::vector<double>& entries : exact)
            for (double& entry : entries) {
                if (!std::isfinite(entry))
                    throw std::logic_error{
                        fmt::format("the oracle fails at distance {}", distance)};
                if (std::abs(entry) < oracle_noise(at_start)) entry = 0;
            }
        stations_.push_back({distance, point, at_start, exact});
    }
}

double Sweep::tolerance(const Station& station, int order) const {
    double allowed = 1e-9 * largest(station.exact[order]) + oracle_noise(station.at_start) +
                     formula_.floor.at(order);

    // The best that arithmetic in doubles can promise is the exact result for a target that is off
    // by a few roundings. That matters where a result vanishes at a target that is not 0, as the
    // stress does at F = I. No second derivative here does, so none needs this allowance.
    std::vector<double> errors = station.point.by_name().at(formula_.target).values();
    for (double& error : errors)
        error = 16 * std::numeric_limits<double>::epsilon() * std::abs(error);
    if (order < 2) allowed += largest(propagate(station.exact[order + 1], errors));
    if (order < 1) allowed += largest(propagate(propagate(station.exact[2], errors), errors));
    return allowed;
}

Sweep::Verdict Sweep::judge(int order, const std::function<Tensor(const Bindings&)>& result) const {
    Verdict verdict;
    double worst = 1;
    for (const Station& station : stations_) {
        if (station.at_start && order > formula_.order_at_start) continue;
        const std::vector<double> found = result(station.point).values();
        const std::vector<double>& exact = station.exact[order];
        if (found.size() != exact.size()) throw std::logic_error{"a result has the wrong size"};

        const double allowed = tolerance(station, order);
        bool wrong = false;
        for (std::size_t k = 0; k < exact.size(); ++k) {
            const double excess =
                std::isnan(found[k]) ? HUGE_VAL : std::abs(found[k] - exact[k]) / allowed;
            wrong |= excess > 1;
            if (excess <= worst) continue;
            worst = excess;
            verdict.worst =
                fmt::format("at {} = {} (distance {:.2g}), entry {} is {} and should be {}",
                            formula_.target, to_string(station.point.by_name().at(formula_.target)),
                            station.distance, k, found[k], exact[k]);
        }
        ++verdict.compared;
        verdict.wrong += wrong ? 1 : 0;
    }
    return verdict;
}

}  // namespace teq::test
