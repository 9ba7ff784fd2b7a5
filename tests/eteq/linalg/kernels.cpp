
#include <algorithm>
#include <cmath>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

Tensor of_matrix(Expr (*function)(const Expr&), const Tensor& matrix) {
    const Expr a = symbol("a", {Dim{"n"}, Dim{"n"}}, matrix.dtype());
    return evaluate(function(a), {{a, matrix}});
}

bool is_all_nan(const Tensor& tensor) {
    return std::ranges::all_of(tensor.values(), [](double x) { return std::isnan(x); });
}

Tensor product_of(const Tensor& left, const Tensor& right) {
    const Expr a = symbol("a", {Dim{"m"}, Dim{"k"}}, left.dtype());
    const Expr b = symbol("b", {Dim{"k"}, Dim{"n"}}, left.dtype());
    return evaluate(matmul(a, b), {{a, left}, {b, right}});
}

Tensor transposed(const Tensor& matrix) {
    const Expr a = symbol("a", {Dim{"m"}, Dim{"n"}}, matrix.dtype());
    return evaluate(transpose(a), {{a, matrix}});
}

TEST_CASE("inverses and solutions undo the matrix, whichever way it is factored") {
    Random random{1};
    const Dim n{"n"};
    for (const DType dtype : {DType::f64, DType::f32}) {
        const Expr x = symbol("x", {n, n}, dtype);
        const Expr b = symbol("b", {n, 3}, dtype);
        const Expr symmetric = (x + transpose(x)) / n;
        const Expr definite = symmetric + 3 * eye(n);
        const Expr reversed = slice(x / n + 2 * eye(n), 0, {.step = -1});
        const Expr indefinite = symmetric / 4 + eye(n) / 2 + slice(eye(n), 0, {.step = -1});
        for (const int size : {1, 2, 5, 7, 9, 17, 41}) {
            CAPTURE(size);
            const Bindings at{{x, random.tensor({size, size})}, {b, random.tensor({size, 3})}};
            for (const Expr& a : {definite, reversed, indefinite}) {
                CHECK(evaluate(matmul(a, inv(a)), at) == near(evaluate(eye(size))));
                CHECK(evaluate(matmul(a, solve(a, b)), at) == near(evaluate(b, at)));
                CHECK(evaluate(matmul(a, solve(a, sum(b, 1))), at) ==
                      near(evaluate(sum(b, 1), at)));
            }
            const Expr l = cholesky(x / n * 2 + 3 * eye(n));
            const auto [values, vectors] = eigh(definite);
            CHECK(evaluate(matmul(l, transpose(l)), at) == near(evaluate(definite, at)));
            CHECK(evaluate(matmul(vectors * values, transpose(vectors)), at) ==
                  near(evaluate(definite, at)));
            CHECK(evaluate(logdet(definite), at) == near(evaluate(sum(log(values)), at)));
            CHECK(evaluate(det(indefinite) / prod(eigh(indefinite).values), at) == near(1));
        }
    }
}

TEST_CASE("one set of factors solves the transposed system too") {
    const Expr a = symbol("a", {3, 3});
    const Expr b = symbol("b", {3, 2});
    const Function f = compile({a, b}, {solve(transpose(a), b), det(a)}, {.simplify = false});
    for (const char* text :
         {"[[1, 2, 3], [0, 1, 7], [5, 6, 0]]", "[[1e-30, 2, 3], [0, 1, 7], [5e-30, 6, 0]]"}) {
        const Tensor matrix = parse_tensor(text);
        const Tensor expected = parse_tensor("[[1, 2], [3, 4], [5, 6]]");
        CHECK(f(matrix, product_of(transposed(matrix), expected))[0] == near(expected));
    }
}

TEST_CASE("a matrix that is singular up to rounding has no inverse") {
    for (const char* text :
         {"[[0]]", "[[1, 2, 3], [4, 5, 6], [7, 8, 9]]", "[[0.1, 0.3], [0.3, 0.9]]",
          "[[0.1, 0.7, 0], [0.3, 2.1, 0], [0.4, 0.5, 0.6]]",
          "[[0.1, 0.3, 0.4], [0.7, 2.1, 0.5], [0, 0, 0.6]]"}) {
        CAPTURE(text);
        for (const DType dtype : {DType::f64, DType::f32}) {
            const Tensor a = parse_tensor(text).cast(dtype);
            CHECK(is_all_nan(of_matrix(inv, a)));
            CHECK(of_matrix(det, a).item() == 0);
            CHECK(of_matrix(logdet, a) == near("-inf"));
        }
    }
    for (const std::uint64_t seed : seeds(60)) {
        CAPTURE(seed);
        Random random{seed};
        const int n = 2 + random.below(30);
        const DType dtype = random.pick({DType::f64, DType::f32});
        const Tensor tall = random.tensor({n, n - 1}, -1, 1, dtype);
        const Tensor gram = product_of(tall, transposed(tall));
        CHECK(is_all_nan(of_matrix(inv, gram)));
        CHECK(is_all_nan(of_matrix(inv, product_of(tall, random.tensor({n - 1, n})))));
    }
}

TEST_CASE("a badly scaled or ill-conditioned matrix is not singular") {
    const auto inverts_to = [](const char* matrix, const char* inverse) {
        CHECK(of_matrix(inv, parse_tensor(matrix)) == relatively_near(parse_tensor(inverse)));
        CHECK(of_matrix(inv, transposed(parse_tensor(matrix))) ==
              relatively_near(transposed(parse_tensor(inverse))));
    };
    inverts_to("[[1e-200, 0], [0, 1]]", "[[1e200, 0], [0, 1]]");
    inverts_to("[[1, 1e30], [0, 1]]", "[[1, -1e30], [0, 1]]");
    inverts_to("[[1, 1e20, 1e20], [1, 1, 2], [1, 2, 1]]",
               "[[-1.5e-20, 0.5, 0.5], [5e-21, -0.5, 0.5], [5e-21, 0.5, -0.5]]");

    const Expr i = cast(arange(10), DType::f64);
    const Expr hilbert = 1 / (expand_dims(i, 1) + i + 1);
    CHECK(evaluate(inv(hilbert)[0][0]) == near(100, 1e-3));
}

TEST_CASE("the units of rows and columns do not change an inverse") {
    const Dim n{"n"};
    const Expr a = symbol("x", {n, n}) / n + 2 * eye(n);
    const Expr rows = expand_dims(exp(symbol("r", {n})), 1);
    const Expr columns = exp(symbol("c", {n}));
    const Expr unscaled = inv(rows * a * columns) * transpose(rows * columns);
    for (const std::uint64_t seed : seeds(40)) {
        CAPTURE(seed);
        Random random{seed};
        const int size = 2 + random.below(12);
        const double range = random.pick({3, 10, 30, 100});
        const Bindings at{{"x", random.tensor({size, size})},
                          {"r", random.tensor({size}, -range, range)},
                          {"c", random.tensor({size}, -range, range)}};
        CHECK(evaluate(unscaled, at) == near(evaluate(inv(a), at), 1e-8));
    }
}

TEST_CASE("determinants do not overflow on the way") {
    const Expr scales = literal({1e200, 1e200, 1e-200, -1e-200}, {4});
    CHECK(evaluate(det(diag(scales))) == near(-1));
    CHECK(evaluate(logdet(1e10 * eye(100))) == near(1000 * std::log(10.0)));
}

TEST_CASE("a matrix that is not finite or not definite gives NaN throughout") {
    CHECK(is_all_nan(of_matrix(cholesky, parse_tensor("[[1, 2], [2, 1]]"))));
    CHECK(is_all_nan(of_matrix(cholesky, parse_tensor("[[0.1, 0.3], [0.3, 0.9]]"))));
    for (const char* text : {"[[1, nan], [0, 1]]", "[[1, 0], [0, inf]]"}) {
        for (const auto function : {inv, det, logdet, cholesky})
            CHECK(is_all_nan(of_matrix(function, parse_tensor(text))));
        CHECK(is_all_nan(
            of_matrix([](const Expr& a) { return eigh(a).values; }, parse_tensor(text))));
    }
}

TEST_CASE("a known spectrum is found again, at any scale and with ties") {
    Random random{3};
    for (const int n : {2, 3, 4, 9, 12, 32, 33}) {
        const Expr x = symbol("x", {n, n}), scale = symbol("scale"), place = arange(n);
        const Expr turn = qr(x).q;
        const Expr graded = exp(-1.5 * (n - 1 - place));
        for (const Expr& spectrum : {place - 2, floor(place / 3) - 1, ones({n}), graded,
                                     1 + 1e-13 * place, maximum(place - n + 2, 0)}) {
            const Expr matrix = matmul(turn * spectrum, transpose(turn));
            const auto [values, vectors] = eigh(scale * matrix);
            const Expr error = max(abs(values / scale - spectrum)) +
                               max(abs(matmul(matrix, vectors) - vectors * spectrum)) +
                               max(abs(matmul(transpose(vectors), vectors) - eye(n)));
            for (const double size : {1.0, 1e-290, 1e-140, 1e140, 1e300}) {
                CAPTURE(n);
                CAPTURE(spectrum);
                CAPTURE(size);
                const Bindings at{{x, random.tensor({n, n})}, {scale, size}};
                CHECK(evaluate(error, at).item() < 1e-14 * n * n);
            }
        }
    }
}

TEST_CASE("eigenvectors have their first largest entry positive") {
    const double r = std::sqrt(0.5);
    CHECK(of_matrix([](const Expr& a) { return eigh(a).vectors; },
                    parse_tensor("[[2, 1], [1, 2]]")) == near({{r, r, -r, r}, {2, 2}}));
}

/// The coefficient of the product of all t in f(x + sum of t*direction), where f is a polynomial
/// of degree at most the number of directions plus one: then central differences are exact.
Tensor mixed_difference(const Expr& f, const Expr& x, const std::vector<Expr>& operands) {
    const std::size_t k = operands.size() - 1;
    Expr total = zeros(f.shape());
    for (std::size_t signs = 0; signs < (1U << k); ++signs) {
        Expr point = operands[0];
        Expr weight = 1;
        for (std::size_t d = 0; d < k; ++d) {
            const int sign = ((signs >> d) & 1U) != 0 ? 1 : -1;
            point += sign * operands[d + 1];
            weight *= Number{sign, 2};
        }
        total += weight * substitute(f, {{x, point}});
    }
    return evaluate(total);
}

Expr whole_numbers(Random& random, const Shape& shape) {
    return literal(random.tensor(extents(shape), -3, 3, DType::i64).values(), shape, DType::f64);
}

/// x with entry i along an axis left out.
Expr without(const Expr& x, int axis, int i) {
    return concat({slice(x, axis, {.stop = i}), slice(x, axis, {.start = i + 1})}, axis);
}

TEST_CASE("cofactors and their derivatives are right at every rank") {
    Random random{2};
    for (int n = 1; n <= 5; ++n) {
        const Expr x = symbol("x", {n, n});
        std::vector<Expr> minors;
        for (int i = 0; i < n; ++i)
            for (int j = 0; j < n; ++j)
                minors.push_back(((i + j) % 2 == 0 ? 1 : -1) *
                                 det(without(without(x, 0, i), 1, j)));
        const Expr by_minors = reshape(stack(minors), {n, n});
        for (int rank = 0; rank <= n; ++rank) {
            const Expr tall = whole_numbers(random, {n, rank});
            std::vector<Expr> operands{matmul(tall, whole_numbers(random, {rank, n}))};
            for (int k = 0; k <= n; ++k, operands.push_back(whole_numbers(random, {n, n})))
                if (k == 0 || k >= n - 2)
                    CHECK(evaluate(make(Op::cofactor, operands)) ==
                          near(mixed_difference(by_minors, x, operands), 1e-8).or_within(1e-12));
        }
    }
}

TEST_CASE("coproducts and their derivatives are right with zeros") {
    Random random{3};
    for (int n = 1; n <= 6; ++n) {
        const Expr x = symbol("x", {n, 4});
        std::vector<Expr> others;
        for (int i = 0; i < n; ++i) others.push_back(prod(without(x, 0, i), 0));
        std::vector<Expr> operands{whole_numbers(random, {n, 4})};
        for (int k = 0; k <= n; ++k, operands.push_back(whole_numbers(random, {n, 4})))
            if (k == 0 || k >= n - 2)
                CHECK(evaluate(make(Op::coproduct, operands, Along{{0}})) ==
                      near(mixed_difference(stack(others), x, operands)));
    }
    const Expr infinite = literal({HUGE_VAL, 2}, {2}, DType::f64);
    CHECK(evaluate(make(Op::coproduct, {infinite, literal({3, 5}, {2}, DType::f64)}, Along{{0}})) ==
          near("[5, 3]"));
}

}  // namespace
}  // namespace teq::test
