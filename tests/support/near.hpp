#pragma once

#include <optional>
#include <string_view>

#include <doctest/doctest.h>

#include <teq/tensor.hpp>

namespace teq::test {

/// What `near` and `relatively_near` return, for `CHECK(actual == near(expected))`.
struct Near {
    Tensor expected;
    std::optional<double> tolerance;
    bool entrywise = false;
    double absolute = 0;

    /// Also accepts an error of up to `error` in any entry, for results in which terms cancel.
    [[nodiscard]] Near or_within(double error) const;
};

/// Equal extents, and each entry within `tolerance` of its own magnitude, or within the rounding
/// noise of the largest entry: 1e-13 of it, or 1e-5 if either side is f32. NaN and infinities must
/// match. The default tolerance is 1e-9, or 1e-4 if either side is f32.
Near near(Tensor expected, std::optional<double> tolerance = {});
/// The same for nested lists, as in `near("[[1, 2], [3, nan]]")`.
Near near(std::string_view expected, std::optional<double> tolerance = {});
/// `near`, or within 1e-13 (1e-5 in f32). It is for random expressions, in which terms of about 1
/// may cancel and leave only their rounding errors.
Near near_or_noise(Tensor expected, std::optional<double> tolerance = {});
/// Each entry within `tolerance` of its own magnitude, so 0 must be exact.
Near relatively_near(Tensor expected, std::optional<double> tolerance = {});

bool operator==(const Tensor& actual, const Near& near);

}  // namespace teq::test

template <>
struct doctest::StringMaker<teq::Tensor> {
    static String convert(const teq::Tensor& tensor);
};

template <>
struct doctest::StringMaker<teq::test::Near> {
    static String convert(const teq::test::Near& near);
};
