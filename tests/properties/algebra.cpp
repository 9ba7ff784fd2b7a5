#include <algorithm>
#include <cmath>

#include "tests/properties/simplified.hpp"

namespace teq::test {
namespace {

// Formulas over a few symbols, in which identities often apply, and with no care for domains: an
// identity that holds only for positive numbers or commuting matrices shows as a wrong value.

/// Combines earlier results, so that they recur.
class Formulas {
public:
    Formulas(std::uint64_t seed, std::vector<Expr> atoms)
        : random_{seed}, made_{std::move(atoms)} {}

    Expr scalar_step() {
        const Expr a = earlier();
        const Expr b = earlier();
        const Expr c =
            random_.pick<Number>({1, 2, 3, 4, -1, -2, {1, 2}, {-1, 2}, {3, 2}, {1, 3}, {2, 3}});
        const Op function =
            random_.pick({Op::exp,      Op::exp,   Op::log,   Op::log,  Op::sqrt, Op::sqrt,
                          Op::abs,      Op::sin,   Op::cos,   Op::tan,  Op::sinh, Op::cosh,
                          Op::tanh,     Op::atan,  Op::asinh, Op::cbrt, Op::neg,  Op::sigmoid,
                          Op::softplus, Op::log1p, Op::expm1, Op::relu});
        return keep({a + b, a - b, a * b, a * b, a / b, a / b, a + c, c - a, c * a, c / a,
                     pow(a, c), pow(a, c), pow(a, 2), pow(a, b), hypot(a, b), make(function, {a}),
                     make(function, {a}), make(function, {a}), make(function, {a})});
    }

    Expr matrix_step(const Expr& v) {
        const Expr a = earlier();
        const Expr b = earlier();
        return keep({a + b,
                     a - b,
                     a * b,
                     matmul(a, b),
                     matmul(a, b),
                     matmul(transpose(a), b),
                     transpose(a),
                     inv(a),
                     solve(a, b),
                     trace(a) * b,
                     det(a) * b,
                     logdet(a) * b,
                     sum(a) * b,
                     diag(diag(a)),
                     outer(matmul(a, v), v),
                     diag(matmul(v, a)),
                     a * v,
                     a + eye(a.dim(0)),
                     2 * a,
                     tril(a),
                     softmax(a),
                     a / norm(b),
                     outer(solve(a, v), sum(b, 0)),
                     pow(a, 2)});
    }

private:
    Expr earlier() {
        return random_.one_in(2) ? made_.back() : made_[random_.below(std::ssize(made_))];
    }
    Expr keep(std::initializer_list<Expr> choices) {
        return made_.emplace_back(random_.pick(choices));
    }

    Random random_;
    std::vector<Expr> made_;
};

/// Whether no step is infinite, huge, or so small that it may be rounding noise.
bool is_ordinary(const Expr& root, const Bindings& at) {
    const Graph graph{textbook_form({&root, 1})};
    const std::vector<Expr> steps{graph.begin(), graph.end()};
    return std::ranges::all_of(evaluate(steps, at, {{"n", 3}}), [](const Tensor& step) {
        return std::ranges::all_of(step.values(), [](double x) {
            return x == 0 || std::abs(std::log10(std::abs(x))) < 4;
        });
    });
}

/// Tells whether the point was one at which to compare.
bool check_where_ordinary(const Expr& raw, const Bindings& at) {
    if (!is_ordinary(raw, at)) return false;
    check_simplified(raw, at, {{"n", 3}}, 1e-6);
    return true;
}

TEST_CASE("scalar identities hold at negative numbers and zeros") {
    const Expr x = symbol("x");
    const Expr y = symbol("y");
    int compared = 0;
    for (const std::uint64_t seed : seeds(200)) {
        Random random{~seed};
        const double x_value = random.uniform(-2, 2);
        const double y_value = random.one_in(5) ? 0 : random.uniform(-2, 2);
        INFO("seed ", seed, ", x = ", x_value, ", y = ", y_value);
        Formulas formulas{seed, {y, x}};
        Expr f;
        for (std::uint64_t step = 0; step < 2 + seed % 7; ++step) f = formulas.scalar_step();
        for (const Expr& raw : {f, derive(f, x), hessian(f, x)})
            if (check_where_ordinary(raw, {{x, x_value}, {y, y_value}})) ++compared;
    }
    CHECK(compared >= floor_of(430));
}

TEST_CASE("matrix identities hold for matrices that do not commute") {
    const Dim n{"n"};
    const Expr a = symbol("A", {n, n});
    const Expr b = symbol("B", {n, n});
    const Expr s = symmetric_symbol("S", n);
    const Expr v = symbol("v", {n});
    int compared = 0;
    for (const std::uint64_t seed : seeds(100)) {
        CAPTURE(seed);
        Random random{~seed};
        Bindings at{
            {a, random.tensor({3, 3})}, {b, random.tensor({3, 3})}, {v, random.tensor({3})}};
        at.set(s, evaluate(a + transpose(a), {{a, random.tensor({3, 3})}}));
        Formulas formulas{seed, {b, s, a}};
        Expr f;
        for (std::uint64_t step = 0; step < 2 + seed % 4; ++step) f = formulas.matrix_step(v);
        const Expr y =
            random.pick({trace(f), sum(f), matmul(v, matmul(f, v)), logdet(f), sum(pow(f, 2))});
        for (const Expr& raw : {f, derive(y, a), derive(y, s), hessian(y, v)})
            if (check_where_ordinary(raw, at)) ++compared;
    }
    CHECK(compared >= floor_of(330));
}

}  // namespace
}  // namespace teq::test
