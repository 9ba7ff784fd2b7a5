#include <cmath>
#include <cstdlib>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"
#include "tests/support/stack.hpp"

namespace teq::test {
namespace {

TEST_CASE("linear algebra runs in threads with small stacks") {
    for (const int n : {5, 150, 640}) {
        const Expr x = symbol("x", {n, n});
        const Expr a = x / n + 2 * eye(n);
        const Expr definite = a + transpose(a);
        const std::vector<Expr> roots{logdet(a), sum(inv(definite)), sum(cholesky(definite)),
                                      sum(solve(a, x)), sum(eigh(a).values)};
        const Tensor point = Random{1}.tensor({n, n});
        const std::vector<Tensor> expected = evaluate(roots, {{x, point}});
        const Function f = compile({x}, roots);
        for (const std::size_t kibibytes : {128, 256, 2048})
            with_stack_of(kibibytes, [&] {
                const std::vector<Tensor> native = f(point);
                for (std::size_t k = 0; k < roots.size(); ++k)
                    CHECK(native[k] == near(expected[k]));
                CHECK(evaluate(roots[0], {{x, point}}) == near(expected[0]));
            });
    }
}

TEST_CASE("the gradient of a long chain is compiled and run in a thread with a small stack") {
    const Expr a = symbol("a");
    const auto chain = [](Expr y, const Expr& x) {
        for (int link = 0; link < 1500; ++link) y = y * y / 4 + x;
        return y;
    };
    const Expr ends = scan(chain, a * arange(8), a * ones({50}))[-1];
    const Function f = compile({a}, {derive(sum(ends), a)});
    // Each entry ends at the fixed point 2 - 2 sqrt(1 - a).
    with_stack_of(128, [&] { CHECK(f(0.19)[0] == near(8 / 0.9)); });
}

TEST_CASE("an error on a borrowed stack reaches the caller") {
    const Expr a = symbol("a", {32767, 32767}, DType::f32);
    with_stack_of(128, [&] {
        CHECK_ERROR(compile({a}, {eigh(a).values}).executable(), LimitError, "up to 32766 rows");
    });
}

bool derives_and_compiles() {
    const Program program = parse("A: [9, 9]; logdet(A + 2*eye(9)) + sum(tanh(A))");
    const Expr a = program.find("A");
    const Expr total = simplify(sum(derive(program.root, a)));
    const Tensor zero{DType::f64, {9, 9}};
    return std::abs(evaluate(total, {{a, zero}}).item() - 85.5) < 1e-9 &&
           std::abs(compile({a}, {total})(zero)[0].item() - 85.5) < 1e-9;
}

/// Made before the library's tables, and so destroyed after them.
struct LastUser {
    bool is_active = false;

    ~LastUser() {
        if (is_active && !derives_and_compiles()) std::_Exit(EXIT_FAILURE);
    }
} last_user;

TEST_CASE("the destructor of a static object can use the library") {
    CHECK(derives_and_compiles());
    last_user.is_active = true;
}

}  // namespace
}  // namespace teq::test
