#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <teq/attribute.hpp>
#include <teq/tensor.hpp>

// Variables and random draws are symbols that carry one of these.
namespace teq::training {

struct VariableData : SymbolData {
    /// The whole value, or a scalar that stands for every entry.
    Tensor initial;
    bool trainable = false;
};

enum class Distribution : std::uint8_t { uniform, normal };

struct DrawData : SymbolData {
    Distribution distribution = Distribution::uniform;
    std::uint64_t seed = 0;
    /// Whether it belongs to the examples of a batch, of which each rank has its own.
    bool per_example = false;
};

/// What a symbol carries, if that is a `Data`; else null.
template <class Data>
const Data* data_of(const Expr& expr) {
    if (!expr.defined() || expr.op() != Op::symbol) return nullptr;
    return dynamic_cast<const Data*>(expr.attribute<Symbol>().data.get());
}

inline const std::string& name_of(const Expr& symbol) { return symbol.attribute<Symbol>().name; }

/// A symbol's name, or else what kind of node this is, for messages.
std::string mention(const Expr& expr);

/// Throws ValueError, in the name of `function`, unless this is a variable.
void require_variable(const Expr& expr, std::string_view function);
Tensor initial_value(const Expr& variable);
/// The variables under the roots, in byte order of their names.
std::vector<Expr> variables_under(std::span<const Expr> roots);

}  // namespace teq::training
