#include <algorithm>
#include <string>

#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {
namespace {

/// A camera is a rotation, a centre, a focal length, a principal point and two radial distortions.
Expr projected(const Expr& camera, const Expr& point) {
    const Expr r = slice(camera, 0, {0, 3});
    const Expr offset = point - slice(camera, 0, {3, 6});
    const Expr seen = where(equal(dot(r, r), 0), offset + cross(r, offset), rotated(r, offset));
    const Expr flat = slice(seen, 0, {0, 2}) / seen[2];
    const Expr square = dot(flat, flat);
    const Expr distortion = 1 + camera[9] * square + camera[10] * pow(square, 2);
    return flat * distortion * camera[6] + slice(camera, 0, {7, 9});
}

/// An input of `count` copies of a record. The compiler sees only its shape.
Expr copies(Input& input, const std::string& path, teq::Extents extents, std::int64_t count) {
    const teq::Tensor record = input.read(path, std::ssize(extents)).reshaped(extents);
    extents.insert(extents.begin(), count);
    teq::Tensor all{DType::f64, extents, path};
    for (std::int64_t i = 0; i < count; ++i)
        std::ranges::copy(record.data<double>(), all.data<double>().begin() + i * record.size());
    return input.bind(path, std::move(all));
}

/// An input of `count` indices that go round 0, 1, ..., period - 1.
Expr round_robin(Input& input, const std::string& name, std::int64_t period, std::int64_t count) {
    teq::Tensor indices{DType::i64, {count}, name};
    for (std::int64_t i = 0; i < count; ++i) indices.data<std::int64_t>()[i] = i % period;
    return input.bind(name, std::move(indices));
}

/// The protocol sends the first 30 entries and the last of an array, which is here in two parts.
template <class T>
Json excerpt(const teq::Tensor& head, const teq::Tensor& tail) {
    std::vector<T> entries;
    for (const auto part : {head.data<T>(), tail.data<T>()})
        for (const T entry : part.first(std::min(part.size(), 30 - entries.size())))
            entries.push_back(entry);
    entries.push_back(tail.data<T>().back());
    return entries;
}

Json encode_errors(const Results& errors) {
    const auto first = errors[0].data<double>();
    const std::size_t count = errors[1].size();
    return {{"reproj_error", {{"elements", {first[0], first[1]}}, {"repeated", count}}},
            {"w_err", {{"element", errors[1].data<double>()[0]}, {"repeated", count}}}};
}

Json encode_compressed_rows(const Results& parts) {
    return {{"vals", excerpt<double>(parts[0], parts[1])},
            {"cols", excerpt<std::int64_t>(parts[2], parts[3])},
            {"rows", excerpt<std::int64_t>(parts[4], parts[5])}};
}

}  // namespace

Problem ba(Input& input, Wanted wanted) {
    const std::int64_t n = input.size("n"), m = input.size("m"), p = input.size("p");
    const Expr cameras = copies(input, "cam", {11}, n);
    const Expr points = copies(input, "x", {3}, m);
    const Expr weights = copies(input, "w", {}, p);
    const Expr features = copies(input, "feat", {2}, p);
    const Expr camera_of = round_robin(input, "camera_of", n, p);
    const Expr point_of = round_robin(input, "point_of", m, p);

    // One observation is stated and differentiated, and `vmap` makes it all of them.
    const Expr camera = teq::symbol("camera", {11}), point = teq::symbol("point", {3});
    const Expr weight = teq::symbol("weight"), feature = teq::symbol("feature", {2});
    const auto for_all = [&](const std::vector<Expr>& roots) {
        return teq::vmap(roots, {{camera, gather(cameras, camera_of)},
                                 {point, gather(points, point_of)},
                                 {weight, weights},
                                 {feature, features}});
    };
    const Expr error = weight * (projected(camera, point) - feature);
    const Expr weight_error = 1 - pow(weight, 2);
    if (wanted == Wanted::primal) return {for_all({error, weight_error}), encode_errors};

    const auto row = [&](int i) {
        const auto slopes = derive(error[i], {camera, point, weight});
        return teq::concat({slopes[0], slopes[1], expand_dims(slopes[2], 0)});
    };
    const auto values = for_all({teq::stack({row(0), row(1)}), derive(weight_error, weight)});

    // Compressed rows: two of 15 entries for each observation, then one entry for each weight.
    const Expr weight_columns = 11 * n + 3 * m + teq::arange(p);
    const Expr columns = teq::concat(
        {11 * expand_dims(camera_of, 1) + teq::arange(11),
         11 * n + 3 * expand_dims(point_of, 1) + teq::arange(3), expand_dims(weight_columns, 1)},
        1);
    return {{values[0], values[1], broadcast_to(expand_dims(columns, 1), {p, 2, 15}),
             weight_columns, 15 * teq::arange(2 * p), 30 * p + teq::arange(p + 1)},
            encode_compressed_rows};
}

}  // namespace gradbench::evals
