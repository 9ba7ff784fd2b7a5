#include "tools/derive/output/non_finite.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <teq/check.hpp>

#include "tools/derive/job/trace.hpp"
#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

bool is_finite(const teq::Tensor& tensor) {
    const auto finite = [](auto entry) { return std::isfinite(entry); };
    if (tensor.dtype() == teq::DType::f32) return std::ranges::all_of(tensor.data<float>(), finite);
    return tensor.dtype() != teq::DType::f64 || std::ranges::all_of(tensor.data<double>(), finite);
}

}  // namespace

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
