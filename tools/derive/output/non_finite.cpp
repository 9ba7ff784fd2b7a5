#include "tools/derive/output/non_finite.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <teq/check.hpp>
#include <teq/derive.hpp>
#include <teq/transform.hpp>

#include "tools/derive/job/trace.hpp"
#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

bool is_finite(const teq::Tensor& tensor) {
    const auto finite = [](auto entry) { return std::isfinite(entry); };
    if (tensor.dtype() == teq::DType::f32) return std::ranges::all_of(tensor.data<float>(), finite);
    return tensor.dtype() != teq::DType::f64 || std::ranges::all_of(tensor.data<double>(), finite);
}

/// Whether the results as they were derived are small enough to search. They are made of the user's
/// own parts, which simplifying takes apart.
bool is_searchable(const std::vector<teq::Expr>& roots) {
    constexpr double max_entries = 2e7;
    double entries = 0;
    for (const teq::Expr& node : teq::Graph{roots}) {
        const auto* form = std::get_if<teq::Contraction>(&node.attribute());
        double count = 1;
        for (const teq::Dim& size : form != nullptr ? form->sizes : node.shape())
            count *= static_cast<double>(size.literal().value_or(1));
        entries += count;
    }
    return entries < max_entries;
}

/// Writes parts of a result with the names that the program gave them.
class Names {
public:
    explicit Names(const Job& job) {
        std::vector<teq::Expr> values;
        for (const teq::Definition& each : job.program().definitions) values.push_back(each.value);
        values = job.sized(values, teq::Goal::work);
        const std::vector<teq::Expr> stable = teq::stabilize(values);
        for (std::size_t k = 0; k < values.size(); ++k) {
            if (values[k].operands().empty() || values[k].dtype() == teq::DType::tuple) continue;
            const teq::Expr name = teq::symbol(job.program().definitions[k].name, values[k].shape(),
                                               values[k].dtype());
            const bool has_two_forms = stable[k].op() == teq::Op::shown_as;
            names_.emplace_back(values[k], name);
            for (const teq::Expr& form :
                 has_two_forms ? stable[k].operands() : std::span{&stable[k], 1})
                if (!form.operands().empty()) names_.emplace_back(form, name);
        }
    }

    [[nodiscard]] std::string of(const teq::Expr& part) const {
        return brief(teq::substitute(part, names_));
    }

    /// The node's own op on named operands, after its own name if it has one.
    [[nodiscard]] std::string defining(const teq::Expr& node) const {
        const std::string formula = brief(rebuild(node, teq::substitute(node.operands(), names_)));
        const teq::Expr name = teq::substitute(node, names_);
        return name.op() == teq::Op::symbol ? fmt::format("{} = {}", brief(name), formula)
                                            : formula;
    }

private:
    teq::Substitutions names_;
};

std::string described(const teq::NonFinite& found, const Names& names) {
    const teq::Expr& origin = found.origin;
    const std::string place = found.position.empty() ? "" : " at " + teq::to_string(found.position);
    if (origin.op() == teq::Op::where) {
        // The gaps between eigenvalues are the only thing that is tested so.
        const teq::Graph graph{origin.operand(1),
                               [](const teq::Expr& node) { return node.op() == teq::Op::eigh; }};
        const auto system = std::ranges::find(graph, teq::Op::eigh, &teq::Expr::op);
        if (system != graph.end() && origin.operand(2).op() == teq::Op::constant &&
            origin.operand(1).op() == teq::Op::sub)
            return fmt::format("NaN arose from equal eigenvalues of {}{}",
                               names.of((*system).operand(0)), place);
    }
    std::string note = fmt::format("{} arose in {}{}",
                                   std::isnan(found.value) ? "NaN"
                                   : found.value > 0       ? "inf"
                                                           : "-inf",
                                   names.defining(origin), place);
    for (std::size_t k = 0; k < found.operands.size(); ++k)
        if (origin.operand(k).has_inputs() && teq::is_real(origin.operand(k).dtype()))
            note += fmt::format(", with {} = {}", names.of(origin.operand(k)), found.operands[k]);
    return note;
}

}  // namespace

void report_non_finite(Job& job) {
    if (std::ranges::all_of(job.values(), is_finite)) return;
    const auto& [values, sizes] = job.inputs();
    try {
        const std::vector<teq::Expr> derived = teq::stabilize(job.derivatives(teq::Goal::work));
        std::optional<teq::NonFinite> found;
        if (is_searchable(derived) && unbound_symbols(derived, job.inputs()).empty())
            found = teq::find_non_finite(derived, values, sizes);
        if (!found) found = teq::find_non_finite(job.simplified(teq::Goal::work), values, sizes);
        if (found) print_remark("note: " + described(*found, Names{job}));
    } catch (const teq::Error& error) {
        print_remark(fmt::format("note: the result is not finite, and its origin was not found: {}",
                                 error.what()));
    }
}

}  // namespace command
