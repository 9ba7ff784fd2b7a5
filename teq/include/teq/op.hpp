#pragma once

#include <cstdint>

#include <teq/detail/visibility.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// Every kind of node. What each means is its row of the op table; see <teq/op_table.hpp>.
/// The comments give the operands, then the attribute.
enum class Op : std::uint8_t {
    // Leaves
    symbol,     // Symbol
    parameter,  // Parameter
    constant,   // Number
    literal,    // Literal
    size,       // Dim, as a scalar
    iota,       // Dim: the i64 vector 0, 1, ...
    pi,

    // Pointwise, with NumPy's broadcasting
    add,  // two or more operands
    sub,
    mul,  // two or more operands
    div,
    neg,
    pow,
    floor_divide,
    mod,
    sin,
    cos,
    tan,
    asin,
    acos,
    atan,
    atan2,
    sinh,
    cosh,
    tanh,
    tanh_slope,  // 1 - tanh(x)^2, without the cancellation
    asinh,
    acosh,
    atanh,
    exp,
    expm1,
    log,
    log1p,
    log2,
    log10,
    sqrt,
    cbrt,
    abs,
    sign,
    floor,
    ceil,
    round,
    hypot,
    erf,
    erfc,
    lgamma,
    digamma,
    polygamma,  // order, x
    sigmoid,
    sigmoid_slope,  // sigmoid(x)*(1 - sigmoid(x)), without the cancellation
    softplus,
    relu,
    maximum,
    minimum,
    less,
    less_equal,
    greater,
    greater_equal,
    equal,
    not_equal,
    logical_and,
    logical_or,
    logical_not,
    where,    // condition, then, otherwise
    zero_at,  // condition, formula: fills in a singular point of the formula with 0
    cast,     // x; DType
    stop_gradient,

    // Pointwise forms that `stabilize` puts in, which neither overflow nor cancel
    root_of_squares,  // sqrt(a^2 + b^2 + ...)
    atan2_slope,      // b/(a^2 + b^2)
    log_cosh,
    log_given_magnitude,  // log(x), given log(abs(x)) and an x whose sign alone is right
    polynomial,           // x, coefficients from the constant term up
    rarely,    // the condition, which holds only near a corner: text takes it to be false
    patched,   // condition, formula, x, slope: the formula, or 0 with that slope by x
    shown_as,  // text, value: two forms of one expression, to print and to compute

    einsum,  // one or more operands; Contraction

    // Reductions: x; Along. The axes are dropped.
    prod,
    max,
    min,
    argmax,
    argmin,
    logsumexp,
    norm,

    // Along axes, keeping the shape: x; Along
    softmax,
    log_softmax,
    cumsum,
    reverse_cumsum,
    coproduct,  // x, directions...: the gradient of prod(x), derived along each direction

    // Movement
    reshape,      // x; Shape
    slice,        // x; Window
    unslice,      // x; Window: the transpose of slice, which adds x into zeros
    concat,       // parts...; Along
    stack,        // parts...; Along
    gather,       // x, indices; Indexed
    scatter_add,  // updates, indices; Indexed: the transpose of gather

    // Linear algebra on the last axes; leading axes are a batch, equal among the operands
    tril,  // a; Position of the diagonal
    triu,  // a; Position of the diagonal
    cross,
    det,
    logdet,
    cofactor,  // a, directions...: the gradient of det(a), derived along each direction
    inv,
    solve,  // a, b: b is a matrix, or a vector if it has one axis fewer than a
    cholesky,
    eigh,  // a tuple of ascending eigenvalues and eigenvectors in columns
    qr,    // a tuple of Q and R

    conv,  // two of input, filter and output, in that order; Convolution

    // Tuples and loops
    tuple,
    project,  // tuple; Position
    scan,     // states..., sequences..., captures...; Loop

    call,    // arguments..., captures...; Callee
    custom,  // operands...; Custom
};

TEQ_END_EXPORTED_NAMESPACE
