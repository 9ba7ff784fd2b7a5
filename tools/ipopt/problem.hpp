#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include <IpTNLP.hpp>

#include <teq/compile.hpp>
#include <teq/derive.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>
#include <teq/sparse.hpp>

/// For Ipopt: the least `objective` over the vector x, subject to `constraints` = 0.
class Problem final : public Ipopt::TNLP {
public:
    Problem(const teq::Expr& x, const teq::Expr& objective, const teq::Expr& constraints,
            std::vector<double> start)
        : point_{std::move(start)},
          objective_{native({x}, objective)},
          gradient_{native({x}, derive(objective, x))},
          constraints_{native({x}, constraints)} {
        const teq::Expr scale = teq::fresh_symbol({});
        const teq::Expr multipliers = teq::fresh_symbol(constraints.type());
        const teq::Expr lagrangian = scale * objective + sum(multipliers * constraints);
        const teq::SparseMatrix first = sparse_jacobian(constraints, x);
        const teq::SparseMatrix second = sparse_hessian(lagrangian, x, teq::Triangle::lower);
        jacobian_ = {first.pattern, native({x}, first.values)};
        hessian_ = {second.pattern, native({x, scale, multipliers}, second.values)};
    }

    /// The objective where the solver stopped.
    [[nodiscard]] double minimum() const { return minimum_; }

    bool get_nlp_info(int& n, int& m, int& jacobian_size, int& hessian_size,
                      IndexStyleEnum& style) override {
        n = jacobian_.pattern.columns;
        m = jacobian_.pattern.rows;
        jacobian_size = jacobian_.pattern.nonzeros();
        hessian_size = hessian_.pattern.nonzeros();
        style = C_STYLE;
        return true;
    }

    bool get_bounds_info(int n, double* x_low, double* x_high, int m, double* g_low,
                         double* g_high) override {
        constexpr double unbounded = std::numeric_limits<double>::infinity();
        std::fill_n(x_low, n, -unbounded);
        std::fill_n(x_high, n, unbounded);
        std::fill_n(g_low, m, 0);
        std::fill_n(g_high, m, 0);
        return true;
    }

    bool get_starting_point(int, bool, double* x, bool wants_z, double*, double*, int,
                            bool wants_multipliers, double*) override {
        std::ranges::copy(point_, x);
        return !wants_z && !wants_multipliers;
    }

    bool eval_f(int, const double* x, bool, double& value) override {
        return run(objective_, {x}, &value);
    }
    bool eval_grad_f(int, const double* x, bool, double* values) override {
        return run(gradient_, {x}, values);
    }
    bool eval_g(int, const double* x, bool, int, double* values) override {
        return run(constraints_, {x}, values);
    }
    bool eval_jac_g(int, const double* x, bool, int, int, int* rows, int* columns,
                    double* values) override {
        return values != nullptr ? run(jacobian_.values, {x}, values)
                                 : list(jacobian_.pattern, rows, columns);
    }
    bool eval_h(int, const double* x, bool, double scale, int, const double* multipliers, bool, int,
                int* rows, int* columns, double* values) override {
        return values != nullptr ? run(hessian_.values, {x, &scale, multipliers}, values)
                                 : list(hessian_.pattern, rows, columns);
    }

    void finalize_solution(Ipopt::SolverReturn, int n, const double* x, const double*,
                           const double*, int, const double*, const double*, double value,
                           const Ipopt::IpoptData*, Ipopt::IpoptCalculatedQuantities*) override {
        point_.assign(x, x + n);
        minimum_ = value;
    }

private:
    struct Matrix {
        teq::SparsePattern pattern;
        teq::Executable values;
    };

    static teq::Executable native(std::vector<teq::Expr> inputs, const teq::Expr& output) {
        return teq::compile(std::move(inputs), {output}).executable();
    }

    /// The code reads and writes Ipopt's own arrays.
    static bool run(const teq::Executable& code, std::initializer_list<const void*> inputs,
                    void* output) {
        code.run(inputs, std::array{output});
        return true;
    }

    static bool list(const teq::SparsePattern& pattern, int* rows, int* columns) {
        std::ranges::copy(pattern.row_indices(), rows);
        std::ranges::copy(pattern.indices, columns);
        return true;
    }

    std::vector<double> point_;
    double minimum_ = 0;
    teq::Executable objective_;
    teq::Executable gradient_;
    teq::Executable constraints_;
    Matrix jacobian_;
    Matrix hessian_;
};
