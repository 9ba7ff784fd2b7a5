#include <bit>
#include <limits>

#include <boost/unordered/unordered_flat_map.hpp>

#include <teq/error.hpp>
#include <teq/graph.hpp>

namespace teq {
namespace {

constexpr Graph::Index unnumbered = std::numeric_limits<Graph::Index>::max();

}  // namespace

/// Maps nodes to their indices. Nodes made one after another lie side by side in memory, so keying
/// pages of indices by address keeps a walk in cache, where a plain hash map misses on every node.
class Graph::Numbering {
public:
    /// Where the node's index is kept.
    std::size_t slot_of(const Expr& expr) {
        const auto [entry, added] = first_slot_.try_emplace(place(expr) / page_size, slots_.size());
        if (added) slots_.resize(slots_.size() + page_size, unnumbered);
        return entry->second + place(expr) % page_size;
    }

    void reserve(std::size_t slots) { slots_.reserve(slots); }
    Index& operator[](std::size_t slot) { return slots_[slot]; }

    [[nodiscard]] Index find(const Expr& expr) const {
        const auto entry = first_slot_.find(place(expr) / page_size);
        return entry == first_slot_.end() ? unnumbered
                                          : slots_[entry->second + place(expr) % page_size];
    }

private:
    static constexpr std::size_t page_size = 128;

    static std::uintptr_t place(const Expr& expr) {
        return std::bit_cast<std::uintptr_t>(expr.address()) / sizeof(detail::Node);
    }

    boost::unordered_flat_map<std::uintptr_t, std::size_t> first_slot_;
    std::vector<Index> slots_;
};

Graph::Graph(std::span<const Expr> roots, const Predicate& stop_at)
    : roots_{roots.begin(), roots.end()},
      first_edge_{0},
      numbering_{std::make_unique<Numbering>()} {
    struct Frame {
        const Expr* node;
        std::size_t slot;
        std::uint32_t arity;
        std::uint32_t entered;
    };
    std::vector<Frame> open;
    // The indices of the finished operands of all open nodes; in the end, those of the roots.
    std::vector<Index>& finished = root_indices_;
    const auto enter = [&](const Expr& node) {
        const std::size_t slot = numbering_->slot_of(node);
        if (const Index known = (*numbering_)[slot]; known != unnumbered)
            finished.push_back(known);
        else
            open.push_back(
                {&node, slot,
                 stop_at && stop_at(node) ? 0 : static_cast<std::uint32_t>(node.operands().size()),
                 0});
    };

    for (const Expr& root : roots_) {
        if (!root.defined()) throw ValueError{"an undefined expression has no graph"};
        enter(root);
        while (!open.empty()) {
            Frame& top = open.back();
            if (top.entered < top.arity) {
                enter(top.node->operand(top.entered++));
                continue;
            }
            std::copy(finished.end() - top.arity, finished.end(), std::back_inserter(edges_));
            first_edge_.push_back(static_cast<Index>(edges_.size()));
            finished.resize(finished.size() - top.arity);
            finished.push_back((*numbering_)[top.slot] = size());
            nodes_.push_back(top.node);
            // Doubling a large array copies it to fresh pages, so take room for all there can be.
            if (constexpr std::size_t large = 1U << 12U; nodes_.size() == large) {
                const std::size_t most = live_node_count();
                nodes_.reserve(most);
                first_edge_.reserve(most + 1);
                edges_.reserve(2 * most);
                numbering_->reserve(3 * most);
            }
            open.pop_back();
        }
    }
}

Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

std::optional<Graph::Index> Graph::find(const Expr& expr) const {
    const Index node = numbering_->find(expr);
    return node == unnumbered ? std::nullopt : std::optional{node};
}

std::vector<Graph::Index> Graph::use_counts() const {
    std::vector<Index> counts(size());
    for (const Index operand : edges_) ++counts[operand];
    for (const Index root : root_indices_) ++counts[root];
    return counts;
}

void Graph::accept(Visitor& visitor) const {
    for (Index node = 0; node < size(); ++node) {
        if (operands(node).empty())
            visitor.visit_leaf(*this, node);
        else
            visitor.visit_functor(*this, node);
    }
}

}  // namespace teq
