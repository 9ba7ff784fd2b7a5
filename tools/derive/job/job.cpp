#include "tools/derive/job/job.hpp"

#include <set>

#include <fmt/format.h>

#include <teq/compute.hpp>
#include <teq/transform.hpp>

#include "tools/derive/input/model.hpp"
#include "tools/derive/job/trace.hpp"
#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

void require_sizes(const teq::Shape& shape) {
    for (const teq::Dim& size : shape)
        if (const std::vector<std::string> open = size.names(); !open.empty())
            throw teq::ValueError{
                "there is no value for the size " + open.front(),
                "give one with --size " + open.front() + "=N, or give a tensor that has it"};
}

}  // namespace

Job::Job(Request request) : request_{std::move(request)} {
    if (names_a_model(request_)) {
        read_model();
        return;
    }
    const std::string text = request_.file.empty() ? request_.program : read_program(request_.file);
    program_ = stopwatch_.time(Phase::parse, [&] { return teq::parse(text, {request_.dtype}); });
    for (const std::string& note : program_.notes) print_remark("note: " + note);
    if (program_.root.dtype() == teq::DType::tuple)
        throw teq::ShapeError{
            "the program gives a tuple, and not a tensor",
            "write [a, b] for a vector, 1.5 for a decimal, or pick one part with [0]"};
    choose_targets();
    fixed_sizes_ = read_sizes(program_, request_.sizes);
    inputs_ = read_inputs(program_, request_.values, fixed_sizes_);
}

void Job::read_model() {
    ModelResults model =
        stopwatch_.time(Phase::parse, [&] { return read_model_results(request_); });
    program_ = std::move(model.program);
    targets_ = std::move(model.targets);
    inputs_ = std::move(model.inputs);
    for (const auto& [name, value] : model.results) {
        names_.push_back(name);
        model_results_.push_back(value);
    }
}

void Job::choose_targets() {
    if (request_.with_value) names_ = {"value"};
    std::set<std::string_view> seen;
    for (const std::string& name : request_.targets) {
        if (!seen.insert(name).second)
            throw teq::ValueError{fmt::format("the target {} is given twice", name),
                                  "write --order 2 for a second derivative"};
        targets_.push_back(request_.order == 0 ? program_.find(name) : program_.target(name));
        if (request_.order > 0) names_.push_back(name);
    }
    if (request_.order == 0) return;
    for (const teq::Expr& symbol : program_.symbols) {
        if (!request_.targets.empty() || !teq::is_real(symbol.dtype())) continue;
        targets_.push_back(symbol);
        names_.push_back(name_of(symbol));
    }
    if (targets_.empty())
        throw teq::ValueError{"the program has no variable to derive by",
                              "write --order 0 for its value"};
}

teq::Expr Job::target_of(std::size_t k) const {
    if (!request_.with_value) return targets_[k];
    return k == 0 ? teq::Expr{} : targets_[k - 1];
}

void Job::require_all_sizes(std::string_view needed_by) const {
    for (const std::string& size : program_.sizes)
        if (!inputs_.sizes.contains(size))
            throw teq::ValueError{fmt::format("{} needs a value for the size {}", needed_by, size),
                                  fmt::format("give one with --size {}=N", size)};
}

const teq::Sizes& Job::sizes_for(teq::Goal goal) const {
    return goal == teq::Goal::work ? inputs_.sizes : fixed_sizes_;
}

std::vector<teq::Expr> Job::sized(const std::vector<teq::Expr>& exprs, teq::Goal goal) const {
    return sizes_for(goal).empty() ? exprs : teq::bind_sizes(exprs, sizes_for(goal));
}

const std::vector<teq::Expr>& Job::derivatives(teq::Goal goal) {
    auto& known = derivatives_.at(static_cast<std::size_t>(goal));
    if (known) return *known;
    if (is_model()) return known.emplace(sized(model_results_, goal));
    if (request_.order == 0) return known.emplace(sized({program_.root}, goal));
    const teq::DerivativeOptions options{
        request_.order, request_.with_value, sizes_for(goal), [&](const teq::Expr& y) {
            return (goal == teq::Goal::length ? final_form({y}, goal) : shortened({y})).front();
        }};
    return known.emplace(stopwatch_.time(
        Phase::derive, [&] { return teq::derivatives(program_.root, targets_, options); }));
}

teq::SimplifyOptions Job::simplify_options(teq::Goal goal) const {
    return {goal, request_.steps ? report_step : nullptr};
}

std::vector<teq::Expr> Job::shortened(const std::vector<teq::Expr>& roots) {
    if (request_.raw) return roots;
    return stopwatch_.time(
        Phase::simplify, [&] { return teq::simplify(roots, simplify_options(teq::Goal::length)); });
}

std::vector<teq::Expr> Job::final_form(const std::vector<teq::Expr>& roots, teq::Goal goal) {
    if (request_.raw) return roots;
    return stopwatch_.time(Phase::simplify,
                           [&] { return teq::final_form(roots, simplify_options(goal)); });
}

const std::vector<teq::Expr>& Job::simplified(teq::Goal goal) {
    auto& known = simplified_.at(static_cast<std::size_t>(goal));
    return known ? *known : known.emplace(final_form(derivatives(goal), goal));
}

const std::vector<teq::Tensor>& Job::values() {
    if (!values_) values_ = compute(derivatives(teq::Goal::work));
    return *values_;
}

std::vector<teq::Tensor> Job::compute(const std::vector<teq::Expr>& roots) {
    constexpr teq::Goal goal = teq::Goal::work;
    const auto simplify = [&] {
        const bool are_results = derivatives_.at(static_cast<std::size_t>(goal)) == roots;
        return are_results ? simplified(goal) : final_form(roots, goal);
    };
    const auto lacks_values = [&](const std::vector<teq::Expr>& exprs) {
        return !unbound_symbols(exprs, inputs_).empty();
    };
    // A variable without a value may yet cancel, and only our own simplifying can show its steps.
    const bool simplify_first =
        request_.steps || (lacks_values(program_.symbols) && lacks_values(roots));
    const std::vector<teq::Expr> wanted = simplify_first ? simplify() : roots;
    if (simplify_first) require_values(wanted, inputs_);
    for (const teq::Expr& root : wanted) require_sizes(root.shape());

    teq::ComputeOptions options{
        request_.backend, request_.dtype, {inputs_.sizes, request_.threads, !request_.raw}};
    if (request_.stages) options.compile.on_stage = report_stage;
    options.simplify = [&](const auto& /*wanted*/) { return simplify_first ? wanted : simplify(); };
    options.runner = [&, start = Clock::now()](const teq::Executable* code, const auto& run) {
        if (code != nullptr) {
            stopwatch_.add(Phase::compile, seconds_since(start) - code->simplify_seconds());
            if (!request_.raw) stopwatch_.add(Phase::simplify, code->simplify_seconds());
        }
        run();
        if (request_.time) stopwatch_.time_runs(run);
    };
    return teq::compute(wanted, inputs_.values, options);
}

std::vector<teq::Formula> Job::labelled(const std::vector<teq::Expr>& results) const {
    if (!is_model() && results.size() == 1 && (request_.with_value || request_.targets.size() == 1))
        return {{results.front()}};
    std::vector<teq::Formula> formulas;
    for (std::size_t k = 0; k < results.size(); ++k)
        if (is_model() || !target_of(k).defined())
            formulas.push_back({results[k], names_[k]});
        else
            formulas.push_back({results[k], {}, names_[k], request_.order});
    return is_model() ? formulas : teq::labelled(formulas, reserved_names());
}

std::vector<std::string> Job::reserved_names() const {
    std::vector<std::string> names = program_.sizes;
    for (const teq::Expr& symbol : program_.symbols) names.push_back(name_of(symbol));
    return names;
}

teq::PrintOptions Job::print_options(teq::Goal goal) const {
    return {reserved_names(), sized(program_.symbols, goal), request_.function_name,
            sized(targets_, goal)};
}

}  // namespace command
