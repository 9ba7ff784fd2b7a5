// Gathers every built-in function under each of its names. Most come from the rows in this folder.
// A pointwise or matrix op needs no row: `atan` and NumPy's `arctan` both come from the op table.

#include "teq/language/functions/table.hpp"

#include <array>
#include <map>

#include <fmt/format.h>

#include <teq/loop.hpp>

#include "teq/language/functions/libraries.hpp"
#include "teq/language/interpreter/call.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

/// Further names of pointwise ops. The op table has their own, and NumPy's.
constexpr auto pointwise_synonyms = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"ln", "log"}, {"fabs", "abs"}, {"absolute", "abs"}, {"pow", "power"}});

/// Functions that people expect, and how the language writes them.
constexpr auto rewordings = std::to_array<Advice>({
    {"sine", "sin(x)"},
    {"cosine", "cos(x)"},
    {"tangent", "tan(x)"},
    {"inverse", "inv(A)"},
    {"determinant", "det(A)"},
    {"trigamma", "polygamma(1, x)"},
    {"sec", "1/cos(x)"},
    {"csc", "1/sin(x)"},
    {"cot", "1/tan(x)"},
    {"sech", "1/cosh(x)"},
    {"csch", "1/sinh(x)"},
    {"coth", "1/tanh(x)"},
    {"gamma", "exp(lgamma(x)), for a positive x"},
    {"factorial", "exp(lgamma(n + 1))"},
    {"exp2", "2^x"},
    {"logaddexp", "logsumexp([a, b], axis=0)"},
    {"var", "mean((x - mean(x))^2), which divides by n and not n - 1"},
    {"std", "sqrt(mean((x - mean(x))^2)), which divides by n and not n - 1"},
    {"slogdet", "sign(det(a)) and logdet(a) for its two parts"},
    {"len", "x.shape[0]"},
    {"diff", "grad(f, x) for a derivative, or x[1:] - x[:-1]"},
});

std::string_view last_word(std::string_view name) { return name.substr(name.rfind('.') + 1); }

/// The function of an op on one or two matrices, for when no other row has its name.
Builtin matrix_function(const OpInfo& op) {
    const auto apply = [&op](const Call& call) -> Value {
        const Expr y = op.arity == 1 ? make(op.op, {call.tensor()})
                                     : make(op.op, {call.tensor("a"), call.tensor("b")});
        std::vector<Expr> results;
        for (int k = 0; k < std::ssize(y.type().elements); ++k) results.push_back(project(y, k));
        return results.empty() ? y : tuple_value(results, call.span());
    };
    Builtin row{op.name, op.arity == 1 ? "x" : "a, b", apply, Trait::takes_matrices};
    // Libraries have their own modes, and their own signs and orders of results.
    row.is_shared = false;
    return row;
}

class Table final : public Builtins {
public:
    Table() {
        for (const auto group : {array_functions, higher_order_functions, read_back_functions})
            for (Builtin& row : group()) {
                // Transformations and single nodes share only their names with those of JAX.
                row.is_shared = group == array_functions || row.names == "while_loop";
                for (const std::string_view name : split_list(row.names)) rows_.emplace(name, row);
            }
        for (const OpInfo& op : op_table()) {
            if (op.arity == OpInfo::variadic || op.facts.is_stand_in) continue;
            if (op.family == Family::linear_algebra) rows_.emplace(op.name, matrix_function(op));
            if (op.family != Family::pointwise) continue;
            constexpr std::array parameters{"x", "a, b", "condition, a, b"};
            Builtin row{op.name, parameters.at(op.arity - 1), {}};
            row.pointwise = &op;
            if (op.spelling.infix.empty()) rows_.emplace(op.name, row);
            if (!op.spelling.numpy.empty()) rows_.emplace(last_word(op.spelling.numpy), row);
        }
        for (const auto& [synonym, name] : pointwise_synonyms)
            rows_.emplace(synonym, rows_.at(name));
    }

    const Builtin* find(std::string_view name) const override {
        const auto found = rows_.find(lower_case(last_word(name)));
        return found == rows_.end() ? nullptr : &found->second;
    }
    bool is_function(std::string_view name) const override { return find(name) != nullptr; }
    bool is_elementary(std::string_view name) const override {
        const Builtin* row = find(name);
        return row != nullptr && row->pointwise != nullptr && row->pointwise->arity == 1 &&
               (row->names == name || name == "ln");
    }

    bool is_module(std::string_view word) const override { return libraries_of(word) != 0; }
    void review_name(const Token& name) const override {
        if (name.text != last_word(name.text)) review_library_name(name, find(name.text));
    }
    void review_call(const Call& call) const override { review_library_call(call); }

    std::string hint_for_unknown(std::string_view name,
                                 std::vector<std::string_view> defined) const override {
        if (name.ends_with('\''))
            return "write A.T @ (...) for a transpose, or grad(f, x) for a derivative";
        const std::string word = lower_case(last_word(name));
        for (const auto& [typed, formula] : rewordings)
            if (typed == word) return fmt::format("write {}", formula);
        // Names that are merely near are other functions: expm is not exp, nor is pinv inv.
        for (const auto& [builtin, row] : rows_) defined.push_back(builtin);
        for (const std::string_view candidate : defined)
            if (word.size() > 2 && is_slip_for(word, candidate))
                return fmt::format("did you mean {}?", candidate);
        return fmt::format("define it first with {0}(x) = ..., or write {0}*(...) for a product",
                           abridged(name));
    }

private:
    std::map<std::string_view, Builtin> rows_;
};

}  // namespace

const Builtins& builtins() {
    static const Table table;
    return table;
}

bool takes_matrices(std::string_view name) {
    const Builtin* row = builtins().find(name);
    return row != nullptr && row->trait == Trait::takes_matrices && row->signature.name == name;
}

}  // namespace teq::language
