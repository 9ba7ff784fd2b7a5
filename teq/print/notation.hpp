#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include <teq/number.hpp>
#include <teq/type.hpp>

#include "teq/print/syntax.hpp"

namespace teq::printing {

/// A reader wants the shortest natural formula. A machine must get the same values at corners, and
/// no needless work.
enum class Audience : std::uint8_t { reader, machine };

/// Builds phrases as people write them: signs in front, `x/2`, `mean`, one pair of square brackets.
class Notation : public Syntax {
public:
    /// A call such as `sum(operand, axis=1)`.
    struct Reduction {
        std::string_view function;
        Op op;
        Id operand;
        std::vector<int> axes;
        /// How many entries go into each result.
        Dim count;
        bool keepdims = false;
        bool of_integers = false;
    };

    explicit Notation(Audience audience) : audience_{audience} {}

    [[nodiscard]] bool for_reader() const { return audience_ == Audience::reader; }

    Id word(std::string_view text) { return make({Kind::word}, text); }
    /// As a coefficient, fifths and their like stay fractions: `x + 0.2`, but `x/5`.
    Id number(const Number& value, bool is_coefficient = false);
    /// The shortest digits that read back as `value`.
    Id decimal(double value);
    Id size(const Dim& dim);
    using Syntax::size;
    /// A list of sizes.
    Id sizes(const Shape& shape);

    Id negate(Id x);
    Id add(Id a, Id b);
    Id subtract(Id a, Id b);
    Id multiply(Id a, Id b);
    Id divide(Id a, Id b);
    /// `3*x/20` for the coefficient 3/20.
    Id scale(const Number& coefficient, std::span<const Id> factors);
    Id power(Id base, Id exponent) { return binary(Kind::power, base, exponent); }
    Id floor_divide(Id a, Id b) { return binary(Kind::floor_divide, a, b); }
    Id matmul(Id a, Id b);
    Id infix(Op op, Id a, Id b);
    /// `x.T`
    Id transpose(Id x);
    /// Axis k of the result is axis `order[k]` of x.
    Id permute(Id x, const std::vector<int>& order);
    /// A condition as 1 or 0, and any other phrase as it is.
    Id as_number(Id x);

    Id call(std::string_view function, int rank, const Ids& arguments, Op op = Op::custom);
    /// A call spelled by the op's row of the table.
    Id call(Op op, int rank, const Ids& arguments);
    /// The argument `name=True`.
    Id flag(std::string_view name) { return keyword(name, word("True")); }
    Id keyword(std::string_view name, Id value) { return make({Kind::keyword}, name, {value}); }
    /// `axis=1` or `axis=(0, 2)`.
    Id axis_keyword(const std::vector<int>& axes);
    Id list(const Ids& items) { return make({Kind::list}, {}, items); }
    Id array(const Ids& entries, int rank, DType dtype);
    /// `zeros(n)` or `ones([m, n])`.
    Id filled(std::string_view function, const Shape& shape);
    Id eye(const Dim& n);
    Id reduce(const Reduction& reduction);
    /// Says that the maximum or mean of `windows` along these axes is a pool of these arguments.
    void note_pool(Id windows, std::vector<int> axes, Ids arguments) {
        pools_[{windows, std::move(axes)}] = std::move(arguments);
    }

    Id range(std::optional<Id> start = {}, std::optional<Id> stop = {},
             std::optional<Id> step = {});
    /// Applies a position, range, tensor of positions or `None` at one axis.
    Id subscript(Id x, int axis, Id item);
    /// Adds axes of size 1 at these ascending positions of the result.
    Id expand(Id x, const std::vector<int>& positions);

private:
    Id binary(Kind kind, Id a, Id b);
    /// Takes the minus sign off a phrase, and returns whether it had one.
    bool take_sign(Id& x) const;
    Id with_sign(Id x, bool negative) { return negative ? negate(x) : x; }
    Id size_factor(const Dim::Factor& factor);
    std::optional<Id> as_mean(Id product, Id count, int depth);

    Audience audience_;
    std::map<Id, Reduction> reductions_;
    std::map<std::pair<Id, std::vector<int>>, Ids> pools_;
};

}  // namespace teq::printing
