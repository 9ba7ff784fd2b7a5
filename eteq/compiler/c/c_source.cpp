// The C back end. It runs the compiler without vectors or threads, and puts the file together: a
// comment on the arguments, the includes, the helpers, and the function. For y = sin(x) that is
//
//     void derivative(const double* x, double* y) { y[0] = sin(x[0]); }

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/c_source.hpp>
#include <teq/error.hpp>

#include "eteq/compiler/c/body.hpp"
#include "eteq/compiler/c/scalar_pools.hpp"
#include "eteq/compiler/c/text.hpp"
#include "eteq/compiler/emit/emit.hpp"
#include "eteq/compiler/pipeline.hpp"
#include "eteq/compiler/schedule/passes.hpp"

namespace teq {
namespace c_source {
namespace {

struct Argument {
    const compiler::Buffer* buffer;
    std::string name;

    [[nodiscard]] bool is_input() const { return buffer->kind == compiler::Buffer::Kind::input; }
    [[nodiscard]] std::string declaration() const {
        return fmt::format("{}{}* {}", is_input() ? "const " : "", type_name(buffer->dtype), name);
    }
};

void require_sizes(std::span<const Expr> inputs, const Sizes& sizes) {
    for (const Expr& input : inputs)
        for (const Dim& size : input.shape())
            for (const std::string& name : size.names())
                if (!sizes.contains(name))
                    throw ValueError{fmt::format("the size {} has no value", name),
                                     "C code is for fixed sizes, so give each one a number"};
}

/// The inputs, then the outputs.
std::vector<Argument> arguments_of(const compiler::Program& program, const CSourceOptions& options,
                                   Names& names) {
    std::vector<Argument> arguments;
    std::vector<std::string> wanted;
    for (const compiler::Buffer& buffer : program.buffers) {
        if (buffer.kind == compiler::Buffer::Kind::input)
            wanted.push_back(buffer.origin.attribute<Symbol>().name);
        else if (buffer.kind != compiler::Buffer::Kind::output)
            continue;
        else if (buffer.source < std::ssize(options.output_names) &&
                 !options.output_names[buffer.source].empty())
            wanted.push_back(options.output_names[buffer.source]);
        else
            wanted.emplace_back("result");
        arguments.push_back({&buffer, {}});
    }
    for (std::size_t k = 0; std::string & name : names.claim_all(wanted))
        arguments[k++].name = std::move(name);
    return arguments;
}

std::string opening_comment(const std::string& function, std::span<const Argument> arguments,
                            const Body& body) {
    std::size_t width = 0;
    for (const Argument& argument : arguments) width = std::max(width, argument.name.size());
    std::string comment = fmt::format(
        "/* {}, written by teq. Arrays are row-major, and no output may overlap another array.\n"
        " *\n",
        function);
    for (const Argument& argument : arguments) {
        comment += fmt::format(" *   {:3}  {:{}}  {}", argument.is_input() ? "in" : "out",
                               argument.name, width, type_name(argument.buffer->dtype));
        for (const std::int64_t size : argument.buffer->extents)
            comment += fmt::format("[{}]", size);
        comment += '\n';
    }
    if (!body.fail.empty()) comment += " *\n";
    if (body.heap_bytes > 0)
        comment += fmt::format(
            " * Without {} bytes from malloc, it sets errno to ENOMEM and real outputs to NaN.\n",
            body.heap_bytes);
    if (body.checks_indices)
        comment +=
            " * If an index is out of range, it sets errno to EINVAL and real outputs to NaN.\n";
    if (body.checks_limits)
        comment +=
            " * If a loop passes its limit, it sets errno to EINVAL and real outputs to NaN.\n";
    return comment + " */\n";
}

/// The headers for the words that the code uses.
std::string includes_for(const std::string& code) {
    const auto include_if = [&](std::string_view header, auto... words) {
        const bool needed = ((code.find(words) != std::string::npos) || ...);
        return needed ? fmt::format("#include <{}>\n", header) : "";
    };
    return include_if("errno.h", "errno") + include_if("float.h", "DBL_", "FLT_") +
           "#include <math.h>\n" + include_if("stdbool.h", "bool", "true", "false") +
           include_if("stdint.h", "int64_t") + include_if("stdlib.h", "malloc");
}

std::string failure_function(const std::string& name, std::span<const Argument> arguments,
                             Names& names) {
    const std::string cause = names.claim("cause");
    const std::string counter = names.counter(0);
    std::string head = fmt::format("static void {}(int {}", name, cause);
    Lines fills{1};
    for (const Argument& argument : arguments) {
        if (argument.is_input()) continue;
        const DType dtype = argument.buffer->dtype;
        head += ", " + argument.declaration();
        fills.add(fmt::format("for (int64_t {0} = 0; {0} < {1}; ++{0}) {2}[{0}] = {3};", counter,
                              argument.buffer->size(), argument.name,
                              is_real(dtype)        ? "NAN"
                              : dtype == DType::i64 ? "INT64_MIN"
                                                    : "false"));
    }
    Lines lines;
    lines.open(head + ')');
    return fmt::format("\n{}{}    errno = {};\n}}\n", lines.text(), fills.text(), cause);
}

std::string write_file(const compiler::Program& program, const CSourceOptions& options,
                       Names& names) {
    const std::vector<Argument> arguments = arguments_of(program, options, names);
    std::vector<std::string> buffers(program.buffers.size());
    std::vector<std::string> declarations;
    for (const Argument& argument : arguments) {
        buffers[argument.buffer - program.buffers.data()] = argument.name;
        declarations.push_back(argument.declaration());
    }
    if (declarations.empty()) declarations.emplace_back("void");

    Helpers helpers{options.name, names};
    const Body body = write_body(program, std::move(buffers), options.name, names, helpers);
    Lines head;
    head.open(fmt::format("void {}({})", options.name, fmt::join(declarations, ", ")));

    std::string code = helpers.definitions() + body.parts;
    if (!body.fail.empty()) code += failure_function(body.fail, arguments, names);
    code += '\n' + head.text() + body.code + "}\n";
    return opening_comment(options.name, arguments, body) + includes_for(code) + code;
}

}  // namespace
}  // namespace c_source

std::string to_c(std::vector<Expr> inputs, std::vector<Expr> outputs,
                 const CSourceOptions& options) {
    c_source::Names names{options.name};
    const compiler::Source source = compiler::make_source(std::move(inputs), std::move(outputs));
    c_source::require_sizes(source.inputs, options.sizes);
    static constexpr std::array passes{compiler::Pass{"lay out", compiler::lay_out_row_major}};
    const compiler::Target scalar{passes};
    const compiler::Source prepared =
        compiler::prepare(source, {.sizes = options.sizes, .simplify = options.simplify}, scalar);
    compiler::Program program = compiler::build_program(prepared, scalar);
    c_source::pool_scalars(program);
    compiler::place_buffers(program);
    return c_source::write_file(program, options, names);
}

}  // namespace teq
