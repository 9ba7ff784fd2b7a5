#pragma once

#include "eteq/compiler/ir/plan.hpp"
#include "eteq/linalg/routines.hpp"
#include "teq/ir/expr_map.hpp"

namespace teq::compiler {

/// Whether the node is a plain matrix product so large that BLAS does it best.
bool suits_blas(const Expr& node);

/// Turns linear algebra and users' ops into library calls. One factorisation serves every solve,
/// inverse and determinant of a matrix.
class Library {
public:
    /// Gives a node's value as a whole row-major buffer of an element type.
    using Dense = std::function<Access(const Expr&, DType)>;

    Library(Plan& plan, std::vector<Step>& steps, Dense dense)
        : plan_{plan}, steps_{steps}, dense_{std::move(dense)} {}

    /// Adds the steps that compute the node, and returns where its result is, or each of a tuple's.
    std::vector<Access> call(const Expr& node);

private:
    std::vector<Access> call_routine(const linalg::Routine& routine, const Expr& node);
    Access factors_of(const Expr& matrix, DType dtype, const Extents& batch);
    Access multiply(const Expr& node);
    Access call_custom(const Expr& node);

    Access new_dense(DType dtype, Extents extents, const Expr& origin = {});
    /// The operands, each flattened after the batch axes, one after another in one buffer.
    Access side_by_side(const Expr& node, DType dtype, const Extents& batch);
    /// Makes the call once for each entry of the batch axes, with which all but the last
    /// `unbatched` outputs begin.
    void for_batch(const Extents& batch, Call call, std::size_t unbatched = 0);

    Plan& plan_;
    std::vector<Step>& steps_;
    Dense dense_;
    ExprMap<Access> factors_;
};

}  // namespace teq::compiler
