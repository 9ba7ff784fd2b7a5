#pragma once

#include <span>

#include <teq/op_table.hpp>
#include <teq/tensor.hpp>

#include "eteq/linalg/routines.hpp"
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
    /// Operand i as doubles or as integers. A constant keeps the digits that a double would lose.
    template <class T>
    [[nodiscard]] Value operand(std::size_t i) const {
        if constexpr (std::same_as<T, Integer>)
            if (const Number* constant = uniform_value(node.operand(i)))
                if (const auto whole = constant->to_integer();
                    whole && node.operand(i).op() != Op::cast)
                    return Integers(count(extents(i)), *whole);
        return operands[i].as<T>();
    }
    template <class T>
    [[nodiscard]] std::vector<Value> all_operands() const {
        std::vector<Value> all(operands.size());
        for (std::size_t i = 0; i < all.size(); ++i) all[i] = operand<T>(i);
        return all;
    }
    [[nodiscard]] Extents extents(std::size_t i) const {
        return context.extents(node.operand(i).shape());
    }
    [[nodiscard]] Extents result_extents() const { return context.extents(node.shape()); }
    /// Memory for the result, or for a part of it; throws LimitError if it cannot fit.
    template <class T = double>
    [[nodiscard]] std::vector<T> zeros(const Extents& extents) const {
        return std::vector<T>(
            checked_size(extents, sizeof(T), "the result of " + node.info().name));
    }
    template <class T = double>
    [[nodiscard]] std::vector<T> zeros() const {
        return zeros<T>(result_extents());
    }
};

/// The nearest number that the type holds. Integers are truncated.
double round_to(DType dtype, double number);

inline double plus(double a, double b) { return a + b; }
inline Integer plus(Integer a, Integer b) { return detail::wrapping_sum(a, b); }
inline double times(double a, double b) { return a * b; }
inline Integer times(Integer a, Integer b) { return detail::wrapping_product(a, b); }

// In these, T is double or Integer.
template <class T>
std::vector<T> pointwise(const Call& call);
template <class T>
std::vector<T> einsum(const Call& call);
/// Reductions and running sums.
template <class T>
std::vector<T> along_axes(const Call& call);
/// Slices and gathers, and their transposes.
template <class T>
std::vector<T> select(const Call& call);
/// Concatenation and stacking.
template <class T>
std::vector<T> join(const Call& call);

Value apply_routine(const linalg::Routine& routine, const Call& call);

}  // namespace teq::reference
