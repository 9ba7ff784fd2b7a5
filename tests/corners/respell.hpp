#pragma once

#include <string_view>
#include <vector>

#include <teq/expr.hpp>

#include "tests/support/random.hpp"

namespace teq::test {

/// A small change of spelling that keeps the meaning.
struct Change {
    std::string_view name;
    /// The op at which it may apply.
    Op op;
    /// The node in other words, given its first and last operands; undefined if it does not apply.
    Expr (*rewrite)(const Expr& node, const Expr& a, const Expr& b);

    /// The node in other words, or an undefined expression.
    [[nodiscard]] Expr operator()(const Expr& node) const;
};

const std::vector<Change>& all_changes();

/// The root after one or two changes, each made at one use of a part or at all its uses.
Expr respell(const Expr& root, Random& random);

}  // namespace teq::test
