#include <array>
#include <cstdio>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/movement.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>
#include <teq/print.hpp>

#include "tests/support/random_expr.hpp"
#include "tests/support/skip.hpp"
#include "tests/teq/print/samples.hpp"

namespace teq {
namespace {

TEST_CASE("NumPy output takes every input, and reads sizes from their shapes") {
    const std::array formulas{Formula{samples::read("sigmoid(A @ x)^2/m + sigmoid(A @ x)")},
                              Formula{samples::read("lambda*eye(k)")}};
    CHECK(to_numpy(formulas, {.inputs = {symbol("unused")}, .function = "slope"}) ==
          R"(import numpy as np
from scipy import special


def slope(A, lambda_, unused, x, k):
    A = np.asarray(A, dtype=np.float64)
    lambda_ = np.asarray(lambda_, dtype=np.float64)
    unused = np.asarray(unused, dtype=np.float64)
    x = np.asarray(x, dtype=np.float64)
    m = A.shape[0]
    s = special.expit(A @ x)
    return s**2/m + s, lambda_*np.eye(k)
)");
}

TEST_CASE("NumPy output forms no needless matrix") {
    const auto result = [](std::string_view program) {
        const std::string module = to_numpy(samples::read(program));
        return module.substr(module.rfind("return "));
    };
    CHECK(result("einsum(\"ij,i,ik->jk\", A, b, A)") == "return A.T @ (b[:, None]*A)\n");
    CHECK(result("2*einsum(\"ij,jk,k->i\", A, Q, x)") == "return 2*(A @ (Q @ x))\n");
    CHECK(result("einsum(\"ij,ji\", Q, R)") == "return np.sum(Q*R.T)\n");
}

TEST_CASE("NumPy output refuses a function name that the module needs") {
    CHECK_THROWS_AS(to_numpy(std::array{Formula{symbol("a")}}, {.function = "np"}), ValueError);
}

/// A Python script that compares the values of modules with those of the reference evaluator.
class PythonCheck {
public:
    /// The arguments are passed in the order of their names, and then the sizes that are asked for.
    void add(const Expr& root, const Bindings& inputs, const Sizes& sizes = samples::sizes) {
        std::string arguments;
        for (const Expr& input : free_symbols(std::span{&root, 1}))
            arguments += array(*inputs.find(input)) + ", ";
        std::string named;
        for (const auto& [name, size] : sizes) named += fmt::format("{}={}, ", name, size);
        script_ += fmt::format("check(r'''{}''', [{}], dict({}), {})\n", to_numpy(root), arguments,
                               named, array(evaluate(root, inputs, sizes)));
    }

    /// From here on, tiny values and zeros must be right too.
    void demand_relative_accuracy() { script_ += "floor = 0\n"; }

    [[nodiscard]] bool passes() const {
        FILE* python = popen("python3 -", "w");  // NOLINT(cert-env33-c)
        REQUIRE(python != nullptr);
        fmt::print(python, "{}sys.exit(failures > 0)\n", script_);
        return pclose(python) == 0;
    }

private:
    static std::string array(const Tensor& value) {
        return fmt::format("np.reshape([{}], [{}])", fmt::join(value.values(), ", "),
                           fmt::join(value.extents(), ", "));
    }

    std::string script_ = R"(import inspect, sys
import numpy as np
from numpy import inf, nan
np.seterr(all="ignore")
failures, floor = 0, 1e-12
def check(source, arguments, sizes, expected):
    global failures
    try:
        exec(source, module := {})
        names = list(inspect.signature(module["derivative"]).parameters)[len(arguments):]
        got = module["derivative"](*arguments, *(sizes[name] for name in names))
        assert np.shape(got) == expected.shape, np.shape(got)
        scale = np.max(np.abs(np.nan_to_num(expected, posinf=0, neginf=0)), initial=0)
        np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-9*scale + floor)
    except Exception as error:
        failures += 1
        print(source[source.index("def derivative"):], repr(error)[:500])
)";
};

TEST_CASE("NumPy output gives the reference evaluator's values") {
    if (test::skipped_without(test::Need::scipy)) return;
    PythonCheck check;
    for (const auto& roots : {samples::every_op(), samples::random_einsums(500)})
        for (const Expr& root : roots) check.add(root, samples::values_for(root));

    for (const auto seed : test::seeds(100)) {
        const test::Sample sample = test::random_sample(seed);
        for (const Expr& root : {sample.root, derive(sample.root, sample.inputs.front())})
            check.add(root, sample.values, sample.sizes);
    }

    check.demand_relative_accuracy();
    const auto at = [&](std::string_view program, const std::vector<double>& values) {
        const Expr root = parse(program).root;
        const Expr input = free_symbols(std::span{&root, 1}).front();
        const Bindings inputs{{input, Tensor{values, extents(input.shape())}}};
        for (int order = 0; order < 3; ++order) check.add(derivative(root, input, order), inputs);
    };
    at("x: [3]; prod(x)", {3, 0, 5});
    at("x: [2, 2]; prod(x)", {3, 0, 5, 0});
    at("x: [3, 3]; det(x)", {2, 6, 0, 1, 3, 0, 0, 0, 2});
    at("x: [2, 2]; sum(inv(x)) + sum(solve(x, [1, 2]))", {1, 2, 2, 4});
    for (const char* text : {"inv(x)", "det(x)", "logdet(x)", "solve(x, [1, 2, 4])"}) {
        const Expr root = parse(std::string{"x: [2, 3, 3]; "} + text).root;
        check.add(root, {{"x", Tensor{{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1e-200, 0, 0, 0,
                                       1, 2, 0, 3, 4},
                                      {2, 3, 3}}}});
    }
    at("x: [2, 2]; sum(cholesky(x))", {1, 2, 2, 1});
    at("x: [2]; norm(x)", {0, 0});
    at("x: [2]; norm(x)", {3e200, 4e200});
    at("x: [2]; logsumexp(x)", {1e18, 1e18});
    at("x: [3]; sum(where(x > 1, sqrt(x), 2*x))", {4, -1, 0});
    at("x: [2]; sqrt(x)", {0, 4});
    at("x: [3]; max(x) + exp(max(x[1:1]))", {2, 7, 7});
    at("x: [3]; f(h, u) = sin(h*u); sum(scan(f, x[0], x[:0]))", {1, 2, 3});
    at("sigmoid(x) + 0", {45});
    at("tanh(x)", {30});
    at("x*(-8)^(1/3)", {1});
    at("x + 1/0", {1});
    at("x*exp(-10^30) + where(x > 0, 2, 3)^-1 + x*123456789012345678901234567", {1});

    Expr odd = 0;
    for (const auto* name :
         {"np", "special", "_norm", "class", "class_", "a.b", "a b", "1st", "θ", "→", "t"})
        odd = sigmoid(odd) * norm(odd * ones({2})) + symbol(name);
    check.add(odd, samples::values_for(odd));
    CHECK(check.passes());
}

}  // namespace
}  // namespace teq
