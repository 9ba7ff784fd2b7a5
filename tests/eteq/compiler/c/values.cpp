#include <cerrno>

#include <fmt/format.h>

#include <teq/teq.hpp>

#include "tests/properties/corner_cases.hpp"
#include "tests/support/exported.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random_expr.hpp"
#include "tests/support/scratch.hpp"

namespace teq::test {

TEST_CASE("C code equals the reference on random expressions and their gradients") {
    Exported exported;
    for (const auto seed : seeds(120)) {
        const Sample sample = random_sample(seed, {.dtype = seed % 5 == 0 ? DType::f32 : DType::f64,
                                                   .max_size = seed % 4 < 2 ? 5 : 19});
        std::vector<Expr> roots = derive(sample.root, sample.inputs);
        roots.push_back(sample.root);
        exported.compare(fmt::format("seed {}: {}", seed, sample.root), roots, sample.values,
                         {.sizes = sample.sizes, .simplify = seed % 2 == 0});
    }
    exported.run();
}

TEST_CASE("C code is right at corners") {
    Exported exported;
    for (const Corner& corner : corner_cases)
        exported.add(std::string{corner.program}, {corner.result()}, corner.bindings(),
                     [corner](const auto& results) {
                         CHECK(results[0] == relatively_near(parse_tensor(corner.value), 1e-13));
                     });
    exported.run("-O1");
}

TEST_CASE("C code keeps the types of integers and truths") {
    const Expr a = symbol("a", {4}, DType::i64);
    const Expr b = symbol("b", {4}, DType::i64);
    const Expr p = symbol("p", {4}, DType::boolean);
    const Expr x = symbol("x", {4}, DType::f32);
    const Expr q = x > 0;
    const Expr large = where(p, cast(100'000, DType::i64), cast(3, DType::i64));
    const Bindings at{{"a", parse_tensor("[7, -7, 5000000000, 0]")},
                      {"b", parse_tensor("[3, 3, -7, -2]")},
                      {"p", parse_tensor("[1, 0, 1, 0]")},
                      {"x", parse_tensor("[2.7, 0.1, -2.7, 0]")}};
    Exported exported;
    for (const Expr& root : {make(Op::mod, {a, b}),
                             abs(a) - b * 2,
                             maximum(a, b) + minimum(a, b) * b,
                             a / b,
                             floor(a),
                             sign(a),
                             argmax(a, 0),
                             max(a),
                             cast(x, DType::i64),
                             cast(x, DType::boolean),
                             sum(p),
                             (p & q) | (a < b),
                             p & (q | (a < b)),
                             p < q,
                             p >= q,
                             equal(~p, q),
                             equal(a, a),
                             max(p),
                             cast(p, DType::i64) < 5,
                             large * 100'000,
                             cast(x, DType::f64) / 3,
                             cumsum(a, 0)})
        exported.compare(to_string(root), {root}, at, {.simplify = false});
    exported.run("-O2");
}

TEST_CASE("C code reads a loop's state before it is replaced") {
    const Expr xs = symbol("xs", {7});
    const auto step = [](std::span<const Expr> states, std::span<const Expr> items) {
        return Step{{states[1], states[0] * items[0] + states[1]}, {states[0] - states[1]}};
    };
    const Step loop = scan(step, {xs[0], xs[1]}, {xs});
    Exported exported;
    exported.compare("two states", {loop.states[0], loop.outputs[0], derive(loop.states[1], xs)},
                     {{"xs", Random{1}.tensor({7})}});
    exported.run("-O2");
}

TEST_CASE("C code for a long formula is cut into parts, which share one array") {
    const Expr table = symbol("table", {2});
    const Expr place = symbol("place", {}, DType::i64);
    const Expr x = abs(gather(table, place));
    Expr chain = x;
    for (int k = 0; k < 600; ++k) chain = sin(chain * x + k) + x;
    const std::vector roots{chain, derive(chain, x)};
    const std::string code = to_c({table, place}, roots);
    CHECK(code.find("derivative_part2(") != std::string::npos);
    CHECK(code.find("work2") == std::string::npos);
    const Tensor numbers = parse_tensor("[1, 0.4]");
    Exported exported;
    exported.compare("chain", roots, {{"table", numbers}, {"place", 1.0}});
    exported.add("out of range", roots, {{"table", numbers}, {"place", 2.0}},
                 [](const auto& results) { CHECK(results[0] == near("nan")); });
    exported.run();
}

TEST_CASE("C code fails visibly") {
    const Expr w = symbol("w", {3000});
    const Expr places = symbol("places", {3}, DType::i64);
    const Expr picked = gather(softmax(exp(w)), places);
    const auto at = [](std::string_view indices) {
        return Bindings{{"w", Random{1}.tensor({3000})}, {"places", parse_tensor(indices)}};
    };
    const auto fails_with = [](int cause) {
        return [=](const std::vector<Tensor>& results) {
            const int reported = errno;
            CHECK(reported == cause);
            CHECK(results[0] == near("[nan, nan, nan]"));
            CHECK(results[1].data<std::int64_t>()[2] == INT64_MIN);
        };
    };
    Exported exported;
    SUBCASE("for an index out of range") {
        exported.compare("within", {picked}, at("[-3000, 2999, -1]"));
        exported.add("above", {picked, places + 1}, at("[0, 3000, 1]"), fails_with(EINVAL));
        exported.add("below", {picked, places + 1}, at("[0, 1, -3001]"), fails_with(EINVAL));
        exported.run("-O2");
    }
    SUBCASE("without memory") {
        const ScratchFolder folder;
        const std::string header =
            folder.file("full.h", "#include <stdlib.h>\n#define malloc(bytes) NULL\n");
        exported.add("no memory", {picked, places + 1}, at("[0, 1, 2]"), fails_with(ENOMEM));
        exported.run("-include '" + header + "'");
    }
}

}  // namespace teq::test
