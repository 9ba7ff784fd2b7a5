#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// One axis, several, or by default all. A negative axis counts from the end.
class Axes {
public:
    Axes() = default;
    Axes(int axis) : axes_{std::vector{axis}} {}
    Axes(std::initializer_list<int> axes) : axes_{axes} {}
    Axes(std::vector<int> axes) : axes_{std::move(axes)} {}

    /// The axes, ascending and non-negative; throws ShapeError in the name of `function`.
    [[nodiscard]] std::vector<int> resolve(int rank, std::string_view function) const;
    /// How many there are, of a tensor with `rank` axes.
    [[nodiscard]] int count(int rank) const {
        return axes_ ? static_cast<int>(axes_->size()) : rank;
    }

private:
    std::optional<std::vector<int>> axes_;
};

/// With `keepdims`, here and below, the reduced axes stay with size 1.
Expr sum(const Expr& x, const Axes& axes = {}, bool keepdims = false);
Expr mean(const Expr& x, const Axes& axes = {}, bool keepdims = false);
/// Its derivatives are right at zeros too.
Expr prod(const Expr& x, const Axes& axes = {}, bool keepdims = false);
/// NaN if any entry is, and -inf if there is none. Ties share the derivative equally.
Expr max(const Expr& x, const Axes& axes = {}, bool keepdims = false);
Expr min(const Expr& x, const Axes& axes = {}, bool keepdims = false);
/// log(sum(exp(x))), without overflow.
Expr logsumexp(const Expr& x, const Axes& axes = {}, bool keepdims = false);
/// sqrt(sum(x^2)), without overflow, and with gradient 0 at 0.
Expr norm(const Expr& x, const Axes& axes = {}, bool keepdims = false);
/// Whether any entry of the condition holds.
Expr any(const Expr& condition, const Axes& axes = {}, bool keepdims = false);

/// The position of the first greatest entry or NaN, as i64.
Expr argmax(const Expr& x, int axis = -1, bool keepdims = false);
Expr argmin(const Expr& x, int axis = -1, bool keepdims = false);

/// exp(x)/sum(exp(x)), without overflow.
Expr softmax(const Expr& x, const Axes& axes = -1);
/// x - logsumexp(x)
Expr log_softmax(const Expr& x, const Axes& axes = -1);
/// Running sums along `axis`, or of the flattened tensor.
Expr cumsum(const Expr& x, std::optional<int> axis = {});

TEQ_END_EXPORTED_NAMESPACE
