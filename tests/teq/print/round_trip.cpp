#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/graph.hpp>
#include <teq/op_table.hpp>
#include <teq/parse.hpp>
#include <teq/print.hpp>
#include <teq/transform.hpp>

#include "tests/support/near.hpp"
#include "tests/support/random_expr.hpp"
#include "tests/teq/print/samples.hpp"

namespace teq {
namespace {

void check_round_trip(const Expr& root) {
    const std::string text = to_string(root);
    CAPTURE(text);
    Expr again;
    REQUIRE_NOTHROW(again = samples::read(text));
    REQUIRE(to_string(again.shape()) == to_string(root.shape()));
    const Bindings inputs = samples::values_for(root);
    const Tensor expected = evaluate(root, inputs, samples::sizes);
    CHECK(evaluate(again, inputs, samples::sizes) == test::near(expected, 1e-6));
}

TEST_CASE("the text of every op reads back to the same value") {
    const std::vector<Expr> roots = samples::every_op();
    for (const Expr& root : roots) check_round_trip(root);

    std::set<Op> met{Op::parameter, Op::tuple, Op::call, Op::custom};
    const Graph graph{roots};
    for (const Expr& node : graph) met.insert(node.op());
    for (const OpInfo& row : op_table()) CHECK_MESSAGE(met.contains(row.op), row.name);
}

TEST_CASE("the text of a random expression or its derivative reads back to the same value") {
    for (const auto seed : test::seeds(200)) {
        const test::Sample sample = test::random_sample(seed);
        std::string declarations;
        for (const Expr& input : free_symbols(std::span{&sample.root, 1})) {
            declarations += fmt::format("{}: {} {}\n", input, to_string(input.shape()),
                                        to_string(input.dtype()));
        }
        for (const auto& [name, size] : sample.sizes)
            declarations += fmt::format("has_{0}: [{0}]\n", name);
        for (const Expr& root : {sample.root, derive(sample.root, sample.inputs.front())}) {
            const std::string text = declarations + to_string(root);
            CAPTURE(text);
            Expr again;
            REQUIRE_NOTHROW(again = parse(text).root);
            const Tensor expected = sample.evaluate(textbook_form(std::span{&root, 1}).front());
            CHECK(sample.evaluate(again) == test::near_or_noise(expected, 1e-6));
        }
    }
}

TEST_CASE("the text of a random einsum reads back to the same value") {
    for (const Expr& root : samples::random_einsums(1500)) check_round_trip(root);
}

}  // namespace
}  // namespace teq
