#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <teq/op_table.hpp>
#include <teq/rule.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE
namespace algebra {

/// Rules filed by the ops that they apply to. The rules must outlive the set.
class RuleSet {
public:
    /// Adds those of the rules whose use is one of `uses`.
    RuleSet& add(std::span<const Rule> rules, std::initializer_list<Use> uses = {Use::always});

    [[nodiscard]] std::span<const Rule* const> operator[](Op op) const {
        return by_op_[static_cast<std::size_t>(op)];
    }

private:
    std::vector<std::vector<const Rule*>> by_op_{op_table().size()};
};

/// A node on which one rule after another is tried. The node must outlive it.
class Subject {
public:
    explicit Subject(const Expr& node) : node_{node} {}

    [[nodiscard]] const Expr& node() const { return node_; }
    /// What the rule makes of the node; undefined if it does not apply. The result may have a
    /// smaller shape or another real type.
    Expr apply(const Rule& rule, Driver& driver);

private:
    const Expr& node_;
    /// `functions_in(node_)`, or 0 until a rule has asked for it.
    std::uint64_t functions_ = 0;
};

/// A bit for each function that the node's arithmetic is made of, to rule out matches quickly.
std::uint64_t functions_in(const Expr& node);

}  // namespace algebra
TEQ_END_EXPORTED_NAMESPACE
