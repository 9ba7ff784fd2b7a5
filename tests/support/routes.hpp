#pragma once

#include <functional>
#include <string>
#include <vector>

#include <teq/evaluate.hpp>

#include "tests/support/exported.hpp"
#include "tests/support/scratch.hpp"

namespace teq::test {

/// Computes expressions in every way that a user can: by the reference evaluator, as written and
/// simplified, by native code, and by exported C and NumPy. The exports run when this is destroyed.
class Routes {
public:
    using Check = std::function<void(const Tensor& result)>;

    Routes() = default;
    Routes(const Routes&) = delete;
    Routes& operator=(const Routes&) = delete;
    ~Routes() noexcept(false);

    void add(const std::string& label, const Expr& root, const Bindings& at, const Check& check);
    /// The same for a program, with its values as in `x=[1, 2]; y=3`. Each entry of the result must
    /// be within `tolerance` of the expected one, relative to that.
    void add(const std::string& program, std::string_view at, std::string_view expected,
             double tolerance = 1e-14, DType dtype = DType::f64);

private:
    void run_numpy() const;

    Exported exported_;
    ScratchFolder folder_;
    std::vector<std::pair<std::string, Check>> numpy_checks_;
};

}  // namespace teq::test
