#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <teq/detail/visibility.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// An exact rational of any size, or an infinity or NaN with IEEE's arithmetic.
class Number {
public:
    /// `power` and `parse` produce no numerator or denominator longer than this.
    static constexpr std::size_t max_bits = 1U << 14U;

    Number() = default;
    template <std::integral T>
    Number(T value) : numerator_{static_cast<std::int64_t>(value)} {
        // The least integer has no negative, so it is held as a big one.
        if (numerator_ == INT64_MIN) *this = Number{numerator_, 1};
    }
    Number(std::int64_t numerator, std::int64_t denominator);

    /// The shortest decimal that reads back as `value`, so 0.1 is 1/10.
    static Number from_double(double value);
    /// Reads a decimal such as `-12.5e-3`; throws ValueError or LimitError.
    static Number parse(std::string_view decimal);
    static Number infinity() { return {1, 0}; }
    static Number nan() { return {0, 0}; }

    [[nodiscard]] bool is_finite() const { return denominator_ != 0; }
    [[nodiscard]] bool is_nan() const { return denominator_ == 0 && numerator_ == 0; }
    [[nodiscard]] bool is_integer() const;
    /// -1, 0 or 1; 0 for NaN.
    [[nodiscard]] int sign() const {
        return numerator_ < 0 ? -1 : static_cast<int>(numerator_ > 0);
    }
    [[nodiscard]] Number numerator() const;
    [[nodiscard]] Number denominator() const;
    /// The length of the longer of numerator and denominator.
    [[nodiscard]] std::size_t bits() const;

    [[nodiscard]] Number magnitude() const { return sign() < 0 ? -*this : *this; }
    [[nodiscard]] Number rounded_down() const;
    /// The exact power, if it is rational, real and within `max_bits`.
    [[nodiscard]] std::optional<Number> power(const Number& exponent) const;

    /// The nearest double.
    [[nodiscard]] double to_double() const;
    /// The value, if it is an integer that fits.
    [[nodiscard]] std::optional<std::int64_t> to_integer() const;
    /// `3`, `-1/3`, `inf` or `nan`.
    [[nodiscard]] std::string to_string() const;
    /// The shortest exact decimal (`0.25`, `1e-30`), if there is one.
    [[nodiscard]] std::optional<std::string> to_decimal() const;
    [[nodiscard]] std::uint64_t hash() const;

    Number operator-() const;
    friend TEQ_EXPORT Number operator+(const Number& a, const Number& b);
    friend Number operator-(const Number& a, const Number& b) { return a + -b; }
    friend TEQ_EXPORT Number operator*(const Number& a, const Number& b);
    friend TEQ_EXPORT Number operator/(const Number& a, const Number& b);
    /// Structural, so NaN equals itself.
    friend TEQ_EXPORT bool operator==(const Number& a, const Number& b);
    friend TEQ_EXPORT std::partial_ordering operator<=>(const Number& a, const Number& b);
    /// The greatest positive rational that divides both finite numbers a whole number of times.
    friend TEQ_EXPORT Number gcd(const Number& a, const Number& b);

private:
    struct TEQ_HIDDEN Big;

    // With `big_` set, the numerator holds the sign and the denominator is 1.
    std::int64_t numerator_ = 0;
    std::int64_t denominator_ = 1;
    std::shared_ptr<const Big> big_;
};

TEQ_END_EXPORTED_NAMESPACE
