#pragma once

#include <array>
#include <sstream>
#include <string_view>

#include <teq/teq.hpp>

namespace teq::test {

/// A derivative by x whose value is easy to get wrong. `at` gives each variable as `name=value;`.
struct Corner {
    std::string_view program;
    int order;
    std::string_view at;
    std::string_view value;

    [[nodiscard]] Expr result() const {
        const Program parsed = parse(program);
        return order == 0 ? stabilize({&parsed.root, 1}).front()
                          : derivative(parsed.root, parsed.find("x"), order);
    }
    [[nodiscard]] Bindings bindings() const {
        Bindings values;
        std::istringstream stream{std::string{at}};
        for (std::string name, lists;
             std::getline(stream >> std::ws, name, '=') && std::getline(stream, lists, ';');)
            values.set(name, parse_tensor(lists));
        return values;
    }
};

// clang-format off
inline constexpr auto corner_cases = std::to_array<Corner>({
    // What a selection leaves out adds exactly 0.
    {"x: [3]; sum(where(x > 2, log(x), -x))", 1, "x=[4, 0, -3]", "[0.25, -1, -1]"},
    {"where(x < 0, x^4, x*sqrt(x))", 2, "x=-1", "12"},
    {"where(x < 0, x^4, x*sqrt(x))", 3, "x=-1", "-24"},
    {"where(x > 5, 2*x, exp(exp(x)))", 1, "x=50", "2"},
    {"where(x > 0, where(x > 1, sqrt(x - 1), 1/x), x)", 1, "x=0", "1"},
    {"x: [2]; where(x > 0, sqrt(x), x)", 1, "x=[4, -1]", "[[0.25, 0], [0, 1]]"},
    {"x: [2]; sum(where(x > 0, log(x), 0))^2", 2, "x=[1, 0]", "[[2, 0], [0, 0]]"},
    {"x: [3]; sum(sqrt(x)[1:])", 1, "x=[-1, 1, 4]", "[0, 0.5, 0.25]"},
    {"x: [3]; (1/x)[2]", 2, "x=[0, nan, 1]", "[[0, 0, 0], [0, 0, 0], [0, 0, 2]]"},
    {"x: [3]; sum(log(x)[[0, 0]])", 1, "x=[2, 0, -1]", "[1, 0, 0]"},
    {"x: [2]; (log(x) + log(x))[1]", 1, "x=[0, 4]", "[0, 0.5]"},
    {"x: [2, 2]; sum(log(x).T[0])", 1, "x=[[1, 0], [2, 0]]", "[[1, 0], [0.5, 0]]"},
    {"x: [2, 2]; sum(log(x), axis=1)[0]", 1, "x=[[1, 2], [0, 0]]", "[[1, 0.5], [0, 0]]"},
    {"x: [2, 2]; trace(log(x))", 1, "x=[[1, 0], [0, 2]]", "[[1, 0], [0, 0.5]]"},
    {"x: [2, 2]; sum(tril(sqrt(x)))", 1, "x=[[1, -1], [4, 1]]", "[[0.5, 0], [0.25, 0.5]]"},
    {"x: [2]; concat([log(x), x])[3]", 1, "x=[0, 0]", "[0, 1]"},
    {"x: [2]; max(log(x))", 1, "x=[0, 2]", "[0, 0.5]"},
    {"maximum(log(x), 1)", 1, "x=0", "0"},

    // Powers at and below 0
    {"p: [4]; sum(x^p)", 1, "x=0; p=[0, 1, 2, 3]", "1"},
    {"p: [4]; sum(x^p)", 2, "x=0; p=[0, 1, 2, 3]", "2"},
    {"b^x", 1, "b=0; x=3", "0"},
    {"b^x", 2, "b=0; x=3", "0"},
    {"x^k", 2, "x=-2; k=4", "48"},
    {"x^2", 3, "x=0", "0"},
    {"x^(2/3) + x/4", 1, "x=27", "0.4722222222222222"},

    // Kinks and ties
    {"abs(x) + relu(x) + 3*x", 1, "x=0", "3"},
    {"x: [2]; norm(x) - x[0]", 1, "x=[0, 0]", "[-1, 0]"},
    {"x: [2]; norm(x - 1)^2", 2, "x=[1, 1]", "[[2, 0], [0, 2]]"},
    {"x: [2, 2]; sum(norm(x, axis=1))", 1, "x=[[0, 0], [3, 4]]", "[[0, 0], [0.6, 0.8]]"},
    {"x: [5]; min(x)", 1, "x=[1, 1, 2, 1, 1]", "[0.25, 0.25, 0, 0.25, 0.25]"},
    {"minimum(2*x, 4*x)", 1, "x=0", "3"},
    {"maximum(x, x)", 1, "x=1", "1"},
    {"hypot(x, 2 - x/3)", 1, "x=1.5", "0.4714045207910317"},
    {"x: [1, 1, 2, 2]; sum(max_pool(x, 2))", 1, "x=[[[[3, 1], [0, 3]]]]", "[[[[0.5, 0], [0, 0.5]]]]"},

    // Products with zeros, and singular matrices
    {"x: [3]; prod(x)", 1, "x=[0, 2, 7]", "[14, 0, 0]"},
    {"x: [3]; prod(x)", 2, "x=[0, 0, 7]", "[[0, 7, 0], [7, 0, 0], [0, 0, 0]]"},
    {"x: [2, 2]; det(x)", 1, "x=[[1, 2], [3, 6]]", "[[6, -3], [-2, 1]]"},
    {"x: [3, 3]; det(x)", 1, "x=[[1, 2, 3], [4, 5, 6], [7, 8, 9]]", "[[-3, 6, -3], [6, -12, 6], [-3, 6, -3]]"},
    {"det(x*eye(3))", 3, "x=0", "6"},
    {"x: [2, 2]; logdet(x)", 0, "x=[[0, 1], [1, 0]]", "0"},
    {"x: [2, 2]; log(det(x))", 1, "x=[[1, 2], [-1, 2]]", "[[0.5, 0.25], [-0.5, 0.25]]"},
    {"x: [2, 2]; cholesky(x)[1, 0]", 1, "x=[[1, 3], [1, 9]]", "[[-1, 0.5], [0.5, 0]]"},
    {"x: [2, 2]; solve(x, [1, 2])", 0, "x=[[1, 2], [2, 4]]", "[nan, nan]"},

    // Identities that hold only for positive numbers
    {"sqrt(x^2)", 1, "x=-2", "-1"},
    {"(x^2)^(3/2)", 1, "x=-2", "-12"},
    {"sqrt(x/y)", 1, "x=-4; y=-1", "-0.25"},
    {"log(x*y)", 0, "x=-1; y=-1", "0"},
    {"log(x^2)", 0, "x=-1", "0"},
    {"asin(sin(x))", 1, "x=3", "-1"},

    // Overflow and cancellation
    {"log(exp(x) + 1)", 1, "x=1000", "1"},
    {"log(1 + exp(-x))", 2, "x=-1000", "0"},
    {"1/(1 + exp(-x))", 1, "x=-1000", "0"},
    {"log(exp(x/2))", 1, "x=5000", "0.5"},
    {"x: [2]; log(sum(exp(x)))", 1, "x=[2000, 2000]", "[0.5, 0.5]"},
    {"x: [2]; log(softmax(x))[1]", 1, "x=[0, -2000]", "[-1, 1]"},
    {"x: [4]; logsumexp(x)", 1, "x=[1e20, 1e20, 0, -inf]", "[0.5, 0.5, 0, 0]"},
    {"x: [2]; norm(x)", 1, "x=[3e200, 4e200]", "[0.6, 0.8]"},
    {"asinh(x)", 1, "x=-1e250", "1e-250"},
    {"sigmoid(x)", 1, "x=50", "1.9287498479639178e-22"},
    {"tanh(x)", 1, "x=25", "7.714999391855671e-22"},
    {"expm1(x)", 1, "x=-50", "1.9287498479639178e-22"},

    // Nested derivatives
    {"x*grad(x + y, y)", 1, "x=1; y=1", "1"},
    {"x*grad(x*y^2, y)", 1, "x=3; y=2", "24"},
    {"x^2*stop_gradient(x^3)", 2, "x=2", "16"},
    {"x - stop_gradient(x)", 1, "x=2", "1"},
    {"cos(3*x)", 8, "x=0", "6561"},

    // Shapes and indices
    {"x: [2, 1]; sum(x*[[1, 2, 3]])", 1, "x=[[5], [7]]", "[[6], [6]]"},
    {"x: [2]; sum(x[[1, 1, -1]]^2)", 1, "x=[3, 4]", "[0, 24]"},
    {"x: [2, 2]; einsum('ii,ij->', x, x)", 1, "x=[[1, 2], [3, 4]]", "[[4, 1], [4, 11]]"},
    {"x: [2]; prod(x[2:])*x[1] + sum(x[:0])", 1, "x=[3, 4]", "[0, 1]"},
    {"x: [n]; sum(x^2)", 1, "x=[]", "[]"},
    // Stable forms, however they are spelled.
    {"log(exp(x) + exp(2*x) + 1)", 1, "x=900", "2"},
    {"exp(x)/(exp(x) + exp(x + 0*x) + 1)*x", 1, "x=900", "0.5"},
    {"x*(sinh(x)/cosh(x))", 1, "x=-1000", "-1"},
    {"x*((exp(x) - exp(-x))/(exp(x) + exp(-x)))", 1, "x=800", "1"},
    {"x: [3]; sqrt(mean(x^2))", 1, "x=[0, 0, 0]", "[0, 0, 0]"},
    {"sqrt(x^2 + y^2 + z*z) + x", 1, "x=0; y=0; z=0", "1"},
    {"x: [2]; sqrt(x @ x)", 1, "x=[0, 0]", "[0, 0]"},
    {"log(2*cosh(x))", 1, "x=-1000", "-1"},
    {"log(1 - tanh(x)^2)", 1, "x=1000", "-2"},
    {"log(exp(x) - 1)", 1, "x=1000", "1"},
    {"log(exp(x) - 1)", 1, "x=1e-20", "1e20"},
    {"log(1 - exp(-x))", 1, "x=1e-20", "1e20"},

    // Roots whose infinite slope the rest of a product cancels
    {"x*sqrt(x) + x", 1, "x=0", "1"},
    {"x*sqrt(x)", 2, "x=0", "inf"},
    {"-sqrt(1 - x)*y*(1 - x)^2/3", 2, "x=1; y=2", "0"},
    {"x*x^(1/3) + sqrt(x)^3 + sqrt(x^3) + x^2/sqrt(x)", 1, "x=0", "0"},
    {"sqrt(x^4)", 2, "x=0", "2"},
    {"(x^2)^(3/2)", 2, "x=0", "0"},
    {"x*sqrt(abs(x)) + x*cbrt(x) + x", 1, "x=0", "1"},
    {"x*sqrt(abs(x))", 1, "x=-4", "3"},

    // Where the textbook's formula overflows
    {"sqrt(x^2 + y^2)", 0, "x=3e-200; y=4e-200", "5e-200"},
    {"sqrt(x^2 + y^2)", 1, "x=3e200; y=4e200", "0.6"},
    {"sqrt(x^2 + y^2)", 2, "x=3e200; y=4e200", "1.28e-201"},
    {"x: [2]; sum((x*x + 4*y^2 + z^2/4)^0.5)", 1, "x=[1e-200, 0]; y=1e-200; z=4e-200", "[0.3333333333333333, 0]"},
    {"sqrt(2 + x^2)", 1, "x=-1e300", "-1"},
    {"x*(x^2 + y^2)^-0.5", 0, "x=3e200; y=4e200", "0.6"},
    {"atan2(x, y)", 1, "x=3e200; y=4e200", "1.6e-201"},
    {"atan2(y, x)", 1, "x=3e-200; y=4e-200", "-1.6e199"},
    {"atan2(y, x)", 2, "x=3e-100; y=4e-100", "3.84e198"},
    {"sqrt(exp(x))", 1, "x=-2000", "0"},

    {"log(cosh(x))", 0, "x=-1000", "999.3068528194401"},
    {"log(cosh(x))", 0, "x=1e-10", "5e-21"},
    {"log(cosh(x))", 0, "x=0.03", "0.0004499325161955752"},
    {"log(expm1(x))", 0, "x=1000", "1000"},
    {"log(exp(x) - 1)", 2, "x=50", "-1.9287498479639178e-22"},
    {"log1p(-exp(x))", 0, "x=-50", "-1.9287498479639178e-22"},
    {"log((1 + erf(x/sqrt(2)))/2)", 0, "x=-40", "-804.6084420137538"},
    {"log(erfc(x))", 1, "x=26", "-52.03840485196431"},

    {"x: [2]; w: [2]; log(sum(w*exp(x)))", 1, "x=[900, 900]; w=[3, -1]", "[1.5, -0.5]"},
    {"x: [2]; w: [2]; log(sum(w*exp(x)))", 2, "x=[-900, -900]; w=[1, 1]", "[[0.25, -0.25], [-0.25, 0.25]]"},
    {"x: [2]; w: [2]; log(sum(exp(x)*w))", 1, "x=[3000, 1000]; w=[0, 2]", "[0, 1]"},
    {"x: [2]; z: [2]; log(x @ exp(z))", 1, "x=[0, 4]; z=[900, 900]", "[0.25, 0.25]"},
    {"x: [2, 2]; w: [2]; sum(log(mean(w*exp(x), axis=1)))", 1, "x=[[900, 900], [-900, -900]]; w=[1, 3]", "[[0.25, 0.75], [0.25, 0.75]]"},
    {"x: [2]; W: [2, 2]; sum(log(W @ exp(x)))", 1, "x=[900, 900]; W=[[1, 1], [1, 3]]", "[0.75, 1.25]"},
    {"x: [2, 2]; sum(log(2 + sum(exp(x), axis=1, keepdims=True)))", 1, "x=[[900, 900], [0, 0]]", "[[0.5, 0.5], [0.25, 0.25]]"},
    {"x: [2]; v: [2]; sum(v*exp(x))/sum(exp(x))", 1, "x=[900, 900]; v=[1, 5]", "[-1, 1]"},
    {"log(p*exp(x) + (1 - p)*exp(2*x))", 1, "x=-900; p=0.5", "1"},
    {"log(y + exp(x))", 1, "x=-900; y=0", "1"},
    {"log(exp(-x^2/2)/sqrt(2*pi))", 2, "x=64", "-1"},
    {"(exp(2*x) - 1)/(exp(2*x) + 1)", 0, "x=900", "1"},
    {"exp(x)/(1 + exp(x))^2", 1, "x=400", "-1.9151695967140057e-174"},
    {"exp(x)/exp(y)", 1, "x=900; y=900", "1"},

    {"x^3/(exp(x) - 1) + x", 1, "x=900", "1"},
    {"1/(2 + 3*exp(-x))", 2, "x=-900", "0"},
    {"x: [2]; sum(1/cosh(x)^2)", 2, "x=[900, 0]", "[[0, 0], [0, -2]]"},
    {"exp(x - exp(x))", 1, "x=900", "0"},
});
// clang-format on

}  // namespace teq::test
