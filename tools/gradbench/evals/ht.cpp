#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {
namespace {

/// For each angle, the 4 x 4 rotation that turns axis `from` towards axis `to`.
Expr plane_rotations(const Expr& angles, int from, int to) {
    const Expr identity = teq::eye(4), u = identity[from], v = identity[to];
    const Expr angle = expand_dims(angles, {1, 2});
    return identity + (cos(angle) - 1) * (outer(u, u) + outer(v, v)) +
           sin(angle) * (outer(v, u) - outer(u, v));
}

/// Each bone's turn at its joint. The fingers start at the third bone and have four bones and four
/// angles each: the first bone bends and spreads, and the next two bend.
Expr joint_rotations(const Expr& angles, const teq::Dim& bones) {
    const Expr fingers = transpose(reshape(angles, {5, 4}));
    const auto by_bone = [&](const std::vector<Expr>& joints) {
        return pad(reshape(teq::stack(joints, 1), {20}), 0, 2, bones - 22);
    };
    const Expr bend = by_bone({fingers[0], fingers[2], fingers[3], 0});
    const Expr spread = by_bone({fingers[1], 0, 0, 0});
    return matmul(plane_rotations(spread, 0, 1), plane_rotations(bend, 1, 2));
}

/// The product of the transforms from the root to each bone. Parents come first; -1 is the world.
Expr chained(const Expr& relatives, const Expr& parents) {
    const Expr slots = teq::arange(parents.dim(0) + 1);
    const auto step = [&](std::span<const Expr> states, std::span<const Expr> bone) {
        const Expr absolute = matmul(gather(states[0], bone[1] + 1), bone[0]);
        const Expr is_own = expand_dims(equal(slots, bone[2] + 1), {1, 2});
        return teq::Step{{where(is_own, absolute, states[0])}, {absolute}};
    };
    const Expr world = broadcast_to(cast(teq::eye(4), DType::f64), {slots.dim(0), 4, 4});
    return teq::scan(step, {world}, {relatives, parents, teq::arange(parents.dim(0))}).outputs[0];
}

/// The mesh, skinned to the bones. theta is a rotation, a translation and the fingers' angles.
Expr posed_vertices(Input& input, const Expr& theta) {
    const Expr parents = input.symbol("data/model/parents", 1, DType::i64);
    const Expr rest = input.symbol("data/model/base_relatives", 3);
    const Expr unposing = input.symbol("data/model/inverse_base_absolutes", 3);
    const Expr positions = input.symbol("data/model/base_positions", 2);
    const Expr weights = input.symbol("data/model/weights", 2);
    const Expr is_mirrored = input.symbol("data/model/is_mirrored", 0, DType::boolean);

    const Expr joints = joint_rotations(slice(theta, 0, {.start = 6}), parents.dim(0));
    const Expr bones = matmul(chained(matmul(rest, joints), parents), unposing);
    const Expr mirror = teq::stack({where(is_mirrored, -1, 1), 1, 1});

    // The eval counts a turn of less than 0.0001 as none.
    const Expr r = slice(theta, 0, {.stop = 3});
    const Expr turned_axes =
        teq::vmap([&](const Expr& axis) { return where(norm(r) < 1e-4, axis, rotated(r, axis)); },
                  diag(cast(mirror, DType::f64)));
    return teq::einsum("vb,bij,vj,ik->vk",
                       {weights, slice(bones, 1, {.stop = 3}), positions, turned_axes}) +
           slice(theta, 0, {3, 6});
}

/// The change in y along each of `count` directions, by forward mode, as columns.
Expr forward_columns(const Expr& y, const Expr& x, const teq::Dim& count) {
    const auto column = [&](const Expr& unit) { return jvp(y, x, broadcast_to(unit, x.shape())); };
    return move_axis(teq::vmap(column, cast(teq::eye(count), DType::f64)), 0, -1);
}

}  // namespace

Problem ht(Input& input, Wanted wanted) {
    const Expr theta = input.symbol("theta", 1);
    const Expr us = input.symbol("us", 2);
    const Expr points = input.symbol("data/points", 2);
    const Expr matches = input.symbol("data/correspondences", 1, DType::i64);
    const Expr vertices = posed_vertices(input, theta);

    // A point is matched to a vertex or, given barycentric coordinates, to a place in a triangle.
    const bool on_triangles = us.dim(0) != 0;
    Expr places = gather(vertices, matches);
    if (on_triangles) {
        const Expr corners = gather(input.symbol("data/model/triangles", 2, DType::i64), matches);
        const Expr shares = teq::concat({us, 1 - sum(us, 1, /*keepdims=*/true)}, 1);
        places = teq::einsum("pc,pci->pi", {shares, gather(vertices, corners)});
    }
    const Expr errors = points - places;
    if (wanted == Wanted::primal) return {{reshape(errors, {-1})}};

    // Each point depends on its own two coordinates alone, so all points share two columns.
    Expr columns = forward_columns(errors, theta, theta.dim(0));
    if (on_triangles) columns = teq::concat({forward_columns(errors, us, 2), columns}, 2);
    return {{reshape(columns, {-1, columns.dim(2)})}};
}

}  // namespace gradbench::evals
