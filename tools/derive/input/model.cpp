#include "tools/derive/input/model.hpp"

#include <set>

#include <teq/graph.hpp>

#include "tools/derive/system/stopwatch.hpp"
#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

namespace onnx = teq::onnx;

teq::Program declared_program(std::vector<teq::Expr> symbols) {
    teq::Program program{.root = {},
                         .symbols = teq::free_symbols(symbols),
                         .sizes = {},
                         .definitions = {},
                         .notes = {}};
    std::set<std::string> sizes;
    for (const teq::Expr& symbol : symbols)
        for (const teq::Dim& size : symbol.shape())
            for (const std::string& name : size.names()) sizes.insert(name);
    program.sizes.assign(sizes.begin(), sizes.end());
    return program;
}

/// Reads --size and --at by the names and ranks that the model declares. Importing checks the rest.
Inputs read_model_inputs(const Request& request, const onnx::NodeGraph& graph) {
    std::map<std::string, std::size_t> ranks;
    std::set<std::string> integers;
    std::vector<teq::Expr> declared;
    for (const onnx::ValueInfo& input : graph.inputs) {
        if (input.element == onnx::ElementType::string) continue;
        ranks[input.name] = input.shape ? input.shape->size() : 0;
        if (input.element == onnx::ElementType::i64 || input.element == onnx::ElementType::u64)
            integers.insert(input.name);
        if (input.shape) declared.push_back(teq::symbol(input.name, onnx::named_shape(input)));
    }
    for (const onnx::Array& weight : graph.initializers) ranks[weight.name] = weight.extents.size();
    for (const onnx::ValueInfo& output : graph.outputs)
        ranks["grad_in@" + output.name] = output.shape ? output.shape->size() : 0;

    std::vector<teq::Expr> symbols;
    for (const auto& [name, rank] : ranks)
        symbols.push_back(
            teq::symbol(name, onnx::named_shape({.name = name, .shape = teq::Shape(rank, -1)}),
                        integers.contains(name) ? teq::DType::i64 : teq::DType::f64));
    return {read_values(declared_program(symbols), request.values, {}).values,
            read_sizes(declared_program(declared), request.sizes)};
}

onnx::Model read_protected_model(const Request& request) {
    onnx::Model model = onnx::read_model(request.file);
    for (const std::filesystem::path& file : model.data_files) protect_input(request, file);
    return model;
}

onnx::GradientOptions gradient_options(const Request& request, const Inputs& inputs) {
    if (request.order > 1)
        throw teq::UnsupportedError{"a model is derived once at a time",
                                    "derive the gradient model again"};
    if (request.with_value && request.order > 0)
        throw teq::ValueError{"a model's gradient comes with its outputs anyway",
                              "leave --with-value out"};
    if (request.check) throw teq::UnsupportedError{"--check works on programs, and not on models"};
    return {request.targets, request.training, !request.raw, {inputs.sizes, &inputs.values}};
}

}  // namespace

bool names_a_model(const Request& request) { return extension_of(request.file) == ".onnx"; }

void write_gradient_model(const Request& request) {
    if (request.order == 0)
        throw teq::ValueError{"at --order 0 there is no gradient model to write"};
    if (!request.values.empty())
        throw teq::ValueError{"a gradient model holds no values of --at",
                              "write a .npz file for the values, or fix a size with --size"};
    Stopwatch stopwatch;
    const onnx::Model model =
        stopwatch.time(Phase::parse, [&] { return read_protected_model(request); });
    const Inputs inputs = read_model_inputs(request, model.graph);
    const onnx::GradientOptions options = gradient_options(request, inputs);
    if (!request.split.empty()) {
        onnx::write_passes(request.split[0], request.split[1], stopwatch.time(Phase::derive, [&] {
            return onnx::split_gradient_model(model, options);
        }));
    } else {
        const onnx::Model gradient =
            stopwatch.time(Phase::derive, [&] { return onnx::gradient_model(model, options); });
        if (request.output.empty())
            print_result(onnx::to_bytes(gradient));
        else
            onnx::write_model(request.output, gradient);
    }
    if (request.time) print_remark(stopwatch.to_json());
}

ModelResults read_model_results(const Request& request) {
    const onnx::Model model = read_protected_model(request);
    const Inputs given = read_model_inputs(request, model.graph);
    const onnx::GradientOptions options = gradient_options(request, given);
    onnx::Computation whole = request.order == 0 ? onnx::import_model(model, options.import)
                                                 : onnx::import_gradient(model, options);
    if (whole.outputs.empty()) throw teq::ValueError{"the model has no output"};

    std::vector<teq::Expr> roots = whole.inputs;
    std::set<std::string> names;
    for (const auto& [name, value] : whole.outputs) {
        roots.push_back(value);
        names.insert(name);
    }
    ModelResults read{whole.outputs,
                      declared_program(teq::free_symbols(roots)),
                      {},
                      {std::move(whole.weights), {}}};
    read.program.root = whole.outputs.front().value;
    for (const auto& [name, value] : given.values.by_name()) read.inputs.values.set(name, value);
    std::vector<teq::Expr> bound;
    for (const teq::Expr& symbol : read.program.symbols) {
        if (names.contains("grad_out@" + name_of(symbol))) read.targets.push_back(symbol);
        if (read.inputs.values.find(symbol) != nullptr) bound.push_back(symbol);
    }
    read.inputs.sizes = teq::infer_sizes(bound, read.inputs.values);
    return read;
}

}  // namespace command
