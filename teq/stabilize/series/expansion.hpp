#pragma once

#include <functional>
#include <limits>
#include <list>

#include <boost/container/stable_vector.hpp>

#include "teq/stabilize/series/coefficients.hpp"
#include "teq/stabilize/series/sites.hpp"

namespace teq::stable {

/// Whether a coefficient holds log(t), as the first of log(sin(t)) does.
bool has_log(const Sum& a);

/// A Laurent series in t, whose coefficients are worked out when they are first asked for.
class Series {
public:
    static constexpr int endless = std::numeric_limits<int>::max() / 4;

    /// No terms lie outside these orders.
    int lowest = 0;
    int highest = endless;
    /// For each axis along which t varies, its place in the node, counted back from -1.
    /// Nothing if the node does not depend on t.
    std::optional<std::vector<int>> axes{};
    /// Where the series is that of the node. Undefined means wherever it converges.
    Expr is_valid{};
    /// Whether it passes through abs or the like, and so may differ between the sides of the site.
    bool has_kink = false;
    /// Whether a parameter in it is like sin(1/t), which has no limit at the site.
    bool oscillates = false;
    std::function<Sum(int order)> compute{};

    /// The coefficient of t^order.
    const Sum& operator[](int order);
    /// The first order with a term, if that is soon enough to tell.
    std::optional<int> valuation();

private:
    boost::container::stable_vector<Sum> known_;
};

/// Thrown when a series turns out not to exist, or to be too large to be of use.
struct NoSeries {};

/// The series of nodes on one side of a site, in powers of abs(t).
class Expansion {
public:
    Expansion(Site site, int side, Formulas& formulas);

    Series& of(const Expr& node);

private:
    using Parts = std::vector<Series*>;

    Series& added(Series series, const Parts& parts);
    Series& parameter(const Expr& node);
    Series* expand(const Expr& node);
    Series* of_pointwise(const Expr& node, const Parts& parts);

    Series& weighted_sum(const Parts& parts, std::vector<Number> weights);
    Series& product(Series& a, Series& b);
    Series* power(Series& x, const Number& exponent);
    Series* logarithm(Series& x);
    Series* function(const Expr& node, const Parts& parts);
    Series* sign(const Expr& node);
    Series* choice(const Expr& condition, Series& then, Series& otherwise);
    Series* of_linear(const Expr& node, const Parts& parts);

    Site site_;
    Formulas& formulas_;
    /// The sizes of the axes along which t varies.
    Shape sizes_;
    std::list<Series> all_;
    ExprMap<Series*> series_;
    int depth_ = 0;
};

}  // namespace teq::stable
