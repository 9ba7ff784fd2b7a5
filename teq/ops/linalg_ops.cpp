// The ops of linear algebra: for each its type rule, its pullback, its row and, where that only
// makes the node, its function in <teq/linalg.hpp>. Pullbacks are written in ops, mostly these same
// ones, so they can be derived again: that of logdet(A) is inv(A).T. Values are in eteq/linalg.

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/ir/fit.hpp"
#include "teq/ops/rows.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

Type einsum_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& [inputs, output, sizes] = std::get<Contraction>(attribute);
    int unseen = 0;
    const auto shape_of = [&](const Labels& labels) {
        Shape shape;
        for (const int label : labels) {
            if (label < 0 || label > unseen || std::cmp_greater_equal(label, sizes.size()))
                throw ShapeError{"einsum needs labels that count up from 0, each with a size"};
            unseen = std::max(unseen, label + 1);
            shape.push_back(sizes[label]);
        }
        return shape;
    };
    if (inputs.size() != operands.size()) throw ShapeError{"einsum needs labels for each operand"};
    for (std::size_t k = 0; k < inputs.size(); ++k)
        if (const Shape expected = shape_of(inputs[k]); operands[k].shape() != expected)
            throw misfit(row.name, to_string(expected), operands.subspan(k, 1));

    const bool only_moves = operands.size() == 1 && std::ranges::all_of(inputs[0], [&](int label) {
                                return sizes[label] == 1 || std::ranges::count(output, label) > 0;
                            });
    return {only_moves ? operands[0].dtype() : arithmetic_dtype(operands), shape_of(output)};
}

/// The upstream gradient and operand i trade places.
Expr einsum_pullback(const Expr& y, const Expr& upstream, std::size_t i) {
    const auto& contraction = y.attribute<Contraction>();
    std::vector<Expr> operands;
    for (const Expr& operand : y.operands()) operands.push_back(as_factor_of(y, operand));
    std::vector<Labels> inputs = contraction.inputs;
    operands[i] = upstream;
    inputs[i] = contraction.output;
    return einsum(operands, std::move(inputs), contraction.inputs[i], y.operand(i).shape());
}

Type square_type(const OpInfo& row, Args operands, const Attribute& /*attribute*/) {
    const Expr& a = operands[0];
    if (a.rank() < 2 || a.dim(-1) != a.dim(-2)) throw misfit(row.name, "a square matrix", {&a, 1});
    require_equal_shapes(row, operands);
    return {real_dtype(operands), a.shape()};
}

Type determinant_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    Type type = square_type(row, operands, attribute);
    type.shape.resize(type.shape.size() - 2);
    return type;
}

Type solve_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const Shape square = square_type(row, operands.first(1), attribute).shape;
    const Shape& b = operands[1].shape();
    if (b.size() > square.size() || b.size() + 1 < square.size() ||
        !std::equal(square.begin(), square.end() - 1, b.begin()))
        throw misfit(row.name, "a right side with as many rows as the matrix", operands);
    return {real_dtype(operands), b};
}

Type eigh_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const Type vectors = square_type(row, operands, attribute);
    const Type values{vectors.dtype, {vectors.shape.begin(), vectors.shape.end() - 1}};
    return {DType::tuple, {}, {values, vectors}};
}

Type qr_type(const OpInfo& row, Args operands, const Attribute& /*attribute*/) {
    const Expr& a = operands[0];
    if (a.rank() < 2) throw misfit(row.name, "a matrix", operands);
    Type q{real_dtype(operands), a.shape()};
    Type r = q;
    q.shape.back() = r.shape.end()[-2] = a.dim(-1).at_most(a.dim(-2));
    return {DType::tuple, {}, {q, r}};
}

Type triangle_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    std::ignore = std::get<Position>(attribute);
    if (operands[0].rank() < 2) throw misfit(row.name, "a matrix", operands);
    return {arithmetic_dtype(operands), operands[0].shape()};
}

Type cross_type(const OpInfo& row, Args operands, const Attribute& /*attribute*/) {
    require_equal_shapes(row, operands);
    if (operands[0].rank() == 0 || operands[0].dim(-1) != 3)
        throw misfit(row.name, "vectors of size 3", operands);
    return {arithmetic_dtype(operands), operands[0].shape()};
}

/// For each entry of a matrix, how far right of the diagonal it is.
Expr diagonal_offsets(const Expr& a) {
    return arange(a.dim(-1)) - expand_dims(arange(a.dim(-2)), 1);
}

Expr triangle_definition(const Expr& y) {
    const int k = y.attribute<Position>().value;
    return where(y.op() == Op::tril ? diagonal_offsets(y) <= k : diagonal_offsets(y) >= k,
                 y.operand(0), 0);
}

Expr cross_definition(const Expr& y) {
    const auto entry = [&](std::size_t i, int k) {
        return index(y.operand(i), {Ellipsis{}, Dim{k}});
    };
    const auto minor = [&](int j, int k) {
        return entry(0, j) * entry(1, k) - entry(0, k) * entry(1, j);
    };
    return stack({minor(1, 2), minor(2, 0), minor(0, 1)}, -1);
}

Expr per_matrix(const Expr& scalars) {
    return scalars.rank() == 0 ? scalars : expand_dims(scalars, {-2, -1});
}

Expr symmetric_part(const Expr& a) { return (a + matrix_transpose(a)) / 2; }

/// A determinant that underflows keeps its sign as -0.
std::array<Expr, 2> determinant_tail(const Expr& y) {
    const Expr magnitude = logdet(y.operand(0));
    const Expr is_regular = magnitude > -infinity();
    return {where(is_regular, where((y < 0) | (1 / y < 0), -1, 1), y),
            where(is_regular, magnitude, 0)};
}

// From A y = b follows A dy = db - dA y.
Expr solve_pullback(const Expr& y, const Expr& upstream, std::size_t i) {
    const Expr& a = y.operand(0);
    Expr for_b = make(Op::solve, {matrix_transpose(a), upstream});
    if (i == 1) return for_b;
    return -einsum(y.rank() < a.rank() ? "...i,...j->...ij" : "...ik,...jk->...ij", {for_b, y});
}

// From L L^T = A follows dL = L Phi(L^-1 dA L^-T), where Phi is tril with the diagonal halved.
Expr cholesky_pullback(const Expr& lower, const Expr& upstream, std::size_t /*i*/) {
    const Expr upper = matrix_transpose(lower);
    const Expr product = matmul(upper, upstream);
    const Expr phi = (tril(product) + tril(product, -1)) / 2;
    return symmetric_part(solve(upper, matrix_transpose(solve(upper, phi))));
}

// The first k columns of A = Q R are X = Q U, for a square U. With C = Q^T dX U^-1, Q turns within
// its span by W = tril(C, -1) - tril(C, -1)^T, and so
//     dQ = Q W + (I - Q Q^T) dX U^-1,    dR = Q^T dA - W R.
Expr qr_pullback(const Expr& y, const Expr& upstream, std::size_t /*i*/) {
    const Expr q = project(y, 0);
    const Expr r = project(y, 1);
    const Expr for_q = project(upstream, 0);
    const Expr for_r = triu(project(upstream, 1));
    const Expr within = matmul(matrix_transpose(q), for_q);
    const Expr turn = within - matmul(for_r, matrix_transpose(r));
    const Expr pull = for_q + matmul(q, tril(turn - matrix_transpose(turn), -1) - within);

    const Window first_columns{r.rank() - 1, r.dim(-1), 0, {1}, {q.dim(-1)}};
    const Expr for_x = solve(make(Op::slice, {r}, first_columns), matrix_transpose(pull));
    return matmul(q, for_r) + make(Op::unslice, {matrix_transpose(for_x)}, first_columns);
}

}  // namespace

// With B = V^T dA V: dw = diag(B), and (V^T dV)[i, j] = B[i, j]/(w[j] - w[i]) off the diagonal.
Expr eigh_pullback(const Expr& y, const Expr& upstream, const Expr& is_used) {
    const Expr w = project(y, 0);
    const Expr v = project(y, 1);
    Expr for_values = einsum("...ik,...k,...jk->...ij", {v, project(upstream, 0), v});
    if (is_zero(project(upstream, 1))) return for_values;

    const Expr turn = matmul(matrix_transpose(v), project(upstream, 1));
    const Expr gaps = expand_dims(w, -2) - expand_dims(w, -1);
    // A gap that is all rounding error would give some number, but not the derivative.
    const Expr certain_gaps =
        make(Op::shown_as, {gaps, where(abs(gaps) > eigenvalue_error(w), gaps, Number::nan())});
    Expr ratio = turn / certain_gaps;
    if (is_used.defined()) ratio = zero_at(~is_used, ratio);
    const Expr off_diagonal = where(not_equal(diagonal_offsets(v), 0), ratio, 0);
    const Expr for_vectors = symmetric_part(matmul(matmul(v, off_diagonal), matrix_transpose(v)));
    return is_zero(project(upstream, 0)) ? for_vectors : for_values + for_vectors;
}

Expr eigenvalue_error(const Expr& w) {
    const Expr roundoff = *Number{2}.power(w.dtype() == DType::f64 ? -48 : -20);
    return expand_dims(roundoff * max(abs(w), -1), {-2, -1});
}

std::vector<OpInfo> linalg_rows() {
    using In = const Expr&;
    const auto self_transposed = [](In y, In u, std::size_t) { return rebuild(y, {&u, 1}); };
    // These work on matrices, unless they give another core rank.
    std::vector<OpInfo> rows{
        {.op = Op::tril,
         .name = "tril",
         .arity = 1,
         .spelling = {.numpy = "np.tril"},
         .type = triangle_type,
         .pullback = self_transposed,
         .definition = triangle_definition,
         .facts = {.linear = Linear::in_first}},
        {.op = Op::triu,
         .name = "triu",
         .arity = 1,
         .spelling = {.numpy = "np.triu"},
         .type = triangle_type,
         .pullback = self_transposed,
         .definition = triangle_definition,
         .facts = {.linear = Linear::in_first}},
        {.op = Op::cross,
         .name = "cross",
         .arity = 2,
         .spelling = {.numpy = "np.cross", .latex = "\\times"},
         .type = cross_type,
         .pullback =
             [](In y, In u, std::size_t i) {
                 return i == 0 ? cross(y.operand(1), u) : cross(u, y.operand(0));
             },
         .definition = cross_definition,
         .facts = {.linear = Linear::in_each, .core_rank = 1}},
        {.op = Op::det,
         .name = "det",
         .arity = 1,
         .spelling = {.latex = "\\det", .onnx = "Det"},
         .type = determinant_type,
         .pullback = [](In y, In u,
                        std::size_t) { return per_matrix(u) * make(Op::cofactor, y.operands()); },
         .logarithm = [](In y) { return make(Op::log_given_magnitude, {logdet(y.operand(0)), y}); },
         .tail = determinant_tail},
        {.op = Op::logdet,
         .name = "logdet",
         .arity = 1,
         .type = determinant_type,
         .pullback =
             [](In y, In u, std::size_t) {
                 return per_matrix(u) * matrix_transpose(inv(y.operand(0)));
             }},
        {.op = Op::cofactor,
         .name = "cofactor",
         .type = square_type,
         .pullback = directional_pullback,
         .textbook =
             [](In y) {
                 return directional_textbook(
                     y, [](In a) { return per_matrix(det(a)) * matrix_transpose(inv(a)); });
             }},
        {.op = Op::inv,
         .name = "inv",
         .arity = 1,
         .type = square_type,
         .pullback = [](In y, In u,
                        std::size_t) { return -einsum("...ki,...kl,...jl->...ij", {y, u, y}); }},
        {.op = Op::solve,
         .name = "solve",
         .arity = 2,
         .type = solve_type,
         .pullback = solve_pullback,
         .facts = {.linear = Linear::in_last}},
        {.op = Op::cholesky,
         .name = "cholesky",
         .arity = 1,
         .type = square_type,
         .pullback = cholesky_pullback},
        {.op = Op::eigh,
         .name = "eigh",
         .arity = 1,
         .type = eigh_type,
         .pullback = [](In y, In u, std::size_t) { return eigh_pullback(y, u, {}); }},
        {.op = Op::qr, .name = "qr", .arity = 1, .type = qr_type, .pullback = qr_pullback},
    };
    for (OpInfo& row : rows) {
        row.family = Family::linear_algebra;
        if (row.facts.core_rank == 0) row.facts.core_rank = 2;
    }
    rows.push_back({.op = Op::einsum,
                    .name = "einsum",
                    .family = Family::contraction,
                    .spelling = {.numpy = "np.einsum", .onnx = "Einsum"},
                    .type = einsum_type,
                    .pullback = einsum_pullback,
                    .facts = {.linear = Linear::in_each}});
    return rows;
}

}  // namespace teq::detail

namespace teq {
namespace {

Expr square(const Expr& a) { return a.rank() < 2 ? a : detail::fitted(a, -1, a.dim(-2)); }

}  // namespace

Expr tril(const Expr& a, int k) { return make(Op::tril, {a}, Position{k}); }
Expr triu(const Expr& a, int k) { return make(Op::triu, {a}, Position{k}); }
Expr inv(const Expr& a) { return make(Op::inv, {square(a)}); }
Expr det(const Expr& a) { return make(Op::det, {square(a)}); }
Expr logdet(const Expr& a) { return make(Op::logdet, {square(a)}); }
Expr cholesky(const Expr& a) { return make(Op::cholesky, {square(a)}); }

Eigensystem eigh(const Expr& a) {
    const Expr pair = make(Op::eigh, {square(a)});
    return {project(pair, 0), project(pair, 1)};
}

QrFactors qr(const Expr& a) {
    const Expr pair = make(Op::qr, {a});
    return {project(pair, 0), project(pair, 1)};
}

}  // namespace teq
