#include "evaluation.hpp"

#include <teq/compile.hpp>
#include <teq/graph.hpp>

#include "diagnostics.hpp"

namespace command {
namespace {

void require_sizes(const teq::Shape& shape) {
    for (const teq::Dim& size : shape)
        if (const std::vector<std::string> open = size.names(); !open.empty())
            throw teq::ValueError{
                "there is no value for the size " + open.front(),
                "give one with --size " + open.front() + "=N, or give a tensor that has it"};
}

std::vector<teq::Tensor> run_reference(Job& job, const std::vector<teq::Expr>& roots) {
    const auto run = [&] { return teq::evaluate(roots, job.inputs().values, job.inputs().sizes); };
    std::vector<teq::Tensor> results = run();
    if (job.request().time) job.stopwatch().time_runs(run);
    return results;
}

std::vector<teq::Tensor> run_native(Job& job, const std::vector<teq::Expr>& roots) {
    const Request& request = job.request();
    const std::vector<teq::Expr> symbols = teq::free_symbols(roots);
    teq::CompileOptions options{job.inputs().sizes, request.threads, !request.raw};
    if (request.stages) options.on_stage = report_stage;
    const teq::Executable executable = job.stopwatch().time(
        Phase::compile, [&] { return teq::compile(symbols, roots, options).executable(); });
    if (!request.raw)
        job.stopwatch().move(executable.simplify_seconds(), Phase::compile, Phase::simplify);

    std::vector<teq::Tensor> converted;
    std::vector<const void*> inputs;
    for (const teq::Expr& symbol : symbols) {
        const teq::Tensor* value = job.inputs().values.find(symbol);
        if (value->dtype() != symbol.dtype())
            value = &converted.emplace_back(value->cast(symbol.dtype()));
        inputs.push_back(value->bytes().data());
    }
    std::vector<teq::Tensor> results;
    std::vector<void*> outputs;
    for (const teq::Type& type : executable.output_types())
        outputs.push_back(results
                              .emplace_back(teq::Tensor::uninitialized(
                                  type.dtype, teq::extents(type.shape), "the result"))
                              .bytes()
                              .data());

    const auto run = [&] { executable.run(inputs, outputs); };
    run();
    if (request.time) job.stopwatch().time_runs(run);
    return results;
}

std::vector<teq::Tensor> run_either(Job& job, const std::vector<teq::Expr>& raw,
                                    const std::function<std::vector<teq::Expr>()>& simplified) {
    // A variable without a value may yet cancel, and only our own simplifying can show its steps.
    const bool simplify_first = job.request().steps || !unbound_symbols(raw, job.inputs()).empty();
    const std::vector<teq::Expr> roots = simplify_first ? simplified() : raw;
    if (simplify_first) require_values(roots, job.inputs());
    for (const teq::Expr& root : roots) require_sizes(root.shape());

    const Backend backend = job.request().backend;
    const bool native = backend == Backend::automatic
                            ? teq::is_worth_compiling(roots, job.inputs().sizes)
                            : backend == Backend::native;
    std::vector<teq::Tensor> results =
        native ? run_native(job, roots) : run_reference(job, simplify_first ? roots : simplified());

    // A constant result has no type of its own.
    for (std::size_t k = 0; k < results.size(); ++k)
        if (roots[k].dtype() == teq::DType::untyped)
            results[k] = results[k].cast(job.request().dtype);
    return results;
}

}  // namespace

std::vector<teq::Tensor> evaluate(Job& job) {
    return run_either(job, job.derivatives(teq::Goal::work),
                      [&] { return job.simplified(teq::Goal::work); });
}

std::vector<teq::Tensor> evaluate(Job& job, const std::vector<teq::Expr>& raw) {
    return run_either(job, raw, [&] { return job.simplify(raw, {teq::Goal::work}); });
}

}  // namespace command
