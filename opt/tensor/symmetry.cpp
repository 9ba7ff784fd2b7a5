// Finds out whether exchanging two axes of a tensor changes nothing, or only its sign. X.T @ X is
// symmetric, and p[:, None] - p is antisymmetric, so the square of that is symmetric again.

#include <algorithm>
#include <functional>
#include <utility>

#include <teq/linalg.hpp>
#include <teq/op_table.hpp>

#include "opt/tensor/terms.hpp"

namespace teq::opt {
namespace {

/// Works out what swapping two axes does to a tensor. Axes count from the end, as -1, -2, ..., so
/// that they keep their numbers under broadcasting.
class SwapAnalysis {
public:
    explicit SwapAnalysis(Rewriter& rewriter) : rewriter_{rewriter} {}

    /// A question that needs the answer to another waits on a list and is then asked again, so
    /// depth costs no call stack.
    int parity(const Expr& e, int a, int b) {
        if (a > b) std::swap(a, b);
        if (size_along(e, a) != size_along(e, b)) return 0;
        if (size_along(e, a) == 1) return 1;
        auto& [parities, waiting] = rewriter_.swap_facts();
        const Swap asked{e, a, b};
        if (const auto known = parities.find(asked); known != parities.end()) return known->second;
        waiting.push_back(asked);
        if (waiting.size() > 1) return 0;
        while (!waiting.empty()) {
            const Swap next = waiting.back();
            const std::size_t count = waiting.size();
            // Until it is answered, a question that leads back to itself shows nothing.
            parities.emplace(next, 0);
            const int answer = std::apply(std::bind_front(&SwapAnalysis::parity_by_op, this), next);
            if (waiting.size() > count) continue;
            parities[next] = answer;
            waiting.pop_back();
        }
        return parities.at(asked);
    }

private:
    static Dim size_along(const Expr& e, int axis) { return -axis > e.rank() ? 1 : e.dim(axis); }

    int parity_by_op(const Expr& e, int a, int b) {
        const bool is_matrix = a == -2;
        switch (e.op()) {
            case Op::symbol: return is_matrix && e.attribute<Symbol>().symmetric ? 1 : 0;
            case Op::einsum: return parity_of_einsum(e, a, b);
            case Op::inv: return is_matrix ? parity(e.operand(0), a, b) : 0;
            case Op::cofactor:
                return is_matrix && e.operands().size() == 1 && parity(e.operand(0), a, b) > 0 ? 1
                                                                                               : 0;
            default: return e.info().family == Family::pointwise ? parity_of_pointwise(e, a, b) : 0;
        }
    }

    int parity_of_pointwise(const Expr& e, int a, int b) {
        const auto operands = e.operands();
        if (operands.size() == 2 && (is_sum(e) || e.op() == Op::mul) &&
            mirror(operands[0], operands[1], a, b))
            return e.op() == Op::sub ? -1 : 1;
        std::ptrdiff_t odd = 0;
        for (const Expr& operand : operands) {
            const int own = parity(operand, a, b);
            if (own == 0) return 0;
            odd += own < 0 ? 1 : 0;
        }
        if (odd == 0) return 1;
        if (is_product(e)) return odd % 2 == 0 ? 1 : -1;
        if (is_sum(e)) return odd == std::ssize(operands) ? -1 : 0;
        if (e.op() == Op::zero_at) return parity(operands[0], a, b) > 0 ? -1 : 0;
        return parity_of(e);
    }

    int parity_of_einsum(const Expr& e, int a, int b) {
        const auto& spec = e.attribute<Contraction>();
        const int p = spec.output.end()[a];
        const int q = spec.output.end()[b];
        if (p == q) return 1;
        int sign = has_repeats(spec.output) ? 0 : 1;
        for (std::size_t k = 0; k < spec.inputs.size() && sign != 0; ++k) {
            const Labels& labels = spec.inputs[k];
            if (!contains(labels, p) && !contains(labels, q)) continue;
            const bool has_both =
                std::ranges::count(labels, p) == 1 && std::ranges::count(labels, q) == 1;
            const auto axis = [&](int label) {
                return static_cast<int>(std::ranges::find(labels, label) - labels.end());
            };
            sign *= has_both ? parity(e.operand(k), axis(p), axis(q)) : 0;
        }
        if (sign != 0 || spec.inputs.size() == 1) return sign;
        // As in X.T @ X, the operands may trade places.
        const auto once = [&](const Expr& x) { return std::ranges::count(e.operands(), x) == 1; };
        return !std::ranges::all_of(e.operands(), once) && is_own_swap(e, e, a, b) ? 1 : 0;
    }

    /// Whether swapping the axes turns each into the other.
    bool mirror(const Expr& x, const Expr& y, int a, int b) {
        const auto core = [](const Expr& e) { return is_view(e) ? e.operand(0) : e; };
        if (x == y || (core(x) != core(y) && (!is_contraction(x) || !is_contraction(y))))
            return false;
        return is_own_swap(x, y, a, b);
    }

    bool is_own_swap(const Expr& x, const Expr& y, int a, int b) {
        const int rank = std::max({x.rank(), y.rank(), -a});
        const auto padded = [&](const Expr& e, bool swapped) {
            Shape shape = e.shape();
            shape.insert(shape.begin(), rank - e.rank(), 1);
            Term term = Term::ones(shape);
            term.multiply(e, term.output);
            if (swapped) std::swap(term.output.end()[a], term.output.end()[b]);
            if (e.op() == Op::einsum) term.open_einsum(0);
            return write(term, rewriter_);
        };
        return padded(x, true) == padded(y, false);
    }

    Rewriter& rewriter_;
};

}  // namespace

int swap_parity(const Expr& expr, int a, int b, Rewriter& rewriter) {
    return SwapAnalysis{rewriter}.parity(expr, a - expr.rank(), b - expr.rank());
}

bool is_symmetric(const Expr& expr, Rewriter& rewriter) {
    return expr.rank() == 2 && swap_parity(expr, 0, 1, rewriter) > 0;
}

}  // namespace teq::opt
