#include <teq/teq.hpp>

#include "tests/eteq/training/network.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"

namespace teq::test {

TEST_CASE("a run needs only the feeds below its fetches, and any node may be fed") {
    const Expr x = placeholder("x", {Dim{"batch"}}, DType::f64);
    const Expr scale = placeholder("scale");
    const Expr hidden = x * x;
    const Expr y = sum(hidden) * scale;
    const Tensor values = parse_tensor("[1, 2, 3]");
    Session session;
    CHECK(session.run(hidden, {{x, values}}) == near("[1, 4, 9]"));
    CHECK(session.run(y, {{x, values}, {scale, 2}}).item() == 28);
    CHECK(session.run(y, {{hidden, values}, {scale, 2}}).item() == 12);
    const auto results = session.run({hidden, x, hidden}, {{hidden, values}, {x, values}});
    CHECK(results == std::vector{values, values, values});
    CHECK(session.run({}).empty());
    CHECK_ERROR(session.run(y), ValueError, "needs a feed for scale (f32[]), x (f64[batch])");

    const Expr w = variable("w", 3);
    CHECK(session.run(w + sum(zeros({3})), {{w, 5}, {zeros({3}), values}}).item() == 11);
    CHECK(session.value(w).item() == 3);
}

TEST_CASE("feeds are checked") {
    const Dim batch{"batch"};
    const Expr x = placeholder("x", {batch, 2});
    const Expr y = placeholder("y", {batch});
    const Expr count = placeholder("count", {}, DType::i64);
    const Tensor rows{DType::f32, {3, 2}};
    Session session;
    CHECK_ERROR(session.run(x, {{x, rows.cast(DType::f64)}}), ValueError,
                "x holds f32, but its feed holds f64");
    CHECK_ERROR(session.run(x, {{x, rows.reshaped({2, 3})}}), ValueError, "its value is [2, 3]");
    CHECK_ERROR(session.run(x, {{x, 1}}), ValueError, "its value is a scalar");
    CHECK_ERROR(session.run(x, {{x, rows}, {y, Tensor{DType::f32, {4}}}}), ValueError,
                "batch = 3 follows from x");
    CHECK_ERROR(session.run(x, {{x, rows}, {x, rows}}), ValueError, "x is fed twice");
    CHECK_ERROR(session.run(count, {{count, 1.5}}), ValueError, "cannot be fed 1.5");
    CHECK_ERROR(session.run(Expr{}), ValueError, "undefined");
    CHECK_ERROR(session.run(x, {{Expr{}, rows}}), ValueError, "undefined");
}

TEST_CASE("code is reused, for a bounded number of sizes") {
    const Expr x = placeholder("x", {Dim{"batch"}});
    const Expr total = variable("total", 0);
    Session session{{.max_compiled = 2}};
    const auto compilations_after = [&](const std::vector<int>& sizes) {
        for (const int size : sizes)
            session.run(assign(total, total + sum(x + 1)), {{x, Tensor{DType::f32, {size}}}});
        return session.compilations();
    };
    CHECK(compilations_after({1, 2, 1, 2, 1}) == 2);
    CHECK(compilations_after({0, 1}) == 3);
    const std::size_t nodes = live_node_count();
    CHECK(compilations_after({2, 0, 1}) == 6);
    CHECK(live_node_count() == nodes);
    CHECK(session.value(total).item() == 11);
}

TEST_CASE("every read sees the values from before the run") {
    const Expr a = variable("a", 1);
    const Expr b = variable("b", 2);
    Session session;
    const auto before = session.run({assign(a, b), a, assign(b, a), b});
    CHECK(before[0].item() == 1);
    CHECK(before[1].item() == 2);
    CHECK(session.value(a).item() == 2);
    CHECK(session.value(b).item() == 1);
    CHECK(Session{}.value(a).item() == 1);
}

TEST_CASE("variables are distinct, however alike") {
    const Expr a = variable("w", 1);
    const Expr b = variable("w", 1);
    const Expr c = variable("w", ones({2}));
    Session session;
    session.run(assign(a, a + b + sum(c)));
    CHECK(session.run(a - b).item() == 3);
    CHECK(Session{}.value(variable("sum", a + b + c)) == near("[3, 3]"));
}

TEST_CASE("a variable has the type of its initial value, or else f32") {
    CHECK(variable("v", zeros({2})).type() == Type{DType::f32, {2}});
    CHECK(variable("v", parse_tensor("[1]")).type() == Type{DType::f64, {1}});
    CHECK(Session{}.value(variable("v", 0.1, {.dtype = DType::f64})).item() == 0.1);
    CHECK_FALSE(is_trainable(variable("v", 0, {.dtype = DType::i64})));
    CHECK_ERROR(variable("v", zeros({Dim{"n"}})), ShapeError, "fixed sizes");
    CHECK_ERROR(variable("v", placeholder("x")), ValueError, "the placeholder x");
}

TEST_CASE("assignments are checked") {
    const Expr v = variable("v", 0);
    CHECK_ERROR(assign(v + 1, 0), ValueError, "needs a variable");
    CHECK_ERROR(assign(v, zeros({2})), ShapeError, "v is f32[]");
    const Expr n = variable("n", 1, {.dtype = DType::i64});
    CHECK_ERROR(assign(n, v), ShapeError, "n is i64[]");
    CHECK_ERROR(assign(n, 2.5), ShapeError, "n is i64[]");
    Session session;
    CHECK_ERROR(session.run(group({assign(v, 1), assign(v, 2)})), ValueError, "assigned twice");
    CHECK_ERROR(session.run({assign(v, 1), assign(v, 1)}), ValueError, "assigned twice");
    CHECK(session.value(v).item() == 0);
    session.run(assign(n, 0));
    CHECK(session.value(n).item() == 0);
}

TEST_CASE("a run that throws changes neither variables nor the generator") {
    const Network network;
    const Expr position = placeholder("position", {}, DType::i64);
    const Expr picked = gather(network.logits, position);
    const Tensor batch = Random{1}.tensor({8, 4});
    const auto step = [&](Session& session, int row) {
        session.run({network.train, picked}, {{network.x, batch}, {position, row}});
    };
    Session failing;
    Session steady;
    step(failing, 0);
    CHECK_THROWS_AS(step(failing, 8), ValueError);
    step(failing, 0);
    step(steady, 0);
    step(steady, 0);
    CHECK(failing.value(network.w) == steady.value(network.w));
}

}  // namespace teq::test
