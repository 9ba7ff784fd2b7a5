// Writes formulas as a Python module with one function. A function of the language is called by its
// helper in helpers.py if it has one, and otherwise by its row's spelling, so sin(inv(A)) becomes
// np.sin(_inv(A)), below the definition of _inv.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/op_table.hpp>
#include <teq/print.hpp>

#include "teq/print/characters.hpp"
#include "teq/print/code_writer.hpp"

namespace teq {
namespace printing {
namespace {

constexpr std::string_view helper_source =
#include "teq/print/numpy_helpers.inc"
    ;

/// The definition of a function in helpers.py, or nothing.
std::string_view find_helper(std::string_view name) {
    const std::size_t start = helper_source.find(fmt::format("def {}(", name));
    if (start == std::string_view::npos) return {};
    const std::string_view rest = helper_source.substr(start);
    return rest.substr(0, std::min(rest.find("\n\n\n"), rest.size() - 1) + 1);
}

/// Letters to Python, none of which is another's twin under its normalisation.
bool is_python_letter(char32_t c) {
    // The first and last of each run: Latin, Greek, Cyrillic, Hebrew, Arabic, Japanese, Chinese,
    // Korean.
    constexpr std::u32string_view runs =
        U"ĀıĴľŁňŊž"
        U"ΑΡΣώ"
        U"Ѐҁ"
        U"\u05D0\u05EA"
        U"\u0621\u064A"
        U"ぁゖァヺーー"
        U"一龥"
        U"가힣";
    for (std::size_t k = 0; k < runs.size(); k += 2)
        if (c >= runs[k] && c <= runs[k + 1]) return true;
    return is_ascii_letter(c) || is_accented_letter(c);
}

/// The name if Python allows it, and otherwise one like it.
std::string python_identifier(std::string_view name) {
    constexpr std::string_view keywords =
        " False None True __debug__ and as assert async await break class continue def del elif"
        " else except finally for from global if import in is lambda nonlocal not or pass raise"
        " return try while with yield ";
    std::string identifier;
    for (const char32_t c : code_points(name)) {
        if (identifier.empty() && is_ascii_digit(c)) identifier += '_';
        identifier += is_python_letter(c) || is_ascii_digit(c) ? to_utf8(c) : "_";
    }
    const bool is_keyword = keywords.find(' ' + identifier + ' ') != std::string_view::npos;
    return identifier.empty() || is_keyword ? identifier + '_' : identifier;
}

std::string_view numpy_dtype(DType dtype) {
    switch (dtype) {
        case DType::boolean: return "bool_";
        case DType::i64: return "int64";
        case DType::f32: return "float32";
        default: return "float64";
    }
}

class ModuleWriter final : CodeWriter {
public:
    ModuleWriter(const Script& script, std::vector<Expr> inputs)
        : CodeWriter{script}, inputs_{std::move(inputs)} {
        std::vector<std::string_view> names = script.free_names();
        for (const Expr& input : inputs_) names.emplace_back(input.attribute<Symbol>().name);
        // Names that Python allows come first, so that each keeps its own.
        for (const std::string_view name : names) {
            if (!identifiers_.contains(name) && python_identifier(name) == name)
                identifiers_[name] = unused(std::string{name});
        }
        for (const std::string_view name : names)
            if (!identifiers_.contains(name)) identifiers_[name] = unused(python_identifier(name));
    }

    std::string write(std::string_view function) {
        std::set<std::string_view> open{script().free_names().begin(), script().free_names().end()};
        for (const Expr& input : inputs_) open.erase(input.attribute<Symbol>().name);
        std::vector<std::string_view> parameters;
        for (const Expr& input : inputs_) parameters.emplace_back(receive(input));
        for (const Expr& input : inputs_) read_sizes(input, open);
        for (const std::string_view size : open) parameters.emplace_back(identifiers_.at(size));

        for (const Id id : script().globals()) define(id, "    ");
        std::vector<std::string> results;
        for (const Id root : script().roots()) results.push_back(result(root));
        body_ += results.empty() ? "    return ()\n"
                                 : fmt::format("    return {}\n", fmt::join(results, ", "));

        const std::string name = python_identifier(function);
        if (globals_.contains(name))
            throw ValueError{fmt::format("the NumPy module needs the name {} for itself", name),
                             "give the function another name"};
        // What `where` leaves out may overflow or be NaN, which is no cause for a warning.
        return fmt::format("{}\n\n{}def {}({}):\n{}", preamble(),
                           selects_ ? "@np.errstate(all=\"ignore\")\n" : "", name,
                           fmt::join(parameters, ", "), body_);
    }

private:
    std::string unused(std::string identifier) {
        while (!taken_.insert(identifier).second) identifier += '_';
        return identifier;
    }

    /// A name of the module, or an alias of it if an argument hides it.
    const std::string& global(const std::string& name) {
        const auto [entry, is_new] = globals_.try_emplace(name);
        if (is_new) entry->second = unused(name);
        return entry->second;
    }

    const std::string& receive(const Expr& input) {
        const std::string& name = identifiers_.at(input.attribute<Symbol>().name);
        body_ += fmt::format("    {0} = {1}.asarray({0}, dtype={1}.{2})\n", name, global("np"),
                             numpy_dtype(input.dtype()));
        return name;
    }

    /// Reads each open size that an axis of the input settles, such as n from an axis of 2*n + 1.
    void read_sizes(const Expr& input, std::set<std::string_view>& open) {
        for (int axis = 0; axis < input.rank(); ++axis) {
            const Dim& dim = input.dim(axis);
            if (dim.terms().size() != 1) continue;
            const auto& [coefficient, factors] = dim.terms().front();
            if (factors.size() != 1 || open.erase(factors[0].name) == 0) continue;
            std::string value =
                fmt::format("{}.shape[{}]", identifiers_.at(input.attribute<Symbol>().name), axis);
            if (dim.offset() != 0)
                value +=
                    fmt::format(" {} {}", dim.offset() > 0 ? '-' : '+', std::abs(dim.offset()));
            if (coefficient != 1) value = fmt::format("({})//{}", value, coefficient);
            body_ += fmt::format("    {} = {}\n", identifiers_.at(factors[0].name), value);
        }
    }

    void define(Id id, const std::string& indent) {
        if (script().syntax().kind(id) != Kind::function) {
            body_ += fmt::format("{}{} = {}\n", indent, script().name(id), definition(id));
            return;
        }
        body_ += fmt::format("\n{}def {}:\n", indent, head(id));
        for (const Id local : script().locals(id)) define(local, indent + "    ");
        body_ += fmt::format("{}    return {}\n\n", indent, definition(id));
    }

    std::string result(Id root) {
        if (!script().syntax().traits(root).boolean) return reference(root);
        return fmt::format("{0}.asarray({1}, dtype={0}.float64)", global("np"), reference(root));
    }

    /// Adds a helper and those that it uses to the module, and tells whether there is such a one.
    bool include_helper(std::string_view name) {
        const std::string_view code = find_helper(name);
        if (code.empty() || !helpers_.emplace(code.data(), code).second) return !code.empty();
        if (code.find("special.") != std::string_view::npos) global("special");
        for (std::size_t at = 0; (at = code.find('_', at + 1)) != std::string_view::npos;)
            if (!is_ascii_letter(code[at - 1]))
                include_helper(code.substr(at, code.find_first_of("(,", at) - at));
        return true;
    }

    [[nodiscard]] std::string preamble() const {
        std::string text = "import numpy as np\n";
        if (globals_.contains("special")) text += "from scipy import special\n";
        for (const auto& [place, helper] : helpers_) text.append("\n\n").append(helper);
        for (const auto& [name, alias] : globals_)
            if (alias != name) text += fmt::format("\n{} = {}\n", alias, name);
        return text;
    }

    std::string spell_name(std::string_view name) override { return identifiers_.at(name); }

    std::string spell_constant(std::string_view name) override {
        return fmt::format("{}.{}", global("np"), name);
    }

    std::string spell_function(Id call) override {
        const Op op = script().syntax().traits(call).op;
        const std::string name{op == Op::custom ? script().syntax().text(call) : info(op).name};
        selects_ = selects_ || op == Op::where;
        if (include_helper('_' + name)) return global('_' + name);
        const std::string_view known = info(op).spelling.numpy;
        const std::size_t dot = known.find('.');
        if (known.empty()) return spell_constant(name == "concat" ? "concatenate" : name);
        return global(std::string{known.substr(0, dot)}) + std::string{known.substr(dot)};
    }

    std::pair<std::string, std::string> around_array(Id array) override {
        const DType dtype = script().syntax().traits(array).integer ? DType::i64 : DType::f64;
        return {spell_constant("array("), ", dtype=" + spell_constant(numpy_dtype(dtype)) + ')'};
    }

    [[nodiscard]] bool regroups() const override { return false; }
    [[nodiscard]] std::string_view power_sign() const override { return "**"; }

    std::vector<Expr> inputs_;
    std::map<std::string_view, std::string> identifiers_;
    std::map<std::string, std::string> globals_;
    std::set<std::string> taken_;
    /// By their places in helpers.py.
    std::map<const char*, std::string_view> helpers_;
    std::string body_;
    bool selects_ = false;
};

}  // namespace
}  // namespace printing

std::string to_numpy(std::span<const Formula> formulas, const PrintOptions& options) {
    std::vector<Expr> roots = options.inputs;
    for (const Formula& formula : formulas) roots.push_back(formula.value);
    std::vector<Expr> inputs = free_symbols(roots);
    std::vector<std::string> reserved = options.reserved;
    for (const Expr& input : inputs) reserved.push_back(input.attribute<Symbol>().name);
    const printing::Script script{printing::Audience::machine, formulas, reserved};
    return printing::ModuleWriter{script, std::move(inputs)}.write(options.function);
}

std::string to_numpy(const Expr& expr) { return to_numpy(std::array{Formula{expr}}); }

}  // namespace teq
