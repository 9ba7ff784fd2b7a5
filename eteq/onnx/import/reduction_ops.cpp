// Converts reductions, products of matrices and losses.

#include "eteq/onnx/import/call.hpp"

namespace teq::onnx {
namespace {

using Reducer = Expr (*)(const Expr& x, const Axes& axes, bool keepdims);

Converter reduction(std::string_view name, Reducer reduce, int rewritten_in = 7) {
    const auto apply = [reduce](const Call& call) {
        const std::vector<int> axes = call.axes(1);
        const bool all = !call.flag("noop_with_empty_axes") && axes.empty();
        return Value{reduce(call[0], all ? Axes{} : Axes{axes}, call.flag("keepdims", true)),
                     call.value(0).element};
    };
    return {name, apply, rewritten_in};
}

Expr average(const Expr& x, const Axes& axes, bool keepdims) {
    if (is_real(x.dtype())) return mean(x, axes, keepdims);
    Dim count = 1;
    for (const int axis : axes.resolve(x.rank(), "ReduceMean")) count = count * x.dim(axis);
    return quotient(sum(x, axes, keepdims), cast(count, DType::i64));
}

Results extreme_position(const Call& call, Expr (*find)(const Expr&, int, bool)) {
    const Expr& x = call[0];
    const int axis = call.axis(x.rank(), 0);
    const bool keep = call.flag("keepdims", true);
    if (!call.flag("select_last_index")) return Value{find(x, axis, keep), ElementType::i64};
    return Value{Expr{x.dim(axis) - 1} - find(slice(x, axis, {.step = -1}), axis, keep),
                 ElementType::i64};
}

/// Before opset 13, these ops run over all the axes from `axis` on.
Converter normalising(std::string_view name, Expr (*function)(const Expr&, int axis)) {
    const auto apply = [function](const Call& call) {
        const Expr& x = call[0];
        const int axis = call.axis(x.rank(), call.opset() < 13 ? 1 : -1);
        if (call.opset() >= 13 || axis == x.rank() - 1) return function(x, axis);
        const Shape rows = sizes_of(x, 0, axis) + Shape{element_count(sizes_of(x, axis, x.rank()))};
        return reshape(function(reshape(x, rows), axis), x.shape());
    };
    return {name, apply, 13};
}

Expr hardmax(const Expr& x, int axis) {
    return cast(equal(argmax(x, axis, true), along_axis(arange(x.dim(axis)), axis, x.rank())),
                x.dtype());
}

Results running_total(const Call& call) {
    const Expr& x = call[0];
    const int axis = normal_axis(call.sizes(1).at(0).value(), x.rank());
    const bool reverse = call.flag("reverse");
    const Expr total = make(reverse ? Op::reverse_cumsum : Op::cumsum, {x}, Along{{axis}});
    if (!call.flag("exclusive")) return total;
    return reverse ? slice(pad(total, axis, 0, 1), axis, {1})
                   : slice(pad(total, axis, 1, 0), axis, {0, x.dim(axis)});
}

/// An entry's rank is the number of those that come before it.
Results top_entries(const Call& call) {
    const int axis = call.axis(call[0].rank(), -1);
    const Expr x = move_axis(call[0], axis, -1);
    const Dim count = call.has("k") ? call.count("k") : call.sizes(1).at(0);
    call.ignore({"sorted"});
    const Expr position = arange(x.dim(-1));
    const Expr own = expand_dims(x, -1);
    const Expr other = expand_dims(x, -2);
    const Expr before = (call.flag("largest", true) ? other > own : other < own) |
                        (equal(other, own) & (position < expand_dims(position, -1)));
    const int last = x.rank() - 1;
    const Expr order = scatter_add(broadcast_to(position, x.shape()),
                                   sum(cast(before, DType::i64), -1), x.dim(-1), last, last);
    const Expr chosen = slice(order, last, {0, count});
    return {move_axis(pick_last(x, chosen), -1, axis),
            Value{move_axis(chosen, -1, axis), ElementType::i64}};
}

Results general_product(const Call& call) {
    call.ignore({"broadcast"});
    const auto factor = [&](std::size_t i, std::string_view flag) {
        return call.flag(flag) ? transpose(call[i]) : call[i];
    };
    const auto scaled = [](const Expr& scale, const Expr& x) { return scale == 1 ? x : scale * x; };
    const Expr y = scaled(call.real("alpha", 1), matmul(factor(0, "transA"), factor(1, "transB")));
    const Expr beta = call.real("beta", 1);
    return call.has(2) ? y + scaled(beta, call[2]) : y;
}

std::string gemm_signature(const Call& call) {
    return std::string{call.flag("transA") ? "km" : "mk"} + (call.flag("transB") ? ",nk" : ",kn") +
           ",...mn";
}

std::string einsum_signature(const Call& call) {
    std::string terms = call.get<std::string>("equation");
    std::erase(terms, ' ');
    return terms.substr(0, terms.find("->"));
}

/// The loss for log-probabilities [batch, classes, space...], and targets and weights as inputs.
Expr negative_likelihood(const Call& call, const Expr& logs) {
    Expr target = call[1];
    Expr weight = ones(target.shape());
    Expr counted;
    if (call.has("ignore_index")) {
        counted = not_equal(target, call.integer("ignore_index", 0));
        target = where(counted, target, 0);
    }
    if (call.has(2)) weight = gather(call[2], target);
    Expr losses = -weight * pick_last(move_axis(logs, 1, -1), target);
    if (counted.defined()) {
        losses = where(counted, losses, 0);
        weight = where(counted, weight, 0);
    }
    const std::string mode = call.text("reduction", "mean");
    if (mode == "none") return losses;
    if (mode == "sum") return sum(losses);
    if (mode != "mean") throw unknown_choice("reduction", mode);
    return sum(losses) / sum(weight);
}

Results cross_entropy(const Call& call) {
    const Expr logs = log_softmax(call[0], 1);
    return {negative_likelihood(call, logs), logs};
}

}  // namespace

Converters reduction_converters() {
    using C = const Call&;
    using X = const Expr&;
    using On = const Axes&;
    return {
        reduction("ReduceSum", sum, 13),
        reduction("ReduceMean", average),
        reduction("ReduceProd", prod),
        reduction("ReduceMax", max),
        reduction("ReduceMin", min),
        reduction("ReduceL2", norm),
        reduction("ReduceLogSumExp", logsumexp),
        reduction("ReduceL1", [](X x, On axes, bool keep) { return sum(abs(x), axes, keep); }),
        reduction("ReduceLogSum", [](X x, On axes, bool keep) { return log(sum(x, axes, keep)); }),
        reduction("ReduceSumSquare",
                  [](X x, On axes, bool keep) { return sum(x * x, axes, keep); }),
        {"ArgMax", [](C c) { return extreme_position(c, argmax); }},
        {"ArgMin", [](C c) { return extreme_position(c, argmin); }},
        normalising("Softmax", [](X x, int axis) { return softmax(x, axis); }),
        normalising("LogSoftmax", [](X x, int axis) { return log_softmax(x, axis); }),
        normalising("Hardmax", hardmax),
        {"CumSum", running_total},
        {"TopK", top_entries, 10},
        {.op = "Gemm", .apply = general_product, .signature = gemm_signature},
        {.op = "MatMul",
         .apply = [](C c) { return matmul(c[0], c[1]); },
         .signature = [](C c) { return c[1].rank() == 1 ? "...k,k" : "..._k,...k_"; }},
        {.op = "Einsum",
         .apply = [](C c) { return einsum(c.get<std::string>("equation"), c.tensors()); },
         .signature = einsum_signature},
        {.op = "Det", .apply = [](C c) { return det(c[0]); }, .signature = "...nn"},
        {.op = "NegativeLogLikelihoodLoss",
         .apply = [](C c) { return negative_likelihood(c, c[0]); },
         .signature = "bc...,b...,c"},
        {.op = "SoftmaxCrossEntropyLoss", .apply = cross_entropy, .signature = "bc...,b...,c"},
    };
}

}  // namespace teq::onnx
