// The functions that let a printed derivative be read back. Each builds one node that no ordinary
// formula spells, such as `scatter_add(g, k, n)`, the gradient of `x[k]`.

#include <algorithm>
#include <cmath>

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/language/functions/table.hpp"
#include "teq/language/interpreter/call.hpp"

namespace teq::language {
namespace {

Expr converted(const Call& call) {
    const auto dtype = dtype_named(call.text("dtype"));
    if (!dtype)
        throw call.fault("dtype", "there is no such element type",
                         R"(write "f64", "f32", "i64" or "bool")");
    const Expr x = call.tensor();
    const auto is_kept = [&](double value) {
        if (*dtype == DType::f32) return static_cast<float>(value) == value;
        return *dtype == DType::boolean ? value == 0 || value == 1
                                        : *dtype != DType::i64 || std::fmod(value, 1) == 0;
    };
    if (x.op() == Op::literal && std::ranges::all_of(x.attribute<Literal>().values, is_kept))
        return literal(x.attribute<Literal>().values, x.shape(), *dtype);
    const bool may_be_whole = *dtype == DType::i64 && !x.has_inputs();
    const Expr whole = may_be_whole ? call.interpreter().whole_numbers(x) : Expr{};
    return cast(whole.defined() ? whole : x, *dtype);
}

std::vector<Expr> with_directions(const Call& call) {
    std::vector<Expr> operands = call.tensors("directions");
    operands.insert(operands.begin(), call.tensor());
    return operands;
}

Expr summed_backwards(const Call& call) {
    const Expr x = call.has("axis") ? call.tensor() : reshape(call.tensor(), {-1});
    return make(Op::reverse_cumsum, {x},
                Along{Axes{call.integer("axis", 0)}.resolve(x.rank(), "reverse_cumsum")});
}

Expr products_of_others(const Call& call) {
    return make(Op::coproduct, with_directions(call),
                Along{call.axes().resolve(call.tensor().rank(), "coproduct")});
}

/// A window whose `axis` is one of `rank`, without its sizes.
Window window_of(const Call& call, int rank) {
    const std::vector<int> steps = call.has("steps") ? call.integers("steps") : std::vector{1};
    return {Axes{call.integer("axis", 0)}.resolve(rank, call.typed_name()).front(),
            0,
            call.has("start") ? call.size("start") : 0,
            {steps.begin(), steps.end()}};
}

Expr sliced(const Call& call) {
    const Expr x = call.tensor();
    Window window = window_of(call, x.rank());
    window.whole = x.dim(window.axis);
    window.sizes = call.shape("sizes");
    return make(Op::slice, {x}, std::move(window));
}

Expr unsliced(const Call& call) {
    const Expr x = call.tensor();
    const int count = call.has("steps") ? static_cast<int>(call.integers("steps").size()) : 1;
    Window window = window_of(call, std::max(x.rank() - count + 1, 0));
    window.whole = call.size("size");
    window.sizes.assign(x.shape().begin() + window.axis, x.shape().begin() + window.axis + count);
    return make(Op::unslice, {x}, std::move(window));
}

Expr index_argument(const Call& call) { return call.interpreter().indices(call.value("indices")); }

Expr gathered(const Call& call) {
    return gather(call.tensor(), index_argument(call), call.integer("axis", 0),
                  call.integer("batch", 0));
}

Expr scattered(const Call& call) {
    return scatter_add(call.tensor(), index_argument(call), call.size("size"),
                       call.integer("axis", 0), call.integer("batch", 0));
}

Expr convolved(const Call& call) {
    return conv(call.tensor(), call.tensor("w"), call.sliding(), call.integer("groups", 1));
}

Expr convolution_input(const Call& call) {
    return conv_transpose(call.tensor("y"), call.tensor("w"), call.shape("shape"), call.sliding(),
                          call.integer("groups", 1));
}

Expr convolution_filter(const Call& call) {
    const Expr x = call.tensor();
    const Expr forward =
        conv(x, zeros(call.shape("shape")), call.sliding(), call.integer("groups", 1));
    Convolution form = forward.attribute<Convolution>();
    form.result = Convolution::Role::filter;
    return make(Op::conv, {x, call.tensor("y")}, std::move(form));
}

}  // namespace

std::vector<Builtin> read_back_functions() {
    return {
        {"cast", "x, dtype", converted},
        {"reverse_cumsum", "x, axis=None", summed_backwards},
        {"coproduct", "x, *directions, axis=None", products_of_others},
        {"cofactor", "x, *directions",
         [](const Call& c) { return make(Op::cofactor, with_directions(c)); }},
        {"slice", "x, sizes, axis=0, start=0, steps=[1]", sliced},
        {"unslice", "x, size, axis=0, start=0, steps=[1]", unsliced},
        {"gather", "x, indices, axis=0, batch=0", gathered},
        {"scatter_add", "x, indices, size, axis=0, batch=0", scattered},
        {"conv", "x, w, stride=1, padding=0, dilation=1, groups=1, padding_after=padding",
         convolved},
        {"conv_input",
         "w, y, shape, stride=1, padding=0, dilation=1, groups=1, padding_after=padding",
         convolution_input},
        {"conv_filter",
         "x, y, shape, stride=1, padding=0, dilation=1, groups=1, padding_after=padding",
         convolution_filter},
    };
}

}  // namespace teq::language
