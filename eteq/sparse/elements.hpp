#pragma once

#include <vector>

#include <teq/expr.hpp>

namespace teq::sparse {

/// A tensor with a few entries for each element, and where each entry lies in the whole matrix.
struct Local {
    Expr value;
    /// The axis that counts the elements, or -1 if all of them share the tensor.
    int axis;
    /// For each entry, its row or column, or -1 for none.
    std::vector<int> places{};
};

/// A part of a function, which is multiplied by a weight of its shape that x does not move.
struct Part {
    Local local;
    Expr weight;
};

/// Parts whose entries for one element depend on nothing but its entries of the variables. Those
/// are entries of x.
struct Elements {
    std::vector<Part> parts;
    std::vector<Local> variables;
    /// Whether an index says where some element reads or adds.
    bool is_indexed = false;
};

struct Decomposition {
    std::vector<Elements> groups;
    /// What has no such form.
    std::vector<Part> rest;
};

/// y as a sum of parts. With `as_total`, only the sum of y's entries matters, so the parts have no
/// places, and those that share variables form one group.
Decomposition decompose(const Expr& y, const Expr& x, bool as_total);

}  // namespace teq::sparse
