// These formulas were written down before any was run. They are a sample of what users type, so
// when one fails, mend the engine for its whole kind and leave the formula as it is.

#include "tests/corners/formulas.hpp"

namespace teq::test {
namespace {

const std::string normal_density = "phi(t) = exp(-t^2/2)/sqrt(2*pi); ";
const std::string normal = normal_density + "Phi(t) = (1 + erf(t/sqrt(2)))/2; ";
const std::string normal_by_erfc = normal_density + "Phi(t) = erfc(-t/sqrt(2))/2; ";
const std::string skew = "skew(a) = [[0, -a[2], a[1]], [a[2], 0, -a[0]], [-a[1], a[0], 0]]; ";

const Path from_zero{"0", "1"};
const Path from_origin{"[0, 0, 0]", "[0.61, -0.37, 0.83]"};

}  // namespace

// A tail ends at 1e12, where a double still tells x from x + 1. One with exp(-x^2) ends at 1e8,
// beyond which the oracle's exponent would overflow.
std::vector<Textbook> tails() {
    const std::string skew_normal = "z = (y - xi)/w; log(2/w*phi(z)*Phi(a*z))";
    return {
        {.name = "probit likelihood",
         .program = normal + "X: [3, 2]; y: [3]; b: [2]; P = Phi(X @ b);"
                             "sum(y*log(P) + (1 - y)*log(1 - P))",
         .target = "b",
         .path = {"[0, 0]", "[0.4, 0.9]", 8},
         .given = "X=[[1, 0.5], [1, -1.5], [1, 2]]; y=[1, 0, 0]",
         .without_cancellation = normal_by_erfc + "X: [3, 2]; y: [3]; b: [2]; z = X @ b;"
                                                  "sum(y*log(Phi(z)) + (1 - y)*log(Phi(-z)))"},
        {.name = "inverse Mills ratio",
         .program = normal + "phi(z)/Phi(z)",
         .target = "z",
         .path = {"0", "1", 8},
         .without_cancellation = normal_by_erfc + "phi(z)/Phi(z)",
         .floor = {0, 0, 1e-15}},
        {.name = "skew-normal log density",
         .program = normal + skew_normal,
         .target = "xi",
         .path = {"0", "1", 8},
         .given = "y=0.4; w=1.5; a=2",
         .without_cancellation = normal_by_erfc + skew_normal},
        {.name = "log of expected improvement",
         .program = normal + "z = (mu - best)/s; log((mu - best)*Phi(z) + s*phi(z))",
         .target = "mu",
         // The two terms cancel to 1/z^2 of their size, which leaves no digit at 1e8.
         .path = {"0", "-1", 7, false},
         .given = "best=0.25; s=1.25",
         .without_cancellation =
             normal_by_erfc + "z = (mu - best)/s; log((mu - best)*Phi(z) + s*phi(z))"},
        {.name = "Fermi-Dirac entropy",
         .program = "f = 1/(exp((E - mu)/T) + 1); -(f*log(f) + (1 - f)*log(1 - f))",
         .target = "E",
         .path = {"0", "1", 12},
         .given = "mu=0.3; T=0.8",
         .without_cancellation = "f = 1/(exp((E - mu)/T) + 1); g = 1/(exp((mu - E)/T) + 1);"
                                 "-(f*log(f) + g*log(g))"},
        {.name = "Einstein heat capacity",
         .program = "x = theta/T; 3*x^2*exp(x)/(exp(x) - 1)^2",
         .target = "theta",
         .path = {"1", "1", 12, false},
         .given = "T=0.9"},
        {.name = "free energy of a paramagnet",
         .program = "-log(sinh((2*J + 1)*x/(2*J))/sinh(x/(2*J)))",
         .target = "x",
         .path = {"1", "1", 12, false},
         .given = "J=1.5"},
        {.name = "free energy of the Ising chain",
         .program = "-log(exp(K)*cosh(h) + sqrt(exp(2*K)*sinh(h)^2 + exp(-2*K)))",
         .target = "h",
         .path = {"0.25", "1", 12},
         .given = "K=0.7"},
        {.name = "interval-censored Weibull likelihood",
         .program = "S(t) = exp(-(rate*t)^k); log(S(a) - S(b))",
         .target = "rate",
         .path = {"0.5", "1", 10, false},
         .given = "a=1; b=1.5; k=1.4"},
        {.name = "focal loss",
         .program = "p = sigmoid(z); -alpha*(1 - p)^gamma*log(p)",
         .target = "z",
         .path = {"0", "1", 12},
         .given = "alpha=0.25; gamma=2.5"},
        {.name = "log of cumulative class probabilities",
         .program = "z: [3]; log(cumsum(exp(z)/sum(exp(z))))",
         .target = "z",
         .path = {"[0.2, 0, -0.1]", "[-0.8, 0.3, 0.7]", 12},
         .floor = {1e-15, 1e-15, 1e-15}},
    };
}

std::vector<Textbook> removable_singularities() {
    return {
        {.name = "Langevin function",
         .program = "1/tanh(x) - 1/x",
         .target = "x",
         .path = from_zero},
        {.name = "Box-Cox transform",
         .program = "y: [3]; where(lambda == 0, log(y), (y^lambda - 1)/lambda)",
         .target = "lambda",
         .path = from_zero,
         .given = "y=[0.4, 2.5, 7]"},
        {.name = "extreme value log density",
         .program = "t = (1 + xi*(y - mu)/s)^(-1/xi); log(t^(xi + 1)*exp(-t)/s)",
         .target = "xi",
         .path = from_zero,
         .given = "y=1.4; mu=0.5; s=1.5"},
        {.name = "power mean",
         .program = "y: [3]; where(p == 0, exp(mean(log(y))), mean(y^p)^(1/p))",
         .target = "p",
         .path = from_zero,
         .given = "y=[0.5, 2, 9]"},
        {.name = "log mean temperature difference",
         .program = "T: [2]; (T[0] - T[1])/log(T[0]/T[1])",
         .target = "T",
         .path = {"[3, 3]", "[0.9, -0.7]"}},
        {.name = "Bateman's decay chain",
         .program = "a/(b - a)*(exp(-a*t) - exp(-b*t))",
         .target = "b",
         .path = {"1.25", "1"},
         .given = "a=1.25; t=2"},
        {.name = "intensity behind a grating",
         .program = "where(d == 0, N^2, (sin(N*d/2)/sin(d/2))^2)",
         .target = "d",
         .path = from_zero,
         .given = "N=5"},
        {.name = "form factor of a sphere",
         .program = "(3*(sin(q*R) - q*R*cos(q*R))/(q*R)^3)^2",
         .target = "q",
         .path = from_zero,
         .given = "R=2.5"},
        {.name = "quaternion logarithm",
         .program = "q: [4]; v = q[1:]; 2*atan2(norm(v), q[0])*v/norm(v)",
         .target = "q",
         .path = {"[1, 0, 0, 0]", "[0, 0.53, -0.71, 0.29]"}},
        {.name = "rotation matrix from axis and angle",
         .program = skew + "w: [3]; t = norm(w); k = w/t;"
                           "cos(t)*eye(3) + sin(t)*skew(k) + (1 - cos(t))*outer(k, k)",
         .target = "w",
         .path = from_origin},
        {.name = "inverse right Jacobian of a rotation",
         .program = skew + "w: [3]; t = norm(w); W = skew(w);"
                           "eye(3) + W/2 + (1/t^2 - (1 + cos(t))/(2*t*sin(t)))*(W @ W)",
         .target = "w",
         .path = from_origin},
        {.name = "arc of a unicycle",
         .program = "u: [2]; v, w = u; straight = v*dt*[cos(h), sin(h)];"
                    "where(w == 0, straight, v/w*[sin(h + w*dt) - sin(h), cos(h) - cos(h + w*dt)])",
         .target = "u",
         .path = {"[1.5, 0]", "[0, 1]"},
         .given = "h=0.6; dt=0.8"},
        {.name = "spherical interpolation",
         .program = "p = [1, 0]; q = [cos(a), sin(a)]; W = acos(p @ q);"
                    "(sin((1 - s)*W)*p + sin(s*W)*q)/sin(W)",
         .target = "a",
         .path = from_zero,
         .given = "s=0.3"},
    };
}

std::vector<Textbook> smooth_through_kinks() {
    return {
        {.name = "Wendland kernel",
         .program = "x: [3]; q = norm(x)/h; maximum(1 - q, 0)^4*(4*q + 1)",
         .target = "x",
         .path = from_origin,
         .given = "h=1.5"},
        {.name = "quadratic drag",
         .program = "v: [3]; -rho*C*norm(v)*v/2",
         .target = "v",
         .path = from_origin,
         .given = "rho=1.2; C=0.47",
         .order_at_start = 1},
        {.name = "cubic radial basis at a centre",
         .program = "x: [2]; C: [3, 2]; a: [3]; a @ sqrt(sum((x - C)^2, axis=1))^3",
         .target = "x",
         .path = {"[0.5, -1]", "[0.8, 0.45]"},
         .given = "C=[[0.5, -1], [2, 1], [-1.5, 0.5]]; a=[1.5, -0.4, 0.9]"},
        {.name = "periodic kernel matrix",
         .program = "x: [3]; exp(-2*sin(pi*abs(x[:, None] - x[None])/p)^2/l^2)",
         .target = "x",
         .path = {"[0, 0, 1.3]", "[0.7, -0.4, 0]"},
         .given = "p=3.5; l=0.8"},
        {.name = "Huber loss of a Mahalanobis distance",
         .program = "e: [2]; W: [2, 2]; r = sqrt(e @ W @ e); where(r <= k, r^2/2, k*(r - k/2))",
         .target = "e",
         .path = {"[0, 0]", "[0.9, -0.55]"},
         .given = "W=[[4, 1], [1, 3]]; k=1.345"},
        {.name = "Laplace distribution function",
         .program = "1/2 + sign(x - m)*(1 - exp(-abs(x - m)/b))/2",
         .target = "m",
         .path = from_zero,
         .given = "x=0; b=0.7",
         .order_at_start = 1},
        {.name = "potential of a Gaussian charge",
         .program = "x: [3]; r = sqrt(x[0]^2 + x[1]^2 + x[2]^2); erf(r/(sqrt(2)*s))/r",
         .target = "x",
         .path = from_origin,
         .given = "s=0.6"},
    };
}

std::vector<Textbook> zeros_and_infinities() {
    return {
        {.name = "left-to-right hidden Markov model",
         .program = "p: [3]; A, B: [3, 3]; next(a) = logsumexp(a[:, None] + log(A), axis=0);"
                    "logsumexp(next(next(log(p) + B[0]) + B[1]) + B[2])",
         .target = "p",
         .path = {"[1, 0, 0]", "[-0.7, 0.4, 0.3]", 0, false},
         .given = "A=[[0.6, 0.4, 0], [0, 0.7, 0.3], [0, 0, 1]];"
                  "B=[[-0.5, -2, -3], [-1.5, -0.4, -2.5], [-3, -1, -0.2]]"},
        {.name = "mixture with an empty component",
         .program = "theta: [2]; y: [3]; w, m = theta;"
                    "sum(logsumexp(log([w, 1 - w]) - (y[:, None] - [m, 0])^2/2, axis=1))",
         .target = "theta",
         .path = {"[0, 1.5]", "[0.8, 0]", 0, false},
         .given = "y=[-0.3, 0.9, 2.2]"},
        {.name = "mean of a normal truncated on one side",
         .program = normal + "theta: [2]; m, s = theta; a = (low - m)/s; b = (high - m)/s;"
                             "m + s*(phi(a) - phi(b))/(Phi(b) - Phi(a))",
         .target = "theta",
         .path = {"[0.5, 1.5]", "[0.9, 0.6]"},
         .given = "low=0; high=inf"},
        {.name = "free energy with a forbidden state",
         .program = "E: [3]; -T*log(sum(exp(-E/T)))",
         .target = "T",
         .path = {"1.5", "1"},
         .given = "E=[0.3, 1.1, inf]"},
    };
}

std::vector<Textbook> repeated_eigenvalues() {
    return {
        {.name = "Ogden energy of an evenly stretched membrane",
         .program = "F: [2, 2]; l = sqrt(eigvalsh(F.T @ F));"
                    "mu/alpha*(sum(l^alpha) + (l[0]*l[1])^(-alpha) - 3)",
         .target = "F",
         .path = {"[[1.25, 0], [0, 1.25]]", "[[0.31, 0.47], [-0.13, -0.23]]"},
         .given = "mu=0.63; alpha=1.3"},
        {.name = "Hencky energy at rest",
         .program = "F: [3, 3]; e = log(eigvalsh(F.T @ F))/2; mu*sum(e^2) + lambda/2*sum(e)^2",
         .target = "F",
         .path = {"[[1, 0, 0], [0, 1, 0], [0, 0, 1]]",
                  "[[0.3, 0.17, -0.11], [0.23, -0.19, 0.07], [0.05, 0.29, 0.13]]", 0, false},
         .given = "mu=0.8; lambda=1.2"},
        {.name = "von Neumann entropy of a mixed state",
         .program = "rho: [2, 2]; p = eigvalsh(rho); -sum(p*log(p))",
         .target = "rho",
         .path = {"[[0.5, 0], [0, 0.5]]", "[[0.21, 0.33], [0.33, -0.21]]"}},
        {.name = "logarithm of a diffusion tensor",
         .program = "c: [2]; D, A, B: [3, 3]; w, V = eigh(D + c[0]*A + c[1]*B);"
                    "V @ diag(log(w)) @ V.T",
         .target = "c",
         .path = {"[0, 0]", "[0.37, -0.29]"},
         .given = "D=[[2, 1, 1], [1, 2, 1], [1, 1, 2]];"
                  "A=[[1, 0.5, 0], [0.5, -0.25, 0.25], [0, 0.25, 0.5]];"
                  "B=[[0, -0.5, 0.75], [-0.5, 0.5, 0], [0.75, 0, -0.25]]"},
        {.name = "rotation of the polar decomposition",
         .program = "F: [2, 2]; w, V = eigh(F.T @ F); F @ V @ diag(1/sqrt(w)) @ V.T",
         .target = "F",
         .path = {"[[1, -0.5], [0.5, 1]]", "[[0.27, 0.41], [0.19, -0.33]]"}},
    };
}

}  // namespace teq::test
