#include <algorithm>
#include <array>
#include <iterator>

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/dag_shortest_paths.hpp>
#include <boost/graph/graph_concepts.hpp>
#include <boost/graph/topological_sort.hpp>
#include <boost/range/iterator_range_core.hpp>
#include <doctest/doctest.h>

#include <teq/boost_graph.hpp>
#include <teq/pointwise.hpp>
#include <teq/print.hpp>

#include "tests/teq/print/samples.hpp"

namespace teq {
namespace {

BOOST_CONCEPT_ASSERT((boost::BidirectionalGraphConcept<BoostGraph>));
BOOST_CONCEPT_ASSERT((boost::AdjacencyGraphConcept<BoostGraph>));
BOOST_CONCEPT_ASSERT((boost::VertexAndEdgeListGraphConcept<BoostGraph>));

TEST_CASE("Boost.Graph's algorithms run on an expression") {
    const Expr a = symbol("a");
    const Expr inner = exp(a);
    const Graph graph{sin(inner) * cos(inner * inner)};
    const BoostGraph view{graph};
    const Graph::Index root = graph.roots().front();
    const Graph::Index leaf = graph.find(a).value_or(root);
    REQUIRE(num_vertices(view) == 6);
    REQUIRE(num_edges(view) == 7);

    SUBCASE("users are found by the edges that come in") {
        const Graph::Index shared = graph.find(inner).value_or(root);
        CHECK(in_degree(shared, view) == 3);
        for (const auto& edge : boost::make_iterator_range(in_edges(shared, view)))
            CHECK(view[edge.user].operand(edge.position) == inner);
    }
    SUBCASE("topological sort puts operands first") {
        std::vector<Graph::Index> order;
        boost::topological_sort(view, std::back_inserter(order));
        REQUIRE(order.size() == 6);
        for (const auto& edge : boost::make_iterator_range(edges(view)))
            CHECK(std::ranges::find(order, edge.operand) < std::ranges::find(order, edge.user));
    }
    SUBCASE("breadth-first search finds the least height") {
        std::vector<unsigned> steps(graph.size());
        const auto record = boost::record_distances(steps.data(), boost::on_tree_edge{});
        boost::breadth_first_search(view, root, boost::visitor(boost::make_bfs_visitor(record)));
        CHECK(steps[leaf] == GraphStat{graph}.height(root).least);
    }
    SUBCASE("shortest paths with negative weights find the greatest height") {
        std::vector<int> lengths(graph.size());
        const boost::static_property_map<int> weights{-1};
        boost::dag_shortest_paths(view, root,
                                  boost::weight_map(weights).distance_map(lengths.data()));
        CHECK(-lengths[leaf] == GraphStat{graph}.height(root).greatest);
    }
}

std::size_t occurrences(std::string_view text, std::string_view part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
    return count;
}

TEST_CASE("dot draws shared nodes once, with shapes, and colours the paths to a target") {
    const std::string dot = to_dot(samples::read("t = sin(x); t*t - y"), {samples::read("x")});
    CHECK(occurrences(dot, R"(label="sin\n[n]", color=)") == 1);
    CHECK(occurrences(dot, R"(label="x\n[n]", shape=ellipse, color=)") == 1);
    CHECK(occurrences(dot, R"(label="y\n[n]", shape=ellipse])") == 1);
    CHECK(occurrences(dot, "->") == 5);
    // Only the difference numbers its operands, and only its second is off the path.
    CHECK(occurrences(dot, R"([taillabel="0", color=)") == 1);
    CHECK(occurrences(dot, R"([taillabel="1"])") == 1);
    CHECK(occurrences(dot, R"([taillabel="", color=)") == 3);
}

TEST_CASE("dot draws a loop's body") {
    const std::string dot = to_dot(samples::read("f(h, u) = tanh(h + u); scan(f, a, x)"));
    CHECK(occurrences(dot, "subgraph cluster_") == 1);
    CHECK(occurrences(dot, "label=\"tanh\"") == 1);
}

TEST_CASE("dot spells an einsum's subscripts") {
    CHECK(occurrences(to_dot(samples::read("A @ x")), R"(label="einsum ij,j->i\n[m]")") == 1);
}

TEST_CASE("dot asks for a quicker layout of a deep graph with long edges") {
    const auto chain = [](int depth) {
        Expr root = symbol("a");
        for (int i = 0; i < depth; ++i) root = sin(root) * symbol("c");
        return to_dot(root);
    };
    CHECK(occurrences(chain(10), "nslimit") == 0);
    CHECK(occurrences(chain(100), "nslimit") == 1);
    CHECK(occurrences(chain(1000), "layout=sfdp") == 1);
}

TEST_CASE("names stay text in dot") {
    const std::string dot = to_dot(std::array{Formula{symbol("a\"]; \\N &lt;\nb"), "<\">"}});
    CHECK(occurrences(dot, R"(label="a\"]; \\N &amp;lt; b")") == 1);
    CHECK(occurrences(dot, R"(label="<\">")") == 1);
}

}  // namespace
}  // namespace teq
