#pragma once

#include <algorithm>

#include "teq/ir/expr_map.hpp"

namespace teq::stable {

/// What a node's form shows of its range.
struct Range {
    bool overflows = false;
    bool underflows = false;
    /// It takes long products or high powers to do so, and not an exponential.
    bool is_slow = false;
    /// An exponential stands in a denominator.
    bool is_inverted = false;
    bool has_sum = false;
    bool has_axis_sum = false;
    /// Its exponentials have fewer entries than it has.
    bool is_broadcast = false;
    /// It is made of other functions than exp.
    bool has_functions = false;
    /// Their exponents are logarithms, which take work unless a logarithm is wanted anyway.
    bool has_logarithms = false;
    /// Scaling it takes more exponentials than it has as it is written.
    bool is_dear = false;
    int height = 0;

    explicit operator bool() const { return overflows || underflows; }

    [[nodiscard]] Range inverse() const {
        Range other = *this;
        std::swap(other.overflows, other.underflows);
        other.is_inverted = static_cast<bool>(*this);
        return other;
    }

    /// Takes in another factor or term.
    void include(const Range& other) {
        if (!other) return;
        is_slow = other.is_slow && (is_slow || !*this);
        is_dear |= other.is_dear || (*this && is_broadcast && other.is_broadcast);
        is_broadcast = other.is_broadcast && (is_broadcast || !*this);
        for (const auto flag :
             {&Range::overflows, &Range::underflows, &Range::is_inverted, &Range::has_sum,
              &Range::has_axis_sum, &Range::has_functions, &Range::has_logarithms})
            this->*flag |= other.*flag;
        height = std::max(height, other.height + 1);
    }
};

/// What is known of each node that a pass has seen so far, by the expression that it has become.
class Ranges {
public:
    /// Looks at a node, whose operands have been noted, and which `result` replaces.
    void note(const Expr& node, const Expr& result);

    [[nodiscard]] Range known(const Expr& node) const;
    /// That of an operand, as it bears on the node.
    [[nodiscard]] Range of_operand(const Expr& node, std::size_t i) const;
    /// Whether the node adds up logarithms that an exponential would undo.
    [[nodiscard]] bool holds_log(const Expr& node) const { return log_heights_.contains(node); }
    /// What a replacement stands for; any other node itself.
    [[nodiscard]] const Expr& original(const Expr& node) const;

private:
    [[nodiscard]] Range range_of(const Expr& node) const;
    [[nodiscard]] Range range_of_power(const Expr& node) const;
    [[nodiscard]] int log_height_of(const Expr& node) const;

    ExprMap<Range> ranges_;
    ExprMap<int> log_heights_;
    ExprMap<Expr> originals_;
};

/// Whether f(x) is x near 0, as for sin, expm1 and log1p.
bool starts_as_identity(const Expr& node);
/// The x of log(x), or the 1 + x of log1p(x); else undefined.
Expr log_argument(const Expr& node);
/// Whether each entry of the node is 0 or an entry of an operand.
bool only_moves(const Expr& node);

}  // namespace teq::stable
