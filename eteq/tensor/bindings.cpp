#include <teq/attribute.hpp>
#include <teq/evaluate.hpp>

namespace teq {
namespace {

/// The name under which a symbol's value is kept. A fresh symbol's name does not identify it.
const std::string* binding_name(const Expr& expr) {
    if (expr.op() != Op::symbol) return nullptr;
    const auto& symbol = expr.attribute<Symbol>();
    return symbol.serial == 0 ? &symbol.name : nullptr;
}

}  // namespace

Bindings::Bindings(std::initializer_list<Entry> entries) {
    for (const auto& [input, value] : entries) set(input, value);
}

void Bindings::set(const Input& input, Tensor value) {
    const auto* expr = std::get_if<Expr>(&input);
    if (const auto* name = expr != nullptr ? binding_name(*expr) : &std::get<std::string>(input))
        by_name_.insert_or_assign(*name, std::move(value));
    else
        by_expr_.insert_or_assign(*expr, std::move(value));
}

const Tensor* Bindings::find(const Expr& expr) const {
    const auto look_up = [](const auto& values, const auto& key) {
        const auto found = values.find(key);
        return found == values.end() ? nullptr : &found->second;
    };
    const auto* name = binding_name(expr);
    return name != nullptr ? look_up(by_name_, *name) : look_up(by_expr_, expr);
}

}  // namespace teq
