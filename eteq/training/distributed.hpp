#pragma once

#include <span>
#include <vector>

#include <teq/communicator.hpp>
#include <teq/compile.hpp>

namespace teq::training {

/// A compiled function that may use `mean_over_ranks`. With one rank it is one piece of code; with
/// several it is cut into stages, between which the ranks add up their shares.
class DistributedFunction {
public:
    DistributedFunction(std::vector<Expr> inputs, std::vector<Expr> outputs,
                        const CompileOptions& options, Communicator* communicator);

    [[nodiscard]] const Type& input_type(std::size_t input) const {
        return stages_.front().code.input_types()[input];
    }
    [[nodiscard]] const Type& output_type(std::size_t output) const {
        return output_types_[output];
    }

    /// As `Executable::run`.
    void run(std::span<const void* const> inputs, std::span<void* const> outputs);

private:
    /// Reads the function's inputs and the totals of the stages before it. Writes its totals, and
    /// then some of the function's outputs.
    struct Stage {
        Executable code;
        std::vector<Tensor> totals;
        std::vector<std::size_t> outputs;
    };

    void add_stage(std::vector<Expr>& inputs, std::vector<Expr>& outputs,
                   std::vector<std::size_t>& positions, const CompileOptions& options);

    Communicator* communicator_;
    std::vector<Stage> stages_;
    std::vector<Type> output_types_;
    std::vector<const void*> reads_;
    std::vector<void*> writes_;
};

}  // namespace teq::training
