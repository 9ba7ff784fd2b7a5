#pragma once

#include <optional>
#include <vector>

#include <teq/graph.hpp>

#include "teq/ir/expr_map.hpp"

namespace teq::stable {

/// A point around which a formula may be expanded in powers of some t. There `variable` is
/// centre + t, or under a root centre + direction*t^2 with t >= 0.
struct Site {
    Expr variable;
    Expr centre = 0;
    bool is_root = false;
    int direction = 1;
    /// Whether the centre is the nearest of points a whole turn apart, as the zeros of a cosine
    /// are.
    bool is_periodic = false;

    /// Whether the two are different points, and not two guesses at one.
    [[nodiscard]] bool is_apart_from(const Site& other) const;
    /// t, or under a root t^2.
    [[nodiscard]] Expr distance() const;
    /// The same, with the axes along which it varies at these places, counted back from -1.
    [[nodiscard]] Expr distance(const std::vector<int>& axes) const;

    friend bool operator==(const Site&, const Site&) = default;
};

/// A sum of squares as a number times a form that is the same for x @ x and sum((2*x)^2)/4.
struct Squares {
    Number scale;
    Expr sum;
};
std::optional<Squares> squares_in(const Expr& node);

/// Shows a series the arithmetic behind a graph's nodes: norm(x) as sqrt(sum(x^2)), and a node that
/// has been given a series already as what it was before.
class Formulas {
public:
    explicit Formulas(const Graph& graph) : graph_{graph} {}

    /// One step towards that arithmetic; the node itself if there is none to take.
    Expr behind(const Expr& node);
    void note(const Expr& replacement, const Expr& original) { behind_[replacement] = original; }

    /// Whether the site's variable is among the nodes closest under this one.
    bool depends(const Expr& node, const Site& site);
    /// The sites at which `z` may be 0 or, with a fractional `exponent`, its power has a kink.
    std::vector<Site> zeros_of(const Expr& z, const Number& exponent = 1);

    /// The site at which u, the operand of an acos, is at 1 or -1.
    static Site end_of(const Expr& u, int end);

private:
    void add_zeros(std::vector<Site>& sites, const Expr& z, const Number& exponent, int depth);
    void add_zeros_of_sum(std::vector<Site>& sites, const Expr& sum, int depth);

    const Graph& graph_;
    ExprMap<Expr> behind_;
};

/// Whether a series can be taken through the node's op.
bool is_expandable(const Expr& node);

}  // namespace teq::stable
