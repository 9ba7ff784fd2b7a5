// The functions that NumPy or a network library has, with their meanings there. A row gives the
// names, the parameters, and how to build the result from the arguments:
//
//     {"tril", "x, k=0", [](const Call& c) { return tril(c.tensor(), c.integer("k", 0)); }}

#include <array>

#include <fmt/format.h>

#include <teq/convolution.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/builders/index.hpp"
#include "teq/ir/fit.hpp"
#include "teq/language/functions/libraries.hpp"
#include "teq/language/functions/table.hpp"

namespace teq::language {
namespace {

using Reduction = Expr (*)(const Expr&, const Axes&, bool);

template <Reduction reduce>
Expr reduced(const Call& call) {
    return reduce(call.tensor(), call.axes(), call.flag("keepdims"));
}

template <Expr (*function)(const Expr&)>
Expr of_one(const Call& call) {
    return function(call.tensor());
}

template <Expr (*function)(const Expr&, const Expr&)>
Expr of_two(const Call& call) {
    const Expr a = call.tensor("a");
    return function(a, call.tensor("b"));
}

Expr all(const Expr& condition, const Axes& axes, bool keepdims) {
    return ~any(~condition, axes, keepdims);
}

/// `max(x, 0)` compares with 0, as in Python. NumPy would take the 0 as an axis.
template <Reduction reduce, Op pairwise>
Expr extreme(const Call& call) {
    if (!call.is_positional("axis")) return reduced<reduce>(call);
    const std::string_view name = call.typed_name();
    const std::string& other = info(pairwise).name;
    if (call.has("keepdims"))
        throw call.fault("keepdims", fmt::format("{} compares two values, or reduces one", name),
                         fmt::format("write {0}(a, {0}(b, c)), or give axis= by name", other));
    if (may_be_from(name, ~javascript))
        throw call.fault(
            "axis", fmt::format("the second argument of {} could be an axis or a value", name),
            fmt::format("write {0}({1}, {2}) to compare, or {3}({1}, axis={2}) to reduce", other,
                        call.interpreter().quote(call.value("x")),
                        call.interpreter().quote(call.value("axis")), other.substr(0, 3)));
    return make(pairwise, {call.tensor(), call.tensor("axis")});
}

template <Expr (*locate)(const Expr&, int, bool)>
Expr position_of_extreme(const Call& call) {
    const Expr x = call.tensor();
    if (call.has("axis")) return locate(x, call.integer("axis", 0), call.flag("keepdims"));
    const Expr position = locate(reshape(x, {-1}), 0, false);
    return call.flag("keepdims") ? reshape(position, Shape(x.rank(), 1)) : position;
}

/// The last axis by default, but all of them in SciPy's functions of the same names.
template <Expr (*normalise)(const Expr&, const Axes&)>
Expr normalised(const Call& call) {
    const bool scipy = call.typed_name().find("special.") != std::string_view::npos;
    return normalise(call.tensor(), call.axes(scipy ? Axes{} : Axes{-1}));
}

Expr norm_of_order(const Call& call) {
    if (!call.has("ord") || (call.value("ord").as<Text>() != nullptr && call.text("ord") == "fro"))
        return reduced<norm>(call);
    const Expr x = call.tensor();
    const Expr order = call.tensor("ord");
    const Number* p = constant_of(order);
    if (call.axes().resolve(x.rank(), "norm").size() != 1 || p == nullptr || !(*p > 0))
        throw call.fault("ord",
                         "ord must be a positive number or inf, and is for norms along one axis",
                         "write axis= to name an axis, or leave ord out for the Frobenius norm");
    if (*p == 2) return reduced<norm>(call);
    const bool keepdims = call.flag("keepdims");
    if (!p->is_finite()) return max(abs(x), call.axes(), keepdims);
    if (*p == 1) return sum(abs(x), call.axes(), keepdims);
    return pow(sum(pow(abs(x), order), call.axes(), keepdims), Number{1} / *p);
}

Expr clipped(const Call& call) {
    Expr x = call.tensor();
    if (call.has("min")) x = maximum(x, call.tensor("min"));
    return call.has("max") ? minimum(x, call.tensor("max")) : x;
}

/// The square in which the diagonal lies, if the sizes tell which side is the shorter.
Expr leading_square(const Expr& x) {
    if (x.rank() < 2 || !(x.dim(-2) - x.dim(-1)).unclamped().literal()) return x;
    const Dim side = x.dim(-2).at_most(x.dim(-1));
    return slice(slice(x, -2, {0, side}), -1, {0, side});
}

/// NumPy's trace is over the first two axes.
Expr first_trace(const Call& call) {
    const Expr x = call.tensor();
    return trace(leading_square(x.rank() > 2 ? move_axis(move_axis(x, 0, -1), 0, -1) : x));
}

Expr identity_matrix(const Call& call) {
    const Shape shape = call.shape("n");
    if (shape.size() != 1) throw call.fault("n", "eye needs one size", "write eye(n)");
    return eye(shape.front());
}

Expr counted(const Call& call) {
    if (!call.has("stop") && !call.has("step")) return arange(call.size("start"));
    const Dim start = call.has("stop") ? call.size("start") : 0;
    const Dim stop = call.size(call.has("stop") ? "stop" : "start");
    const int step = call.integer("step", 1);
    if (step == 0)
        throw call.fault("step", "arange cannot have step 0", "leave it out for steps of 1");
    const Expr steps = arange(detail::count_steps(start, stop, step));
    return (step == 1 ? steps : step * steps) + start;
}

/// With `shape=`, the output may have labels of its own, along which the result is broadcast.
Expr contracted(const Call& call) {
    const std::string_view subscripts = call.text("subscripts");
    const std::vector<Expr> operands = call.tensors("operands");
    if (!call.has("shape")) return einsum(subscripts, operands);
    const std::size_t arrow = subscripts.find("->");
    if (arrow == std::string_view::npos || subscripts.find('.') != std::string_view::npos)
        throw call.fault("subscripts", "with a shape, einsum needs every label written out",
                         "write \"i->ij\"");
    std::vector<Labels> terms(1);
    for (const char letter : subscripts) {
        if (letter == ',' || letter == '>')
            terms.emplace_back();
        else if (letter != ' ' && letter != '-')
            terms.back().push_back(letter);
    }
    const Labels output = std::move(terms.back());
    terms.pop_back();
    const Shape shape = call.shape("shape");
    const Expr result = einsum(operands, terms, output, shape);
    if (!std::ranges::equal(result.shape(), shape, detail::fits))
        throw call.fault("shape", "the labels give the shape " + to_string(result.shape()),
                         "correct this one");
    return result;
}

/// The matrix that `cholesky` and `eigh` read. The language and JAX take the symmetric part, and
/// the other libraries the lower triangle, though PyTorch derives as if it took the symmetric part.
Expr symmetric_argument(const Call& call) {
    Expr x = call.tensor();
    const std::string_view name = call.typed_name();
    if (!may_be_from(name, numpy | scipy | torch) || may_be_from(name, jax) || x.rank() < 2 ||
        !detail::fits(x.dim(-2), x.dim(-1)) ||
        (x.op() == Op::symbol && x.attribute<Symbol>().symmetric))
        return x;
    Expr mirrored = tril(x) + matrix_transpose(tril(x, -1));
    if (may_be_from(name, numpy | scipy)) return mirrored;
    return stop_gradient(mirrored) + (x - stop_gradient(x));
}

/// PyTorch's is NaN for a negative determinant.
Expr log_determinant(const Call& call) {
    return may_be_from(call.typed_name(), torch) ? log(det(call.tensor())) : logdet(call.tensor());
}

/// With `axis=None`, the parts are flattened first.
Expr concatenated(const Call& call) {
    std::vector<Expr> parts = call.tensors("parts");
    if (call.is_none("axis"))
        for (Expr& part : parts) part = reshape(part, {-1});
    return concat(parts, call.integer("axis", 0));
}

Value eigensystem(const Call& call) {
    const auto [values, vectors] = eigh(symmetric_argument(call));
    return tuple_value(std::array{values, vectors}, call.span());
}

Expr convolved_plane(const Call& call) {
    const Expr x = call.tensor();
    const Expr w = call.tensor("w");
    if (x.rank() != 4 || w.rank() != 4) return conv2d(x, w);
    return conv(x, w, call.sliding(), call.integer("groups", 1));
}

/// One number is a square window.
Shape pool_window(const Call& call) {
    const Shape window = call.shape("k");
    return call.value("k").sequence() == nullptr && window.size() == 1 ? Shape(2, window.front())
                                                                       : window;
}

}  // namespace

std::vector<Builtin> array_functions() {
    constexpr std::string_view reducing = "x, axis=None, keepdims=False";
    constexpr std::string_view pooling =
        "x, k, stride=k, padding=0, dilation=1, padding_after=padding";
    constexpr Trait on_matrices = Trait::takes_matrices;
    return {
        {"clip, clamp", "x, min=None, max=None", clipped},
        {"square", "x", [](const Call& c) { return pow(c.tensor(), 2); }},

        {"sum", reducing, reduced<sum>},
        {"mean", reducing, reduced<mean>},
        {"prod", reducing, reduced<prod>},
        {"max", reducing, extreme<max, Op::maximum>},
        {"min", reducing, extreme<min, Op::minimum>},
        {"logsumexp", reducing, reduced<logsumexp>},
        {"any", reducing, reduced<any>},
        {"all", reducing, reduced<all>},
        {"argmax", reducing, position_of_extreme<argmax>},
        {"argmin", reducing, position_of_extreme<argmin>},
        {"norm", "x, ord=None, axis=None, keepdims=False", norm_of_order},
        {"softmax", "x, axis=-1", normalised<softmax>},
        {"log_softmax", "x, axis=-1", normalised<log_softmax>},
        {"cumsum", "x, axis=None",
         [](const Call& c) {
             return cumsum(c.tensor(),
                           c.has("axis") ? std::optional{c.integer("axis", 0)} : std::nullopt);
         }},

        {"dot", "a, b", of_two<dot>, on_matrices},
        {"matmul", "a, b", of_two<matmul>, on_matrices},
        {"outer", "a, b", of_two<outer>},
        {"cross", "a, b", of_two<cross>},
        {"solve", "a, b", of_two<solve>, on_matrices},
        {"trace, tr", "x", first_trace, on_matrices},
        {"diag", "x", [](const Call& c) { return diag(leading_square(c.tensor())); }},
        {"inv", "x", of_one<inv>, on_matrices},
        {"det", "x", of_one<det>, on_matrices},
        {"logdet", "x", log_determinant, on_matrices},
        {"cholesky", "x", [](const Call& c) { return cholesky(symmetric_argument(c)); },
         on_matrices},
        {"eigh", "x", eigensystem, on_matrices},
        {"eigvalsh", "x", [](const Call& c) { return eigh(symmetric_argument(c)).values; },
         on_matrices},
        {"tril", "x, k=0", [](const Call& c) { return tril(c.tensor(), c.integer("k", 0)); }},
        {"triu", "x, k=0", [](const Call& c) { return triu(c.tensor(), c.integer("k", 0)); }},
        {"einsum", "subscripts, *operands, shape=None", contracted},

        {"array, asarray, tensor", "x", [](const Call& c) { return c.tensor(); }},
        {"eye, identity", "n", identity_matrix},
        {"ones", "*shape", [](const Call& c) { return ones(c.shape("shape")); }},
        {"zeros", "*shape", [](const Call& c) { return zeros(c.shape("shape")); }},
        {"ones_like", "x", [](const Call& c) { return ones(c.tensor().shape()); }},
        {"zeros_like", "x", [](const Call& c) { return zeros(c.tensor().shape()); }},
        {"arange", "start, stop=None, step=1", counted},

        {"reshape", "x, *shape",
         [](const Call& c) { return reshape(c.tensor(), c.shape("shape", true)); }},
        {"transpose", "x, axes=None",
         [](const Call& c) { return transpose(c.tensor(), c.integers("axes")); }},
        {"broadcast_to", "x, shape",
         [](const Call& c) { return broadcast_to(c.tensor(), c.shape("shape")); }},
        {"concat, concatenate, cat", "parts, axis=0", concatenated},
        {"stack", "parts, axis=0",
         [](const Call& c) { return stack(c.tensors("parts"), c.integer("axis", 0)); }},

        {"conv2d", "x, w, stride=1, padding=0, dilation=1, groups=1, padding_after=padding",
         convolved_plane},
        {"max_pool", pooling,
         [](const Call& c) { return max_pool(c.tensor(), pool_window(c), c.sliding()); }},
        {"avg_pool", pooling,
         [](const Call& c) { return avg_pool(c.tensor(), pool_window(c), c.sliding()); }},
    };
}

}  // namespace teq::language
