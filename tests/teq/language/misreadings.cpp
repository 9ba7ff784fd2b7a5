#include <doctest/doctest.h>

#include <teq/teq.hpp>

#include "tests/support/near.hpp"

namespace teq::test {
namespace {

constexpr std::string_view declared = "A, B: [n, n]; X: [m, n]; T: [3, 3, 3]; x: [n]; ";

Expr read(std::string_view text) { return parse(std::string{declared}.append(text)).root; }

std::string advice_for(std::string_view text) {
    try {
        read(text);
    } catch (const ParseError& error) {
        return error.hint();
    }
    return "accepted";
}

void check_advice(std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
    for (const auto& each : cases) {
        const std::string advice = advice_for(each.first);
        CAPTURE(each.first);
        CAPTURE(advice);
        CHECK(advice.find(each.second) != std::string::npos);
    }
}

Tensor value_of(std::string_view text) { return evaluate(parse(text).root); }

TEST_CASE("what looks like a power of a matrix is refused") {
    check_advice({
        {"x @ A^-1 @ x", "inv(A)"},
        {"sum(A^(-1.0))", "inv(A)"},
        {"(X.T @ X)^-1 @ x", "inv((X.T @ X))"},
        {"A^(-1/2) @ B", "A**(-1/2)"},
        {"x @ A^0.5", "eigh"},
        {"R = A^-2; -2*R.T/3 @ x", "A**-2"},
        {"f(M) = M^(1/2); g(M) = M @ x; g(f(A))", "M**(1/2)"},
        {"A² @ x", "A**2"},
        {"(eye(n) + h*A)^k @ x", "**k"},
        {"(eye(n) + A + A^2/2) @ x", "multiply with @"},
        {"np.dot(A^3, x)", "A**3"},
        {"trace(A^2)", "A**2"},
    });
    for (const char* text : {"A**-1 @ x", "A**(-1/2) @ B", "X^2 @ x", "X^-1 @ x", "A @ x^-1",
                             "sum(A^(-1/2))", "exp(-A^2) @ x", "(1 - A^2) @ x", "(B*A^-3) @ x",
                             "(x[:, None] - x)^2 @ x", "tanh(A)^2 @ x", "A^B @ x"})
        CHECK_MESSAGE(advice_for(text) == "accepted", std::string{text});
}

TEST_CASE("a name that looks like an entry or a constant must be declared") {
    check_advice({
        {"sum(x_i^2)", "x[0]"},
        {"x_0 + x_1", "declare x_0: []"},
        {"A_ij", "A[0]"},
        {"sum(xᵢ)", "x[0]"},
        {"r = A @ x; sum(r_t)", "r[0]"},
        {"s = r_k; r = A @ x; s", "r[0]"},
        {"f(v) = sum(v_i); f(x)", "v[0]"},
        {"e^(-t)", "exp(x)"},
        {"where(t > 0, t, nan)", "0/0"},
        {"exp^t", "exp(x)"},
    });
    for (const char* text :
         {"x_0, e, sign: []; sign*x*x_0*e^t", "x/x_max", "y + y_i", "x_i = x[1]; x_i"})
        CHECK_MESSAGE(advice_for(text) == "accepted", std::string{text});
}

TEST_CASE("what is printed of these reads back") {
    for (const char* text :
         {"A**-1", "A**(-1/2) @ x", "trace(A**2)", "(A**3 + B).T @ x + sum(A**3)", "pow(e, t)",
          "s_i*sigmoid(A @ x + x)^2 + sigmoid(A @ x + x)"}) {
        const std::string printed = to_string(read(text));
        CHECK_MESSAGE(advice_for(printed) == "accepted", printed);
    }
}

TEST_CASE("a library's call has that library's meaning") {
    CHECK(value_of("np.concatenate([[[1, 2]], [[3], [4]]], axis=None)") == near("[1, 2, 3, 4]"));
    CHECK(value_of("np.linalg.cholesky([[4, 99], [2, 5]])") == near("[[2, 0], [1, 2]]"));
    CHECK(value_of("scipy.linalg.eigvalsh([[2, 5], [1, 2]])") == near("[1, 3]"));
    CHECK(value_of("jnp.linalg.eigvalsh([[2, 5], [1, 2]])") == near("[-1, 5]"));
    CHECK(value_of("torch.linalg.eigh([[2, 5], [1, 2]])[0]") == near("[1, 3]"));
    CHECK(value_of("f(M) = torch.linalg.eigvalsh(M)[1]; grad(f, [[2, 5], [1, 2]])") ==
          near("[[0.5, 0.5], [0.5, 0.5]]"));
    CHECK(value_of("torch.logdet([[1, 2], [2, 1]])") == near("nan"));
}

TEST_CASE("a library's call that means something else here is refused") {
    check_advice({
        {"scipy.linalg.cholesky(A)", "cholesky(A).T"},
        {"jax.scipy.linalg.cholesky(A, lower=True)", "cholesky(A).T"},
        {"linalg.cholesky(A)", "cholesky(A).T"},
        {"jax.lax.linalg.eigh(A)", "w, V"},
        {"lax.clamp(0, x, 1)", "clip(x, min, max)"},
        {"lax.round(x)", "floor(x + 1/2)"},
        {"lax.cumsum(A)", "axis=0"},
        {"torch.max(A, dim=0)[0]", "argmax"},
        {"torch.transpose(T, 0, 1)", "x.mT"},
        {"torch.cross(T, T)", "last axis"},
        {"torch.solve(B, A)", "solve(A, b)"},
        {"torch.linalg.solve(T, T[0])", "b[..., None]"},
        {"F.softmax(T)", "dim=-1"},
        {"F.conv2d(T[None], T[None], None, 2)", "bias"},
        {"np.linalg.trace(T)", "einsum"},
        {"np.zeros(3, int)", "brackets"},
        {"scipy.special.logsumexp(A, 0, 1)", "keepdims=True"},
        {"math.prod(A)", "axis=0"},
        {"sympy.ones(3)", "leave out the module"},
        {"jax.nn.identity(t)", "leave it out"},
        {"f(t) = t^2; jax.grad(f, 0)", "grad(f, x)"},
        {"torch.gather(A, 0, 1)", "gather(x, indices"},
    });
    for (const char* text :
         {"sp.linalg.solve(A, x)", "torch.sum(A, 0, True)", "torch.max(A)", "lax.cumsum(x)",
          "torch.linalg.cross(T, T)", "jnp.identity(3)", "torch.ones(2, 3)"})
        CHECK_MESSAGE(advice_for(text) == "accepted", std::string{text});
}

TEST_CASE("a hint offers a function only for a slip of the hand") {
    for (const std::string name : {"expm", "pnorm", "cosm", "tetragamma", "pinv", "sinc", "fmod",
                                   "eigvals", "erfi", "dgamma", "cumprod", "conv1d", "logit"})
        CHECK(advice_for(name + "(A)").starts_with("define it first"));
    check_advice({{"sqtr(x)", "mean sqrt?"},
                  {"log_sum_exp(x)", "mean logsumexp?"},
                  {"transpse(A)", "mean transpose?"},
                  {"sine(x)", "sin(x)"}});
}

}  // namespace
}  // namespace teq::test
