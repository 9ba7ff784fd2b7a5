#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <teq/rule.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// Told of a rewrite: the rule's name, the subexpression, and what it became.
using StepListener =
    std::function<void(std::string_view rule, const Expr& before, const Expr& after)>;

/// Every rule that `simplify` knows, in the order that they are tried.
std::span<const Rule> all_rules();
/// The one of `all_rules()` with this name; throws ValueError if there is none.
const Rule& rule_named(std::string_view name);

/// Applies these rules and no others, whatever their `use`, from the leaves up until none matches.
/// Rules that undo each other or never finish are cut off after a fixed number of steps.
Expr rewrite(const Expr& root, const std::vector<Rule>& rules, const StepListener& on_step = {});

TEQ_END_EXPORTED_NAMESPACE
