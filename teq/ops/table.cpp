#include <algorithm>

#include <teq/op_table.hpp>

#include "teq/ops/rows.hpp"

namespace teq {
namespace {

std::vector<OpInfo> assemble_table() {
    using namespace detail;
    std::vector<OpInfo> table;
    for (int place = 0;
         const auto part :
         {leaf_rows, arithmetic_rows, elementary_rows, piecewise_rows, stable_rows, reduction_rows,
          movement_rows, linalg_rows, convolution_rows, control_rows})
        for (OpInfo& row : part()) {
            row.place = place++;
            const auto slot = static_cast<std::size_t>(row.op);
            table.resize(std::max(table.size(), slot + 1));
            table[slot] = std::move(row);
        }
    return table;
}

}  // namespace

std::span<const OpInfo> op_table() {
    static const std::vector<OpInfo> table = assemble_table();
    return table;
}

}  // namespace teq
