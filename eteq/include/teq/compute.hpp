#pragma once

#include <teq/compile.hpp>
#include <teq/evaluate.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// An evaluator. `automatic` is the one that is likely to answer sooner.
enum class Backend : std::uint8_t { automatic, reference, native };

struct ComputeOptions {
    Backend backend = Backend::automatic;
    /// The element type of results that have none of their own, such as constants.
    DType dtype = DType::f64;
    /// Its `sizes` and `simplify` hold for the reference evaluator too.
    CompileOptions compile{};
    /// Readies the roots for the reference evaluator, in place of `final_form` for work.
    std::function<std::vector<Expr>(const std::vector<Expr>&)> simplify{};
    /// Calls `run`, which does the arithmetic alone, once or more, as a benchmark would. `code` is
    /// null for the reference evaluator.
    std::function<void(const Executable* code, const std::function<void()>& run)> runner =
        [](const Executable* /*code*/, const std::function<void()>& run) { run(); };
};

/// The roots' values at one value for each of their symbols. They are simplified first, and
/// compiled if that pays for a single evaluation.
std::vector<Tensor> compute(const std::vector<Expr>& roots, const Bindings& values,
                            const ComputeOptions& options = {});

TEQ_END_EXPORTED_NAMESPACE
