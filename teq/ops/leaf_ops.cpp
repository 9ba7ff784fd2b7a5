#include <fmt/format.h>

#include "teq/ops/rows.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

OpInfo leaf_row(Op op, std::string name, Type (*type)(const Attribute&), Spelling spelling = {},
                Facts facts = {}) {
    return {
        .op = op,
        .name = std::move(name),
        .family = Family::leaf,
        .arity = 0,
        .spelling = spelling,
        .type = [type](const OpInfo&, Args, const Attribute& attribute) { return type(attribute); },
        .facts = facts};
}

template <class Held>
Type untyped_scalar(const Attribute& attribute) {
    std::ignore = std::get<Held>(attribute);
    return {DType::untyped};
}

Type symbol_type(const Attribute& attribute) {
    const auto& [name, type, symmetric, serial, data] = std::get<Symbol>(attribute);
    if (name.empty()) throw ValueError{"a symbol needs a name"};
    if (type.dtype == DType::tuple) throw ShapeError{"the symbol " + name + " cannot be a tuple"};
    if (symmetric && (type.shape.size() != 2 || type.shape[0] != type.shape[1]))
        throw ShapeError{fmt::format("a symmetric matrix must be square, but {} is {}", name,
                                     to_string(type.shape))};
    return type;
}

Type literal_type(const Attribute& attribute) {
    const auto& [values, type] = std::get<Literal>(attribute);
    if (element_count(type.shape) != values.size() || type.dtype == DType::tuple)
        throw ShapeError{fmt::format("{} values do not make a tensor of type {}", values.size(),
                                     to_string(type))};
    return type;
}

}  // namespace

std::vector<OpInfo> leaf_rows() {
    return {
        leaf_row(Op::symbol, "symbol", symbol_type),
        leaf_row(Op::parameter, "parameter",
                 [](const Attribute& attribute) { return std::get<Parameter>(attribute).type; }),
        leaf_row(Op::constant, "constant", untyped_scalar<Number>),
        leaf_row(Op::literal, "literal", literal_type),
        leaf_row(Op::size, "size", untyped_scalar<Dim>),
        leaf_row(
            Op::iota, "arange",
            [](const Attribute& attribute) { return Type{DType::i64, {std::get<Dim>(attribute)}}; },
            {.numpy = "np.arange"}),
        leaf_row(Op::pi, "pi", untyped_scalar<std::monostate>, {.numpy = "np.pi", .latex = "\\pi"},
                 {.never_negative = true}),
    };
}

}  // namespace teq::detail
