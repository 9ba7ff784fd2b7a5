#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include <teq/attribute.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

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

/// Where the last bit of an operand can change an op's result by far more than rounding.
enum class Edge : std::uint8_t {
    nowhere,
    /// At 0, below which the op is not defined.
    at_zero,
    /// At a jump, or at some other end of its domain.
    at_threshold,
    /// At each step of a rounding to whole numbers.
    at_whole_numbers,
};

/// The operands in which an op is linear. Conditions and indices do not count.
enum class Linear : std::uint8_t {
    in_none,
    /// In that one, while the others are fixed, as a/b and solve(A, b) are.
    in_first,
    in_last,
    /// In each one while the others are fixed, as a product is.
    in_each,
    /// In all of them together, as a sum is.
    in_all,
};

/// What rewriting and scheduling may assume of an op. The defaults assume nothing.
struct Facts {
    /// What a call into a maths library costs, in additions.
    static constexpr int function_cost = 20;

    /// 1 if f(-x) = f(x), and -1 if f(-x) = -f(x).
    int parity = 0;
    /// Whether no result is below 0, whatever the operands are.
    bool never_negative = false;
    /// Whether it grows as an exponential does, and so overflows at moderate arguments.
    bool grows_fast = false;
    Linear linear = Linear::in_none;
    Edge edge = Edge::nowhere;
    /// The time for one element of a pointwise op in native code, in additions.
    int cost = function_cost;
    /// Whether only `stabilize` puts it in, for its `textbook` form. Formulas cannot name it.
    bool is_stand_in = false;
    /// Linear algebra: how many last axes of the first operand it works on. The rest are a batch.
    int core_rank = 0;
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
    /// 1 - y, in a form that does not cancel where y is near 1.
    std::function<Expr(const Expr& y)> complement{};
    /// log(y), in a form that holds where y overflows or underflows.
    std::function<Expr(const Expr& y)> logarithm{};
    /// For an op without such a logarithm: a mantissa and an exponent, with y = m*exp(e), that are
    /// in range where y is not.
    std::function<std::array<Expr, 2>(const Expr& y)> tail{};
    /// The constant that y is near, and y less that constant in a form that does not cancel.
    std::function<std::array<Expr, 2>(const Expr& y)> saturation{};

    Facts facts{};
    /// Its place among the rows as they are written. Factors are sorted by it: sin(x)*cos(x).
    int place = 0;
};

/// The rows of all built-in ops, in the order of `Op`.
std::span<const OpInfo> op_table();

inline const OpInfo& info(Op op) { return op_table()[static_cast<std::size_t>(op)]; }

/// How many leading axes of a node and its operands are a batch: none, unless it has a core rank.
inline int batch_rank(const Expr& node) {
    const int core = node.info().facts.core_rank;
    return core > 0 ? node.operand(0).rank() - core : 0;
}

TEQ_END_EXPORTED_NAMESPACE
