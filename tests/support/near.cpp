#include "tests/support/near.hpp"

#include <algorithm>
#include <cmath>

#include <teq/io.hpp>

namespace teq::test {
namespace {

/// What rounding may leave of a sum whose terms are about 1.
double rounding_noise(bool single) { return single ? 1e-5 : 1e-13; }

}  // namespace

Near near(Tensor expected, std::optional<double> tolerance) {
    return {std::move(expected), tolerance};
}

Near near(std::string_view expected, std::optional<double> tolerance) {
    return {parse_tensor(expected), tolerance};
}

Near near_or_noise(Tensor expected, std::optional<double> tolerance) {
    const double noise = rounding_noise(expected.dtype() == DType::f32);
    return near(std::move(expected), tolerance).or_within(noise);
}

Near relatively_near(Tensor expected, std::optional<double> tolerance) {
    return {std::move(expected), tolerance, true};
}

Near Near::or_within(double error) const { return {expected, tolerance, entrywise, error}; }

bool operator==(const Tensor& actual, const Near& near) {
    if (actual.extents() != near.expected.extents()) return false;
    const bool single = actual.dtype() == DType::f32 || near.expected.dtype() == DType::f32;
    const double tolerance = near.tolerance.value_or(single ? 1e-4 : 1e-9);
    const std::vector<double> expected = near.expected.values();
    double largest = 0;
    for (const double value : expected)
        if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    const double noise = near.entrywise ? 0 : std::min(tolerance, rounding_noise(single)) * largest;
    return std::ranges::equal(actual.values(), expected, [&](double a, double b) {
        if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
        return std::abs(a - b) <= std::max({tolerance * std::abs(b), noise, near.absolute});
    });
}

}  // namespace teq::test

doctest::String doctest::StringMaker<teq::Tensor>::convert(const teq::Tensor& tensor) {
    const std::string type =
        std::string{to_string(tensor.dtype())} + teq::to_string(tensor.extents());
    return (type + " " + to_string(tensor).substr(0, 600)).c_str();
}

doctest::String doctest::StringMaker<teq::test::Near>::convert(const teq::test::Near& near) {
    return toString(near.expected);
}
