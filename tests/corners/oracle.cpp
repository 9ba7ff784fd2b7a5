#include "tests/corners/oracle.hpp"

#include <algorithm>
#include <cmath>

#include <teq/graph.hpp>

#include "tests/corners/precise.hpp"

namespace teq::test {
namespace {

// The step is far below 1e-20, the least distance from a corner, so that no difference straddles a
// kink. A second difference then costs 60 digits, and a formula that cancels like t^4 at t = 1e-29
// costs another 116, which leaves more than a double has.
constexpr double relative_step = 0x1p-100;
constexpr int steps_aside = 16;

// The root as a function of the target, with the other variables fixed.
class PreciseFunction {
public:
    PreciseFunction(const Expr& root, const Expr& target, const Bindings& point)
        : graph_{root}, target_{target}, moving_{graph_, std::span{&target, 1}} {
        values_.resize(graph_.size());
        for (Graph::Index node = 0; node < graph_.size(); ++node) {
            if (graph_[node].op() == Op::symbol)
                for (const double x : point.find(graph_[node])->values())
                    values_[node].emplace_back(x);
            else if (!moving_.on_path(node))
                compute(node);
        }
    }

    Reals operator()(const Reals& x) {
        for (Graph::Index node = 0; node < graph_.size(); ++node) {
            if (graph_[node] == target_)
                values_[node] = x;
            else if (moving_.on_path(node))
                compute(node);
        }
        return values_[graph_.roots().front()];
    }

private:
    void compute(Graph::Index node) {
        std::vector<const Reals*> operands;
        for (const Graph::Index operand : graph_.operands(node))
            operands.push_back(&values_[operand]);
        values_[node] = precise_value(graph_[node], operands);
    }

    Graph graph_;
    Expr target_;
    PathFinder moving_;
    std::vector<Reals> values_;
};

}  // namespace

Derivatives exact_derivatives(const Expr& root, const Expr& target, const Bindings& point,
                              const std::vector<double>& aside) {
    PreciseFunction f{root, target, point};
    Reals x, h;
    for (const double entry : point.find(target)->values()) {
        x.emplace_back(entry);
        h.emplace_back(relative_step * std::max(1.0, std::abs(entry)));
    }
    for (std::size_t i = 0; i < aside.size(); ++i) x[i] += h[i] * (steps_aside * aside[i]);

    const Reals centre = f(x);
    const std::size_t m = centre.size(), n = x.size();
    Derivatives result{std::vector<double>(m), std::vector<double>(m * n),
                       std::vector<double>(m * n * n)};
    for (std::size_t k = 0; k < m; ++k) result[0][k] = static_cast<double>(centre[k]);

    // bends[i] is the second difference along axis i. That along the diagonal of axes i and j is
    // bends[i] + bends[j] and twice the mixed difference.
    std::vector<Reals> bends(n, Reals(m));
    for (std::size_t i = 0; i < n; ++i)
        for (std::size_t j = i + 1; j-- > 0;) {
            Reals up = x, down = x;
            for (const std::size_t axis : {i, j}) {
                up[axis] = x[axis] + h[axis];
                down[axis] = x[axis] - h[axis];
            }
            const Reals above = f(up), below = f(down);
            for (std::size_t k = 0; k < m; ++k) {
                Real bend = above[k] + below[k] - 2 * centre[k];
                if (i == j) {
                    bends[i][k] = bend;
                    result[1][k * n + i] = static_cast<double>((above[k] - below[k]) / (2 * h[i]));
                } else {
                    bend = (bend - bends[i][k] - bends[j][k]) / 2;
                }
                result[2][(k * n + i) * n + j] = result[2][(k * n + j) * n + i] =
                    static_cast<double>(bend / (h[i] * h[j]));
            }
        }
    return result;
}

}  // namespace teq::test
