#include "tools/derive/input/inputs.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <ranges>

#include <fmt/format.h>

#include <teq/attribute.hpp>
#include <teq/graph.hpp>
#include <teq/io.hpp>
#include <teq/simplify.hpp>

#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

struct Assignment {
    std::string name;
    std::string value;
};

std::string trimmed(std::string text) {
    text.erase(text.find_last_not_of(" \t") + 1);
    return text.erase(0, text.find_first_not_of(" \t"));
}

/// Whether a variable or a size has this name.
bool has_name(const teq::Program& program, const std::string& name) {
    return std::ranges::binary_search(program.symbols, name, {}, name_of) ||
           std::ranges::binary_search(program.sizes, name);
}

/// Splits at the first equals sign, unless a longer name of the program has one in it.
Assignment split_assignment(const teq::Program& program, const std::string& argument,
                            std::string_view option, std::string hint) {
    std::size_t equals = argument.find('=');
    for (std::size_t next = equals; next != std::string::npos; next = argument.find('=', next + 1))
        if (has_name(program, argument.substr(0, next))) equals = next;
    if (equals == std::string::npos || equals == 0)
        throw teq::ValueError{
            fmt::format("{} needs NAME=VALUE, but was given {}", option, argument),
            std::move(hint)};
    return {trimmed(argument.substr(0, equals)), trimmed(argument.substr(equals + 1))};
}

void set_size(teq::Sizes& sizes, const Assignment& given) {
    std::int64_t size = -1;
    const char* const end = given.value.data() + given.value.size();
    if (std::from_chars(given.value.data(), end, size).ptr != end || size < 0)
        throw teq::ValueError{fmt::format("the size {} must be a whole number from 0 up, but is {}",
                                          given.name, given.value)};
    if (sizes.try_emplace(given.name, size).first->second != size)
        throw teq::ValueError{fmt::format("the size {} is given as {} and as {}", given.name,
                                          sizes[given.name], size)};
}

/// Appends the entries of x if it is a whole number, or lists of whole numbers.
bool append_integers(const teq::Expr& x, std::vector<std::int64_t>& entries) {
    const auto append = [&](const teq::Number& number) {
        if (!number.is_integer()) return false;
        if (!number.to_integer()) throw teq::ValueError{"no i64 holds " + number.to_string()};
        entries.push_back(*number.to_integer());
        return true;
    };
    if (x.op() == teq::Op::constant) return append(x.attribute<teq::Number>());
    if (x.op() == teq::Op::literal)
        return std::ranges::all_of(x.attribute<teq::Literal>().values, append,
                                   teq::Number::from_double);
    return x.op() == teq::Op::stack && x.attribute<teq::Along>().axes.front() == 0 &&
           std::ranges::all_of(x.operands(),
                               [&](const teq::Expr& row) { return append_integers(row, entries); });
}

/// A formula without variables, such as `pi/2`.
std::optional<teq::Tensor> constant_value(const std::string& text, teq::DType dtype) {
    try {
        const teq::Program formula = teq::parse(text);
        if (!formula.symbols.empty() || formula.root.dtype() == teq::DType::tuple) return {};
        // Constants are evaluated in double, but simplifying keeps 10^18 + 1 exact.
        std::vector<std::int64_t> entries;
        if (dtype != teq::DType::i64 || !append_integers(teq::simplify(formula.root), entries))
            return teq::evaluate(formula.root);
        teq::Tensor value{dtype, teq::extents(formula.root.shape())};
        std::ranges::copy(entries, value.data<std::int64_t>().begin());
        return value;
    } catch (const teq::Error&) {
        return {};
    }
}

/// Whether the text ends in an extension of three letters, which no number or formula does.
bool names_a_file(const std::string& text) {
    const std::string extension = extension_of(text);
    return extension.size() == 4 &&
           std::all_of(extension.begin() + 1, extension.end(),
                       [](unsigned char c) { return std::isalpha(c) != 0; });
}

teq::Tensor read_value(const Assignment& given, const teq::Expr& variable) {
    if (names_a_file(given.value))
        return teq::read_tensor(given.value, variable.rank(), variable.dtype());
    try {
        return teq::parse_tensor(given.value, variable.dtype());
    } catch (const teq::ValueError& error) {
        if (std::optional<teq::Tensor> value = constant_value(given.value, variable.dtype()))
            return std::move(*value);
        throw teq::ValueError{
            fmt::format("cannot read the value of {}: {}", given.name, error.what()),
            given.value.find('=') == std::string::npos ? error.hint()
                                                       : "give each name its own --at"};
    }
}

void read_assignment(const teq::Program& program, const std::string& argument, Inputs& inputs) {
    const Assignment given =
        split_assignment(program, argument, "--at",
                         "write --at x=2, --at x=[1,2], --at x=file.csv or --at file.npz");
    if (std::ranges::binary_search(program.sizes, given.name)) {
        set_size(inputs.sizes, given);
        return;
    }
    const teq::Expr variable = program.find(given.name);
    if (variable.op() != teq::Op::symbol || name_of(variable) != given.name)
        throw teq::ValueError{
            fmt::format("{} cannot be given a value, since the program defines it", given.name),
            "remove the definition, or give values to what it is made of"};
    teq::Tensor value = read_value(given, variable);
    if (inputs.values.find(variable) == nullptr) inputs.values.set(variable, std::move(value));
}

}  // namespace

const std::string& name_of(const teq::Expr& symbol) { return symbol.attribute<teq::Symbol>().name; }

teq::Sizes read_sizes(const teq::Program& program, std::span<const std::string> arguments) {
    teq::Sizes sizes;
    for (const std::string& argument : arguments) {
        const Assignment given = split_assignment(program, argument, "--size", "write --size n=3");
        if (!std::ranges::binary_search(program.sizes, given.name)) {
            std::string names;
            for (const std::string& name : program.sizes)
                names += (names.empty() ? "its sizes are " : ", ") + name;
            throw teq::ValueError{"the program has no size " + given.name,
                                  names.empty() ? "declare one, as in x: [n]" : names};
        }
        set_size(sizes, given);
    }
    return sizes;
}

Inputs read_values(const teq::Program& program, std::span<const std::string> arguments,
                   teq::Sizes known) {
    Inputs inputs{{}, std::move(known)};
    // Backwards, so that a column or an array that a later --at replaces is never looked at.
    for (const std::string& argument : std::views::reverse(arguments)) {
        if (!names_a_file(argument) ||
            (argument.find('=') != std::string::npos && !std::filesystem::exists(argument))) {
            read_assignment(program, argument, inputs);
            continue;
        }
        const std::vector<teq::Expr> open = unbound_symbols(program.symbols, inputs);
        if (open.empty() && std::filesystem::exists(argument)) continue;
        const teq::Bindings read = teq::read_bindings(argument, open);
        for (const auto& [name, value] : read.by_name()) inputs.values.set(name, value);
    }
    return inputs;
}

Inputs read_inputs(const teq::Program& program, std::span<const std::string> arguments,
                   teq::Sizes known) {
    Inputs inputs = read_values(program, arguments, std::move(known));
    std::vector<teq::Expr> bound;
    std::ranges::copy_if(program.symbols, std::back_inserter(bound), [&](const teq::Expr& symbol) {
        return inputs.values.find(symbol) != nullptr;
    });
    inputs.sizes = teq::infer_sizes(bound, inputs.values, inputs.sizes);
    return inputs;
}

void protect_input(const Request& request, const std::string& path) {
    std::vector<std::string> outputs = request.split;
    outputs.push_back(request.output);
    // The weights of a large model are written beside it.
    if (extension_of(request.file) == ".onnx")
        for (const std::string& model : std::vector{outputs}) outputs.push_back(model + ".data");
    for (const std::string& output : outputs)
        if (std::error_code ignored; std::filesystem::is_regular_file(output, ignored) &&
                                     std::filesystem::equivalent(output, path, ignored))
            throw teq::FileError{
                fmt::format("{} would be overwritten, but this call reads it", output),
                "write to another file"};
}

void protect_inputs(const Request& request) {
    protect_input(request, request.file == "-" ? "/dev/stdin" : request.file);
    // Names and paths can both have an equals sign in them.
    for (const std::string& argument : request.values)
        for (std::size_t start = 0; start <= argument.size();
             start = std::min(argument.find('=', start), argument.size()) + 1)
            if (const std::string path = trimmed(argument.substr(start)); names_a_file(path))
                protect_input(request, path);
}

std::vector<teq::Expr> unbound_symbols(std::span<const teq::Expr> roots, const Inputs& inputs) {
    std::vector<teq::Expr> symbols = teq::free_symbols(roots);
    std::erase_if(symbols,
                  [&](const teq::Expr& symbol) { return inputs.values.find(symbol) != nullptr; });
    return symbols;
}

void require_values(std::span<const teq::Expr> roots, const Inputs& inputs) {
    constexpr std::size_t most_named = 8;
    const std::vector<teq::Expr> missing = unbound_symbols(roots, inputs);
    if (missing.empty()) return;
    std::string names;
    for (std::size_t k = 0; k < std::min(missing.size(), most_named); ++k)
        names += (k == 0 ? "" : ", ") + name_of(missing[k]);
    if (missing.size() > most_named)
        names += fmt::format(" and {} more", missing.size() - most_named);
    throw teq::ValueError{"there is no value for " + names,
                          fmt::format("give one with --at {}={}", name_of(missing[0]),
                                      missing[0].rank() == 0 ? "NUMBER" : "LIST, or from a file")};
}

}  // namespace command
