#include <teq/parse.hpp>
#include <teq/print.hpp>
#include <teq/simplify.hpp>
#include <teq/sparse.hpp>

#include "tests/support/loops.hpp"

namespace teq::test {

TEST_CASE("the language has while loops of one state or several") {
    const Program one =
        parse("far(x) = abs(x^2 - a) > 1e-12; closer(x) = (x + a/x)/2; while_loop(far, closer, 1)");
    check_both({one.root, derive(one.root, one.find("a"))}, {{"a", 9.0}}, {3.0, 1.0 / 6});

    const std::string halving = "big(x, k) = x > 1; halve(x, k) = (x/2, k + 1); ";
    const auto value = [&](const std::string& call) {
        return evaluate(parse(halving + call).root, {{"a", 20.0}});
    };
    CHECK(value("while_loop(big, halve, (a, 0))[1]") == near(5.0));
    CHECK(value("while_loop(big, halve, (a, 0), limit=2, stop_at_limit=True)[0]") == near(5.0));
    CHECK_ERROR(value("while_loop(big, halve, (a, 0), limit=4)[0]"), LimitError, "limit of 4");
    CHECK_ERROR(value("while_loop(halve, halve, (a, 0))[0]"), ParseError, "one tensor");
}

TEST_CASE("a loop's counter can be an index once it is an integer") {
    const std::string steps = "x: [3]; more(i, p) = i < 2; times(i, p) = (i + 1, p*x[i]); ";
    const Expr product = parse(steps + R"(while_loop(more, times, (cast(0, "i64"), 1))[1])").root;
    CHECK(evaluate(product, {{"x", Tensor{{2, 3, 5}, {3}}}}) == near(6.0));
    try {
        parse(steps + "while_loop(more, times, (0, 1))[1]");
        FAIL("a real index was accepted");
    } catch (const ParseError& error) {
        CHECK(error.hint() == R"(start a loop's counter as cast(0, "i64"))");
    }
}

TEST_CASE("the text of a while loop and of its derivatives reads back") {
    const Expr a = symbol("a");
    const Expr y = heron(a);
    for (const Expr& root : {y, derive(y, a), jvp(y, a, 1), hessian(y, a)})
        for (const Expr& form : {root, simplify(root)}) {
            const std::string text = to_string(form);
            INFO(text);
            CHECK(evaluate(parse(text).root, {{a, 5.0}}) == near(evaluate(root, {{a, 5.0}})));
        }
}

TEST_CASE("a sparse pattern covers every number of steps that a loop can take") {
    const Expr x = symbol("x", {6});
    const auto is_small = [](States s) { return sum(s[0]) < 100; };
    const auto spread = [](States s) {
        return std::vector{s[0] * (1 + pad(slice(s[0], 0, {.stop = -1}), 0, 1, 0))};
    };
    const auto square = [](States s) { return std::vector{s[0] * s[0]}; };
    const WhileOptions endless{.limit = 1'000'000'000};
    const Expr apart = while_loop(is_small, square, {x}, endless)[0];
    const Expr mixed = while_loop(is_small, spread, {x}, endless)[0];
    CHECK(jacobian_pattern(apart, x).nonzeros() == 6);
    CHECK(jacobian_pattern(mixed, x).nonzeros() == 21);
    CHECK(jacobian_pattern(while_loop(is_small, spread, {x}, {1, true})[0], x).nonzeros() == 11);

    const Bindings values{{x, Tensor{{1.5, 1.1, 0.5, 0.2, 1.2, 0.9}, {6}}}};
    const SparseMatrix curvature = sparse_hessian(sum(apart), x);
    CHECK(evaluate(curvature.values, values) ==
          near(evaluate(sum(hessian(sum(apart), x), 0), values)));
}

}  // namespace teq::test
