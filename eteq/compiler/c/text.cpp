#include "eteq/compiler/c/text.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "teq/ops/integers.hpp"

namespace teq::c_source {
namespace {

/// Whether it is exactly the negative of what follows its first character.
bool has_sign(const Text& x) { return x.binding >= Binding::product && x.code.starts_with('-'); }

Text without_sign(const Text& x) { return has_sign(x) ? Text{x.code.substr(1), x.binding} : x; }

bool is_number(const Text& x) {
    return x.binding > Binding::product &&
           x.code.find_first_not_of("-+.0123456789ef") == std::string::npos &&
           without_sign(x).code.front() <= '9';
}

Text scaled(const Text& a, char sign, const Text& b) {
    const Text size{
        without_sign(a).within(Binding::product) + sign + without_sign(b).within(Binding::prefix),
        Binding::product};
    return has_sign(a) == has_sign(b) ? size : negative(size);
}

Text joined_terms(const Text& a, bool subtracts, const Text& b) {
    return {a.within(Binding::sum) + (subtracts == has_sign(b) ? " + " : " - ") +
                without_sign(b).within(Binding::product),
            Binding::sum};
}

/// The last space that fits, among those within the fewest brackets and before an operator or
/// after a comma.
std::size_t line_break(std::string_view line, std::size_t room) {
    std::size_t best = std::string_view::npos;
    int best_depth = 0;
    int depth = 0;
    for (std::size_t k = 1; k + 1 < line.size(); ++k) {
        if (line[k] == '(' || line[k] == '[') ++depth;
        if (line[k] == ')' || line[k] == ']') --depth;
        const bool before_operator =
            std::string_view{"+-?:&|"}.find(line[k + 1]) != std::string_view::npos &&
            k + 2 < line.size() && line[k + 2] != '=';
        if (line[k] != ' ' || (line[k - 1] != ',' && !before_operator)) continue;
        if (k > room) return best == std::string_view::npos ? k : best;
        if (best < room / 2 || best == std::string_view::npos || depth <= best_depth) {
            best = k;
            best_depth = depth;
        }
    }
    return best;
}

}  // namespace

std::string Text::within(Binding least) const { return binding < least ? '(' + code + ')' : code; }

std::string_view type_name(DType dtype) {
    switch (dtype) {
        case DType::boolean: return "bool";
        case DType::i64: return "int64_t";
        case DType::f32: return "float";
        default: return "double";
    }
}

Text integer_text(std::int64_t value) {
    if (value == std::numeric_limits<std::int64_t>::min()) return {"INT64_MIN"};
    return value < 0 ? negative(integer_text(-value)) : Text{std::to_string(value)};
}

Text number_text(double number, DType dtype) {
    if (dtype == DType::i64) return integer_text(detail::to_integer(number));
    if (dtype == DType::boolean) return {number != 0 ? "true" : "false"};
    if (std::isnan(number)) return {"NAN"};
    if (std::signbit(number)) return negative(number_text(-number, dtype));
    const bool single = dtype == DType::f32;
    std::string digits =
        single ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
    if (digits == "inf") return {single ? "INFINITY" : "HUGE_VAL"};
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    return {single ? digits + 'f' : digits};
}

Text negative(const Text& x) {
    if (has_sign(x)) return without_sign(x);
    return {'-' + x.within(Binding::product),
            x.binding == Binding::product ? Binding::product : Binding::prefix};
}

Text sum_of(Text a, Text b) {
    const bool reads_better_second = (has_sign(a) && !has_sign(b)) || b.binding == Binding::sum;
    if (a.binding != Binding::sum && reads_better_second) std::swap(a, b);
    return joined_terms(a, false, b);
}

Text difference_of(const Text& a, const Text& b) { return joined_terms(a, true, b); }

Text product_of(Text a, Text b) {
    if (a.binding != Binding::product && (b.binding == Binding::product || is_number(b)))
        std::swap(a, b);
    return scaled(a, '*', b);
}

Text quotient_of(const Text& a, const Text& b) { return scaled(a, '/', b); }

Text choice_of(const Text& condition, const Text& then, const Text& otherwise) {
    return {fmt::format("{} ? {} : {}", condition.within(Binding::logical),
                        then.within(Binding::logical), otherwise.code),
            Binding::choice};
}

Text cast_to(DType dtype, const Text& x) {
    return {fmt::format("({}){}", type_name(dtype), x.within(Binding::prefix)), Binding::prefix};
}

void Lines::add(std::string_view line) {
    constexpr std::size_t width = 100;
    for (std::size_t indent = 4 * depth_;; indent = 4 * depth_ + 8) {
        const std::size_t room = width - std::min(indent, width / 2);
        const std::size_t end =
            line.size() > room ? line_break(line, room) : std::string_view::npos;
        text_.append(indent, ' ').append(line.substr(0, end)) += '\n';
        if (end == std::string_view::npos) return;
        line.remove_prefix(end + 1);
    }
}

void Lines::open(const std::string& head) {
    add(head + " {");
    ++depth_;
}

void Lines::close() {
    --depth_;
    add("}");
}

}  // namespace teq::c_source
