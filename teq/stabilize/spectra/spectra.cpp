// Finds the products that do not depend on which eigenvectors were chosen, although the vectors
// have no derivative where eigenvalues repeat. In index notation those hold V[i, k]*g[k]*V[j, k],
// summed over k, whether they are written V @ diag(g) @ V.T, (V*g) @ V.T or sum((V.T @ b)^2*g). The
// gradient of any function of the eigenvalues has that form too, which gives its second
// derivatives.
//
// If g is an elementwise function of the eigenvalues, that part becomes a `matrix_function`. Any
// other g, such as softmax(w), gets a rule for the first derivative.

#include <algorithm>
#include <optional>

#include <teq/custom.hpp>
#include <teq/derive.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/transform.hpp>

#include "teq/algebra/product.hpp"
#include "teq/algebra/term.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/rows.hpp"
#include "teq/stabilize/passes.hpp"
#include "teq/stabilize/spectra/matrix_function.hpp"

namespace teq::stable {
namespace {

using namespace algebra;
using detail::joined;

bool are_eigenvectors(const Expr& node) {
    return node.op() == Op::project && node.operand(0).op() == Op::eigh &&
           node.attribute<Position>().value == 1;
}

/// Whether every entry along the last axis is the same.
bool is_level(const Expr& x) {
    if (x.rank() == 0 || x.dim(-1) == 1) return true;
    if (!is_view(x)) return false;
    const auto& form = x.attribute<Contraction>();
    return !contains(form.inputs[0], form.output.back()) &&
           std::ranges::count(form.output, form.output.back()) == 1;
}

/// V @ diag(g) @ V.T, for any g. Off the diagonal, its derivative has (g[i] - g[j])/(w[i] - w[j]).
/// Where that is 0/0 or near it, and g treats the two alike, g's own slopes give it.
Expr with_first_derivative(const Expr& a, const Expr& w, const Expr& g, const Expr& slopes) {
    const auto rows = [](const Expr& x) { return expand_dims(x, -1); };
    const auto columns = [](const Expr& x) { return expand_dims(x, -2); };
    const Expr own = einsum("...ii->...i", {slopes});
    const Expr limit = (rows(own) + columns(own) - slopes - matrix_transpose(slopes)) / 2;
    const Expr gap = rows(w) - columns(w);
    const Expr change = rows(g) - columns(g);
    const Expr error = detail::eigenvalue_error(w);
    const Expr largest = expand_dims(max(abs(w), -1), {-2, -1});
    const Expr noise = expand_dims(max(abs(slopes), {-2, -1}), {-2, -1}) * error +
                       (abs(rows(g)) + abs(columns(g))) * where(largest > 0, error / largest, 0);
    const Expr is_close = (abs(change - limit * gap) <= noise) & (abs(gap) <= largest / 256);
    const Expr ratios =
        where(is_close, limit, change / where(abs(gap) > error, gap, Number::nan()));

    using Arguments = CustomFunction::Arguments;
    const auto rebuilt = [](const Expr& v, const Expr& diagonal) {
        return einsum("...ik,...k,...jk->...ij", {v, diagonal, v});
    };
    const auto value = [=](Arguments x) { return rebuilt(eigh(x[0]).vectors, x[1]); };
    const auto change_in = [=](Arguments x, const Expr& /*y*/, Arguments dx) {
        const Expr v = eigh(x[0]).vectors;
        const Expr turn =
            matmul(matmul(matrix_transpose(v), (dx[0] + matrix_transpose(dx[0])) / 2), v);
        const Expr is_diagonal = equal(rows(arange(w.dim(-1))), arange(w.dim(-1)));
        return rebuilt(v, dx[1]) +
               matmul(matmul(v, where(is_diagonal, 0, x[2]) * turn), matrix_transpose(v));
    };
    return CustomFunction{"spectral", 3, value, change_in}(a, g, ratios);
}

/// The part V[i, k]*g[k]*V[j, k] of a term.
class Sandwich {
public:
    Sandwich(const Term& term, const IndexedFactor& vectors, std::vector<IndexedFactor> weights)
        : term_{term},
          weights_{std::move(weights)},
          system_{vectors.base.operand(0)},
          w_{project(system_, 0)},
          own_{vectors.labels.begin(), vectors.labels.end() - 2},
          k_{vectors.labels.back()} {
        for (const IndexedFactor& weight : weights_)
            for (const int label : weight.labels)
                if (label != k_ && term.sizes[label] != 1 && !contains(own_, label) &&
                    !contains(batch, label))
                    batch.push_back(label);
        append(batch, own_);
    }

    /// The matrices, with the axes `batch` before their own two.
    [[nodiscard]] Expr matrices() const {
        const Shape shape = term_.shape_of(joined(batch, {k_, k_}));
        const Expr a = broadcast_to(system_.operand(0), shape);
        const Expr w = spread(w_, joined(own_, {k_}), joined(batch, {k_}));
        if (const std::optional<ScalarFunction> f = scalar_function())
            return matrix_function(a, {w, broadcast_to(project(system_, 1), shape)}, *f);
        Expr g = cast(1, w.dtype());
        for (const auto& [base, labels, exponent] : weights_)
            g *= Power{spread(base, labels, joined(batch, {k_})), exponent}.write();
        g = broadcast_to(g, w.shape());
        const Expr x = fresh_symbol(w_.type());
        const Expr direction = fresh_symbol({w.dtype(), {w.dim(-1)}});
        const Expr change = jvp(substitute(g, {{w_, x}}), x, broadcast_to(direction, x.shape()));
        const Expr slopes =
            vmap(std::array{change}, {{direction, cast(eye(w.dim(-1)), w.dtype())}}).front();
        return with_first_derivative(a, w, g, move_axis(substitute(slopes, {{x, w_}}), 0, -1));
    }

    Labels batch;

private:
    [[nodiscard]] Expr spread(const Expr& x, const Labels& from, const Labels& to) const {
        return einsum({x}, {from}, to, term_.shape_of(to));
    }

    /// The product of the weights as a function of one eigenvalue, if it is one.
    [[nodiscard]] std::optional<ScalarFunction> scalar_function() const {
        ScalarFunction f{cast(1, w_.dtype()), {}};
        bool is_elementwise = true;
        for (const auto& [base, labels, exponent] : weights_) {
            if (base.rank() < w_.rank() ||
                !std::ranges::equal(std::span{labels}.last(w_.rank()), joined(own_, {k_})))
                return {};
            const auto is_leaf = [](const Expr& x) {
                return is_level(x) || x.info().family != Family::pointwise ||
                       x.op() == Op::shown_as;
            };
            const auto on_scalars = [&, &base = base, &labels = labels](
                                        const Expr& x, std::span<const Expr> operands) {
                if (x == w_) return make(Op::parameter, {}, Parameter{0, {x.dtype()}});
                if (!is_leaf(x) ||
                    (x.rank() == 0 && !x.has_inputs() && x.op() != Op::size && operands.empty()))
                    return rebuild(x, operands);
                is_elementwise &= is_level(x);
                const Expr first = index(broadcast_to(x, base.shape()), {Ellipsis{}, Dim{0}});
                f.arguments.push_back(spread(is_real(x.dtype()) ? first : cast(first, w_.dtype()),
                                             {labels.begin(), labels.end() - 1}, batch));
                return cast(make(Op::parameter, {},
                                 Parameter{static_cast<int>(f.arguments.size()),
                                           {f.arguments.back().dtype()}}),
                            x.dtype());
            };
            f.formula *=
                Power{transform(Graph{base, is_leaf}, on_scalars).front(), exponent}.write();
        }
        return is_elementwise ? std::optional{f} : std::nullopt;
    }

    const Term& term_;
    std::vector<IndexedFactor> weights_;
    Expr system_;
    Expr w_;
    /// The labels of the matrix's own batch, and of its eigenvalues.
    Labels own_;
    int k_;
};

class Spectra {
public:
    Expr operator()(const Expr& node) {
        const bool multiplies =
            node.op() == Op::einsum || is_product(node) || squared_base(node).defined();
        const auto has_vectors = [&](const Expr& x) { return with_vectors_.contains(x); };
        if (are_eigenvectors(node)) with_vectors_.insert(node);
        if (node.op() == Op::norm && has_vectors(node.operand(0))) {
            const Expr squares = pow(node.operand(0), 2);
            (*this)(squares);
            const Expr total = (*this)(sum(squares, node.attribute<Along>().axes));
            return total.defined() ? sqrt(total) : total;
        }
        if (!multiplies || std::ranges::none_of(node.operands(), has_vectors)) return {};
        Term term = Term::ones(node.shape());
        term.factors.push_back({node, term.output});
        with_vectors_.insert(node);
        if (!open(term)) with_vectors_.erase(node);
        Expr result = has_vectors(node) && node.op() == Op::einsum ? closed(term) : Expr{};
        if (result.defined()) with_vectors_.erase(node);
        return result;
    }

private:
    /// Takes apart the factors that hold eigenvectors, and all views, unless there are too many.
    bool open(Term& term) const {
        constexpr std::size_t max_factors = 16;
        for (std::size_t i = 0, steps = 0; i < term.factors.size(); ++steps) {
            if (term.factors.size() > max_factors || steps > 8 * max_factors) return false;
            const auto [base, labels, exponent] = term.factors[i];
            const bool has_vectors =
                exponent == 1 && with_vectors_.contains(base) && !are_eigenvectors(base);
            if (base.op() == Op::einsum &&
                (has_vectors ||
                 (is_view(base) &&
                  (exponent == 1 || !has_repeats(base.attribute<Contraction>().output))))) {
                term.open_einsum(i);
            } else if (has_vectors) {
                term = term.without(i);
                if (base.op() == Op::neg) term.coefficient = -term.coefficient;
                for (const Expr& operand : base.operands())
                    term.multiply(base.op() == Op::pow ? base.operand(0) : operand, labels,
                                  base.op() == Op::div && &operand == &base.operand(1) ? -1 : 1);
            } else {
                ++i;
            }
        }
        return true;
    }

    /// The term with a matrix function in place of two factors of eigenvectors, if it has such.
    static Expr closed(const Term& term) {
        for (const IndexedFactor& left : term.factors) {
            if (!are_eigenvectors(left.base) || left.exponent != 1 ||
                !term.is_summed(left.labels.back()))
                continue;
            const int k = left.labels.back();
            std::vector<const IndexedFactor*> vectors;
            std::vector<IndexedFactor> weights;
            std::vector<IndexedFactor> others;
            for (const IndexedFactor& factor : term.factors) {
                if (!contains(factor.labels, k))
                    others.push_back(factor);
                else if (factor.base == left.base)
                    vectors.push_back(&factor);
                else
                    weights.push_back(factor);
            }
            const auto is_alike = [&](const IndexedFactor* v) {
                return v->exponent == 1 && v->labels.back() == k &&
                       std::ranges::count(v->labels, k) == 1 &&
                       std::equal(v->labels.begin(), v->labels.end() - 2, left.labels.begin());
            };
            const auto is_weight = [&](const IndexedFactor& g) {
                return !are_eigenvectors(g.base) && !has_repeats(g.labels) &&
                       std::ranges::none_of(vectors, [&](const auto* v) {
                           return contains(g.labels, v->labels.end()[-2]);
                       });
            };
            if (vectors.size() != 2 || !std::ranges::all_of(vectors, is_alike) ||
                !std::ranges::all_of(weights, is_weight))
                continue;

            const Sandwich sandwich{term, left, weights};
            others.push_back(
                {sandwich.matrices(), joined(sandwich.batch, {vectors[0]->labels.end()[-2],
                                                              vectors[1]->labels.end()[-2]})});
            const Expr product = einsum(
                mapped(others,
                       [](const IndexedFactor& f) { return Power{f.base, f.exponent}.write(); }),
                mapped(others, &IndexedFactor::labels), term.output, term.shape_of(term.output));
            return term.coefficient == 1 ? product : Expr{term.coefficient} * product;
        }
        return {};
    }

    /// The products that have eigenvectors among their factors.
    ExprSet with_vectors_;
};

}  // namespace

Pass spectra() { return Spectra{}; }

}  // namespace teq::stable
