#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// The calculus that `derive` applies. A functor is a node with operands.
class GradientBuilder {
public:
    virtual ~GradientBuilder() = default;

    /// The elementwise factor of d(functor)/d(operand i); 1 for an op that has none.
    virtual Expr local_derivative(const Expr& functor, std::size_t i) = 0;
    /// The gradient for operand i, in its shape, given the gradient `upstream` for the functor.
    virtual Expr chain_rule(const Expr& functor, const Expr& local, const Expr& upstream,
                            std::size_t i) = 0;
    virtual Expr ones(const Type& type) = 0;
    virtual Expr zeros(const Type& type) = 0;
    /// The total of two or more gradients for one node.
    virtual Expr add(std::span<const Expr> terms) = 0;
};

/// Follows the op table, and keeps the zeros of selections exact. Use one in one thread at a time.
class DefaultGradientBuilder : public GradientBuilder {
public:
    using Rule = std::function<Expr(const Expr& functor, const Expr& upstream, std::size_t i)>;

    DefaultGradientBuilder();
    ~DefaultGradientBuilder() override;

    /// Uses `rule` as the whole chain rule of one op.
    void attach(Op op, Rule rule);

    Expr local_derivative(const Expr& functor, std::size_t i) override;
    Expr chain_rule(const Expr& functor, const Expr& local, const Expr& upstream,
                    std::size_t i) override;
    Expr ones(const Type& type) override;
    Expr zeros(const Type& type) override;
    Expr add(std::span<const Expr> terms) override;

private:
    struct TEQ_HIDDEN State;

    std::unique_ptr<State> state_;
};

/// The gradient of sum(root), in the target's shape. The root is stabilised first.
/// A target that only selects or rearranges variables, as `x[0]` or `concat({x, u})` does, means
/// those entries wherever they are used. Any other must occur in the root, and means each
/// occurrence.
Expr derive(const Expr& root, const Expr& target);
/// The gradients for all targets, in one sweep.
std::vector<Expr> derive(const Expr& root, const std::vector<Expr>& targets);
/// The same by another calculus, on the root just as it is written.
std::vector<Expr> derive(const Expr& root, const std::vector<Expr>& targets,
                         GradientBuilder& builder);

/// v^T J: the gradient of sum(v*y) with v held fixed.
Expr vjp(const Expr& y, const Expr& x, const Expr& v);
/// For each x, the gradient of the total of all sum(v*y), with the vs held fixed.
std::vector<Expr> vjp(const std::vector<Expr>& ys, const std::vector<Expr>& xs,
                      const std::vector<Expr>& vs);
/// J v: the change in y as x moves along v.
Expr jvp(const Expr& y, const Expr& x, const Expr& v);
/// For each y, its change as every x moves along its v.
std::vector<Expr> jvp(const std::vector<Expr>& ys, const std::vector<Expr>& xs,
                      const std::vector<Expr>& vs);
/// H v, without forming the Hessian.
Expr hvp(const Expr& y, const Expr& x, const Expr& v);

/// The full derivative: y's axes, then x's.
Expr jacobian(const Expr& y, const Expr& x);
/// The full derivatives for all xs, in one sweep.
std::vector<Expr> jacobian(const Expr& y, const std::vector<Expr>& xs);
/// y's axes, then x's twice.
Expr hessian(const Expr& y, const Expr& x);
/// The full derivative of any order: y's axes, then x's once per order. From the second on, each
/// passes through `tidy` before it is derived again; simplifying there keeps high orders small.
Expr derivative(const Expr& y, const Expr& x, int order,
                const std::function<Expr(const Expr&)>& tidy = {});

/// The same expressions, made right where their parts overflow, cancel or divide by 0. They print
/// as before, but with names for functions such as log(1 + exp(x)).
std::vector<Expr> stabilize(std::span<const Expr> roots);

TEQ_END_EXPORTED_NAMESPACE
