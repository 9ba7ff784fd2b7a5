#include "tools/derive/input/request.hpp"

#include <algorithm>
#include <cctype>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/version.hpp>

#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

constexpr std::string_view introduction = R"(Prints or evaluates the derivative of a formula.

Usage: derive [OPTIONS] PROGRAM [TARGET...]
       derive [OPTIONS] -f FILE [TARGET...]

Examples:
  derive 'sin(x)*exp(-x^2)' x                             a derivative
  derive 'x^2*y' --at x=3 --at y=2                        the value of every derivative
  derive 'A: [m, n]; x: [n]; b: [m]; sum((A @ x - b)^2)' x
                                                          a gradient, in matrix notation
  derive 'x: [n]; softmax(x)' x --format latex            a Jacobian, for a paper
  derive 'x: [n]; logsumexp(x)' x --order 2 --check       a Hessian, checked numerically
  derive -f loss.teq w --at data.npz -o gradient.npz      arrays in, arrays out
  derive 'tanh(w*x + b)' w -o graph.svg                   a picture

A program is statements, separated by ; or line ends. The last one is what is derived.
  A: [m, n]            declares a tensor; undeclared names are scalars
  r = A @ x - b        names an expression, which can also be a TARGET
  f(h, x) = tanh(h*x)  defines a function
Expressions are NumPy's, with ^ for powers. Without a TARGET, every variable is one.
)";

constexpr std::string_view conclusion = R"(
Exit status: 0 on success, 1 if --check fails, 2 for anything wrong with the input.
The manual page derive(1) lists the functions.
)";

void add_options(CLI::App& app, Request& request, std::vector<std::string> formats) {
    const auto choice = [&](const std::string& name, std::vector<std::string> words,
                            const std::string& description,
                            const std::function<void(const std::string&)>& set) {
        const std::string shown = CLI::detail::join(words, "|");
        app.add_option_function<std::string>(name, set, description)
            ->check(CLI::IsMember(std::move(words)))
            ->option_text(shown);
    };
    const auto repeated = [&](const std::string& name, std::vector<std::string>& list,
                              const std::string& description) {
        return app.add_option(name, list, description)->allow_extra_args(false);
    };

    app.add_option("-f,--file", request.file,
                   "Read a program or a .onnx model; - is standard input")
        ->option_text("FILE");
    app.add_option("--order", request.order,
                   "Take the N-th derivative (1); 0 is the formula itself")
        ->option_text("N");
    app.add_flag("--with-value", request.with_value,
                 "Give the formula itself too, as a first result");
    choice("--format", std::move(formats), "What to write (text)",
           [&](const std::string& word) { request.format = word; });
    app.add_option("-o,--output", request.output, "Write there, in the format of the extension")
        ->option_text("FILE");
    repeated("--at", request.values,
             "Evaluate at a number, a list, or a .npy or .csv file;\n--at FILE.npz or FILE.csv "
             "gives arrays or columns by name")
        ->option_text("NAME=VALUE");
    repeated("--size", request.sizes, "Fix a named size")->option_text("NAME=N");
    choice("--dtype", {"f64", "f32"}, "The type of the variables (f64)",
           [&](const std::string& word) {
               request.dtype = word == "f32" ? teq::DType::f32 : teq::DType::f64;
           });
    choice("--backend", {"auto", "reference", "native"},
           "Plain loops or compiled code (whichever answers sooner)", [&](const std::string& word) {
               if (word != "auto")
                   request.backend =
                       word == "native" ? teq::Backend::native : teq::Backend::reference;
           });
    app.add_option("--threads", request.threads, "Use at most N threads (all cores)")
        ->option_text("N");
    app.add_option("--name", request.function_name, "Name the NumPy or C function (derivative)")
        ->option_text("NAME");
    app.add_flag("--training", request.training, "Seed a model's one output with ones");
    repeated("--split", request.split, "Write a model's forward and backward passes apart")
        ->expected(2)
        ->option_text("FORWARD BACKWARD");
    app.add_flag("--raw", request.raw, "Do not simplify");
    app.add_flag("--steps", request.steps, "Show each rewrite, on standard error");
    app.add_flag("--stages", request.stages, "Show the compiler's stages, on standard error");
    app.add_flag("--check", request.check, "Compare with finite differences");
    app.add_flag("--time", request.time, "Report the seconds of each phase, on standard error");
    app.set_version_flag(
        "--version",
        fmt::format("derive {}.{}.{}", TEQ_VERSION_MAJOR, TEQ_VERSION_MINOR, TEQ_VERSION_PATCH),
        "Show the version");
}

/// Whether this is meant as an option, known or not. `-x^2` and `--x` are programs.
bool is_option(const CLI::App& app, const std::string& name) {
    const auto in_word = [](unsigned char c) { return std::isalpha(c) != 0 || c == '-'; };
    if (name.starts_with("--")) return name.size() > 3 && std::ranges::all_of(name, in_word);
    return name.size() == 2 && name[0] == '-' && app.get_option_no_throw(name) != nullptr;
}

/// Parses the options and returns the other arguments, which CLI11 would misread if they start
/// with a minus sign or a square bracket.
std::vector<std::string> parse_options(CLI::App& app, std::span<char* const> arguments) {
    std::vector<std::string> options;
    std::vector<std::string> others;
    for (auto next = arguments.begin(); next != arguments.end();) {
        const std::string argument = *next++;
        const std::string name =
            argument.starts_with("--") ? argument.substr(0, argument.find('=')) : argument;
        if (argument == "--") {
            others.insert(others.end(), next, arguments.end());
            break;
        }
        if (!is_option(app, name)) {
            others.push_back(argument);
            continue;
        }
        const CLI::Option* option = app.get_option_no_throw(name);
        if (option == nullptr)
            throw teq::Error{"there is no option " + name, "derive --help lists them"};
        options.push_back(argument);
        if (option->get_items_expected_max() == 0 || name != argument) continue;
        const int count = option->get_items_expected_min();
        if (arguments.end() - next < count)
            throw teq::Error{name + (count == 1 ? " needs a value" : " needs two values"),
                             "write " + name + " " + option->get_option_text()};
        options.insert(options.end(), next, next + count);
        next += count;
    }
    std::ranges::reverse(options);
    app.parse(options);
    return others;
}

void check_ranges(const CLI::App& app, const Request& request) {
    if (request.order < 0) throw teq::ValueError{"--order cannot be negative"};
    if (request.order > max_order)
        throw teq::LimitError{"--order is above " + std::to_string(max_order) +
                              ", which is the limit"};
    if (app.count("--threads") != 0 && request.threads < 1)
        throw teq::ValueError{"--threads must be at least 1"};
    if (request.stages && (app.count("--at") == 0 || request.backend == teq::Backend::reference))
        throw teq::ValueError{"--stages shows how values are compiled",
                              "give values with --at, and leave out --backend reference"};
    if (!request.split.empty() && (!request.output.empty() || !request.format.empty()))
        throw teq::ValueError{"--split names the files to write, so it takes no -o or --format"};
    if (std::ranges::count(request.split, "-") > 0)
        throw teq::ValueError{"--split writes two files, and not standard output"};
    const std::string& function = request.function_name;
    const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (function.empty() || std::isdigit(static_cast<unsigned char>(function[0])) != 0 ||
        !std::ranges::all_of(function, in_name))
        throw teq::ValueError{
            "--name must be letters, digits and _, and cannot start with a digit"};
    for (const char* name : {"--file", "--output"})
        if (app.count(name) != 0 && app.get_option(name)->results().front().empty())
            throw teq::ValueError{std::string{name} + " needs the name of a file"};
}

}  // namespace

std::optional<Request> read_request(std::span<char* const> arguments,
                                    std::vector<std::string> formats) {
    Request request;
    CLI::App app;
    app.set_help_flag("-h,--help", "Show this help");
    add_options(app, request, std::move(formats));
    try {
        request.targets = parse_options(app, arguments);
    } catch (const CLI::CallForHelp&) {
        CLI::Formatter formatter;
        formatter.column_width(24);
        print_result(std::string{introduction} +
                     formatter.make_groups(&app, CLI::AppFormatMode::Normal) +
                     std::string{conclusion});
        return {};
    } catch (const CLI::CallForVersion& version) {
        print_result(std::string{version.what()} + '\n');
        return {};
    } catch (const CLI::ParseError& error) {
        throw teq::Error{error.what(), "derive --help lists the options"};
    }
    check_ranges(app, request);
    if (request.stages) request.backend = teq::Backend::native;
    request.with_value |= request.order == 0;
    if (request.output == "-") request.output.clear();
    if (!request.file.empty()) return request;
    if (request.targets.empty())
        throw teq::Error{"there is no program",
                         "try derive 'sin(x)*exp(-x^2)' x, or derive --help"};
    request.program = std::move(request.targets.front());
    request.targets.erase(request.targets.begin());
    return request;
}

}  // namespace command
