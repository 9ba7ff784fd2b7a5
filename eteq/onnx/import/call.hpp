#pragma once

#include <string_view>

#include <teq/error.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/onnx.hpp>
#include <teq/pointwise.hpp>

#include "eteq/onnx/file/array.hpp"
#include "eteq/onnx/file/structure.hpp"
#include "eteq/onnx/import/fold.hpp"

// A converter turns one ONNX op into expressions. This is what it sees and gives.
namespace teq::onnx {

class Scope;

/// What an ONNX name stands for.
struct Value {
    enum class Kind : std::uint8_t {
        absent,
        tensor,
        sequence,
        /// Not even its shape is known. `tensor` only records what it depends on.
        unknown,
    };

    Value() = default;
    /// Without an `element`, a converter's result has that of its first input of the same DType.
    Value(Expr tensor, ElementType element = ElementType::undefined)
        : kind{Kind::tensor}, tensor{std::move(tensor)}, element{element} {}
    explicit Value(std::vector<Value> items) : kind{Kind::sequence}, items{std::move(items)} {}

    Kind kind = Kind::absent;
    Expr tensor;
    ElementType element = ElementType::undefined;
    std::vector<Value> items;
    /// Why it is unknown.
    std::string failure;
};

struct Results : std::vector<Value> {
    using vector::vector;
    Results(Value only) : vector{std::move(only)} {}
    Results(Expr only) : Results{Value{std::move(only)}} {}
};

/// One node, with the values of its inputs.
class Call {
public:
    Call(const Node& node, std::vector<Value> inputs, Scope& scope)
        : node_{node}, inputs_{std::move(inputs)}, scope_{scope} {}

    [[nodiscard]] const Node& node() const { return node_; }
    [[nodiscard]] Scope& scope() const { return scope_; }
    [[nodiscard]] std::int64_t opset() const;
    [[nodiscard]] ConstantFolder& folder() const;

    [[nodiscard]] const std::vector<Value>& inputs() const { return inputs_; }
    [[nodiscard]] std::span<Value> changeable_inputs() { return inputs_; }
    [[nodiscard]] bool has(std::size_t i) const;
    [[nodiscard]] const Value& value(std::size_t i) const;
    const Expr& operator[](std::size_t i) const;
    [[nodiscard]] Expr input_or(std::size_t i, const Expr& otherwise) const;
    [[nodiscard]] std::vector<Expr> tensors() const;
    [[nodiscard]] const std::vector<Value>& sequence(std::size_t i) const;

    /// The entries of an input that must be known before the model runs.
    [[nodiscard]] Shape sizes(std::size_t i) const;
    [[nodiscard]] std::vector<double> numbers(std::size_t i) const;
    /// A list that is an attribute in older opsets and input i in newer ones; empty if neither.
    [[nodiscard]] Shape listed(std::string_view name, std::size_t i) const;
    [[nodiscard]] std::vector<int> axes(std::size_t i) const;

    [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
    template <class T>
    [[nodiscard]] const T& get(std::string_view name) const {
        const T* value = std::get_if<T>(find(name));
        if (value == nullptr) refuse_attribute(name);
        return *value;
    }
    [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise) const;
    [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const;
    /// An integer from 1 up; without `otherwise` it is required.
    [[nodiscard]] std::int64_t count(std::string_view name, std::int64_t otherwise = 0) const;
    [[nodiscard]] Expr real(std::string_view name, double otherwise) const;
    [[nodiscard]] std::string text(std::string_view name, std::string_view otherwise) const;
    [[nodiscard]] Extents integers(std::string_view name, const Extents& otherwise = {}) const;
    /// The attribute `axis`, counted from the start.
    [[nodiscard]] int axis(int rank, int otherwise) const;
    [[nodiscard]] const NodeGraph& subgraph(std::string_view name) const;

    /// Declares that these attributes do not matter here.
    void ignore(std::initializer_list<std::string_view> names) const;
    /// Throws UnsupportedError if the converter has not read some attribute, since that might
    /// change the meaning.
    void require_attributes_read() const;

private:
    [[nodiscard]] const NodeAttribute* find(std::string_view name) const;
    [[noreturn]] static void refuse_attribute(std::string_view name);

    const Node& node_;
    std::vector<Value> inputs_;
    Scope& scope_;
    mutable NameSet read_;
};

/// Says which sizes of a node's inputs must agree, in the form that `match_sizes` takes.
struct Signature : std::function<std::string(const Call&)> {
    using function::function;
    Signature(const char* text) : function{[text](const Call&) { return text; }} {}
};

/// One row of the table of ONNX's ops.
struct Converter {
    std::string_view op;
    std::function<Results(const Call&)> apply;
    /// In opsets below this one, a node of the op is written otherwise than in opset 17.
    int rewritten_in = 7;
    Signature signature = "";
};
using Converters = std::vector<Converter>;

Converters control_converters();
Converters elementwise_converters();
Converters indexing_converters();
Converters layer_converters();
Converters recurrent_converters();
Converters reduction_converters();
Converters resize_converters();
Converters shape_converters();
Converters window_converters();
/// The row of one of ONNX's own ops, or null.
const Converter* find_converter(std::string_view op);

/// A parameter of an activation: its name and default give its value.
using ActivationParameter = std::function<Expr(std::string_view name, double otherwise)>;
/// An activation by the name of its op; throws UnsupportedError.
Expr activate(std::string_view op, const Expr& x, const ActivationParameter& parameter);

/// ONNX's Div, which rounds integers towards 0.
Expr quotient(const Expr& a, const Expr& b);

/// The shortest decimal that reads back as this float.
Expr decimal(float value);
/// The error for a choice, such as a mode, that is not supported.
UnsupportedError unknown_choice(std::string_view name, std::string_view choice);
int normal_axis(std::int64_t axis, int rank);
/// The numbers as axes, which are not yet checked against a rank.
std::vector<int> to_axes(const Extents& numbers);
/// `first`, ..., `end` - 1
std::vector<int> axis_range(int first, int end);
/// The sizes of x's axes `first`, ..., `end` - 1.
Shape sizes_of(const Expr& x, int first, int end);
Shape operator+(Shape a, const Shape& b);
/// A vector, placed along `axis` of a tensor with `rank` axes.
Expr along_axis(const Expr& vector, int axis, int rank);
/// `size` entries from `start` on, which must lie within the axis.
Expr cropped(const Expr& x, int axis, const Dim& start, const Dim& size);
/// Pads an axis, and crops it by amounts that are negative.
Expr pad_or_crop(const Expr& x, int axis, const Dim& before, const Dim& after,
                 const Expr& fill = 0);
/// Positions that depend on literal sizes alone become a literal, so no rewrite can round them.
/// A huge table is left to be computed when the model runs.
Expr tabulated(const Expr& table);
/// The entry of x's last axis that each of the indices, shaped like the other axes, names.
Expr pick_last(const Expr& x, const Expr& indices);

}  // namespace teq::onnx
