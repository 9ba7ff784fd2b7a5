#include "diagnostics.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <teq/check.hpp>
#include <teq/graph.hpp>
#include <teq/op_table.hpp>

#include "streams.hpp"

namespace command {
namespace {

/// The expression on one line or, in constant time, only its op if it is too long to read.
std::string brief(const teq::Expr& expr) {
    constexpr std::size_t most_nodes = 150;
    std::size_t seen = 0;
    const teq::Graph graph{expr, [&](const teq::Expr&) { return ++seen > most_nodes; }};
    if (seen > most_nodes) return fmt::format("{}(...)", expr.info().name);
    std::string text = teq::to_string(expr);
    for (std::size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', end))
        text.replace(end, 1, "; ");
    return text;
}

bool is_finite(const teq::Tensor& tensor) {
    const auto finite = [](auto entry) { return std::isfinite(entry); };
    if (tensor.dtype() == teq::DType::f32) return std::ranges::all_of(tensor.data<float>(), finite);
    return tensor.dtype() != teq::DType::f64 || std::ranges::all_of(tensor.data<double>(), finite);
}

}  // namespace

void report_step(std::string_view rule, const teq::Expr& before, const teq::Expr& after) {
    print_remark(fmt::format("{}: {}  ->  {}", rule, brief(before), brief(after)));
}

void report_stage(std::string_view stage, std::string_view listing) {
    print_remark(fmt::format("== {}\n{}", stage, listing));
}

void report_non_finite(Job& job) {
    if (std::ranges::all_of(job.values(), is_finite)) return;
    // At order 0 the formula as it was written, which the user knows, is searched first.
    const auto& [values, sizes] = job.inputs();
    const std::vector<teq::Expr> root{job.program().root};
    std::optional<teq::NonFinite> found;
    try {
        if (job.request().order == 0) found = teq::find_non_finite(root, values, sizes);
        if (!found) found = teq::find_non_finite(job.simplified(teq::Goal::work), values, sizes);
    } catch (const teq::Error& error) {
        print_remark(fmt::format("note: the result is not finite, and its origin was not found: {}",
                                 error.what()));
    }
    if (!found) return;

    std::string note = fmt::format("note: {} arose in {}",
                                   std::isnan(found->value) ? "NaN"
                                   : found->value > 0       ? "inf"
                                                            : "-inf",
                                   brief(found->origin));
    if (!found->position.empty()) note += " at " + teq::to_string(found->position);
    for (std::size_t k = 0; k < found->operands.size(); ++k)
        if (const teq::Expr& operand = found->origin.operand(k); operand.has_inputs())
            note += fmt::format(", with {} = {}", brief(operand), found->operands[k]);
    print_remark(note);
}

}  // namespace command
