// Exact rationals. One that fits two 64-bit integers is held in them, and any other in
// Boost.Multiprecision. The infinities are 1/0 and -1/0, and NaN is 0/0.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

#include <boost/multiprecision/cpp_int.hpp>
#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/number.hpp>

#include "teq/ir/hash.hpp"

namespace teq {
namespace {

namespace mp = boost::multiprecision;
using Integer = mp::number<mp::cpp_int_backend<>, mp::et_off>;
using Rational = mp::number<mp::cpp_rational_backend, mp::et_off>;

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

std::size_t bit_length(const Integer& n) { return n == 0 ? 0 : mp::msb(mp::abs(n)) + 1; }

std::optional<Integer> exact_root(const Integer& n, unsigned degree) {
    Integer root = 0;
    for (std::size_t bit = bit_length(n) / degree + 1; bit-- > 0;) {
        const Integer larger = root | (Integer{1} << bit);
        if (mp::pow(larger, degree) <= n) root = larger;
    }
    return mp::pow(root, degree) == n ? std::optional{root} : std::nullopt;
}

/// Divides out every factor `prime` and counts them.
unsigned remove_factor(Integer& n, unsigned prime) {
    unsigned count = 0;
    for (; n % prime == 0; ++count) n /= prime;
    return count;
}

}  // namespace

struct Number::Big {
    Rational value;

    static Rational of(const Number& n) {
        return n.big_ ? n.big_->value : Rational{n.numerator_, n.denominator_};
    }

    static Number make(const Rational& value) {
        Number n;
        if (mp::abs(mp::numerator(value)) <= largest && mp::denominator(value) <= largest) {
            n.numerator_ = mp::numerator(value).convert_to<std::int64_t>();
            n.denominator_ = mp::denominator(value).convert_to<std::int64_t>();
        } else {
            n.numerator_ = value.sign();
            n.big_ = std::make_shared<const Big>(Big{value});
        }
        return n;
    }

    /// Stands in for a number beside an infinity or NaN, where only its sign matters.
    static double sketch(const Number& n) { return n.is_finite() ? n.sign() : n.to_double(); }
};

Number::Number(std::int64_t numerator, std::int64_t denominator) {
    if (denominator == 0) {
        numerator_ = std::clamp<std::int64_t>(numerator, -1, 1);
        denominator_ = 0;
    } else if (numerator < -largest || denominator < -largest) {
        *this = Big::make(Rational{numerator} / denominator);
    } else {
        const std::int64_t common = denominator == 1 ? 1 : std::gcd(numerator, denominator);
        numerator_ = (denominator < 0 ? -numerator : numerator) / common;
        denominator_ = std::abs(denominator) / common;
    }
}

Number Number::from_double(double value) {
    if (std::isnan(value)) return nan();
    if (std::isinf(value)) return {value < 0 ? -1 : 1, 0};
    return parse(fmt::format("{}", value));
}

Number Number::parse(std::string_view decimal) {
    const auto refuse = [&] {
        return ValueError{fmt::format("'{:.40}' is not a number", decimal)};
    };
    const auto take_sign = [](std::string_view& text) {
        const bool negative = text.starts_with('-');
        if (negative || text.starts_with('+')) text.remove_prefix(1);
        return negative ? -1 : 1;
    };
    const auto all_digits = [](std::string_view text) {
        return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
    };

    std::string_view mantissa = decimal.substr(0, decimal.find_first_of("eE"));
    double exponent = 0;
    if (mantissa.size() < decimal.size()) {
        std::string_view text = decimal.substr(mantissa.size() + 1);
        const int direction = take_sign(text);
        if (!all_digits(text)) throw refuse();
        for (const char digit : text) exponent = 10 * exponent + direction * (digit - '0');
    }
    const int sign = take_sign(mantissa);
    std::string digits{mantissa};
    if (const std::size_t point = digits.find('.'); point != std::string::npos) {
        digits.erase(point, 1);
        exponent -= static_cast<double>(digits.size() - point);
    }
    if (!all_digits(digits)) throw refuse();
    digits.erase(0, digits.find_first_not_of('0'));
    if (digits.empty()) return 0;

    const double max_digits = max_bits * std::log10(2.0);
    if (static_cast<double>(digits.size()) + std::abs(exponent) > max_digits)
        throw LimitError{fmt::format("the number {:.40} needs more than the limit of {:.0f} digits",
                                     decimal, max_digits)};
    std::int64_t small = 0;
    const bool fits =
        std::from_chars(digits.data(), digits.data() + digits.size(), small).ec == std::errc{};
    const Number whole = fits ? Number{small} : Big::make(Integer{digits});
    const auto places = static_cast<unsigned>(std::abs(exponent));
    const Number scale = Big::make(mp::pow(Integer{10}, places)) * sign;
    return exponent < 0 ? whole / scale : whole * scale;
}

bool Number::is_integer() const {
    return big_ ? mp::denominator(big_->value) == 1 : denominator_ == 1;
}

Number Number::numerator() const {
    return big_ ? Big::make(mp::numerator(big_->value)) : numerator_;
}

Number Number::denominator() const {
    return big_ ? Big::make(mp::denominator(big_->value)) : denominator_;
}

std::size_t Number::bits() const {
    if (big_)
        return std::max(bit_length(mp::numerator(big_->value)),
                        bit_length(mp::denominator(big_->value)));
    return std::bit_width(static_cast<std::uint64_t>(std::max(std::abs(numerator_), denominator_)));
}

Number Number::rounded_down() const {
    if (!is_finite() || is_integer()) return *this;
    const Rational value = Big::of(*this);
    return Big::make(mp::numerator(value) / mp::denominator(value) - static_cast<int>(sign() < 0));
}

std::optional<Number> Number::power(const Number& exponent) const {
    if (exponent == 0 || *this == 1) return 1;
    if (exponent == 1) return *this;
    if (!is_finite() || !exponent.is_finite()) return std::nullopt;
    if (exponent.sign() < 0) return (1 / *this).power(-exponent);
    if (sign() == 0) return 0;
    if (*this == -1 && exponent.is_integer()) return (exponent / 2).is_integer() ? 1 : -1;
    if (exponent.big_ || (sign() < 0 && !exponent.is_integer())) return std::nullopt;

    const auto times = static_cast<std::size_t>(exponent.numerator_);
    const auto degree = static_cast<std::size_t>(exponent.denominator_);
    if (times > max_bits || degree > bits() || bits() * times > max_bits * degree)
        return std::nullopt;
    const auto raise = [&](const Integer& n) -> std::optional<Integer> {
        const auto root = degree == 1 ? n : exact_root(n, static_cast<unsigned>(degree));
        return root ? std::optional{mp::pow(*root, static_cast<unsigned>(times))} : std::nullopt;
    };
    const Rational value = Big::of(*this);
    const auto top = raise(mp::numerator(value));
    const auto bottom = raise(mp::denominator(value));
    if (!top || !bottom) return std::nullopt;
    return Big::make(Rational{*top, *bottom});
}

double Number::to_double() const {
    // Dividing two exact doubles rounds correctly, and gives the infinities and NaN too.
    if (!big_ && bits() <= std::numeric_limits<double>::digits)
        return static_cast<double>(numerator_) / static_cast<double>(denominator_);
    return Big::of(*this).convert_to<double>();
}

std::optional<std::int64_t> Number::to_integer() const {
    if (big_ && big_->value == -largest - 1) return -largest - 1;
    return !big_ && denominator_ == 1 ? std::optional{numerator_} : std::nullopt;
}

std::string Number::to_string() const {
    if (!is_finite()) return is_nan() ? "nan" : fmt::format("{}", to_double());
    if (big_) return big_->value.str();
    return denominator_ == 1 ? std::to_string(numerator_)
                             : fmt::format("{}/{}", numerator_, denominator_);
}

std::optional<std::string> Number::to_decimal() const {
    if (!is_finite()) return std::nullopt;
    if (is_integer() && bits() < 14) return to_string();
    Integer rest = big_ ? mp::denominator(big_->value) : denominator_;
    const unsigned places = std::max(remove_factor(rest, 2), remove_factor(rest, 5));
    if (rest != 1) return std::nullopt;

    const Integer scale = mp::pow(Integer{10}, places);
    std::string digits = (big_ ? mp::abs(mp::numerator(big_->value * scale))
                               : std::abs(numerator_) * (scale / denominator_))
                             .str();
    const int point = static_cast<int>(digits.size()) - static_cast<int>(places);
    digits.erase(digits.find_last_not_of('0') + 1);
    const int length = static_cast<int>(digits.size());
    if (point < -3 || point - length > 5) {
        if (length > 1) digits.insert(1, ".");
        digits += fmt::format("e{}", point - 1);
    } else if (point <= 0) {
        digits.insert(0, "0." + std::string(-point, '0'));
    } else if (point < length) {
        digits.insert(point, ".");
    } else {
        digits.append(point - length, '0');
    }
    return sign() < 0 ? "-" + digits : digits;
}

std::uint64_t Number::hash() const {
    if (big_) return detail::hash_text(to_string());
    return detail::mix(detail::mix(0, numerator_), denominator_);
}

Number Number::operator-() const {
    if (big_ || numerator_ < -largest) return Big::make(-Big::of(*this));
    Number negated = *this;
    negated.numerator_ = -numerator_;
    return negated;
}

Number operator+(const Number& a, const Number& b) {
    using Big = Number::Big;
    if (!a.is_finite() || !b.is_finite())
        return Number::from_double(Big::sketch(a) + Big::sketch(b));
    std::int64_t left = 0;
    std::int64_t right = 0;
    std::int64_t top = 0;
    std::int64_t bottom = 0;
    if (a.big_ || b.big_ || __builtin_mul_overflow(a.numerator_, b.denominator_, &left) ||
        __builtin_mul_overflow(b.numerator_, a.denominator_, &right) ||
        __builtin_add_overflow(left, right, &top) ||
        __builtin_mul_overflow(a.denominator_, b.denominator_, &bottom))
        return Big::make(Big::of(a) + Big::of(b));
    return {top, bottom};
}

Number operator*(const Number& a, const Number& b) {
    using Big = Number::Big;
    if (!a.is_finite() || !b.is_finite()) return {std::int64_t{a.sign()} * b.sign(), 0};
    std::int64_t top = 0;
    std::int64_t bottom = 0;
    if (a.big_ || b.big_ || __builtin_mul_overflow(a.numerator_, b.numerator_, &top) ||
        __builtin_mul_overflow(a.denominator_, b.denominator_, &bottom))
        return Big::make(Big::of(a) * Big::of(b));
    return {top, bottom};
}

Number operator/(const Number& a, const Number& b) {
    return a *
           (b.big_ ? Number::Big::make(1 / b.big_->value) : Number{b.denominator_, b.numerator_});
}

bool operator==(const Number& a, const Number& b) {
    if (a.big_ || b.big_) return a.big_ && b.big_ && a.big_->value == b.big_->value;
    return a.numerator_ == b.numerator_ && a.denominator_ == b.denominator_;
}

std::partial_ordering operator<=>(const Number& a, const Number& b) {
    if (!a.is_finite() || !b.is_finite()) return Number::Big::sketch(a) <=> Number::Big::sketch(b);
    if (!a.big_ && !b.big_ && a.denominator_ == b.denominator_)
        return a.numerator_ <=> b.numerator_;
    return (a - b).sign() <=> 0;
}

Number gcd(const Number& a, const Number& b) {
    using Big = Number::Big;
    if (!a.is_finite() || !b.is_finite()) return 1;
    if (a.bits() < 32 && b.bits() < 32)
        return {std::gcd(a.numerator_, b.numerator_), std::lcm(a.denominator_, b.denominator_)};
    const Rational x = Big::of(a);
    const Rational y = Big::of(b);
    return Big::make(Rational{mp::gcd(mp::numerator(x), mp::numerator(y)),
                              mp::lcm(mp::denominator(x), mp::denominator(y))});
}

}  // namespace teq
