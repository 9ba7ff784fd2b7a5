// Evaluates roots once, by the evaluator that will answer sooner. A product of two large matrices
// is compiled, and a long chain of scalars is not. The costs of both ways are estimated in steps of
// the reference evaluator, one step being about one element of one node.

#include <algorithm>

#include <teq/compute.hpp>
#include <teq/graph.hpp>
#include <teq/op_table.hpp>
#include <teq/simplify.hpp>
#include <teq/transform.hpp>

namespace teq {
namespace {

/// What compiling costs: once, for each scalar node, and for each node that needs a loop.
constexpr double compile_steps = 2'000'000;
constexpr double compile_steps_per_scalar = 1'000;
constexpr double compile_steps_per_tensor = 25'000;

double entry_count(const Shape& shape, const Sizes& sizes) {
    double count = 1;
    for (const Dim& size : shape)
        count *= static_cast<double>(size.bind(sizes).literal().value_or(1));
    return count;
}

/// Roughly how many steps plain loops need for a graph.
double reference_steps(const Graph& graph, const Sizes& sizes) {
    constexpr double steps_per_node = 20;
    double steps = 0;
    for (const Expr& node : graph) {
        steps += steps_per_node + entry_count(node.shape(), sizes);
        if (node.op() == Op::einsum) {
            steps += entry_count(node.attribute<Contraction>().sizes, sizes);
        } else if (node.op() == Op::scan) {
            const auto& loop = node.attribute<Loop>();
            steps += entry_count({loop.length}, sizes) * reference_steps(Graph{loop.body}, sizes);
        } else if (node.op() == Op::conv) {
            const auto& form = node.attribute<Convolution>();
            steps += entry_count(form.input, sizes) * entry_count(form.filter, sizes) /
                     std::max(entry_count({form.input[1]}, sizes), 1.0);
        } else if (node.info().family == Family::linear_algebra) {
            steps += entry_count(node.operand(0).shape(), sizes) *
                     entry_count({node.operand(0).dim(-1)}, sizes);
        }
    }
    return steps;
}

double compiler_steps(const Graph& graph) {
    double steps = 0;
    for (const Expr& node : graph) {
        steps += node.rank() == 0 ? compile_steps_per_scalar : compile_steps_per_tensor;
        if (node.op() == Op::scan) steps += compiler_steps(Graph{node.attribute<Loop>().body});
    }
    return steps;
}

bool is_worth_compiling(const Graph& graph, const Sizes& sizes) {
    return reference_steps(graph, sizes) > compile_steps + compiler_steps(graph);
}

std::vector<Tensor> run_native(const Executable& code, const std::vector<Expr>& symbols,
                               const Bindings& values, const ComputeOptions& options) {
    std::vector<Tensor> converted;
    std::vector<const void*> inputs;
    for (const Expr& symbol : symbols) {
        const Tensor* value = values.find(symbol);
        const DType dtype = code.input_types()[inputs.size()].dtype;
        if (value->dtype() != dtype) value = &converted.emplace_back(value->cast(dtype));
        inputs.push_back(value->bytes().data());
    }
    std::vector<Tensor> results;
    std::vector<void*> outputs;
    for (const Type& type : code.output_types()) {
        results.push_back(Tensor::uninitialized(type.dtype, extents(type.shape), "the result"));
        outputs.push_back(results.back().bytes().data());
    }
    options.runner(&code, [&] { code.run(inputs, outputs); });
    return results;
}

}  // namespace

std::vector<Tensor> compute(const std::vector<Expr>& roots, const Bindings& values,
                            const ComputeOptions& options) {
    const std::vector<Expr> symbols = free_symbols(roots);
    const Sizes sizes = infer_sizes(symbols, values, options.compile.sizes);
    std::vector<Tensor> results;
    if (options.backend == Backend::native ||
        (options.backend == Backend::automatic &&
         is_worth_compiling(Graph{inline_calls(roots)}, sizes))) {
        results = run_native(compile(symbols, roots, options.compile).executable(sizes), symbols,
                             values, options);
    } else {
        const std::vector<Expr> ready = !options.compile.simplify ? roots
                                        : options.simplify        ? options.simplify(roots)
                                                                  : final_form(roots, {Goal::work});
        options.runner(nullptr, [&] { results = evaluate(ready, values, sizes); });
    }
    for (std::size_t k = 0; k < results.size(); ++k)
        if (roots[k].dtype() == DType::untyped) results[k] = results[k].cast(options.dtype);
    return results;
}

}  // namespace teq
