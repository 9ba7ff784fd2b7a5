// Puts the passes in order. For work, the rules are swept over the graph until it stops changing.
// For length, one sweep gives the normal forms, a search then shortens them, and the formula as it
// was written wins if its sharing makes it clearly shorter still.

#include "opt/simplify/simplify.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/loop.hpp>
#include <teq/print.hpp>
#include <teq/simplify.hpp>
#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "opt/rewrite/rounding.hpp"
#include "opt/rewrite/search.hpp"
#include "opt/scalar/rules.hpp"
#include "opt/tensor/rules.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq {
namespace {

using algebra::RuleSet;
using opt::Rewriter;

/// Past this size, keeping what is shared often prints shorter than the normal forms do.
constexpr std::size_t middling_graph = 120;
/// What one sweep removes can show the next that something is not shared after all.
constexpr int max_sweeps_for_work = 4;

struct RuleSets {
    RuleSet length;
    RuleSet work;
    RuleSet trials;

    explicit RuleSets(std::span<const Rule> own) {
        for (const std::span<const Rule> rules : {own, all_rules()}) {
            length.add(rules, {Use::always, Use::for_length});
            work.add(rules, {Use::always, Use::for_work});
            trials.add(rules, {Use::if_shorter});
        }
    }
};

const RuleSets& built_in_rules() {
    static const RuleSets sets{{}};
    return sets;
}

std::vector<Expr> with_types_of(std::span<const Expr> roots, std::vector<Expr> results) {
    for (std::size_t i = 0; i < roots.size(); ++i)
        results[i] = opt::with_type(results[i], roots[i].type());
    return results;
}

bool has_op(const Graph& graph, std::initializer_list<Op> ops) {
    return std::ranges::find_first_of(graph, ops, {}, &Expr::op) != graph.end();
}

/// A variable that has cancelled must not be asked for. And since nothing collects the terms of the
/// computed form, it doubles with each derivative; in the end the text is stabilised afresh
/// instead.
bool is_worth_carrying(const Graph& values, const Graph& text) {
    const auto symbols = [](const Graph& graph) {
        return std::ranges::count(graph, Op::symbol, &Expr::op);
    };
    return symbols(values) == symbols(text) && values.size() < 20'000 + 30 * text.size();
}

/// Whether the text may take a difference of functions that level off, as sigmoid(z) - y does,
/// where the original did not.
bool may_cancel(const Graph& original, const std::vector<Expr>& text) {
    const auto levels_off = [](const Expr& node) {
        return node.info().saturation && node.op() != Op::exp;
    };
    const Graph graph{text};
    return original.size() <= Rewriter::large_graph && has_op(graph, {Op::add, Op::sub}) &&
           std::ranges::any_of(graph, levels_off);
}

class Simplifier {
public:
    Simplifier(const RuleSets& rules, const SimplifyOptions& options)
        : rules_{rules}, options_{options} {}

    /// The roots as they are, which have been stabilised.
    std::vector<Expr> run(const std::vector<Expr>& roots) { return run(Graph{roots}); }

    std::vector<Expr> run(const Graph& given) {
        const std::vector<Expr>& roots = given.root_exprs();
        const bool is_plain = !has_op(given, {Op::scan, Op::rarely});
        if (given.size() > Rewriter::large_graph && is_plain)
            return with_types_of(roots, rewriter_for_work().sweep(given));

        std::vector<Expr> results =
            options_.goal == Goal::work ? order::branch_on_rare(roots) : roots;
        const bool loops = !is_plain && has_op(given, {Op::scan});
        if (loops) results = reported("prune-loops", results, prune_loops(results));
        const Graph graph{results};
        results = options_.goal == Goal::work ? for_work(graph) : around_rounding(results, graph);
        return with_types_of(roots, loops ? prune_loops(results) : results);
    }

    /// For work, only the form that is computed is kept. For length, that one is carried along
    /// beside the shortened text.
    std::vector<Expr> stabilize_and_run(const std::vector<Expr>& roots) {
        const Graph graph{roots};
        const detail::Forms forms = detail::stable_forms(graph, detail::Stable::values);
        const std::vector<Expr>& values = forms.values.empty() ? forms.text : forms.values;
        if (options_.goal == Goal::work) {
            reported("stabilize", roots, forms.text);
            std::vector<Expr> results = values == roots ? run(graph) : run(values);
            return forms.values.empty() ? results : detail::Forms{results, results}.joined();
        }
        const std::vector<Expr> plain = forms.text == roots
                                            ? detail::without_stand_ins(graph)
                                            : detail::without_stand_ins(Graph{forms.text});
        reported("stabilize", detail::printed_forms(roots), plain);
        detail::Forms results{plain == roots ? run(graph) : run(plain)};
        const bool is_changed = results.text != plain;
        const bool needs_values = !forms.values.empty() ||
                                  (plain != values && (is_changed || plain != roots)) ||
                                  (is_changed && may_cancel(graph, results.text));
        // A user's rule may change values.
        if (needs_values && options_.rules.empty() &&
            is_worth_carrying(Graph{values}, Graph{results.text}))
            results.values = values;
        return results.joined();
    }

private:
    std::vector<Expr> reported(std::string_view step, const std::vector<Expr>& before,
                               std::vector<Expr> after) const {
        for (std::size_t i = 0; options_.on_step && i < before.size(); ++i)
            if (before[i] != after[i]) options_.on_step(step, before[i], after[i]);
        return after;
    }

    [[nodiscard]] std::vector<Expr> named(const std::vector<Expr>& roots) const {
        std::vector<Expr> stable = detail::with_named_functions(Graph{roots});
        if (stable != roots) stable = detail::without_stand_ins(Graph{stable});
        return reported("stabilize", roots, std::move(stable));
    }

    [[nodiscard]] Rewriter rewriter_for_work() {
        return {rules_.work, Goal::work, options_.on_step, body_simplifier()};
    }

    [[nodiscard]] Rewriter::BodyRewriter body_simplifier() {
        return [this](const std::vector<Expr>& body) {
            // Each sweep meets the body again, which would be exponential in the nesting of loops.
            const Expr key = tuple(body);
            if (const auto known = bodies_.find(key); known != bodies_.end()) return known->second;
            std::vector<Expr> results = run(body);
            bodies_.emplace(tuple(results), results);
            bodies_.emplace(key, results);
            return results;
        };
    }

    [[nodiscard]] std::vector<Expr> for_work(const Graph& graph) {
        std::vector<Expr> results = rewriter_for_work().sweep(graph);
        for (int sweep = 1; sweep < max_sweeps_for_work; ++sweep) {
            std::vector<Expr> next = rewriter_for_work().sweep(Graph{results});
            if (next == results) break;
            results = std::move(next);
        }
        return results;
    }

    /// What is rounded to a whole number stays as written, so it is set aside meanwhile.
    [[nodiscard]] std::vector<Expr> around_rounding(const std::vector<Expr>& roots,
                                                    const Graph& graph) {
        const auto is_set_aside = [](const Expr& node) {
            const auto is_computed = [](const Expr& x) {
                return x.has_inputs() && !x.operands().empty() && is_real(x.dtype());
            };
            return opt::quantizes(node) && std::ranges::any_of(node.operands(), is_computed);
        };
        Substitutions aside;
        Substitutions back;
        for (const Expr& node : graph) {
            if (!is_set_aside(node)) continue;
            aside.emplace_back(node, fresh_symbol(node.type()));
            back.emplace_back(aside.back().second, node);
        }
        if (aside.empty() || graph.size() > Rewriter::large_graph) return for_length(roots, graph);
        const std::vector<Expr> outer = substitute(roots, aside);
        return substitute(for_length(outer, Graph{outer}), back);
    }

    [[nodiscard]] std::vector<Expr> for_length(const std::vector<Expr>& roots, const Graph& graph) {
        if (graph.size() > Rewriter::large_graph) return for_work(graph);
        // sum(softmax(x)) is 1 unless x is empty. That seldom matters, as then the result is too.
        std::set<std::string> assumed;
        std::vector<Expr> results = shortest(roots, graph, &assumed);
        const auto holds_at_zero = [&](const std::string& name) {
            const auto at_zero = [&](const std::vector<Expr>& exprs) {
                std::vector<Expr> bound = bind_sizes(exprs, {{name, 0}});
                std::erase_if(bound, [](const Expr& e) { return element_count(e.shape()) == 0; });
                return opt::simplify_as_it_is(Graph{bound}, {});
            };
            try {
                return at_zero(roots) == at_zero(results);
            } catch (const ShapeError&) {
                return true;
            }
        };
        return std::ranges::all_of(assumed, holds_at_zero) ? results
                                                           : shortest(roots, graph, nullptr);
    }

    [[nodiscard]] std::vector<Expr> shortest(const std::vector<Expr>& roots, const Graph& graph,
                                             std::set<std::string>* assumed) {
        Rewriter rewriter{rules_.length, Goal::length, options_.on_step, body_simplifier()};
        rewriter.note_assumptions_in(assumed);
        std::vector<Expr> results =
            shorten(rewriter.sweep(graph), rules_.trials, rewriter, options_.on_step);
        // Cancelling can bring forms together that have a stable spelling.
        if (std::vector<Expr> stable = named(results); stable != results)
            results =
                shorten(rewriter.sweep(Graph{stable}), rules_.trials, rewriter, options_.on_step);
        std::vector<Expr> shared_out = opt::share_product(results);
        results = shared_out != results
                      ? reported("share-product", results, std::move(shared_out))
                      : reported("restore-powers", results, opt::restore_powers(results, graph));

        // The normal forms can lose more by taking shared parts apart than they gain.
        const std::size_t size = formula_size(results);
        const auto is_clearly_shorter = [&](const std::vector<Expr>& other) {
            return formula_size(other) + std::min<std::size_t>(size / 8, 4) < size;
        };
        if (graph.size() <= middling_graph && !is_clearly_shorter(roots)) return results;
        std::vector<Expr> shared =
            Rewriter{rules_.work, Goal::work, {}, body_simplifier()}.sweep(graph);
        if (!is_clearly_shorter(shared)) return results;
        return reported("keep-sharing", results, std::move(shared));
    }

    const RuleSets& rules_;
    const SimplifyOptions& options_;
    ExprMap<std::vector<Expr>> bodies_;
};

Expr rewritten(const Expr& root, const RuleSet& rules, const StepListener& on_step) {
    const Rewriter::BodyRewriter run = [&](const std::vector<Expr>& roots) {
        return with_types_of(roots,
                             Rewriter{rules, Goal::length, on_step, run}.sweep(Graph{roots}));
    };
    return run({root}).front();
}

/// The normal forms, with one more rule applied wherever it can be.
Expr normalized_with(std::string_view rule, const Expr& root) {
    RuleSet rules = built_in_rules().length;
    rules.add({&rule_named(rule), 1}, {Use::if_shorter});
    return rewritten(root, rules, {});
}

}  // namespace

std::span<const Rule> all_rules() {
    // Never destroyed, since its patterns could outlive the pool that holds their nodes.
    static const auto* const rules = [] {
        auto* all = new std::vector<Rule>;
        for (const auto family : {opt::folding_rules, opt::structure_rules, opt::normal_form_rules,
                                  opt::arithmetic_rules, opt::choice_rules, opt::movement_rules,
                                  opt::list_rules, opt::matrix_rules, opt::identity_rules,
                                  opt::rearranging_rules, opt::regrouping_rules})
            std::ranges::move(family(), std::back_inserter(*all));
        return all;
    }();
    return *rules;
}

const Rule& rule_named(std::string_view name) {
    const auto found = std::ranges::find(all_rules(), name, &Rule::name);
    if (found == all_rules().end())
        throw ValueError{fmt::format("there is no rule named '{}'", name), "see all_rules()"};
    return *found;
}

Expr rewrite(const Expr& root, const std::vector<Rule>& rules, const StepListener& on_step) {
    RuleSet set;
    set.add(rules, {Use::always, Use::for_length, Use::for_work, Use::if_shorter});
    return rewritten(root, set, on_step);
}

std::vector<Expr> simplify(const std::vector<Expr>& roots, const SimplifyOptions& options) {
    if (options.rules.empty())
        return Simplifier{built_in_rules(), options}.stabilize_and_run(roots);
    return Simplifier{RuleSets{options.rules}, options}.stabilize_and_run(roots);
}

std::vector<Expr> opt::simplify_as_it_is(const Graph& graph, const SimplifyOptions& options) {
    if (options.rules.empty()) return Simplifier{built_in_rules(), options}.run(graph);
    return Simplifier{RuleSets{options.rules}, options}.run(graph);
}

Expr simplify(const Expr& root, const SimplifyOptions& options) {
    return simplify(std::vector{root}, options).front();
}

Expr normalize(const Expr& root) { return rewritten(root, built_in_rules().length, {}); }
Expr expand(const Expr& root) { return normalized_with("expand", root); }
Expr factor(const Expr& root) { return normalized_with("factor", root); }

}  // namespace teq
