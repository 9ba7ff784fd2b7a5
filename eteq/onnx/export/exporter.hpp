#pragma once

#include <unordered_map>

#include <teq/attribute.hpp>

#include "eteq/onnx/file/array.hpp"
#include "eteq/onnx/file/structure.hpp"

namespace teq::onnx {

/// The oldest opset that has all that we write.
inline constexpr std::int64_t least_written_opset = 17;

/// Appends nodes that compute expressions. Each method returns the name of a value.
class Exporter {
public:
    using Name = std::string;

    /// New names keep clear of `taken`. Untyped values are computed in `real`.
    Exporter(std::vector<Node>& nodes, NameSet taken, std::int64_t opset, DType real);
    /// Writes the body of a loop within `outer`'s graph.
    Exporter(std::vector<Node>& nodes, Exporter& outer);

    /// Says that a value of this name exists, and may be asked for its named sizes.
    void declare(const Expr& expr, const Name& name);
    /// Has the model check those sizes of a declared input that its declaration leaves open.
    void require_shape(const Expr& input);
    /// Gives the expression's value that name.
    void define(const Name& name, const Expr& expr, ElementType element);

    Name value(const Expr& expr);
    Name value(const Expr& expr, DType dtype);
    /// An i64 vector.
    Name sizes(const Shape& shape);
    Name integers(const std::vector<int>& list) { return sizes({list.begin(), list.end()}); }

    Name add(std::string op, std::vector<Name> inputs, NodeAttributes attributes = {});
    /// Adds a node, with outputs of these types, that runs only if `count` is above 0. Otherwise
    /// its first `states` inputs are the first outputs, and the others are zeros.
    std::vector<Name> add_unless_empty(const Dim& count, Node node, const std::vector<Type>& types,
                                       int states = 0);
    /// ONNX's own elementwise op, whatever form an expression of that op would be written in. The
    /// result has the first operand's type, unless another is given.
    Expr apply(const std::string& op, const std::vector<Expr>& operands,
               NodeAttributes attributes = {}, std::optional<DType> dtype = {});
    Name reshaped(const Name& x, const Shape& shape);
    Name zero_filled(const Shape& shape, DType dtype);
    /// Drops the axes.
    Name reduced(std::string op, const Name& x, const std::vector<int>& axes);
    [[nodiscard]] DType stored(DType dtype) const {
        return dtype == DType::untyped ? real_ : dtype;
    }

private:
    Name fresh_name(std::string_view stem);
    [[nodiscard]] ElementType element_of(DType dtype) const { return to_element(stored(dtype)); }
    Name converted(const Name& x, DType dtype);
    /// Adds an input or an output to the body of a loop, which this exporter writes.
    Name take(NodeGraph& body, const Type& type);
    void give(NodeGraph& body, std::span<const Expr> results);
    Name constant(const Tensor& tensor);
    Name size_value(const Dim& size);
    Name named_size(const std::string& name);
    Name write(const Expr& node);
    Name write_leaf(const Expr& node);
    Name write_pointwise(const Expr& node);
    Name write_along_axes(const Expr& node);
    Name write_extremum(const Expr& node);
    std::vector<Name> write_scan(const Expr& node);
    std::vector<Name> write_bounded_loop(const Expr& node);
    NodeGraph bounded_step(const Expr& node, const Name& steps);
    /// A new symbol for the value of this name.
    Expr stand_in(const Type& type, const Name& name);

    std::vector<Node>& nodes_;
    Exporter* main_ = this;
    NameSet taken_;
    std::int64_t opset_;
    DType real_;
    std::size_t serial_ = 0;
    std::unordered_map<Expr, Name> names_;
    std::unordered_map<Expr, std::vector<Name>> tuples_;
    /// The stacks of bounded loops, without the rows that they did not reach.
    std::unordered_map<Expr, Name> reached_rows_;
    /// Constants and sizes, by a description.
    std::unordered_map<std::string, Name> shared_;
    std::map<std::string, std::pair<Name, int>> size_sources_;
};

Exporter::Name write_einsum(Exporter& out, const Expr& node);
Exporter::Name write_convolution(Exporter& out, const Expr& node);
Exporter::Name write_movement(Exporter& out, const Expr& node);
/// The node in terms of ops that ONNX has, or undefined if it needs no such form or has none.
Expr portable_form(Exporter& out, const Expr& node);
/// The same for an elementwise node.
Expr function_form(Exporter& out, const Expr& node);
/// Splits products of many factors, after simplifying for least work if asked to.
std::vector<Expr> prepared_for_export(const std::vector<Expr>& roots, bool simplify_first);

}  // namespace teq::onnx
