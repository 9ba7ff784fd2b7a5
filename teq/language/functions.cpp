#include "teq/language/functions.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "teq/language/advice.hpp"
#include "teq/language/call.hpp"

namespace teq::language {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

/// Other libraries' names, besides NumPy's for pointwise ops, which the op table has.
constexpr auto synonyms = std::to_array<Pair>({
    {"ln", "log"},
    {"fabs", "abs"},
    {"absolute", "abs"},
    {"pow", "power"},
    {"clamp", "clip"},
    {"concatenate", "concat"},
    {"cat", "concat"},
    {"tr", "trace"},
    {"identity", "eye"},
    {"asarray", "array"},
    {"tensor", "array"},
});

/// Functions that people expect, and how the language writes them.
constexpr auto rewordings = std::to_array<Pair>({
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

struct Meaning {
    const OpInfo* row = nullptr;
    const Builtin* builtin = nullptr;
};

std::string_view last_word(std::string_view name) { return name.substr(name.rfind('.') + 1); }

const std::map<std::string_view, Meaning>& meanings() {
    static const auto table = [] {
        std::map<std::string_view, Meaning> all;
        for (const auto group : {array_functions(), higher_functions(), primitive_functions()})
            for (const Builtin& builtin : group) all[builtin.name].builtin = &builtin;
        for (const OpInfo& row : op_table()) {
            if (row.family != Family::pointwise || row.arity == OpInfo::variadic ||
                row.facts.is_stand_in)
                continue;
            if (row.spelling.infix.empty()) all.try_emplace(row.name, Meaning{&row});
            if (!row.spelling.numpy.empty())
                all.try_emplace(last_word(row.spelling.numpy), Meaning{&row});
        }
        for (const auto& [synonym, name] : synonyms) all.try_emplace(synonym, all.at(name));
        return all;
    }();
    return table;
}

Meaning meaning_of(std::string_view name) {
    const auto found = meanings().find(lower_case(last_word(name)));
    return found == meanings().end() ? Meaning{} : found->second;
}

}  // namespace

const OpInfo* find_pointwise(std::string_view name) { return meaning_of(name).row; }

const Builtin* find_builtin(std::string_view name) { return meaning_of(name).builtin; }

bool is_function_name(std::string_view name) {
    return find_pointwise(name) != nullptr || find_builtin(name) != nullptr;
}

bool is_elementary_name(std::string_view name) {
    const OpInfo* row = find_pointwise(name);
    return row != nullptr && row->arity == 1 && (row->name == name || name == "ln");
}

std::string unknown_function_hint(std::string_view name, std::vector<std::string_view> defined) {
    const std::string word = lower_case(last_word(name));
    if (const auto* known = std::ranges::find(rewordings, word, &Pair::first);
        known != rewordings.end())
        return fmt::format("write {}", known->second);
    // Names that are merely near are other functions: expm is not exp, nor is pinv inv.
    for (const auto& [builtin, meaning] : meanings()) defined.push_back(builtin);
    for (const std::string_view candidate : defined)
        if (word.size() > 2 && is_slip_for(word, candidate))
            return fmt::format("did you mean {}?", candidate);
    return fmt::format("define it first with {0}(x) = ..., or write {0}*(...) for a product",
                       abridged(name));
}

Expr call_pointwise(Interpreter& interpreter, const OpInfo& row, std::span<const Value> arguments,
                    Span span) {
    const auto is_keyword = [](const Value& argument) {
        return argument.group(Action::keyword) != nullptr;
    };
    std::vector<Expr> operands;
    if (std::ssize(arguments) == row.arity && std::ranges::none_of(arguments, is_keyword)) {
        for (const Value& argument : arguments) operands.push_back(interpreter.tensor(argument));
        return make(row.op, operands);
    }
    if (row.op == Op::log && arguments.size() == 2 &&
        decimal_comma_hint(interpreter.source(), arguments[0].span.end).empty())
        throw Fault{arguments[1].span.begin, "log takes no base",
                    "write log(x)/log(base), log2(x) or log10(x)"};
    constexpr auto parameters = std::to_array<std::string_view>({"x", "a, b", "condition, a, b"});
    const Builtin described{row.name, parameters.at(row.arity - 1), nullptr};
    const Call call{interpreter, described, row.name, arguments, span};
    throw Fault{span.begin, fmt::format("{} takes no named arguments", row.name),
                "leave out the names"};
}

std::optional<DType> dtype_named(std::string_view word) {
    if (word == "int") return DType::i64;
    for (const DType dtype : {DType::boolean, DType::i64, DType::untyped, DType::f32, DType::f64})
        if (word == to_string(dtype)) return dtype;
    return {};
}

}  // namespace teq::language
