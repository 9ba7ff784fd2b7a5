#include <algorithm>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/rule.hpp>

#include "teq/algebra/kinds.hpp"
#include "teq/algebra/match.hpp"

namespace teq {

Rule::Rule(std::string name, std::vector<Op> ops, std::function<Expr(const Expr&)> function,
           Use use)
    : name_{std::move(name)},
      use_{use},
      ops_{std::move(ops)},
      function_{[function = std::move(function)](const Expr& node, algebra::Driver&) {
          return function(node);
      }} {}

void Rule::build_pattern(std::size_t variable_count, const Shape& sample) {
    for (std::size_t i = 0; i < variable_count; ++i)
        variables_.push_back(fresh_symbol({DType::f64, sample}));
    pattern_ = instance(variables_).before;

    const Graph graph{pattern_};
    if (pattern_.operands().empty() || !std::ranges::all_of(variables_, [&](const Expr& x) {
            return graph.find(x).has_value();
        })) {
        throw ValueError{fmt::format(
            "the left side of rule '{}' must be an operation that uses all its variables", name_)};
    }
    if (algebra::is_sum(pattern_))
        ops_ = {Op::add, Op::sub};
    else if (algebra::is_product(pattern_))
        ops_ = {Op::mul, Op::div, Op::neg};
    else
        ops_ = {pattern_.op()};
    if (algebra::is_arithmetic(pattern_)) needs_ = algebra::functions_in(pattern_);
}

algebra::RuleSet& algebra::RuleSet::add(std::span<const Rule> rules,
                                        std::initializer_list<Use> uses) {
    for (const Rule& rule : rules) {
        if (std::ranges::find(uses, rule.use()) == uses.end()) continue;
        for (const Op op : rule.ops()) by_op_[static_cast<std::size_t>(op)].push_back(&rule);
    }
    return *this;
}

}  // namespace teq
