#include <sstream>

#include <teq/c_source.hpp>
#include <teq/teq.hpp>

#include "tests/properties/custom_ops.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/exported.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

doctest::String c_of(const Expr& root, const CSourceOptions& options = {.simplify = false}) {
    return to_c(free_symbols(std::vector{root}), {root}, options).c_str();
}

}  // namespace

TEST_CASE("C code is loops over the user's names") {
    const Expr a = symbol("A", {Dim{"m"}, 30});
    const Expr x = symbol("x", {30});
    CHECK(
        to_c({x, symbol("unused", {}, DType::f32), a}, {matmul(a, x)},
             {.sizes = {{"m", 20}}, .name = "layer", .output_names = {"y"}}) ==
        R"(/* layer, written by teq. Arrays are row-major, and no output may overlap another array.
 *
 *   in   x       double[30]
 *   in   unused  float
 *   in   A       double[20][30]
 *   out  y       double[20]
 */
#include <math.h>
#include <stdint.h>

void layer(const double* x, const float* unused, const double* A, double* y) {
    (void)unused;
    for (int64_t i = 0; i < 20; ++i) {
        double total1 = 0.0;
        for (int64_t j = 0; j < 30; ++j) {
            total1 += A[30*i + j]*x[j];
        }
        y[i] = total1;
    }
}
)");
}

TEST_CASE("C code has only the brackets that rounding needs") {
    const Expr a = symbol("a");
    const Expr b = symbol("b");
    const Expr c = symbol("c");
    CHECK(c_of(a - (b - c)) == doctest::Contains("= a[0] - (b[0] - c[0]);"));
    CHECK(c_of(a + (b - c)) == doctest::Contains("= b[0] - c[0] + a[0];"));
    CHECK(c_of(a / (b * c)) == doctest::Contains("= a[0]/(b[0]*c[0]);"));
    CHECK(c_of(a + b * -2) == doctest::Contains("= a[0] - 2.0*b[0];"));
    CHECK(c_of(-(a + b) / -c) == doctest::Contains("= (a[0] + b[0])/c[0];"));
}

TEST_CASE("C code has exact literals") {
    const Tensor numbers = parse_tensor(
        "[0.1, 0.3333333333333333, 1e22, 16777217, -0.0, 5e-324, 1e-45, 1.7e308, inf, -inf]");
    Exported exported;
    for (const DType dtype : {DType::f64, DType::f32})
        exported.add("literals", {literal(numbers.values(), {10}, dtype)}, {},
                     [&, dtype](const auto& results) { CHECK(results[0] == numbers.cast(dtype)); },
                     {.simplify = false});
    exported.run();
}

TEST_CASE("C code takes any names") {
    const std::vector<std::string> names{
        "int",   "class",   "sin",   "sinf",  "NAN",    "M_PI",      "M_PIl",
        "EIO",   "errno",   "θ",     "theta", "速度",   "x₁",        "__x",
        "_Bool", "1st",     "a b",   "a.b",   "*/ x;",  "a\\",       "a\nb",
        "i",     "j",       "t1",    "work1", "total1", "result",    "memory",
        "free",  "int64_t", "gamma", "y0",    "linux",  "function0", "function0_maximum"};
    Bindings at;
    Expr total = 0;
    Random random{1};
    for (const std::string& name : names) {
        total = maximum(sin(total), 0) + symbol(name, {50});
        at.set(name, random.tensor({50}));
    }
    const Expr root = sum(softmax(outer(total, total)) * total, 0);
    Exported exported;
    exported.compare("names", {root, total}, at, {.output_names = {"i", "for"}});
    exported.run();
    for (const char* kept : {"* gamma,", "* y0,", "* theta,", "* theta_2,", "* int_,", "* x1,"})
        CHECK(c_of(total) == doctest::Contains(kept));
}

TEST_CASE("C code for a long chain has short lines") {
    Expr chain = symbol("x");
    for (int k = 0; k < 5000; ++k) chain = sin(chain * 1.0625 + k);
    std::istringstream code{c_of(chain).c_str()};
    std::size_t longest = 0;
    for (std::string line; std::getline(code, line);) longest = std::max(longest, line.size());
    CHECK(longest <= 100);
}

TEST_CASE("C code holds only what it needs") {
    const Expr a = symbol("a", {3, 3});
    CHECK(c_of(det(a)) == doctest::Contains("static void derivative_det("));
    for (const char* absent : {"_inverse", "malloc", "errno", "LAPACK"})
        CHECK(c_of(det(a)) != doctest::Contains(absent));
    CHECK(c_of(maximum(a, 0)) != doctest::Contains("stdbool"));
    CHECK(c_of(gather(a, literal({2, 0, 2}, {3}, DType::i64))) != doctest::Contains("errno"));
}

TEST_CASE("what C cannot express is refused") {
    const Expr x = symbol("x", {3});
    CHECK_ERROR(c_of(lambert(x)), UnsupportedError, "lambert");
    CHECK_ERROR(c_of(times_reversed(x, x)), UnsupportedError, "times_reversed");
    CHECK_ERROR(c_of(symbol("y", {Dim{"n"}})), ValueError, "the size n has no value");
    for (const char* name : {"", "2f", "a b", "while", "exp", "gammaf", "main", "NAN", "size_t"})
        CHECK_ERROR(c_of(x, {.name = name}), ValueError, "a C function cannot be called");
}

}  // namespace teq::test
