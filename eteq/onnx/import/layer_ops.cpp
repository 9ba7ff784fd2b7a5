// Converts the layers of networks: normalisations, dropout, random draws and attention.

#include "eteq/onnx/import/importer.hpp"
#include "eteq/onnx/import/matching.hpp"

namespace teq::onnx {
namespace {

/// The statistics of x along some axes, which they keep with size 1.
struct Moments {
    Moments(const Expr& x, const Axes& axes)
        : average{mean(x, axes, true)},
          centred{x - average},
          variance{mean(pow(centred, 2), axes, true)} {}

    Expr average;
    Expr centred;
    Expr variance;
};

Expr inverse_deviation(const Call& call, const Expr& variance) {
    call.ignore({"stash_type"});
    return 1 / sqrt(variance + call.real("epsilon", 1e-5));
}

Expr per_channel(const Call& call, std::size_t i) { return along_axis(call[i], 1, call[0].rank()); }

Results batch_norm(const Call& call) {
    const Expr& x = call[0];
    if (!call.flag("spatial", true)) throw UnsupportedError{"spatial=0 is not supported"};
    call.ignore({"is_test"});
    const Expr momentum = call.real("momentum", 0.9);
    const auto normalised = [&](const Expr& centred, const Expr& variance) {
        return centred * along_axis(call[1] * inverse_deviation(call, variance), 1, x.rank()) +
               per_channel(call, 2);
    };
    if (!call.flag("training_mode", call.opset() < 14 && call.node().outputs.size() > 1))
        return normalised(x - per_channel(call, 3), call[4]);

    std::vector<int> axes = axis_range(0, x.rank());
    std::erase(axes, 1);
    const Moments batch{x, axes};
    const Expr variance = reshape(batch.variance, call[4].shape());
    const auto running = [&](const Expr& old, const Expr& now) {
        return momentum * old + (1 - momentum) * now;
    };
    return {normalised(batch.centred, variance),
            running(call[3], reshape(batch.average, call[3].shape())), running(call[4], variance)};
}

Results instance_norm(const Call& call) {
    const Moments each{call[0], axis_range(2, call[0].rank())};
    return each.centred * inverse_deviation(call, each.variance) * per_channel(call, 1) +
           per_channel(call, 2);
}

std::vector<int> trailing_axes(const Call& call) {
    return axis_range(call.axis(call[0].rank(), -1), call[0].rank());
}

Results layer_norm(const Call& call) {
    const Moments each{call[0], trailing_axes(call)};
    const Expr scale = inverse_deviation(call, each.variance);
    const Expr y = each.centred * scale * call[1];
    return {call.has(2) ? y + call[2] : y, Value{each.average, ElementType::f32},
            Value{scale, ElementType::f32}};
}

Results rms_norm(const Call& call) {
    const Expr squares = mean(pow(call[0], 2), trailing_axes(call), true);
    return call[0] * inverse_deviation(call, squares) * call[1];
}

/// Before opset 21, the scale and bias have an entry for each group, not for each channel.
Results group_norm(const Call& call) {
    const Expr& x = call[0];
    const std::int64_t groups = call.count("num_groups");
    const Dim members = x.dim(1).divided_down(groups) * element_count(sizes_of(x, 2, x.rank()));
    const Moments each{with_shape(x, {x.dim(0), groups, members}), 2};
    const Expr y = each.centred * inverse_deviation(call, each.variance);
    if (call.opset() >= 21)
        return with_shape(y, x.shape()) * per_channel(call, 1) + per_channel(call, 2);
    return with_shape(y * expand_dims(call[1], 1) + expand_dims(call[2], 1), x.shape());
}

Results mean_variance_norm(const Call& call) {
    const Moments each{call[0], to_axes(call.integers("axes", {0, 2, 3}))};
    return each.centred / (sqrt(each.variance) + 1e-9);
}

/// To us a random value is an input, which the model's own node draws.
Expr drawn(const Call& call, const std::string& name, const Type& type) {
    if (!call.scope().is_main())
        throw UnsupportedError{"a random draw inside a subgraph is not supported"};
    return call.scope().importer().draw(name, type);
}

Results random_tensor(const Call& call) {
    call.ignore({"seed", "mean", "scale", "low", "high"});
    const auto like = call.has(0) ? call.value(0).element : ElementType::f32;
    const auto element = static_cast<ElementType>(call.count("dtype", static_cast<int>(like)));
    const Shape shape = call.has(0) ? call[0].shape() : call.listed("shape", 0);
    return Value{drawn(call, call.node().outputs.at(0), {to_dtype(element), shape}), element};
}

Results dropout(const Call& call) {
    call.ignore({"ratio", "seed", "is_test"});
    const Expr& x = call[0];
    const Expr ratio = call.input_or(1, Number{1, 2});
    if (!call.has(2) || call.numbers(2).at(0) == 0 ||
        call.folder().numbers(ratio) == std::vector{0.0})
        return {x, cast(ones(x.shape()), call.opset() < 10 ? x.dtype() : DType::boolean)};

    const std::vector<std::string>& outputs = call.node().outputs;
    const Expr mask = drawn(
        call, outputs.size() > 1 && !outputs[1].empty() ? outputs[1] : outputs.at(0) + "_mask",
        {DType::boolean, x.shape()});
    return {where(mask, x / cast(1 - stop_gradient(ratio), x.dtype()), 0), mask};
}

/// [batch, heads, time, size], from that or from [batch, time, heads*size].
Expr by_heads(const Call& call, const Expr& x, std::string_view count) {
    call.ignore({count});
    if (x.rank() == 4) return x;
    const std::int64_t heads = call.count(count);
    return move_axis(with_shape(x, {x.dim(0), x.dim(1), heads, x.dim(2).divided_down(heads)}), 2,
                     1);
}

Results attention(const Call& call) {
    call.ignore({"softmax_precision", "qk_matmul_output_mode"});
    if (call.has(4) || call.has(5) || call.has(6))
        throw UnsupportedError{"a cache of keys and values is not supported"};
    const Expr query = by_heads(call, call[0], "q_num_heads");
    const auto shared = [&](std::size_t i) {
        const Expr x = by_heads(call, call[i], "kv_num_heads");
        const Shape rest = sizes_of(x, 2, 4);
        const Shape repeated{x.dim(0), x.dim(1), query.dim(1).divided_down(x.dim(1).value())};
        return reshape(broadcast_to(expand_dims(x, 2), repeated + rest),
                       sizes_of(query, 0, 2) + rest);
    };
    Expr scores = matmul(query, matrix_transpose(shared(1))) *
                  (call.has("scale") ? call.real("scale", 1) : 1 / sqrt(query.dim(3)));
    if (const Expr cap = call.real("softcap", 0); !is_zero(cap)) scores = cap * tanh(scores / cap);
    if (call.has(3))
        scores = call[3].dtype() == DType::boolean ? where(call[3], scores, -infinity())
                                                   : scores + call[3];
    if (call.flag("is_causal"))
        scores = where(arange(scores.dim(3)) <= expand_dims(arange(scores.dim(2)), 1), scores,
                       -infinity());
    const Expr y = matmul(softmax(scores), shared(2));
    return call[0].rank() == 4
               ? y
               : reshape(move_axis(y, 1, 2), {y.dim(0), y.dim(2), y.dim(1) * y.dim(3)});
}

}  // namespace

Converters layer_converters() {
    return {
        {"BatchNormalization", batch_norm, 14, "_c,c"},
        {.op = "InstanceNormalization", .apply = instance_norm, .signature = "_c,c"},
        {.op = "LayerNormalization", .apply = layer_norm, .signature = "..."},
        {.op = "RMSNormalization", .apply = rms_norm, .signature = "..."},
        {.op = "GroupNormalization",
         .apply = group_norm,
         .signature = [](const Call& c) { return c.opset() >= 21 ? "_c,c" : ""; }},
        {"MeanVarianceNormalization", mean_variance_norm},
        {"Dropout", dropout, 12},
        {"Bernoulli", random_tensor},
        {"RandomNormal", random_tensor},
        {"RandomNormalLike", random_tensor},
        {"RandomUniform", random_tensor},
        {"RandomUniformLike", random_tensor},
        {.op = "Attention",
         .apply = attention,
         .signature =
             [](const Call& c) {
                 return c[0].rank() == 4 ? "b_qd,b_kd,b_k,...qk" : "bq,bk,bk,...qk";
             }},
    };
}

}  // namespace teq::onnx
