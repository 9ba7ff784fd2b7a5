#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <teq/detail/visibility.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// Values for named sizes.
using Sizes = std::map<std::string, std::int64_t, std::less<>>;

/// The size of an axis: an integer polynomial in named sizes, rounded-down quotients and clamps.
/// It is exact for all values of the names, which are never negative: `x[1:]` has `max(n - 1, 0)`.
class Dim {
public:
    struct Factor;
    struct Term;

    Dim() = default;
    template <std::integral T>
    Dim(T value) : offset_{static_cast<std::int64_t>(value)} {}
    explicit Dim(std::string name);

    /// The value, if no name occurs.
    [[nodiscard]] std::optional<std::int64_t> literal() const {
        return terms_ ? std::nullopt : std::optional{offset_};
    }
    /// The value; throws ValueError, naming the size, if one is still open.
    [[nodiscard]] std::int64_t value() const;
    /// The name, if this is nothing but one named size.
    [[nodiscard]] std::optional<std::string> name() const;
    /// Every name that occurs, sorted.
    [[nodiscard]] std::vector<std::string> names() const;
    /// Replaces the names that `sizes` gives and keeps the others.
    [[nodiscard]] Dim bind(const Sizes& sizes) const;

    /// The polynomial is the sum of `terms()` plus `offset()`.
    [[nodiscard]] std::span<const Term> terms() const;
    [[nodiscard]] std::int64_t offset() const { return offset_; }

    /// As the language spells it: `2*n - 1`, `(n + 1)//2`.
    [[nodiscard]] std::string to_string() const;
    [[nodiscard]] std::uint64_t hash() const;

    Dim operator-() const { return *this * -1; }
    friend TEQ_EXPORT Dim operator+(const Dim& a, const Dim& b);
    friend Dim operator-(const Dim& a, const Dim& b) { return a + -b; }
    friend TEQ_EXPORT Dim operator*(const Dim& a, const Dim& b);
    friend bool operator==(const Dim& a, const Dim& b) { return compare(a, b) == 0; }
    /// A fixed total order, numeric among literals.
    friend TEQ_EXPORT std::strong_ordering compare(const Dim& a, const Dim& b);

    /// floor(this / divisor), for a positive divisor.
    [[nodiscard]] Dim divided_down(std::int64_t divisor) const;
    /// The quotient, if `divisor` divides this for all values of the names.
    [[nodiscard]] std::optional<Dim> divided_exactly(const Dim& divisor) const;

    /// The greater of the two, which is usually this one.
    [[nodiscard]] Dim at_least(const Dim& floor) const;
    /// The lesser of the two, which is usually this one.
    [[nodiscard]] Dim at_most(const Dim& ceiling) const;
    /// `usual` where `condition >= 0`, and `otherwise` elsewhere.
    static Dim choose(const Dim& condition, const Dim& usual, const Dim& otherwise);
    /// Whether one of those three has left a choice in this size.
    [[nodiscard]] bool is_clamped() const;
    /// The size where each choice falls the usual way: `n - 1` for `max(n - 1, 0)`.
    [[nodiscard]] Dim unclamped() const;
    /// Whether this is provably 0 or more wherever all that is `given` is 0 or more.
    [[nodiscard]] bool is_never_negative(std::span<const Dim> given = {}) const;
    /// Whether the two are provably equal there, however they are spelt.
    [[nodiscard]] bool always_equals(const Dim& other, std::span<const Dim> given = {}) const;

    /// The polynomial with this one factor.
    explicit Dim(Factor factor);

private:
    Dim(std::vector<Term> terms, std::int64_t offset);

    std::int64_t offset_ = 0;
    std::shared_ptr<const std::vector<Term>> terms_;
};

/// A named size, or a function of another size. No factor is ever negative.
struct Dim::Factor {
    enum class Kind : std::uint8_t {
        name,
        quotient,       // floor(argument / divisor)
        positive_part,  // max(argument, 0)
        step,           // 1 if argument >= 0, and otherwise 0
    };

    Kind kind = Kind::name;
    std::string name{};
    Dim argument{};
    std::int64_t divisor = 1;

    friend bool operator==(const Factor&, const Factor&) = default;
};

struct Dim::Term {
    std::int64_t coefficient;
    std::vector<Factor> factors;
};

TEQ_END_EXPORTED_NAMESPACE
