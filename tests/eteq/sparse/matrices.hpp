#pragma once

#include <teq/sparse.hpp>

#include "tests/support/near.hpp"

namespace teq::test {

inline Tensor filled_in(const SparsePattern& pattern, const Tensor& values) {
    Tensor dense{DType::f64, {pattern.rows, pattern.columns}};
    const std::vector<int> rows = pattern.row_indices();
    for (int k = 0; const double value : values.values()) {
        dense.data<double>()[rows[k] * pattern.columns + pattern.indices[k]] = value;
        ++k;
    }
    return dense;
}

inline void check_against(const SparseMatrix& matrix, const Expr& dense, const Bindings& values) {
    const SparsePattern& pattern = matrix.pattern;
    CHECK(filled_in(pattern, evaluate(matrix.values, values)) ==
          near(evaluate(dense, values).reshaped({pattern.rows, pattern.columns}), 1e-7));
}

}  // namespace teq::test
