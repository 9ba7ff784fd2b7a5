#include <doctest/doctest.h>
#include <fmt/format.h>

#include <teq/parse.hpp>

namespace teq {
namespace {

std::string report_of(std::string_view text) {
    try {
        parse(text);
    } catch (const ParseError& error) {
        return error.report();
    }
    return "accepted";
}

/// Each text is refused, in words that hold the second text.
void check_refusals(const std::vector<std::pair<std::string, std::string>>& refusals) {
    for (const auto& refusal : refusals) {
        const std::string report = report_of(refusal.first);
        CAPTURE(refusal.first.substr(0, 100));
        CAPTURE(report);
        CHECK(report.find(refusal.second) != std::string::npos);
    }
}

std::string repeated(std::string_view text, int count) {
    std::string whole;
    for (int k = 0; k < count; ++k) whole += text;
    return whole;
}

TEST_CASE("an error shows the line, a caret and the fix") {
    CHECK(report_of("A: [m, n]; r: [m]; A @ r") ==
          "matmul needs equal inner sizes, but A is [m, n] and r is [m]\n"
          "  A: [m, n]; r: [m]; A @ r\n"
          "                       ^ did you mean A.T @ r?");
    CHECK(report_of("\xEF\xBB\xBFy = 1\r\n\r\nθ +\tsni(y)\r\n") ==
          "unknown function sni\n"
          "  line 3: θ + sni(y)\n"
          "              ^ did you mean sin?");
    CHECK(report_of(repeated("x + ", 1000) + "$" + repeated(" + x", 1000)).size() < 400);
}

TEST_CASE("an error knows its place") {
    const ParseError error{"cause", "hint", "a\r\nθ + b\nc", 8};
    CHECK(error.line() == 2);
    CHECK(error.column() == 5);
    CHECK(error.source_line() == "θ + b");
}

TEST_CASE("other notations are refused with the spelling to use") {
    check_refusals({
        {"x'", "grad(f, x)"},
        {"A'*x'", "A.T"},
        {"x.*y", "write *"},
        {"x .^ 2", "write ^"},
        {"2x", "write 2*x"},
        {"2πr", "write 2*π"},
        {"2(x + 1)", "write 2*(...)"},
        {"(x)(y)", "write (...)*(...)"},
        {"a(x + 1)", "a*(...)"},
        {"sin x", "write sin(x)"},
        {"exp -x", "write exp(-x)"},
        {"sin^2(x)", "sin(x)^2"},
        {"sin²(x)", "sin(x)^2"},
        {"Sin[x]", "write sin(...)"},
        {"1,5", "write 1.5"},
        {"x*0,5 + y", "write 0.5"},
        {"y = 1,5*x", "write 1.5"},
        {"x^(1,5)", "write 1.5"},
        {"exp(-0,5*x)", "write 0.5"},
        {"log(1,5)", "write 1.5"},
        {"1,000*x", "or 1000"},
        {"np.max(x, 0)", "maximum(x, 0)"},
        {"max(x, y, z)", "maximum(a, maximum(b, c))"},
        {"log(x, 2)", "log(x)/log(base)"},
        {"|x|", "abs(x)"},
        {"√x", "sqrt(x)"},
        {"n!", "lgamma"},
        {"x^{2}", "group with ("},
        {"\\frac{a}{b}", "a/b"},
        {"x if x > 0 else 0", "where("},
        {"(x > 0) and (y > 0)", "&"},
        {"x > 0 & y > 0", "bracket comparisons"},
        {"x.sum()", "write sum(x)"},
        {"np.e^x", "exp(1)"},
        {"sec(x)", "1/cos(x)"},
        {"import numpy", "no import"},
        {"A: [n, n]; A^T", "A.T"},
        {"A: [n, n]; A⁻¹", "inv(A)"},
        {"a, b: [3]; a × b", "cross(a, b)"},
        {"y = a*x\n  + b", "in brackets"},
        {"a*x\n+ b", "not used"},
        {"x +\ny", "in brackets"},
        {"[1, 2; 3, 4]", "[[1, 2], [3, 4]]"},
        {"\xFF\xFEx", "UTF-8"},
        {"x § y", "U+00A7"},
    });
}

TEST_CASE("broken syntax is refused") {
    check_refusals({
        {"", "empty"},
        {"# nothing\n", "empty"},
        {"x +", "end of the program"},
        {"sin(x", "never closed"},
        {"[x)", "never closed"},
        {"x)", "closes nothing"},
        {"x * * y", "expected an expression"},
        {"`x", "never closed"},
        {"einsum(\"i, x)", "never closed"},
        {"f(x) = { x", "never closed"},
        {"f(x) = {}; 1", "must end in an expression"},
        {"f(2) = 1; x", "must be names"},
        {"f(x, x) = 1; x", "twice"},
        {"x + y = 1", "== to compare"},
        {"x: 3; x", "square brackets"},
        {"x: [n] big; x", "symmetric"},
        {"pi = 3; x", "reserved"},
        {"x: [n]", "ends in a declaration"},
        {"np.", "not a value"},
        {"x: [n]; x[]", "empty"},
    });
}

TEST_CASE("names are used in one way") {
    check_refusals({
        {"y = x^2; x: [n]; y", "after its first use"},
        {"y = z; z = x; y", "before its first use"},
        {"x: [n]; x: [m]; x", "already"},
        {"x: [n]; n = 3; x", "already a size"},
        {"n: [n]; n", "already"},
        {"f(x) = x; f + 1", "is a function"},
        {"f(x) = f(x); f(1)", "calls itself"},
        {"x: [n]; x(1)", "x[...]"},
        {"step(h, x) = h; stpe(1, 2)", "did you mean step?"},
        {"f(x) = { y: [n]; y }; f(1)", "cannot declare"},
    });
}

TEST_CASE("arguments and shapes must fit") {
    check_refusals({
        {"sin(x, y)", "takes 1 argument"},
        {"atan2(x)", "needs its argument b"},
        {"sum(x, axes=0)", "no parameter axes"},
        {"f(x) = x; f(1, 2)", "write f(x)"},
        {"x: [n]; sum(x, axis=0, 1)", "named arguments last"},
        {"x: [n]; sum(x, axis=1)", "axis 1"},
        {"x: [n]; sum(x, keepdims=2)", "True or False"},
        {"x: [n]; y: [m]; 2*x + sin(y)", "2*x is [n] and sin(y) is [m]"},
        {"x: [n]; inv(2*x)", "2*x is [n]"},
        {"f(a, b) = a + b; u: [m]; v: [n]; f(2*u, v)",
         "a is [m] and v is [n], in the call f(2*u, v)"},
        {"x: [n]; reshape(x, 2)", "reshape(x, *shape)"},
        {"x: [-1]; x", "negative"},
        {"x: [1.5]; x", "not a size"},
        {"x: [n]; zeros(n/2)", "//"},
        {"S: [m, n] symmetric; S", "square"},
        {"x: [3]; x[3]", "outside"},
        {"x: [3]; x[[0, 0.5]]", "must be an integer"},
        {"x, k: [n]; x[k]", "int"},
        {"x: [n]; x[x > 0]", "where(x > 0, x, 0)"},
        {"x[0]", "x: [n]"},
        {"[[1, 2], [3]]", "one shape"},
        {"x: [n]; grad(x, x)", "jacobian"},
        {"a = 2; grad(a*x^2, a)", "a constant"},
        {"x: [n]; scan(1, 0, x)", "not a function"},
        {"A: [n, n]; norm(A, 2)", "Frobenius"},
        {"a, b = x; a", "2 parts"},
        {"x: [n]; concat(x)", "a list"},
        {"einsum(x, x)", "in quotes"},
    });
}

TEST_CASE("limits") {
    CHECK(report_of(repeated("sin(", max_nesting) + "x" + repeated(")", max_nesting)) ==
          "accepted");
    std::string chain = "f0(x) = x\n";
    std::string doubling = chain;
    std::string lists = "a = [1]\n";
    for (int k = 1; k <= 2 * max_nesting; ++k) {
        chain += fmt::format("f{}(x) = f{}(x)\n", k, k - 1);
        if (k < 40)
            doubling += fmt::format("f{0}(x) = f{1}(f{1}(x)) + [{2}1][0]\n", k, k - 1,
                                    repeated("1, ", 200));
        lists += "a = [a]\n";
    }
    check_refusals({
        {repeated("(", 100'000), "nested more than 200"},
        {repeated("-", 100'000) + "x", "nested"},
        {repeated("x^", 100'000) + "x", "nested"},
        {repeated("f(x) = {", 100'000), "nested"},
        {chain, "nested"},
        {lists, "nested"},
        {doubling, "expand to more than"},
        {"x*9^9^9^9", "bits"},
        {"1e999999999", "limit"},
        {"x: [10^30]; x", "not a size"},
    });
}

}  // namespace
}  // namespace teq
