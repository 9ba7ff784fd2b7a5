#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// What a higher layer knows of a symbol, such as a variable's initial value.
struct SymbolData {
    virtual ~SymbolData() = default;
};

struct Symbol {
    std::string name;
    Type type;
    bool symmetric = false;
    /// Zero for a symbol that is just its name and type; otherwise what sets a fresh one apart.
    std::uint64_t serial = 0;
    /// Symbols with different data are distinct, however alike. It does not enter the hash.
    std::shared_ptr<const SymbolData> data{};

    friend bool operator==(const Symbol&, const Symbol&) = default;
};

/// Inside the body of a loop or a call, stands for its operand at `position`.
struct Parameter {
    int position;
    Type type;

    friend bool operator==(const Parameter&, const Parameter&) = default;
};

struct Literal {
    std::vector<double> values;
    Type type;

    /// Bit for bit, so that NaN equals itself.
    friend TEQ_EXPORT bool operator==(const Literal& a, const Literal& b);
};

struct Position {
    int value;

    friend bool operator==(const Position&, const Position&) = default;
};

/// Ascending, non-negative axes.
struct Along {
    std::vector<int> axes;

    friend bool operator==(const Along&, const Along&) = default;
};

using Labels = std::vector<int>;

/// result[output] = the sum, over all other labels, of the product of operand[k][inputs[k]].
/// A label repeated in an input reads a diagonal; repeated in the output, it writes one, with exact
/// zeros elsewhere. A label in the output alone broadcasts. Labels count up from 0 as they first
/// appear, inputs first, and `sizes` has the size of each.
struct Contraction {
    std::vector<Labels> inputs;
    Labels output;
    Shape sizes;

    friend bool operator==(const Contraction&, const Contraction&) = default;
};

/// Replaces `axis`, of size `whole`, by one axis per step: entry (i, j, ...) is the old entry
/// start + steps[0]*i + steps[1]*j + ... No step is an index, one a slice, two a sliding window.
struct Window {
    int axis;
    Dim whole;
    Dim start;
    std::vector<std::int64_t> steps{};
    Shape sizes{};

    friend bool operator==(const Window&, const Window&) = default;
};

/// Replaces `axis`, of size `whole`, by the axes of the indices. The first `batch` axes, which come
/// before `axis`, are shared with the indices. A negative index counts from the end.
struct Indexed {
    int axis;
    Dim whole;
    int batch = 0;

    friend bool operator==(const Indexed&, const Indexed&) = default;
};

/// The trilinear form <output, conv(input, filter)>, of which a node is the derivative by `result`.
/// The input is [batch, channels, space...] and the filter [outputs, channels/groups, space...].
struct Convolution {
    enum class Role : std::uint8_t { input, filter, output };

    Role result;
    Shape input;
    Shape filter;
    std::vector<std::int64_t> strides;
    std::vector<std::int64_t> dilations;
    Shape pad_before;
    Shape pad_after;
    std::int64_t groups = 1;

    friend bool operator==(const Convolution&, const Convolution&) = default;
};

/// A loop of `length` steps. Its operands are `states` starting values, `sequences` tensors read
/// along their first axis, and then captured values. `body` is a tuple of the next states followed
/// by any outputs, and has no inputs but parameters.
///
/// The result is a tuple: the final states; each state as it entered every step, stacked; and each
/// output, stacked. A reversed loop runs from the last position to the first, and stacks in place.
///
/// The first state of a bounded loop is an i64 scalar, and only positions below it run; the others
/// keep the states and stack zeros. A forward loop reads that bound before each step and a reversed
/// one once. Its final value is the number of steps taken. A bound above `length`, where it is last
/// read, is a LimitError.
struct Loop {
    Expr body;
    Dim length;
    int states;
    int sequences;
    bool reverse = false;
    bool bounded = false;

    friend bool operator==(const Loop&, const Loop&) = default;
};

/// A function of a node's n operands. `body` is a tuple with no inputs but parameters. Its first
/// element is the function's value.
///
/// If the function has a derivative rule, that covers its first `ruled` operands, and is the body's
/// second element: the change in the value. There, parameter n is the value, and parameter n + 1 +
/// k is the change in operand k. By the other operands, the value itself is derived.
struct Callee {
    std::string name;
    Expr body;
    int ruled = 0;

    friend bool operator==(const Callee&, const Callee&) = default;
};

/// A row of the op table that a user added.
struct Custom {
    std::shared_ptr<const OpInfo> info;

    friend bool operator==(const Custom&, const Custom&) = default;
};

/// What a node holds besides its op and operands.
struct Attribute
    : std::variant<std::monostate, Symbol, Parameter, Number, Literal, Dim, DType, Shape, Position,
                   Along, Contraction, Window, Indexed, Convolution, Loop, Callee, Custom> {
    using variant::variant;

    [[nodiscard]] std::uint64_t hash() const;
    /// Its fields in brief, as in `axis=0, start=1`; empty if there are none.
    [[nodiscard]] std::string to_string() const;
    /// The same with the given named sizes replaced.
    [[nodiscard]] Attribute bind(const Sizes& sizes) const;
};

TEQ_END_EXPORTED_NAMESPACE
