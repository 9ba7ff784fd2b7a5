#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <teq/number.hpp>
#include <teq/op.hpp>
#include <teq/type.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

class Expr;
struct Attribute;
struct OpInfo;

namespace detail {

/// Followed in memory by its operands.
struct Node {
    mutable std::atomic<std::uint32_t> references;
    std::uint32_t arity;
    std::uint64_t hash;
    const Type* type;
    const Attribute* attribute;
    Op op;
    bool has_inputs;
    bool has_fresh_symbols;
    /// What the algebra's analysis has found; 0 until it is asked.
    mutable std::atomic<std::uint8_t> properties{0};
};

/// A truth value that takes no part in arithmetic.
struct Sameness {
    template <std::same_as<bool> Bool>
    operator Bool() const {
        return holds;
    }

    bool holds;
};

template <class A, class B>
concept ExprAndNumber = std::same_as<A, Expr> && std::is_arithmetic_v<B>;

class TEQ_HIDDEN NodePool;
void destroy(const Node* node) noexcept;

}  // namespace detail

/// An immutable, interned tensor expression: one word, cheap to copy, and safe to share between
/// threads. `==` asks whether two are the same expression; `equal` compares elements.
class Expr {
public:
    /// No expression; only `defined`, `==` and assignment may be used on it.
    Expr() = default;
    /// An exact constant.
    Expr(const Number& value);
    template <std::integral T>
    Expr(T value) : Expr{Number{value}} {}
    /// A bool is most likely from `a == b`, as in `(a == b)*y`. Write `equal(a, b)`.
    template <std::integral T>
        requires std::same_as<T, bool>
    Expr(T value) = delete;
    template <std::floating_point T>
    Expr(T value) : Expr{Number::from_double(value)} {}
    /// A size as a scalar, as in `sum(x) / n`.
    Expr(const Dim& size);

    Expr(const Expr& other) noexcept : node_{other.node_} {
        if (node_ != nullptr) node_->references.fetch_add(1, std::memory_order_relaxed);
    }
    Expr(Expr&& other) noexcept : node_{std::exchange(other.node_, nullptr)} {}
    Expr& operator=(Expr other) noexcept {
        std::swap(node_, other.node_);
        return *this;
    }
    ~Expr() {
        if (node_ != nullptr && node_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
            detail::destroy(node_);
    }

    [[nodiscard]] bool defined() const { return node_ != nullptr; }
    [[nodiscard]] Op op() const { return node_->op; }
    /// The op's row of the table.
    [[nodiscard]] const OpInfo& info() const;

    [[nodiscard]] const Type& type() const { return *node_->type; }
    [[nodiscard]] DType dtype() const { return type().dtype; }
    [[nodiscard]] const Shape& shape() const { return type().shape; }
    [[nodiscard]] int rank() const { return static_cast<int>(shape().size()); }
    /// The size of one axis; a negative axis counts from the end.
    [[nodiscard]] const Dim& dim(int axis) const;

    [[nodiscard]] std::span<const Expr> operands() const {
        return {reinterpret_cast<const Expr*>(node_ + 1), node_->arity};
    }
    [[nodiscard]] const Expr& operand(std::size_t i) const { return operands()[i]; }
    /// The first N operands, for a structured binding.
    template <std::size_t N>
    [[nodiscard]] auto operands() const {
        return [this]<std::size_t... I>(std::index_sequence<I...>) {
            return std::tie(operand(I)...);
        }(std::make_index_sequence<N>{});
    }

    [[nodiscard]] const Attribute& attribute() const { return *node_->attribute; }
    /// The attribute as the type that <teq/op.hpp> names for this op.
    template <class T>
    [[nodiscard]] const T& attribute() const {
        return std::get<T>(attribute());
    }

    /// Whether a symbol or loop parameter occurs; otherwise the value is fixed by the sizes.
    [[nodiscard]] bool has_inputs() const { return node_->has_inputs; }
    /// Whether a `fresh_symbol` occurs.
    [[nodiscard]] bool has_fresh_symbols() const { return node_->has_fresh_symbols; }
    /// A structural hash that is the same on every run and machine.
    [[nodiscard]] std::uint64_t hash() const { return node_->hash; }
    /// Identifies the node while it lives. Never order by it.
    [[nodiscard]] const void* address() const { return node_; }

    /// The entry at `position` of the first axis; a negative one counts from the end.
    Expr operator[](const Dim& position) const;

    friend bool operator==(const Expr&, const Expr&) = default;
    friend std::size_t hash_value(const Expr& expr) { return expr.hash(); }

private:
    friend class detail::NodePool;

    const detail::Node* node_ = nullptr;
};

/// Whether an expression is that very constant. To compare its elements, write `equal(x, 0)`.
template <class A, class B>
    requires detail::ExprAndNumber<A, B> || detail::ExprAndNumber<B, A>
detail::Sameness operator==(const A& a, const B& b) {
    return {Expr{a} == Expr{b}};
}
template <class A, class B>
    requires detail::ExprAndNumber<A, B> || detail::ExprAndNumber<B, A>
detail::Sameness operator!=(const A& a, const B& b) {
    return {Expr{a} != Expr{b}};
}

/// A named input. The same name and type give the same symbol.
Expr symbol(std::string name, Shape shape = {}, DType dtype = DType::f64);
/// An n x n input whose value is symmetric. Derivatives still treat each entry as independent.
Expr symmetric_symbol(std::string name, const Dim& n, DType dtype = DType::f64);
/// A symbol distinct from every other, to stand for a function's argument until it is substituted.
Expr fresh_symbol(Type type, std::string name = "_");
/// A tensor of fixed values in row-major order.
Expr literal(std::vector<double> values, Shape shape, DType dtype = DType::untyped);

/// Checks the operands against the op's type rule and interns the node. Nothing is rewritten.
Expr make(Op op, std::span<const Expr> operands);
Expr make(Op op, std::span<const Expr> operands, Attribute attribute);
Expr make(Op op, std::initializer_list<Expr> operands);
Expr make(Op op, std::initializer_list<Expr> operands, Attribute attribute);
/// The same op and attribute on other operands.
Expr rebuild(const Expr& expr, std::span<const Expr> operands);

/// The number in a constant, seen through broadcasts and casts between real types; else null.
const Number* uniform_value(const Expr& expr);
/// Whether this is a constant zero of any shape, or a tuple of such.
bool is_zero(const Expr& expr);

/// The number of nodes alive in the process.
std::size_t live_node_count();

TEQ_END_EXPORTED_NAMESPACE

template <>
struct std::hash<teq::Expr> {
    std::size_t operator()(const teq::Expr& expr) const noexcept { return expr.hash(); }
};
