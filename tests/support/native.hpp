#pragma once

#include <teq/compile.hpp>
#include <teq/evaluate.hpp>
#include <teq/graph.hpp>

namespace teq::test {

/// The compiled roots' values at the bindings.
inline std::vector<Tensor> run_native(const std::vector<Expr>& roots, const Bindings& values,
                                      CompileOptions options = {}) {
    const std::vector<Expr> inputs = free_symbols(roots);
    std::vector<Tensor> arguments;
    arguments.reserve(inputs.size());
    for (const Expr& input : inputs) arguments.push_back(*values.find(input));
    return compile(inputs, roots, std::move(options))(arguments);
}

}  // namespace teq::test
