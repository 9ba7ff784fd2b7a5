#include "teq/language/functions/libraries.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

struct Module {
    std::string_view name;
    unsigned libraries;
};

constexpr auto modules = std::to_array<Module>({
    {"np", numpy},
    {"numpy", numpy},
    {"scipy", scipy},
    {"special", scipy},
    {"linalg", numpy | scipy | torch},
    {"jnp", jax},
    {"jax", jax},
    {"lax", jax | lax},
    {"nn", jax | torch},
    {"torch", torch},
    {"functional", torch},
    {"F", torch},
    {"sympy", sympy},
    {"sp", scipy | sympy},
    {"math", python},
    {"Math", javascript},
});

constexpr unsigned any_library = ~0U;

bool is_in(std::string_view name, std::string_view module) {
    return name.find(module) != std::string_view::npos;
}

bool is_in_linalg(const Call& call) { return is_in(call.typed_name(), "linalg."); }

/// Where a library departs from the language.
struct Difference {
    unsigned libraries;
    /// The functions, with commas between them.
    std::string_view names;
    std::string_view cause;
    std::string_view hint;
    /// Null if it does so for any arguments.
    bool (*applies)(const Call&) = nullptr;
};

constexpr auto differences = std::to_array<Difference>({
    {scipy, "cholesky", "gives the upper factor by default",
     "write cholesky(A) for the lower factor, or cholesky(A).T for the upper"},
    {lax, "eigh", "gives the vectors first", "write w, V = eigh(A)"},
    {lax, "clamp", "takes the lower bound first", "write clip(x, min, max)"},
    {lax | javascript, "round", "does not round halves to even",
     "write round(x) if that will do, or floor(x + 1/2) to round them up"},
    {torch, "transpose", "swaps two axes", "write x.mT, or transpose(x, axes) with all the axes"},
    {sympy, "solve, maximum, minimum, diag, ones, zeros, reshape", "is not NumPy's function",
     "leave out the module for NumPy's meaning"},
    {any_library, "max_pool, avg_pool", "has another layout and stride",
     "write max_pool(x, k, stride=k) or avg_pool likewise, with the channels before the image"},

    {torch, "max, min", "gives both values and positions along an axis",
     "write max(x, axis=0) or argmax(x, axis=0), and likewise for min",
     [](const Call& c) { return c.has("axis") && !c.is_positional("axis"); }},
    {any_library & ~torch, "sum, mean, prod, logsumexp, any, all, argmax, argmin",
     "has another third parameter than keepdims", "write keepdims=True",
     [](const Call& c) { return c.is_positional("keepdims"); }},
    {torch, "softmax, log_softmax", "picks its axis by the rank", "give the axis, as in dim=-1",
     [](const Call& c) { return !c.has("axis") && c.tensor().rank() > 2; }},
    {lax, "cumsum", "runs along the first axis", "write cumsum(x, axis=0)",
     [](const Call& c) { return !c.has("axis") && c.tensor().rank() > 1; }},
    {python, "prod", "multiplies the rows", "write prod(x, axis=0)",
     [](const Call& c) { return c.tensor().rank() > 1; }},
    {any_library, "trace", "is over the last two axes", R"(write einsum("...ii->...", x))",
     [](const Call& c) { return is_in_linalg(c) && c.tensor().rank() > 2; }},
    {torch, "cross", "takes the first axis of size 3", "write cross(a, b) for the last axis",
     [](const Call& c) {
         return !is_in_linalg(c) && std::max(c.tensor("a").rank(), c.tensor("b").rank()) > 1;
     }},
    {torch, "solve", "takes the matrix last", "write solve(A, b)",
     [](const Call& c) { return !is_in_linalg(c); }},
    {torch, "solve", "may take this for a batch of vectors",
     "write solve(A, b[..., None])[..., 0] for that, or solve(A, B) for a matrix",
     [](const Call& c) {
         return c.tensor("a").rank() > 2 && c.tensor("b").rank() + 1 == c.tensor("a").rank();
     }},
    {torch, "conv2d", "takes a bias third", "write conv2d(x, w, stride=1) + bias[:, None, None]",
     [](const Call& c) {
         return c.is_positional("stride") || c.is_positional("padding") ||
                c.is_positional("dilation") || c.is_positional("groups");
     }},
    {jax | torch, "identity", "gives its argument back", "leave it out, or write eye(n)",
     [](const Call& c) { return is_in(c.typed_name(), "nn."); }},
    {numpy | jax, "ones, zeros", "takes an element type second", "put the sizes in brackets",
     [](const Call& c) { return c.argument_count() > 1; }},
});

/// Without a call, only what differs for any arguments is refused.
void refuse_difference(std::string_view name, const Call* call, std::uint32_t at) {
    if (!may_be_from(name, any_library)) return;
    const std::string word = lower_case(name.substr(name.rfind('.') + 1));
    for (const auto& [libraries, names, cause, hint, applies] : differences)
        if (may_be_from(name, libraries) && std::ranges::count(split_list(names), word) > 0 &&
            (applies == nullptr || (call != nullptr && applies(*call))))
            throw Fault{at, fmt::format("{} {}", abridged(name), cause), std::string{hint}};
}

}  // namespace

unsigned libraries_of(std::string_view module) {
    const auto* found = std::ranges::find(modules, module, &Module::name);
    return found == modules.end() ? 0 : found->libraries;
}

bool may_be_from(std::string_view name, unsigned libraries) {
    const std::size_t dot = name.find('.');
    unsigned possible = dot == std::string_view::npos ? 0 : libraries_of(name.substr(0, dot));
    if (possible == 0) return false;
    // JAX has modules of its own under these names, and SymPy has no module within.
    if (is_in(name, ".lax.")) possible |= lax;
    if (is_in(name, ".scipy.")) possible |= scipy;
    if (name.rfind('.') != dot) possible &= ~sympy;
    return (possible & libraries) != 0;
}

void review_library_name(const Token& name, const Builtin* builtin) {
    refuse_difference(name.text, nullptr, name.span.begin);
    if (builtin != nullptr && !builtin->is_shared && may_be_from(name.text, any_library))
        throw Fault{name.span.begin,
                    fmt::format("{} has other parameters than the language's {}",
                                abridged(name.text), builtin->signature.name),
                    "write " + builtin->signature.usage};
}

void review_library_call(const Call& call) {
    refuse_difference(call.typed_name(), &call, call.span().begin);
}

}  // namespace teq::language
