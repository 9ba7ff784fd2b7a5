#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <teq/expr.hpp>
#include <teq/tensor.hpp>

namespace gradbench {

using Json = nlohmann::json;
using Results = std::vector<teq::Tensor>;

/// The input of one message. An eval sees sizes and symbols, and the values stay here for the timed
/// code. A path names a field, as in `data/points`; the empty path is the whole input.
class Input {
public:
    explicit Input(const Json& fields) : fields_{&fields} {}

    /// A field that sets a size; throws ValueError unless it is an integer from `least` up.
    [[nodiscard]] std::int64_t size(const std::string& path, std::int64_t least = 1) const;
    [[nodiscard]] double number_or(const std::string& path, double otherwise) const;
    /// A field of lists nested `rank` deep; throws ValueError if they are ragged.
    [[nodiscard]] teq::Tensor read(const std::string& path, int rank,
                                   teq::DType dtype = teq::DType::f64) const;

    /// A symbol that stands for `value`.
    teq::Expr bind(const std::string& name, teq::Tensor value);
    /// A symbol that stands for a field.
    teq::Expr symbol(const std::string& path, int rank, teq::DType dtype = teq::DType::f64) {
        return bind(path, read(path, rank, dtype));
    }

    [[nodiscard]] const std::vector<teq::Expr>& symbols() const { return symbols_; }
    [[nodiscard]] const std::vector<teq::Tensor>& values() const { return values_; }

private:
    [[nodiscard]] const Json& field(const std::string& path) const;

    const Json* fields_;
    std::vector<teq::Expr> symbols_;
    std::vector<teq::Tensor> values_;
};

/// A number, or nested lists of them.
Json nested(const teq::Tensor& tensor);

/// Which of an eval's two functions is asked for.
enum class Wanted { primal, derivative };

/// What to compute, and how to write the results as a response's output.
struct Problem {
    std::vector<teq::Expr> outputs;
    std::function<Json(const Results&)> encode = [](const Results& results) {
        return nested(results.front());
    };
};

/// The scalar y, or its gradient for x.
Problem value_or_gradient(Wanted wanted, const teq::Expr& y, const teq::Expr& x);

}  // namespace gradbench
