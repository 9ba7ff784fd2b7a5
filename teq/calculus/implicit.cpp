// A root z of F(z, p) = 0 is a call whose value is the given solution, and whose arguments are that
// and each p that the residual captures. Its rule is dz = -F_z^-1 F(z, p + dp): one step of
// Newton's method, which is exact to first order in dp.

#include <teq/custom.hpp>
#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/implicit.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/builders/loop.hpp"

namespace teq {

Expr implicit_root(const std::function<Expr(const Expr& z)>& residual, const Expr& solution) {
    if (!solution.defined() || !is_real(solution.dtype()))
        throw ShapeError{"an implicit root needs a real solution"};
    const Expr z = fresh_symbol(solution.type(), "z");
    const Expr f = residual(z);
    if (!f.defined() || !is_real(f.dtype()) || f.shape() != z.shape())
        throw ShapeError{"an implicit root needs a real residual of the solution's shape, " +
                         to_string(z.shape())};
    std::vector<Expr> arguments{cast(solution, f.dtype())};
    const Expr equation = detail::close_body({&f, 1}, {&z, 1}, arguments).operand(0);
    if (!Graph{equation}.find(make(Op::parameter, {}, Parameter{0, z.type()})))
        throw ValueError{"the residual of an implicit root does not depend on the unknown"};

    const auto newton_step = [&](States x, const Expr& root, States dx) -> Expr {
        if (std::ranges::none_of(dx.subspan(1), &Expr::has_inputs)) return 0;
        std::vector<Expr> at{x.begin(), x.end()};
        at[0] = root;
        const Expr slope = jacobian(instantiate({&equation, 1}, at).front(), root);
        for (std::size_t k = 1; k < at.size(); ++k)
            if (dx[k].has_inputs()) at[k] += dx[k];
        const Expr miss = instantiate({&equation, 1}, at).front();
        if (root.rank() == 0) return -miss / slope;
        const Dim n = element_count(root.shape());
        return -reshape(solve(reshape(slope, {n, n}), reshape(miss, {n})), root.shape());
    };
    return CustomFunction{"implicit_root", static_cast<int>(arguments.size()),
                          [](States x) { return x[0]; }, newton_step}(arguments);
}

Expr implicit_fixed_point(const std::function<Expr(const Expr& z)>& step, const Expr& solution) {
    return implicit_root([&](const Expr& z) { return step(z) - z; }, solution);
}

}  // namespace teq
