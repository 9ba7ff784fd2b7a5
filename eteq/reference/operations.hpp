#pragma once

#include <span>

#include <teq/op_table.hpp>
#include <teq/tensor.hpp>

#include "eteq/reference/layout.hpp"
#include "eteq/reference/value.hpp"

namespace teq::reference {

/// What is fixed for a whole evaluation.
struct Context {
    Sizes sizes;
    DType untyped = DType::f64;
    /// Whether f32 values keep double's precision, as finite differences need.
    bool widen = false;

    /// The type that values of `dtype` are rounded to.
    [[nodiscard]] DType precision(DType dtype) const {
        if (dtype == DType::untyped) dtype = untyped;
        return widen && dtype == DType::f32 ? DType::f64 : dtype;
    }
    [[nodiscard]] std::int64_t value(const Dim& dim) const { return dim.bind(sizes).value(); }
    /// Throws ShapeError if the sizes make an axis negative.
    [[nodiscard]] Extents extents(const Shape& shape) const;
};

/// A node, and the values of its operands.
struct Call {
    const Expr& node;
    std::span<const Value> operands;
    const Context& context;

    [[nodiscard]] std::span<const double> numbers(std::size_t i) const {
        return operands[i].numbers();
    }
    [[nodiscard]] Extents extents(std::size_t i) const {
        return context.extents(node.operand(i).shape());
    }
    [[nodiscard]] Extents result_extents() const { return context.extents(node.shape()); }
    /// Memory for the result, or for a part of it; throws LimitError if it cannot fit.
    [[nodiscard]] Numbers zeros(const Extents& extents) const;
    [[nodiscard]] Numbers zeros() const { return zeros(result_extents()); }
};

/// The nearest number that the type holds. Integers are truncated.
double round_to(DType dtype, double number);

Numbers pointwise(const Call& call);
Numbers einsum(const Call& call);
/// Reductions, running sums and coproducts.
Numbers along_axes(const Call& call);
/// Slices and gathers, and their transposes.
Numbers select(const Call& call);
/// Concatenation and stacking.
Numbers join(const Call& call);
/// One array for each of the op's results.
std::vector<Numbers> linear_algebra(const Call& call);

}  // namespace teq::reference
