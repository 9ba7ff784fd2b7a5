#pragma once

#include <cstddef>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include <boost/graph/graph_traits.hpp>
#include <boost/graph/properties.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <boost/property_map/property_map.hpp>

#include <teq/graph.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// A `Graph` as Boost.Graph's algorithms see it: vertex v is the node `graph[v]`, and an edge runs
/// from each node to each of its operands. The graph must outlive the view.
class BoostGraph {
public:
    struct Edge {
        Graph::Index user = 0;
        Graph::Index operand = 0;
        /// Which of the user's operands this is.
        Graph::Index position = 0;

        friend bool operator==(const Edge&, const Edge&) = default;
    };

    using vertex_descriptor = Graph::Index;
    using edge_descriptor = Edge;
    using directed_category = boost::bidirectional_tag;
    using edge_parallel_category = boost::allow_parallel_edge_tag;
    // NOLINTNEXTLINE(readability-identifier-naming): Boost.Graph asks for this name.
    struct traversal_category : boost::bidirectional_graph_tag,
                                boost::adjacency_graph_tag,
                                boost::vertex_list_graph_tag,
                                boost::edge_list_graph_tag {};
    using vertex_iterator = boost::counting_iterator<Graph::Index>;
    using adjacency_iterator = const Graph::Index*;
    using edge_iterator = const Edge*;
    using out_edge_iterator = const Edge*;
    using in_edge_iterator = const Edge*;
    using vertices_size_type = std::size_t;
    using edges_size_type = std::size_t;
    using degree_size_type = std::size_t;
    using Edges = std::pair<const Edge*, const Edge*>;

    explicit BoostGraph(const Graph& graph)
        : graph_{&graph}, first_out_(graph.size() + 1), first_in_(graph.size() + 1) {
        for (Graph::Index user = 0; user < graph.size(); ++user) {
            for (Graph::Index position = 0; const Graph::Index operand : graph.operands(user)) {
                by_user_.push_back({user, operand, position++});
                ++first_in_[operand + 1];
            }
            first_out_[user + 1] = by_user_.size();
        }
        std::partial_sum(first_in_.begin(), first_in_.end(), first_in_.begin());
        by_operand_.resize(by_user_.size());
        std::vector<std::size_t> next = first_in_;
        for (const Edge& edge : by_user_) by_operand_[next[edge.operand]++] = edge;
    }
    explicit BoostGraph(Graph&&) = delete;

    const Expr& operator[](Graph::Index vertex) const { return (*graph_)[vertex]; }
    static Graph::Index null_vertex() { return std::numeric_limits<Graph::Index>::max(); }

    friend std::size_t num_vertices(const BoostGraph& view) { return view.graph_->size(); }
    friend std::size_t num_edges(const BoostGraph& view) { return view.by_user_.size(); }
    friend std::pair<vertex_iterator, vertex_iterator> vertices(const BoostGraph& view) {
        return {vertex_iterator{0}, vertex_iterator{view.graph_->size()}};
    }
    friend Edges edges(const BoostGraph& view) {
        return {view.by_user_.data(), view.by_user_.data() + view.by_user_.size()};
    }
    friend Edges out_edges(Graph::Index vertex, const BoostGraph& view) {
        const Edge* all = view.by_user_.data();
        return {all + view.first_out_[vertex], all + view.first_out_[vertex + 1]};
    }
    friend Edges in_edges(Graph::Index vertex, const BoostGraph& view) {
        const Edge* all = view.by_operand_.data();
        return {all + view.first_in_[vertex], all + view.first_in_[vertex + 1]};
    }
    friend std::pair<adjacency_iterator, adjacency_iterator> adjacent_vertices(
        Graph::Index vertex, const BoostGraph& view) {
        const auto operands = view.graph_->operands(vertex);
        return {operands.data(), operands.data() + operands.size()};
    }
    friend std::size_t out_degree(Graph::Index vertex, const BoostGraph& view) {
        return view.first_out_[vertex + 1] - view.first_out_[vertex];
    }
    friend std::size_t in_degree(Graph::Index vertex, const BoostGraph& view) {
        return view.first_in_[vertex + 1] - view.first_in_[vertex];
    }
    friend std::size_t degree(Graph::Index vertex, const BoostGraph& view) {
        return in_degree(vertex, view) + out_degree(vertex, view);
    }
    friend Graph::Index source(const Edge& edge, const BoostGraph& /*view*/) { return edge.user; }
    friend Graph::Index target(const Edge& edge, const BoostGraph& /*view*/) {
        return edge.operand;
    }
    friend boost::typed_identity_property_map<Graph::Index> get(boost::vertex_index_t /*property*/,
                                                                const BoostGraph& /*view*/) {
        return {};
    }
    friend Graph::Index get(boost::vertex_index_t /*property*/, const BoostGraph& /*view*/,
                            Graph::Index vertex) {
        return vertex;
    }

private:
    const Graph* graph_;
    std::vector<std::size_t> first_out_;
    std::vector<std::size_t> first_in_;
    std::vector<Edge> by_user_;
    std::vector<Edge> by_operand_;
};

TEQ_END_EXPORTED_NAMESPACE

template <>
struct boost::property_map<teq::BoostGraph, boost::vertex_index_t> {
    using type = boost::typed_identity_property_map<teq::Graph::Index>;
    using const_type = type;
};
