#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include <teq/attribute.hpp>

namespace teq {

/// Ops of one family are derived, batched and evaluated in one way.
enum class Family : std::uint8_t {
    leaf,
    pointwise,
    contraction,
    reduction,
    along_axes,
    movement,
    linear_algebra,
    convolution,
    control,
    opaque,
};

/// How other notations write an op. An empty field means that they have no single word for it.
struct Spelling {
    std::string_view infix{};
    /// The function of C's <math.h>.
    std::string_view libm{};
    /// A function under `np.` or `special.` (scipy.special).
    std::string_view numpy{};
    std::string_view latex{};
    std::string_view onnx{};
};

/// One row of the op table. In the functions, `y` is a node of this op.
struct OpInfo {
    static constexpr int variadic = -1;

    Op op = Op::custom;
    std::string name;
    Family family = Family::opaque;
    int arity = variadic;
    Spelling spelling{};

    /// The result's type; throws ShapeError if the operands do not fit.
    std::function<Type(const OpInfo&, std::span<const Expr>, const Attribute&)> type{};
    /// Pointwise: one element of the result, from one element of each operand.
    std::function<double(std::span<const double>)> value{};
    /// The same on i64 operands, for an op that keeps to the integers or compares them.
    std::function<std::int64_t(std::span<const std::int64_t>)> integer_value{};
    /// Opaque: fills the row-major result from row-major operands of the given literal shapes.
    std::function<void(std::span<const std::span<const double>> operands,
                       std::span<const Shape> shapes, std::span<double> result)>
        kernel{};

    /// Pointwise ops and reductions: dy/d(operand i), element by element.
    std::function<Expr(const Expr& y, std::size_t i)> slope{};
    /// All others: the gradient for operand i, given the gradient `upstream` for y.
    std::function<Expr(const Expr& y, const Expr& upstream, std::size_t i)> pullback{};

    /// y's value in terms of simpler ops, right at the corners too. It is never differentiated.
    std::function<Expr(const Expr& y)> definition{};
    /// What a textbook writes for y: equal at ordinary points, but singular or inexact at some.
    std::function<Expr(const Expr& y)> textbook{};
};

/// The rows of all built-in ops, in the order of `Op`.
std::span<const OpInfo> op_table();

inline const OpInfo& info(Op op) { return op_table()[static_cast<std::size_t>(op)]; }

}  // namespace teq
