// Finds the node that first made a NaN or an infinity out of finite numbers. It starts at a bad
// entry of a result, and follows bad entries down through the operands.
//
// For sum(log(x)) at x = [1, -2] it stops at entry 1 of log(x).

#include <algorithm>
#include <cmath>

#include <teq/check.hpp>

#include "eteq/reference/interpreter.hpp"
#include "eteq/tensor/elements.hpp"

namespace teq {
namespace reference {
namespace {

/// One number of one node's value.
struct Entry {
    Graph::Index node;
    std::size_t offset;
};

/// Walks from a non-finite entry down to the operand entry that caused it, for as long as one did.
class OriginSearch {
public:
    explicit OriginSearch(Evaluation& evaluation)
        : interpreter_{evaluation.interpreter},
          context_{evaluation.context},
          graph_{interpreter_.graph()},
          values_{interpreter_.trace(evaluation.inputs, context_)} {
        for (Value& value : values_)
            if (value.holds<Integer>()) value = value.as<double>();
    }

    std::optional<NonFinite> find() {
        // An infinity may be one that was given, so NaN is the better lead.
        for (const bool nan : {true, false}) {
            for (Entry entry : non_finite_entries(graph_.roots(), nan)) {
                // A NaN that is written out marks what has no derivative. Its user says where.
                for (auto cause = find_cause(entry); cause && !is_written_nan(*cause);
                     cause = find_cause(entry))
                    entry = *cause;
                if (!graph_.operands(entry.node).empty()) return describe(entry);
            }
        }
        return std::nullopt;
    }

private:
    [[nodiscard]] double at(Entry entry) const {
        return values_[entry.node].numbers()[entry.offset];
    }
    [[nodiscard]] bool is_written_nan(Entry entry) const {
        return graph_[entry.node].op() == Op::constant && std::isnan(at(entry));
    }
    [[nodiscard]] Extents extents(Graph::Index node) const {
        return context_.extents(graph_[node].shape());
    }

    /// The first entry of each node that is NaN, or else infinite.
    [[nodiscard]] std::vector<Entry> non_finite_entries(std::span<const Graph::Index> nodes,
                                                        bool nan) const {
        std::vector<Entry> entries;
        for (const Graph::Index node : nodes) {
            if (graph_[node].dtype() == DType::tuple) continue;
            const auto numbers = values_[node].numbers();
            const auto found = std::ranges::find_if(
                numbers, [=](double x) { return nan ? std::isnan(x) : std::isinf(x); });
            if (found != numbers.end())
                entries.push_back({node, static_cast<std::size_t>(found - numbers.begin())});
        }
        return entries;
    }

    [[nodiscard]] std::vector<Entry> pointwise_operands(Entry entry) const {
        const Extents position = position_of(entry.offset, extents(entry.node));
        std::vector<Entry> entries;
        for (const Graph::Index operand : graph_.operands(entry.node)) {
            const Strides strides = broadcast_strides(extents(operand), position.size());
            std::size_t offset = 0;
            for (std::size_t axis = 0; axis < position.size(); ++axis)
                offset += strides[axis] * static_cast<std::size_t>(position[axis]);
            entries.push_back({operand, offset});
        }
        return entries;
    }

    std::optional<Entry> find_cause(Entry entry) {
        const Expr& expr = graph_[entry.node];
        const auto operands = graph_.operands(entry.node);
        if (operands.empty()) return std::nullopt;
        if (expr.op() == Op::project) {
            const auto inner = graph_.operands(operands[0]);
            if (graph_[operands[0]].op() != Op::tuple) return any_cause(inner);
            return Entry{inner[expr.attribute<Position>().value], entry.offset};
        }
        switch (expr.info().family) {
            case Family::pointwise: return pointwise_cause(entry);
            case Family::linear_algebra:
            case Family::opaque: return any_cause(operands);
            default: return bisect_cause(entry);
        }
    }

    [[nodiscard]] std::optional<Entry> any_cause(std::span<const Graph::Index> operands) const {
        for (const bool nan : {true, false})
            if (const auto entries = non_finite_entries(operands, nan); !entries.empty())
                return entries.front();
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Entry> pointwise_cause(Entry entry) const {
        const auto operands = pointwise_operands(entry);
        if (graph_[entry.node].op() == Op::where) return operands[at(operands[0]) != 0 ? 1 : 2];
        if (graph_[entry.node].op() == Op::shown_as || graph_[entry.node].op() == Op::patched)
            return operands[1];
        for (const Entry operand : operands)
            if (std::isnan(at(operand))) return operand;
        for (const Entry operand : operands)
            if (!std::isfinite(at(operand))) return operand;
        return std::nullopt;
    }

    /// Finds which non-finite operand entry matters, by computing the node with 1 for the later
    /// ones.
    std::optional<Entry> bisect_cause(Entry entry) {
        const auto operands = graph_.operands(entry.node);
        std::vector<Entry> suspects;
        for (const Graph::Index operand : operands)
            for (Entry next{operand, 0}; next.offset < values_[operand].numbers().size();
                 ++next.offset)
                if (!std::isfinite(at(next))) suspects.push_back(next);

        const auto is_finite_with = [&](std::ptrdiff_t kept) {
            std::vector<Value> values;
            for (const Graph::Index operand : operands) {
                Numbers numbers = copy_of(values_[operand]);
                for (double& number : numbers)
                    if (!std::isfinite(number) && kept-- <= 0) number = 1;
                values.emplace_back(std::move(numbers));
            }
            const Value result = interpreter_.compute({graph_[entry.node], values, context_});
            return std::isfinite(result.as<double>().numbers()[entry.offset]);
        };
        if (suspects.empty() || !is_finite_with(0)) return std::nullopt;
        return *std::partition_point(
            suspects.begin(), suspects.end() - 1,
            [&](const Entry& suspect) { return is_finite_with(&suspect - suspects.data() + 1); });
    }

    [[nodiscard]] NonFinite describe(Entry entry) const {
        NonFinite result{graph_[entry.node], position_of(entry.offset, extents(entry.node)),
                         at(entry)};
        if (result.origin.info().family == Family::pointwise)
            for (const Entry operand : pointwise_operands(entry))
                result.operands.push_back(at(operand));
        return result;
    }

    Interpreter& interpreter_;
    const Context& context_;
    const Graph& graph_;
    std::vector<Value> values_;
};

}  // namespace
}  // namespace reference

std::optional<NonFinite> find_non_finite(const std::vector<Expr>& roots, const Bindings& bindings,
                                         const Sizes& sizes) {
    reference::Evaluation evaluation{roots, bindings, sizes};
    return reference::OriginSearch{evaluation}.find();
}

}  // namespace teq
