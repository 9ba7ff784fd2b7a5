#pragma once

#include <string>
#include <vector>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

struct CSourceOptions {
    /// Values for all named sizes.
    Sizes sizes{};
    /// The function's name, which must be free to use in C and C++.
    std::string name = "derivative";
    /// Whether to simplify for least work first.
    bool simplify = true;
    /// What to call the outputs, in order. Those without a name are `result`, `result_2`, ...
    std::vector<std::string> output_names{};
};

/// A C99 file that needs libm alone, with `void name(inputs..., outputs...)` on row-major arrays.
/// Throws ValueError for an open size or an unusable name, and UnsupportedError for a custom op.
std::string to_c(std::vector<Expr> inputs, std::vector<Expr> outputs,
                 const CSourceOptions& options = {});

TEQ_END_EXPORTED_NAMESPACE
