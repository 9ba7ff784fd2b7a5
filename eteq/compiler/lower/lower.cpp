// Turns a graph into a plan. Each stored node gets a buffer and the steps that fill it: a fused
// kernel, a library call or a loop. A root is computed straight into its destination. A*sin(x)
// gives
//
//     for i0 < 50:
//       t3[i0] = sin(x[i0])
//     for i1 < 100, i2 < 50:
//       out0[i1, i2] = A[i1, i2] * t3[i2]

#include "eteq/compiler/lower/lower.hpp"

#include <teq/evaluate.hpp>

#include "eteq/compiler/lower/fusion.hpp"
#include "eteq/compiler/lower/library_calls.hpp"
#include "eteq/compiler/lower/lower_bundle.hpp"
#include "eteq/compiler/lower/storage.hpp"
#include "eteq/compiler/scalarize/accumulate.hpp"
#include "opt/rewrite/rounding.hpp"
#include "teq/builders/labels.hpp"
#include "teq/builders/loop.hpp"

namespace teq::compiler {
namespace {

/// Lowers one graph, a whole function's or a loop body's, to steps.
class Lowering {
public:
    Lowering(Plan& plan, std::span<const Expr> roots, Given given, bool sensitive)
        : plan_{plan},
          graph_{roots},
          given_{std::move(given)},
          places_(graph_.size()),
          sensitive_{opt::find_sensitive(graph_, sensitive)},
          scalarized_{choose_accumulation(scalarize(graph_, sensitive_, plan.real), plan.target)},
          stored_{choose_stored(graph_, scalarized_.nodes)},
          uses_{graph_.use_counts()},
          zeros_{graph_},
          library_{plan, steps_,
                   [this](const Expr& node, DType dtype) { return dense(node, dtype); }} {}

    /// The steps that leave each root at its destination.
    std::vector<Step> run(std::span<const Access> destinations) && {
        for (std::size_t k = 0; k < destinations.size(); ++k) {
            const Expr& root = graph_[graph_.roots()[k]];
            if (plan_.buffers[destinations[k].buffer].dtype == plan_.concrete(root.dtype()))
                destine(root, destinations[k]);
        }
        for (Graph::Index node = 0; node < graph_.size(); ++node) note_use(node);
        for (Graph::Index node = graph_.size(); node-- > 0;)
            if (stored_[node] && !scalarized_.nodes[node].is_split) take_over_scatters(node);
        store_all();
        for (std::size_t k = 0; k < destinations.size(); ++k)
            write(graph_.roots()[k], destinations[k]);
        return std::move(steps_);
    }

private:
    /// A term of a sum, and whether it is subtracted.
    using Signed = std::pair<Graph::Index, bool>;

    void store_all() {
        std::vector<Graph::Index> order;
        for (Graph::Index node = 0; node < graph_.size(); ++node)
            if (stored_[node]) order.push_back(node);
        const auto round_of = [&](Graph::Index node) { return scalarized_.nodes[node].round; };
        std::ranges::stable_sort(order, {}, round_of);

        BundleLowering lowering{plan_, graph_, scalarized_, places_};
        auto next = order.begin();
        for (const Bundle& bundle : make_bundles(scalarized_)) {
            for (; next != order.end() && round_of(*next) <= bundle.round; ++next)
                places_[*next] = store(*next);
            steps_.emplace_back(lowering.lower(bundle, fusion()));
        }
        for (; next != order.end(); ++next) places_[*next] = store(*next);
    }

    /// Many entries that lie apart in memory are best stored with the rows side by side, and
    /// transposed by a loop of their own.
    Access place_for_entries(Graph::Index node) {
        constexpr std::int64_t few = 4;
        constexpr std::int64_t one_vector = 16;
        const Expr& expr = graph_[node];
        const int axis = scalarized_.nodes[node].row_axis;
        const std::int64_t rows = axis == none ? 1 : expr.dim(axis).value();
        if (destined_.contains(expr) &&
            (rows <= one_vector || size_of(expr) <= few * rows || axis + 1 == expr.rank()))
            return destined_.at(expr);
        const Access place = plan_.buffer_for(expr);
        Labels order = detail::consecutive(expr.rank());
        if (axis != none) std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
        plan_.buffers[place.buffer].lay_out(order);
        return place;
    }

    /// Has a root computed at `place`, and with it what the root only reshapes or may overwrite.
    void destine(const Expr& root, const Access& place) {
        destined_.emplace(root, place);
        if (root.op() == Op::reshape && plan_.buffers[place.buffer].kind == Buffer::Kind::output)
            destined_.emplace(root.operand(0), view_as(root.operand(0), place.buffer));
        if (const Expr start = overwritten_start(root);
            start.defined() && start.type() == root.type() && uses_[*graph_.find(start)] == 1)
            destine(start, place);
    }

    Access view_as(const Expr& node, BufferId whole) {
        return plan_.row_major_buffer_for(node, Buffer::Kind::view, whole);
    }

    void note_use(Graph::Index node) {
        const Expr& expr = graph_[node];
        if (expr.op() == Op::project) projected_.insert(expr);
        // Unslices in a row, as the gradient of a pool has, make one scatter.
        if (is_strided_unslice(expr) && is_strided_unslice(expr.operand(0)) &&
            uses_[graph_.operands(node)[0]] == 1 && !scalarized_.nodes[node].is_split &&
            !scalarized_.nodes[graph_.operands(node)[0]].is_split)
            stored_[graph_.operands(node)[0]] = false;
        if (asks_what_is_reached(node)) {
            marked_.insert(expr);
            stored_[node] = true;
            stored_[graph_.operands(node)[0]] = false;
        }
    }

    /// Whether a node is scatter_add(ones, i) > 0, as the mask of a gather's gradient is. Marking
    /// the places is quicker than counting, where each update waits for the one before.
    [[nodiscard]] bool asks_what_is_reached(Graph::Index node) const {
        const Expr& expr = graph_[node];
        if (expr.op() != Op::greater || expr.operand(0).op() != Op::scatter_add) return false;
        const Graph::Index counts = graph_.operands(node)[0];
        const Expr& updates = graph_[counts].operand(0);
        const Number* step = uniform_value(updates);
        return step != nullptr && *step == 1 && size_of(updates) > 0 && is_zero(expr.operand(1)) &&
               graph_[counts].shape() == expr.shape() && uses_[counts] == 1 && stored_[counts] &&
               !scalarized_.nodes[node].is_split && !scalarized_.nodes[counts].is_split;
    }

    /// In a + scatter_add(u, i) - scatter_add(v, j), both can go straight into the sum's memory.
    void take_over_scatters(Graph::Index sum) {
        for (std::vector<Signed> terms{{sum, false}}; !terms.empty();) {
            const auto [node, subtracts] = terms.back();
            terms.pop_back();
            const Expr& term = graph_[node];
            const bool is_alike =
                term.shape() == graph_[sum].shape() &&
                plan_.concrete(term.dtype()) == plan_.concrete(graph_[sum].dtype());
            if (node != sum && (uses_[node] > 1 || !is_alike || scalarized_.nodes[node].is_split))
                continue;
            if (node != sum && term.op() == Op::scatter_add) {
                stored_[node] = false;
                scatters_[sum].emplace_back(node, subtracts);
            }
            const Op op = term.op();
            if ((op != Op::add && op != Op::sub && op != Op::neg && op != Op::cast) ||
                (node != sum && stored_[node]))
                continue;
            for (std::size_t i = term.operands().size(); i-- > 0;)
                terms.emplace_back(graph_.operands(node)[i],
                                   subtracts != (op == Op::neg || (op == Op::sub && i == 1)));
        }
    }

    static bool is_strided_unslice(const Expr& node) {
        return node.op() == Op::unslice && method_of(node) == Method::scatter;
    }

    Fusion fusion() { return {plan_, graph_, places_, sensitive_, zeros_}; }

    void write(Graph::Index node, const Access& place) {
        const Access& now = places_[node];
        const bool is_there =
            now.buffer != none && (plan_.buffers[now.buffer].kind == Buffer::Kind::view
                                       ? plan_.storage(now.buffer) == place.buffer
                                       : now.buffer == place.buffer && now.index == place.index);
        if (!is_there && size_of(graph_[node]) > 0) steps_.emplace_back(fusion().copy(node, place));
    }

    Access store(Graph::Index node) {
        const Expr& expr = graph_[node];
        if (scalarized_.nodes[node].is_split) return place_for_entries(node);
        switch (expr.op()) {
            case Op::symbol:
            case Op::parameter: return given_(expr);
            case Op::literal: return plan_.row_major_buffer_for(expr, Buffer::Kind::constant);
            case Op::project: return tuples_.at(expr.operand(0))[expr.attribute<Position>().value];
            case Op::reshape:
                return view_as(expr, plan_.storage(dense(expr.operand(0), expr.dtype()).buffer));
            case Op::scan: tuples_[expr] = loop(node); return {};
            default: break;
        }
        if (method_of(expr) == Method::whole) return (tuples_[expr] = library_.call(expr)).front();

        const Access place = place_for(expr);
        if (size_of(expr) > 0) compute(node, place);
        return place;
    }

    Access place_for(const Expr& node) {
        const auto destined = destined_.find(node);
        return destined != destined_.end() ? destined->second : plan_.buffer_for(node);
    }

    void compute(Graph::Index node, const Access& place) {
        const Expr& expr = graph_[node];
        const Method method = method_of(expr);
        if (const auto scatters = scatters_.find(node); scatters != scatters_.end()) {
            steps_.emplace_back(fusion().compute(node, place));
            for (const auto& [scatter, subtracts] : scatters->second)
                steps_.emplace_back(fusion().scatter({&scatter, 1}, place, subtracts));
            return;
        }
        if (marked_.contains(expr)) {
            steps_.emplace_back(plan_.fill(place, extents(expr.shape()), 0));
            Kernel marks = fusion().scatter(graph_.operands(node).first(1), place);
            marks.combine = Op::logical_or;
            steps_.emplace_back(std::move(marks));
            return;
        }
        if (method == Method::parts) {
            write_parts(node, place);
            return;
        }
        std::vector<Graph::Index> chain{node};
        while (method == Method::scatter && !stored_[graph_.operands(chain.back())[0]] &&
               is_strided_unslice(graph_[chain.back()].operand(0)))
            chain.push_back(graph_.operands(chain.back())[0]);

        std::optional<Kernel> kernel;
        if (method != Method::scatter)
            kernel = fusion().compute(node, place);
        else if (size_of(graph_[chain.back()].operand(0)) > 0)
            kernel = fusion().scatter(chain, place);
        if (!kernel || kernel->accumulates || kernel->reach(kernel->output) < size_of(expr))
            steps_.emplace_back(plan_.fill(place, extents(expr.shape()), 0));
        if (kernel) steps_.emplace_back(std::move(*kernel));
    }

    void write_parts(Graph::Index node, const Access& place) {
        const Expr& expr = graph_[node];
        const int axis = expr.attribute<Along>().axes[0];
        Index start(expr.rank());
        for (const Graph::Index part : graph_.operands(node)) {
            if (size_of(graph_[part]) == 0) continue;
            Kernel kernel = fusion().copy(part, {place.buffer, Index(graph_[part].rank())});
            Index index = kernel.output.index;
            if (expr.op() == Op::stack) index.insert(index.begin() + axis, Affine{});
            kernel.output = place.at(start).at(index);
            steps_.emplace_back(std::move(kernel));
            start[axis] =
                start[axis] + (expr.op() == Op::stack ? 1 : graph_[part].dim(axis).value());
        }
    }

    /// Where the node is in row-major order and in this type, which may take a copy.
    Access dense(const Expr& expr, DType dtype) {
        const Graph::Index node = *graph_.find(expr);
        Access place = places_[node];
        const auto is_whole = [&](const Buffer& buffer) {
            return buffer.dtype == plan_.concrete(dtype) &&
                   buffer.extents == extents(expr.shape()) && buffer.may_be_row_major();
        };
        if (place.buffer == none || !is_whole(plan_.buffers[place.buffer])) {
            place = plan_.new_buffer(dtype, extents(expr.shape()), expr);
            write(node, place);
        }
        plan_.buffers[place.buffer].lay_out_row_major();
        return place;
    }

    std::vector<Access> loop(Graph::Index node) {
        const std::span<const Graph::Index> operands = graph_.operands(node);
        return lower_loop(graph_[node], plan_, steps_,
                          {.projected = projected_,
                           .passed = passed_,
                           .sensitive = sensitive_[node],
                           .place_of = [&](int k) { return places_[operands[k]]; },
                           .write = [&](int k, const Access& place) { write(operands[k], place); },
                           .place_for = [&](const Expr& element) { return place_for(element); }});
    }

    Plan& plan_;
    Graph graph_;
    Given given_;
    std::vector<Access> places_;
    std::vector<bool> sensitive_;
    Scalarized scalarized_;
    std::vector<bool> stored_;
    std::vector<Graph::Index> uses_;
    KnownZeros zeros_;
    std::vector<Step> steps_;
    Library library_;
    boost::unordered_flat_map<Graph::Index, std::vector<Signed>> scatters_;
    ExprMap<Access> destined_;
    ExprMap<std::vector<Access>> tuples_;
    ExprSet projected_;
    ExprSet marked_;
    ExprSet passed_{detail::passed_stacks(graph_)};
};

}  // namespace

std::vector<Step> lower_graph(Plan& plan, std::span<const Expr> roots, Given given,
                              std::span<const Access> destinations, bool sensitive) {
    return Lowering{plan, roots, std::move(given), sensitive}.run(destinations);
}

Plan lower(const Source& source, const Target& target) {
    Plan plan{target, untyped_dtype(source.inputs)};
    ExprMap<Access> inputs;
    for (int k = 0; const Expr& input : source.inputs)
        inputs.emplace(input, plan.row_major_buffer_for(input, Buffer::Kind::input, k++));
    std::vector<Access> outputs;
    for (int k = 0; const Expr& output : source.outputs)
        outputs.push_back(plan.row_major_buffer_for(output, Buffer::Kind::output, k++));
    plan.steps = lower_graph(
        plan, source.outputs, [&](const Expr& input) { return inputs.at(input); }, outputs);
    return plan;
}

}  // namespace teq::compiler
