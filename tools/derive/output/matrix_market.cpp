#include "tools/derive/output/matrix_market.hpp"

#include <iterator>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/sparse.hpp>

namespace command {

std::string as_matrix_market(Job& job) {
    const Request& request = job.request();
    if (job.is_model() || job.targets().size() != 1 || request.with_value || request.order > 2)
        throw teq::ValueError{"a sparse matrix holds one first or second derivative of a program",
                              "name one target, with --order 1 or 2 and without --with-value"};
    job.require_all_sizes("a sparse matrix");
    const auto sized = job.sized({job.program().root, job.targets().front()}, teq::Goal::work);
    // Integers, such as a mesh's indices, shape the pattern.
    teq::Bindings fixed;
    for (const teq::Expr& input : teq::free_symbols(sized))
        if (const teq::Tensor* value = job.inputs().values.find(input);
            value != nullptr && input.dtype() == teq::DType::i64)
            fixed.set(input, *value);
    const teq::SparseMatrix matrix = job.stopwatch().time(Phase::derive, [&] {
        return request.order == 1 ? sparse_jacobian(sized[0], sized[1], fixed)
                                  : sparse_hessian(sized[0], sized[1], teq::Triangle::both, fixed);
    });
    const bool has_values = !request.values.empty();
    const std::vector<double> values =
        has_values ? job.compute({matrix.values}).front().values() : std::vector<double>{};

    const teq::SparsePattern& pattern = matrix.pattern;
    std::string text = fmt::format("%%MatrixMarket matrix coordinate {} general\n{} {} {}\n",
                                   has_values ? "real" : "pattern", pattern.rows, pattern.columns,
                                   pattern.nonzeros());
    const std::vector<int> rows = pattern.row_indices();
    for (std::size_t k = 0; k < rows.size(); ++k) {
        fmt::format_to(std::back_inserter(text), "{} {}", rows[k] + 1, pattern.indices[k] + 1);
        text += has_values ? fmt::format(" {}\n", values[k]) : "\n";
    }
    return text;
}

}  // namespace command
