#include <cmath>

#include <teq/teq.hpp>

#include "eteq/training/generator.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"

namespace teq::test {

TEST_CASE("the generator gives the known answers that come with Random123") {
    using training::RandomWords;
    CHECK(training::philox(0, 0, 0) == RandomWords{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
    CHECK(training::philox(0x299f31d0'a4093822, 0x85a308d3'243f6a88, 0x03707344'13198a2e) ==
          RandomWords{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("a stream can be entered at any position") {
    for (const DType dtype : {DType::f32, DType::f64}) {
        const training::Stream stream{training::Distribution::normal, 7};
        Tensor whole{dtype, {300}};
        Tensor part{dtype, {297}};
        stream.fill(whole, 2);
        stream.fill(part, 2, 3);
        const std::vector<double> all = whole.values();
        CHECK(part.values() == std::vector<double>(all.begin() + 3, all.end()));
    }
}

TEST_CASE("draws have their distributions, and are independent even with equal seeds") {
    constexpr int count = 100'000;
    for (const DType dtype : {DType::f32, DType::f64}) {
        const Expr u = random_uniform({count}, 1, dtype);
        const Expr z = random_normal({count}, 1, dtype);
        const Expr other = random_normal({count}, 1, dtype);
        const Expr neighbours = slice(z, 0, {.start = 1}) * slice(z, 0, {.stop = -1});
        const Expr statistics = stack({min(u), max(u), mean(u), mean(u * u), mean(z), mean(z * z),
                                       mean(abs(z)), mean(z * other), mean(neighbours)});
        CHECK(Session{}.run(statistics) ==
              near("[0, 1, 0.5, 0.333, 0, 1, 0.798, 0, 0]").or_within(0.015));
    }
    CHECK_ERROR(random_normal({2}, 0, DType::i64), ShapeError, "f32 or f64");
}

TEST_CASE("a draw is new in each run, and the same in each session") {
    const Expr a = random_uniform({4}, 1);
    const Expr b = random_uniform({5}, 1);
    Session session;
    const auto first = session.run({a, b});
    CHECK(session.run({a, b})[0] != first[0]);
    CHECK(Session{}.run({b, a}) == std::vector{first[1], first[0]});
    CHECK(Session{}.run(random_uniform({4}, 2)) != Session{}.run(a));
}

TEST_CASE("a draw in a loop's step is new at each step") {
    const auto walk = [](const Expr& place, const Expr& /*time*/) {
        return place + random_normal({4000}, 1, DType::f64);
    };
    const auto walks = [&](const Expr& place, const Expr& /*time*/) {
        return scan(walk, place, zeros({3}))[-1];
    };
    // The variances of independent steps add up; those of equal steps would be 25 and 225.
    CHECK(Session{}.run(mean(pow(scan(walk, 0, zeros({5}))[-1], 2))) == near(5, 0.1));
    CHECK(Session{}.run(mean(pow(scan(walks, 0, zeros({5}))[-1], 2))) == near(15, 0.1));
    const Expr rows = vmap([&](const Expr& place) { return walk(place, 0); }, zeros({5}));
    CHECK(Session{}.run(mean(pow(sum(rows, 0), 2))) == near(5, 0.1));
    CHECK_ERROR(
        while_loop([](States x) { return x[0] < 1; },
                   [](States x) { return std::vector{x[0] + random_uniform({})}; }, {Expr{0}}),
        UnsupportedError, "cannot draw");
}

TEST_CASE("a random start depends on the seed and the variable's name alone") {
    const auto start = [](const std::string& name, std::uint64_t seed) {
        return Session{}.value(variable(name, random_normal({3}, seed)));
    };
    CHECK(start("a", 1) == start("a", 1));
    CHECK(start("a", 1) != start("a", 2));
    CHECK(start("a", 1) != start("b", 1));
}

TEST_CASE("dropout has one mask for the value and the gradient") {
    const Expr x = placeholder("x", {Dim{"batch"}, 100}, DType::f64);
    const Expr keep = placeholder("keep");
    const Expr y = dropout(x, keep);
    const Tensor all_ones = evaluate(ones({200, 100}));
    Session session;
    const auto run = [&](double probability) {
        return session.run({y, derive(y, x), mean(y), max(y), mean(y * dropout(x, keep))},
                           {{x, all_ones}, {keep, probability}});
    };
    const auto results = run(0.25);
    CHECK(results[0] == results[1]);
    CHECK(results[2] == near(1, 0.05));
    CHECK(results[3].item() == 4);
    CHECK(results[4] == near(1, 0.1));
    CHECK(run(0.25)[0] != results[0]);
    CHECK(run(1)[0] == all_ones);
    for (const Tensor& nothing : run(0)) CHECK(nothing == near({DType::f64, nothing.extents()}));
    CHECK_ERROR(run(50), ValueError, "from 0 to 1, but it is 50");
    CHECK_ERROR(dropout(x, -0.5), ValueError, "from 0 to 1");
}

}  // namespace teq::test
