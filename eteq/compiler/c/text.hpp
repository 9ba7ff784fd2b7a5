#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <teq/type.hpp>

// Pieces of C, with as few brackets as keep each rounding where it is.
namespace teq::c_source {

/// How tightly an expression holds together, from the loosest.
enum class Binding : std::uint8_t { choice, logical, comparison, sum, product, prefix, atom };

struct Text {
    std::string code;
    Binding binding = Binding::atom;

    /// The code, in brackets if it is looser than `least`.
    [[nodiscard]] std::string within(Binding least) const;
};

std::string_view type_name(DType dtype);
/// A literal that reads back as exactly this number.
Text integer_text(std::int64_t value);
Text number_text(double number, DType dtype);

Text negative(const Text& x);
Text sum_of(Text a, Text b);
Text difference_of(const Text& a, const Text& b);
Text product_of(Text a, Text b);
Text quotient_of(const Text& a, const Text& b);
Text choice_of(const Text& condition, const Text& then, const Text& otherwise);
Text cast_to(DType dtype, const Text& x);

/// Indented lines, of which the long ones are broken at spaces.
class Lines {
public:
    explicit Lines(std::size_t depth = 0) : depth_{depth} {}

    void add(std::string_view line);
    /// Starts a block: `head {`.
    void open(const std::string& head);
    void close();

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::size_t depth_;
    std::string text_;
};

}  // namespace teq::c_source
