#pragma once

#include <teq/onnx.hpp>

#include "tools/derive/input/inputs.hpp"
#include "tools/derive/input/request.hpp"

// The command's work on an ONNX model, in place of a program.
namespace command {

bool names_a_model(const Request& request);

/// Writes the gradient as one model, or as two with --split.
void write_gradient_model(const Request& request);

/// A model's outputs and, above order 0, its gradients, for every other format.
struct ModelResults {
    std::vector<teq::onnx::Computation::Output> results;
    /// Its inputs and weights, as if they were declared. The root is the first output.
    teq::Program program;
    /// What the gradients are by, as far as those are symbols.
    std::vector<teq::Expr> targets;
    Inputs inputs;
};
ModelResults read_model_results(const Request& request);

}  // namespace command
