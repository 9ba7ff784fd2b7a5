#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

class Visitor;

/// The distinct nodes under some roots, numbered so that operands come before their users. This is
/// the one walk that every pass shares; it uses no call stack, and does not enter loop bodies.
class Graph {
public:
    using Index = std::uint32_t;
    using Predicate = std::function<bool(const Expr&)>;

    /// Steps through the nodes in the order of their numbers.
    struct Iterator {
        using value_type = Expr;
        using difference_type = std::ptrdiff_t;

        const Expr& operator*() const { return **place; }
        Iterator& operator++() { return *this = {place + 1}; }
        Iterator operator++(int) { return {place++}; }
        friend bool operator==(Iterator, Iterator) = default;

        const Expr* const* place;
    };

    /// Nodes for which `stop_at` holds are taken as leaves.
    explicit Graph(std::span<const Expr> roots, const Predicate& stop_at = {});
    explicit Graph(const Expr& root, const Predicate& stop_at = {})
        : Graph{std::span{&root, 1}, stop_at} {}
    Graph(const Graph&) = delete;
    Graph(Graph&&) noexcept;
    Graph& operator=(const Graph&) = delete;
    Graph& operator=(Graph&&) noexcept;
    ~Graph();

    [[nodiscard]] Index size() const { return static_cast<Index>(nodes_.size()); }
    [[nodiscard]] Iterator begin() const { return {nodes_.data()}; }
    [[nodiscard]] Iterator end() const { return {nodes_.data() + nodes_.size()}; }
    const Expr& operator[](Index node) const { return *nodes_[node]; }
    [[nodiscard]] std::span<const Index> operands(Index node) const {
        return {edges_.data() + first_edge_[node], edges_.data() + first_edge_[node + 1]};
    }
    [[nodiscard]] std::span<const Index> roots() const { return root_indices_; }
    [[nodiscard]] const std::vector<Expr>& root_exprs() const { return roots_; }
    [[nodiscard]] std::optional<Index> find(const Expr& expr) const;
    /// For each node, how many operand slots and roots refer to it.
    [[nodiscard]] std::vector<Index> use_counts() const;

    /// Shows the visitor each node once, operands first.
    void accept(Visitor& visitor) const;

private:
    class TEQ_HIDDEN Numbering;

    std::vector<Expr> roots_;
    std::vector<Index> root_indices_;
    std::vector<const Expr*> nodes_;
    std::vector<Index> first_edge_;
    std::vector<Index> edges_;
    std::unique_ptr<Numbering> numbering_;
};

/// Sees each node of a graph once, after its operands. Keep results in a vector by index.
class Visitor {
public:
    virtual ~Visitor() = default;

    virtual void visit_leaf(const Graph& graph, Graph::Index node) = 0;
    virtual void visit_functor(const Graph& graph, Graph::Index node) = 0;
};

/// Finds the nodes from which some target can be reached.
class PathFinder final : private Visitor {
public:
    PathFinder(const Graph& graph, std::span<const Expr> targets);

    /// Whether the node is a target or has one below it.
    [[nodiscard]] bool on_path(Graph::Index node) const { return on_path_[node] != 0; }

private:
    void visit_leaf(const Graph& graph, Graph::Index node) override;
    void visit_functor(const Graph& graph, Graph::Index node) override;

    std::vector<std::uint8_t> on_path_;
};

/// Measures each node's shortest and longest way down to a leaf.
class GraphStat final : private Visitor {
public:
    struct Height {
        std::uint32_t least = 0;
        std::uint32_t greatest = 0;
    };

    explicit GraphStat(const Graph& graph);

    [[nodiscard]] Height height(Graph::Index node) const { return heights_[node]; }

private:
    void visit_leaf(const Graph& graph, Graph::Index node) override;
    void visit_functor(const Graph& graph, Graph::Index node) override;

    std::vector<Height> heights_;
};

/// The symbols under the roots, in byte order of their names.
/// Throws ShapeError if one name has two types.
std::vector<Expr> free_symbols(std::span<const Expr> roots);

TEQ_END_EXPORTED_NAMESPACE
