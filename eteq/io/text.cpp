// Reads numbers from text: single ones, and nested lists such as `[[1, 2.5], [nan, -inf]]`.

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/io.hpp>

#include "eteq/io/formats.hpp"
#include "teq/ir/max_rank.hpp"

namespace teq {
namespace io {
namespace {

bool consume(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

/// The number that is the whole of `text`, which has no sign.
template <class Real>
std::optional<Real> parse_magnitude(std::string_view text) {
    Real value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (end != text.data() + text.size() || text.starts_with('-')) return std::nullopt;
    // By way of a wider type it rounds to 0 or infinity, as in other languages.
    if constexpr (std::same_as<Real, double>)
        if (error == std::errc::result_out_of_range) return parse_magnitude<long double>(text);
    return error == std::errc{} ? std::optional{value} : std::nullopt;
}

template <class T>
class ListParser {
public:
    explicit ListParser(std::string_view text) : rest_{trimmed(text)} {}

    Tensor parse() && {
        parse_item(0);
        if (!rest_.empty())
            throw ValueError{fmt::format("unexpected {} after the value", excerpt(rest_)),
                             "write a list as [1, 2, 3], and a fraction as 1.5"};
        return to_tensor({values_.data(), extents_});
    }

private:
    static constexpr std::int64_t open = -1;

    bool accept(std::string_view token) {
        const bool found = consume(rest_, token);
        rest_ = trimmed(rest_);
        return found;
    }

    void parse_item(std::size_t depth) {
        const bool is_list = accept("[");
        const bool rank_is_known = !values_.empty() || (!extents_.empty() && extents_.back() == 0);
        if (rank_is_known && is_list != (depth < extents_.size()))
            throw ValueError{"the value has both numbers and lists at one depth"};
        if (is_list)
            parse_list(depth);
        else
            parse_scalar();
    }

    void parse_scalar() {
        const std::string_view word = trimmed(rest_.substr(0, rest_.find_first_of(",[]")));
        const auto number = parse_number<T>(word);
        if (!number && parse_number<double>(word))
            throw ValueError{fmt::format("{} is not {}", excerpt(word), whole_number)};
        if (!number)
            throw ValueError{rest_.empty() ? "the value ends where a number should follow"
                                           : fmt::format("{} is not a number",
                                                         excerpt(word.empty() ? rest_ : word)),
                             "write a number such as -1.5e3, or a list such as [[1, 2], [3, 4]]"};
        values_.push_back(*number);
        accept(word);
    }

    void parse_list(std::size_t depth) {
        if (depth == detail::max_rank)
            throw LimitError{fmt::format("lists are nested more than {} deep", detail::max_rank)};
        if (depth == extents_.size()) extents_.push_back(open);
        std::int64_t length = 0;
        for (; !accept("]"); ++length) {
            parse_item(depth + 1);
            if (accept(",") || rest_.starts_with(']')) continue;
            throw ValueError{rest_.empty()
                                 ? "a list has no closing ]"
                                 : fmt::format("a comma is missing before {}", excerpt(rest_))};
        }
        if (extents_[depth] != open && extents_[depth] != length)
            throw ValueError{fmt::format("lists at one depth need one length, but have {} and {}",
                                         extents_[depth], length)};
        extents_[depth] = length;
    }

    std::string_view rest_;
    std::vector<T> values_;
    Extents extents_;
};

}  // namespace

std::string_view trimmed(std::string_view text) {
    static constexpr std::array<std::string_view, 7> blanks{" ",      "\t",     "\r",    "\n",
                                                            "\u00A0", "\u200B", "\uFEFF"};
    for (std::size_t size = 0; size != text.size();) {
        size = text.size();
        for (const std::string_view blank : blanks) {
            consume(text, blank);
            if (text.ends_with(blank)) text.remove_suffix(blank.size());
        }
    }
    return text;
}

template <class T>
std::optional<T> parse_number(std::string_view text) {
    if (text == "true" || text == "True" || text == "TRUE") return 1;
    if (text == "false" || text == "False" || text == "FALSE") return 0;
    const bool negative = consume(text, "-") || consume(text, "\u2212");
    if (!negative) consume(text, "+");

    // The significand of a long double holds every 64-bit integer, however it is written.
    using Real = std::conditional_t<std::integral<T>, long double, double>;
    static_assert(std::numeric_limits<Real>::digits >= std::numeric_limits<T>::digits);
    const std::optional<Real> magnitude = parse_magnitude<Real>(text);
    if (!magnitude) return std::nullopt;
    const Real value = negative ? -*magnitude : *magnitude;
    if constexpr (std::integral<T>)
        if (value != std::trunc(value) || value < -0x1p63L || value >= 0x1p63L) return std::nullopt;
    return static_cast<T>(value);
}

template std::optional<double> parse_number(std::string_view);
template std::optional<std::int64_t> parse_number(std::string_view);

std::string excerpt(std::string_view text) {
    return fmt::format("{:?}{}", text.substr(0, 40), text.size() > 40 ? "..." : "");
}

}  // namespace io

Tensor parse_tensor(std::string_view text, DType dtype) {
    return io::read_numbers_as(
        dtype, [&]<class T>(T /*type*/) { return io::ListParser<T>{text}.parse(); });
}

}  // namespace teq
