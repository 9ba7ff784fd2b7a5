#include "job.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/transform.hpp>

#include "diagnostics.hpp"
#include "evaluation.hpp"
#include "model.hpp"
#include "streams.hpp"

namespace command {
namespace {

constexpr int max_result_rank = 32;
/// A derivative of more operations than this is simplified before it is derived again.
constexpr std::size_t tidy_above = 50;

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

std::vector<teq::Expr> Job::sized(const std::vector<teq::Expr>& exprs, teq::Goal goal) const {
    const teq::Sizes& sizes = goal == teq::Goal::work ? inputs_.sizes : fixed_sizes_;
    return sizes.empty() ? exprs : teq::bind_sizes(exprs, sizes);
}

const std::vector<teq::Expr>& Job::derivatives(teq::Goal goal) {
    auto& known = derivatives_.at(static_cast<std::size_t>(goal));
    if (known) return *known;
    if (is_model()) return known.emplace(sized(model_results_, goal));
    // Sizes tell forward from reverse mode, but could make a defined target equal to other parts.
    const auto is_symbol = [](const teq::Expr& target) { return target.op() == teq::Op::symbol; };
    if (std::ranges::all_of(targets_, is_symbol))
        return known.emplace(derive(sized({program_.root}, goal).front(), sized(targets_, goal)));
    return known.emplace(sized(derive(program_.root, targets_), goal));
}

std::vector<teq::Expr> Job::derive(const teq::Expr& root, const std::vector<teq::Expr>& targets) {
    std::vector<teq::Expr> results;
    if (request_.order == 1)
        results = stopwatch_.time(Phase::derive, [&] { return teq::jacobian(root, targets); });
    else if (request_.order > 1)
        for (const teq::Expr& target : targets) results.push_back(higher_derivative(root, target));
    if (request_.with_value) results.insert(results.begin(), root);
    return results;
}

/// Collects terms on the way, or the graph would double with every order.
teq::Expr Job::higher_derivative(const teq::Expr& root, const teq::Expr& target) {
    const int order = request_.order;
    if (const int rank = root.rank() + order * target.rank(); rank > max_result_rank)
        throw teq::LimitError{fmt::format("the derivative would have {} axes, but the limit is {}",
                                          rank, max_result_rank),
                              "derive along one direction with jvp"};
    const auto tidy = [&](const teq::Expr& y) {
        return teq::Graph{y}.size() > tidy_above ? simplify({y}, {teq::Goal::length}).front() : y;
    };
    return stopwatch_.time(Phase::derive,
                           [&] { return teq::derivative(root, target, order, tidy); });
}

std::vector<teq::Expr> Job::simplify(const std::vector<teq::Expr>& roots,
                                     teq::SimplifyOptions options) {
    if (request_.raw) return roots;
    if (request_.steps) options.on_step = report_step;
    return stopwatch_.time(Phase::simplify, [&] {
        return teq::simplify(options.goal == teq::Goal::work ? teq::stabilize(roots) : roots,
                             options);
    });
}

const std::vector<teq::Expr>& Job::simplified(teq::Goal goal) {
    auto& known = simplified_.at(static_cast<std::size_t>(goal));
    if (known) return *known;
    teq::SimplifyOptions options{goal};
    // These are printed in textbook form anyway, so the algebra may as well see it.
    if (goal == teq::Goal::length)
        options.rules.emplace_back(
            "textbook-form", std::vector{teq::Op::cofactor, teq::Op::coproduct, teq::Op::zero_at},
            [](const teq::Expr& y) { return y.info().textbook(y); }, teq::Use::for_length);
    return known.emplace(simplify(derivatives(goal), std::move(options)));
}

const std::vector<teq::Tensor>& Job::values() {
    if (!values_) values_ = evaluate(*this);
    return *values_;
}

std::vector<teq::Formula> Job::labelled(const std::vector<teq::Expr>& results) const {
    std::vector<teq::Formula> formulas;
    if (is_model()) {
        for (const teq::Expr& result : results)
            formulas.push_back({result, names_[formulas.size()]});
        return formulas;
    }
    if (results.size() == 1 && (request_.with_value || request_.targets.size() == 1))
        return {{results.front()}};
    const std::string power = request_.order == 1 ? "" : std::to_string(request_.order);
    for (std::size_t k = 0; k < results.size(); ++k) {
        const bool is_derivative = target_of(k).defined();
        std::string label =
            is_derivative ? fmt::format("d{0}f_d{1}{0}", power, names_[k]) : names_[k];
        while (has_name(program_, label)) label.insert(0, "_");
        formulas.push_back(
            {results[k], std::move(label), is_derivative ? names_[k] : "", request_.order});
    }
    return formulas;
}

teq::PrintOptions Job::print_options(teq::Goal goal) const {
    teq::PrintOptions options{program_.sizes, sized(program_.symbols, goal), request_.function_name,
                              sized(targets_, goal)};
    for (const teq::Expr& symbol : program_.symbols) options.reserved.push_back(name_of(symbol));
    return options;
}

}  // namespace command
