#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <teq/parse.hpp>
#include <teq/print.hpp>
#include <teq/simplify.hpp>

#include "tools/derive/input/inputs.hpp"
#include "tools/derive/input/request.hpp"
#include "tools/derive/system/stopwatch.hpp"

namespace command {

/// One request on its way from text to numbers. The library does each stage; a job runs it when it
/// is first asked for, keeps its result, and times it.
class Job {
public:
    /// Reads the program or model, and the values.
    explicit Job(Request request);

    [[nodiscard]] const Request& request() const { return request_; }
    [[nodiscard]] const teq::Program& program() const { return program_; }
    [[nodiscard]] bool is_model() const { return !model_results_.empty(); }
    [[nodiscard]] const Inputs& inputs() const { return inputs_; }
    [[nodiscard]] const std::vector<teq::Expr>& targets() const { return targets_; }
    /// For each result, the name of its target, or `value` for the root itself.
    [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
    /// What result k is a derivative by; undefined for the root itself.
    [[nodiscard]] teq::Expr target_of(std::size_t k) const;
    [[nodiscard]] Stopwatch& stopwatch() { return stopwatch_; }

    /// With sizes put in: those of --size for reading, and those of the values too for computing.
    [[nodiscard]] std::vector<teq::Expr> sized(const std::vector<teq::Expr>& exprs,
                                               teq::Goal goal) const;
    /// Throws ValueError, saying what needs it, if a named size has no value.
    void require_all_sizes(std::string_view needed_by) const;
    /// The results as they come from the chain rule, sized for the goal.
    const std::vector<teq::Expr>& derivatives(teq::Goal goal);
    /// Other expressions simplified for length, but not into textbook form.
    std::vector<teq::Expr> shortened(const std::vector<teq::Expr>& roots);
    /// The results simplified. For length they are in textbook form, which is only for reading.
    const std::vector<teq::Expr>& simplified(teq::Goal goal);
    /// The results as numbers.
    const std::vector<teq::Tensor>& values();
    [[nodiscard]] bool has_values() const { return values_.has_value(); }

    /// The values of other expressions of the inputs, which are not yet simplified.
    std::vector<teq::Tensor> compute(const std::vector<teq::Expr>& roots);

    /// The results as the printers take them: labelled, unless one alone was asked for.
    [[nodiscard]] std::vector<teq::Formula> labelled(const std::vector<teq::Expr>& results) const;
    [[nodiscard]] teq::PrintOptions print_options(teq::Goal goal = teq::Goal::length) const;

private:
    using ForEachGoal = std::array<std::optional<std::vector<teq::Expr>>, 2>;

    void read_model();
    void choose_targets();
    /// The roots in their final form, unless the request is --raw.
    std::vector<teq::Expr> final_form(const std::vector<teq::Expr>& roots, teq::Goal goal);
    [[nodiscard]] teq::SimplifyOptions simplify_options(teq::Goal goal) const;
    [[nodiscard]] const teq::Sizes& sizes_for(teq::Goal goal) const;
    [[nodiscard]] std::vector<std::string> reserved_names() const;

    Request request_;
    Stopwatch stopwatch_;
    teq::Program program_;
    teq::Sizes fixed_sizes_;
    Inputs inputs_;
    std::vector<teq::Expr> targets_;
    std::vector<std::string> names_;
    /// The outputs and gradients of a model; empty for a program.
    std::vector<teq::Expr> model_results_;
    ForEachGoal derivatives_;
    ForEachGoal simplified_;
    std::optional<std::vector<teq::Tensor>> values_;
};

}  // namespace command
