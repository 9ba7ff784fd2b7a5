// A program with named sizes must mean, at every size, what it means with those sizes written in.

#include <functional>

#include <fmt/format.h>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

/// Builds the same random program for the same seed, whether n and k are names or numbers.
class SizedProgram {
public:
    SizedProgram(std::uint64_t seed, Dim n, Dim k)
        : random_{seed}, n_{std::move(n)}, k_{std::move(k)} {}

    [[nodiscard]] Expr x() const { return symbol("x", {n_}); }
    [[nodiscard]] Expr w() const { return symbol("w", {k_}); }

    Expr vector(int depth) {
        if (depth == 0) return random_.one_in(4) ? w() : x();
        const Expr a = vector(depth - 1);
        switch (random_.below(9)) {
            case 0: return concat({a, vector(depth - 1)});
            case 1: return pad(a, 0, random_.pick<Dim>({1, k_}), random_.below(3));
            case 2: return sin(a) * sum(arange(bound()));
            case 3: return a * cumsum(a) + a.dim(0);
            case 4: return slice(exp(a), 0, {.start = 1}) * slice(a, 0, {.stop = -1});
            case 5: return a + sum(slice(vector(depth - 1), 0, range()));
            default: return slice(a, 0, range());
        }
    }

private:
    Dim bound() {
        const Dim size = random_.pick<Dim>(
            {1, 2, 5, k_, k_ - 1, n_ - 1, n_ - k_, n_.divided_down(2), (n_ - k_).divided_down(2)});
        return random_.one_in(2) ? -size : size;
    }

    Slice range() {
        Slice range{.step = random_.pick({1, 1, 1, 2, 3, -1, -2})};
        if (!random_.one_in(3)) range.start = bound();
        if (!random_.one_in(3)) range.stop = bound();
        return range;
    }

    Random random_;
    Dim n_;
    Dim k_;
};

std::vector<Expr> value_and_gradient(SizedProgram program, int depth) {
    const Expr value = program.vector(depth);
    return {value, derive(sum(value * value), program.x())};
}

TEST_CASE("a program with named sizes equals the one with fixed sizes") {
    for (const std::uint64_t seed : seeds(100)) {
        const int depth = 1 + static_cast<int>(seed % 3);
        const std::vector<Expr> named = value_and_gradient({seed, Dim{"n"}, Dim{"k"}}, depth);
        const std::vector<Expr> for_work = simplify(named, {Goal::work});
        const Expr shortest = simplify(named[0]);
        Random random{seed};
        for (const int n : {0, 1, 2, 3, 7})
            for (const int k : {0, 1, 2, 4}) {
                INFO("seed ", seed, ", n = ", n, ", k = ", k, ": ", to_string(named[0]));
                const Sizes sizes{{"n", n}, {"k", k}};
                const Bindings at{{"x", random.tensor({n})}, {"w", random.tensor({k})}};
                const std::vector<Tensor> fixed =
                    evaluate(value_and_gradient({seed, n, k}, depth), at);
                CHECK(evaluate(shortest, at, sizes) == near_or_noise(fixed[0]));
                std::vector routes{evaluate(named, at, sizes), evaluate(for_work, at, sizes)};
                if (random.one_in(20)) routes.push_back(run_native(named, at, {.sizes = sizes}));
                for (const std::vector<Tensor>& results : routes)
                    for (std::size_t i = 0; i < results.size(); ++i)
                        CHECK(results[i] == near_or_noise(fixed[i]));
            }
    }
}

TEST_CASE("a printed slice takes the same entries at every size") {
    for (const std::uint64_t seed : seeds(200)) {
        const Expr named = SizedProgram{seed, Dim{"n"}, Dim{"k"}}.vector(1 + seed % 2);
        const std::string text = "x: [n]; w: [k]\n" + to_string(named);
        const Expr read = parse(text).root;
        Random random{seed};
        for (const int n : {0, 1, 2, 6})
            for (const int k : {0, 1, 3, 8}) {
                INFO("n = ", n, ", k = ", k, ": ", text);
                const Sizes sizes{{"n", n}, {"k", k}};
                const Bindings at{{"x", random.tensor({n})}, {"w", random.tensor({k})}};
                CHECK(evaluate(read, at, sizes) == near_or_noise(evaluate(named, at, sizes)));
            }
    }
}

/// A size, and the same arithmetic on plain integers.
struct Formula {
    Dim size;
    std::function<std::int64_t(std::int64_t n, std::int64_t k)> value;
};

Formula random_size(Random& random, int depth) {
    if (depth == 0) {
        const int a = random.below(3) - 1;
        const int b = random.below(3) - 1;
        const int c = random.below(7) - 3;
        return {Dim{"n"} * a + Dim{"k"} * b + c, [=](auto n, auto k) { return a * n + b * k + c; }};
    }
    const Formula a = random_size(random, depth - 1);
    const Formula b = random_size(random, random.below(depth));
    const auto joined = [&](Dim size, auto join) -> Formula {
        return {std::move(size),
                [=](auto n, auto k) { return join(a.value(n, k), b.value(n, k)); }};
    };
    switch (random.below(5)) {
        case 0:
            return joined(a.size.at_least(b.size), [](auto p, auto q) { return std::max(p, q); });
        case 1:
            return joined(a.size.at_most(b.size), [](auto p, auto q) { return std::min(p, q); });
        case 2: return joined(a.size - b.size, std::minus{});
        case 3: return joined(a.size.divided_down(2), [](auto p, auto) { return p >> 1; });
        default:
            return joined(Dim::choose(a.size, b.size, 2),
                          [](auto p, auto q) { return p >= 0 ? q : 2; });
    }
}

TEST_CASE("clamped sizes have their values, and what is proved of them holds") {
    int proofs = 0;
    for (const std::uint64_t seed : seeds(300)) {
        Random random{seed};
        const auto [size, value] = random_size(random, 1 + static_cast<int>(seed % 3));
        const bool proved = size.is_never_negative();
        proofs += proved ? 1 : 0;
        for (int n = 0; n < 8; ++n)
            for (int k = 0; k < 8; ++k) {
                INFO("n = ", n, ", k = ", k, ": ", size.to_string());
                REQUIRE(size.bind({{"n", n}, {"k", k}}) == value(n, k));
                if (proved) REQUIRE(value(n, k) >= 0);
            }
    }
    CHECK(proofs >= floor_of(85));
}

TEST_CASE("slices of the same length have the same size") {
    const auto size_of = [](std::string_view slice) {
        return parse(fmt::format("x: [n]; w: [k]; {}", slice)).root.dim(0).to_string();
    };
    CHECK(size_of("x[1:]") == "max(n - 1, 0)");
    CHECK(size_of("x[:-1]") == "max(n - 1, 0)");
    CHECK(size_of("x[1:][:-1]") == "max(n - 2, 0)");
    CHECK(size_of("x[:5][:3]") == "min(3, n)");
    CHECK(size_of("x[-3:]") == "min(3, n)");
    CHECK(size_of("x[:n//2]") == "n//2");
    CHECK(size_of("concat([x[:k], x[k:]])") == "n");
}

TEST_CASE("sizes that agree unless a slice is cut short are checked when they are known") {
    const Bindings long_enough{{"x", parse_tensor("[1, 2, 3, 4]")},
                               {"w", parse_tensor("[1, 1, 2]")}};
    const Bindings too_short{{"x", parse_tensor("[1, 2]")}, {"w", parse_tensor("[1, 1, 2]")}};
    const std::vector<std::pair<std::string, std::string>> cases{
        {"x[:k]*w", "[1, 2, 6]"},
        {"x[-k:] @ w", "13"},
        {"cross(x[:3], [0, 0, 1])", "[2, -1, 0]"},
        {"a, b, c = x[:3]; a + b*c", "7"},
        {"reshape(x[:4], [2, -1])[1, 1]", "4"},
        {"solve(diag(w), x[:k])", "[1, 2, 1.5]"},
        {"stack([x[1:k + 1], w])", "[[2, 3, 4], [1, 1, 2]]"},
        {"f(a, b) = a*b; vmap(f, x[:k], w)", "[1, 2, 6]"},
        {"jvp(w^2, w, x[:k])", "[2, 4, 12]"},
        {"x[2:3]*w", "[3, 3, 6]"},
    };
    for (const auto& [formula, expected] : cases) {
        INFO(formula);
        const Expr root = parse("x: [n]; w: [k]; " + formula).root;
        CHECK(evaluate(root, long_enough) == near(expected));
        CHECK(run_native({root}, long_enough, {.sizes = {{"n", 4}, {"k", 3}}})[0] ==
              near(expected));
        CHECK_THROWS_AS(evaluate(root, too_short), ShapeError);
        CHECK_THROWS_AS(bind_sizes({&root, 1}, {{"n", 2}, {"k", 3}}), ShapeError);
    }
    CHECK(evaluate(parse("x: [n]; w: [k]; x[:k] @ x[-k:]").root, too_short, {{"k", 3}}).item() ==
          5);
}

TEST_CASE("shares add up to 1 only where it does not matter that there may be none") {
    const auto shortest = [](std::string_view program) {
        return to_string(simplify(parse(program).root));
    };
    CHECK(shortest("x: [n]; sum(softmax(x))") == "sum(softmax(x))");
    CHECK(shortest("x: [n + 1]; sum(softmax(x))") == "1");
    CHECK(shortest("x: [n]; x*sum(softmax(x))") == "x");
}

TEST_CASE("an axis too short for a stencil adds nothing to the gradient") {
    const Program program = parse("x: [n]; t = log(x); sum(t[1:]*t[:-1])");
    const Expr gradient = derive(program.root, program.target("x"));
    CHECK(evaluate(gradient, {{"x", parse_tensor("[0]")}}) == relatively_near(parse_tensor("[0]")));

    // With room for the stencil, no mask is left to pay for.
    const Expr sized = simplify(bind_sizes({&gradient, 1}, {{"n", 9}})[0], {Goal::work});
    CHECK(to_dot(sized).find("zero_at") == std::string::npos);
}

}  // namespace
}  // namespace teq::test
