#include <doctest/doctest.h>

#include <teq/error.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

namespace teq {

TEST_CASE("a visitor sees each node once, after its operands") {
    struct Names : Visitor {
        void visit_leaf(const Graph& graph, Graph::Index node) override {
            seen += graph[node].attribute<Symbol>().name + " ";
        }
        void visit_functor(const Graph& graph, Graph::Index node) override {
            seen += graph[node].info().name + " ";
        }
        std::string seen;
    } names;
    const Expr shared = sin(symbol("x"));
    Graph{shared * (shared + symbol("y"))}.accept(names);
    CHECK(names.seen == "x sin y add mul ");
}

TEST_CASE("paths and heights") {
    const Expr x = symbol("x");
    const Expr y = symbol("y");
    const Expr root = exp(sin(x)) + y;
    const Graph graph{root};
    const PathFinder paths{graph, std::array{sin(x)}};
    CHECK(paths.on_path(*graph.find(exp(sin(x)))));
    CHECK_FALSE(paths.on_path(*graph.find(x)));
    CHECK_FALSE(paths.on_path(*graph.find(y)));
    const auto [least, greatest] = GraphStat{graph}.height(*graph.find(root));
    CHECK(least == 1);
    CHECK(greatest == 3);
}

TEST_CASE("substitutions happen all at once") {
    const Expr x = symbol("x");
    const Expr y = symbol("y");
    CHECK(substitute(x - sin(y), {{x, y}, {y, x}}) == y - sin(x));
    CHECK(substitute(x - sin(y), {{sin(y), 2}}) == x - 2);
    CHECK_THROWS_AS(substitute(x, {{x, ones({2})}}), ShapeError);
}

TEST_CASE("binding sizes checks slices") {
    const Expr x = symbol("x", {Dim{"n"}});
    const auto bound = [](const Expr& root, int n) {
        return bind_sizes({&root, 1}, {{"n", n}}).front();
    };
    CHECK(bound(slice(x, 0, {2}), 5) == slice(symbol("x", {5}), 0, {2}));
    CHECK(bound(slice(x, 0, {2}), 1).shape() == Shape{0});
    CHECK_THROWS_AS(bound(x[3], 3), ShapeError);
}

TEST_CASE("a loop captures invariant work, and pruning drops what is unused") {
    const Expr w = symbol("w");
    const auto step = [&](std::span<const Expr> states, std::span<const Expr> items) {
        return Step{{states[0] * exp(w) + items[0], states[1] + items[1]}, {states[1]}};
    };
    const Step whole = scan(step, {0, 0}, {symbol("a", {9}), symbol("b", {9})});
    CHECK(whole.states[0].operand(0).operands().back() == exp(w));
    CHECK(free_symbols(prune_loops(std::array{whole.states[0]})) ==
          std::vector{symbol("a", {9}), w});
    CHECK(free_symbols(prune_loops(whole.outputs)) == std::vector{symbol("b", {9})});
}

}  // namespace teq
