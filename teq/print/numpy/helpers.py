# The functions of the language that NumPy lacks, or gives another value at some corner. A module
# calls `_inv` for inv because it is defined here, and receives a copy of it and of all that it uses.
# Each function comes after those that it uses, and two blank lines part them.
import numpy as np
from scipy import special


def _norm(x, axis=None, keepdims=False):
    """sqrt(sum(x**2)), without overflow."""
    scale = np.max(np.abs(x), axis, keepdims=True, initial=0)
    scale = np.where(np.isfinite(scale) & (scale > 0), scale, 1)
    norm = scale*np.sqrt(np.sum((x/scale)**2, axis, keepdims=True))
    return norm if keepdims else np.squeeze(norm, axis)


def _softmax(x, axis=None):
    return special.softmax(x, axis) if x.size else x


def _log_softmax(x, axis=None):
    return special.log_softmax(x, axis) if x.size else x


def _logsumexp(x, **options):
    return special.logsumexp(x, **options) if np.size(x) else np.sum(x, **options) - np.inf


def _singular(a):
    """Which matrices of a stack are singular up to rounding, which then decides their solutions."""
    a = np.ldexp(a, -np.frexp(np.max(np.abs(a), -1, keepdims=True, initial=0))[1])
    n, eps = a.shape[-1], np.finfo(a.dtype).eps
    b = np.broadcast_to(1 + 97*np.sqrt(2 + 3*np.arange(n)[:, None]) % 1, (*a.shape[:-1], 1))
    try:
        v = np.linalg.solve(a, b)
        if np.all(np.abs(v) < eps**-0.5):
            return np.zeros(a.shape[:-2], bool)
        top = np.max(np.abs(v), -2, keepdims=True)
        w = np.linalg.solve(np.swapaxes(a, -1, -2), 1.0*(np.abs(v) == top))/top
    except np.linalg.LinAlgError:
        return np.array(a.ndim == 2 or [_singular(each) for each in a])
    shifts = eps*w*a*np.swapaxes(v, -1, -2)
    correction = np.sum(w*(b - a.astype(np.longdouble) @ v), (-2, -1))
    typical = np.sqrt(np.sum(shifts**2, (-2, -1)))
    return (np.sum(np.abs(shifts), (-2, -1)) > 0.25) & ((typical > 0.2) | (np.abs(correction) > 0.5))


def _unless_singular(value, function, a, *others):
    """The function of each matrix in a stack, but `value` if it is singular and NaN if not finite."""
    finite, identity = np.all(np.isfinite(a), (-2, -1)), np.eye(a.shape[-1], dtype=np.float32)
    regular = finite & ~_singular(np.where(finite[..., None, None], a, identity))
    result = function(np.where(regular[..., None, None], a, identity), *others)
    each = (..., *[None]*(np.ndim(result) - regular.ndim))
    return np.where(regular[each], result, np.where(finite, value, np.nan).astype(result.dtype)[each])


def _inv(a):
    return _unless_singular(np.nan, np.linalg.inv, a)


def _solve(a, b):
    if b.ndim < a.ndim:
        return _solve(a, b[..., None])[..., 0]
    return _unless_singular(np.nan, np.linalg.solve, a, b)


def _det(a):
    return _unless_singular(0, np.linalg.det, a)


def _logdet(a):
    return _unless_singular(-np.inf, lambda a: np.linalg.slogdet(a)[1], a)


def _cholesky(a):
    try:
        return np.linalg.cholesky(a/2 + np.swapaxes(a, -1, -2)/2)
    except np.linalg.LinAlgError:
        return a*np.nan if a.ndim == 2 else np.stack([_cholesky(each) for each in a])


def _eigh(a):
    """The eigensystem of the symmetric part, with the largest entry of each vector positive."""
    values, vectors = np.linalg.eigh(a/2 + np.swapaxes(a, -1, -2)/2)
    if vectors.size:
        largest = np.argmax(np.abs(vectors), -2)[..., None, :]
        vectors = vectors*np.sign(np.take_along_axis(vectors, largest, -2))
    return values, vectors


def _qr(a):
    """The reduced factors, with nothing negative on the diagonal of r."""
    finite = np.all(np.isfinite(a), (-2, -1), keepdims=True)
    q, r = np.linalg.qr(np.where(finite, a, 0))
    signs = np.where(np.diagonal(r, 0, -2, -1)[..., None, :] < 0, -1, 1)
    signs = np.where(finite, signs, np.nan).astype(q.dtype)
    return q*signs + 0, r*np.swapaxes(signs, -1, -2) + 0


def _along(gradient, axis, x, direction, *others):
    """Derives the gradient of a function that is linear in each slice of x along an axis."""
    total = np.zeros_like(x)
    for here in np.eye(x.shape[axis], dtype=bool):
        here = here.reshape(-1, *[1]*(-1 - axis))
        rest = [np.where(here, 0, other) for other in others]
        total += np.where(here, 0, gradient(np.where(here, direction, x), *rest))
    return total


def _cofactor(a, *directions):
    """The gradient of det(a), derived along each direction. It is right for singular a too."""
    if directions:
        return _along(_cofactor, -2, a, *directions)
    if a.size and np.all(np.isfinite(a)) and np.all(np.linalg.cond(a) < 1e4):
        return np.linalg.det(a)[..., None, None]*np.swapaxes(np.linalg.inv(a), -1, -2)
    result = np.empty_like(a)
    for i, j in np.ndindex(a.shape[-2:]):
        result[..., i, j] = (-1)**(i + j)*np.linalg.det(np.delete(np.delete(a, i, -2), j, -1))
    return result


def _coproduct(x, *directions, axis=-1):
    """The gradient of prod(x), derived along each direction. It is right at zeros too."""
    if x.size == 0:
        return x
    if axis != -1:
        last = range(-np.size(axis), 0)
        moved = [np.moveaxis(each, axis, last) for each in (x, *directions)]
        flat = [each.reshape(*each.shape[:last[0]], -1) for each in moved]
        return np.moveaxis(_coproduct(*flat).reshape(moved[0].shape), last, axis)
    if directions:
        return _along(_coproduct, -1, x, *directions)
    result = np.ones_like(x)
    result[..., 1:] = np.cumprod(x[..., :-1], -1)
    result[..., :-1] *= np.cumprod(x[..., :0:-1], -1)[..., ::-1]
    return result


def _entries(shape, indices, axis, batch):
    """The subscript that applies indices at an axis, the first `batch` axes being shared."""
    indices = np.expand_dims(indices, tuple(range(batch, axis)))
    counters = [np.arange(n).reshape(-1, *[1]*(indices.ndim - 1 - k))
                for k, n in enumerate(shape[:axis])]
    return (*counters, indices)


def _gather(x, indices, axis=0, batch=0):
    return x[_entries(x.shape, indices, axis, batch)]


def _scatter_add(updates, indices, size, axis=0, batch=0):
    shape = np.shape(updates)
    result = np.zeros((*shape[:axis], size, *shape[axis + np.ndim(indices) - batch:]))
    np.add.at(result, _entries(shape, indices, axis, batch), updates)
    return result


def _correlate(x, w, y, wanted, stride=1, dilation=1, padding=0, padding_after=None, groups=1):
    """Adds up one of input, filter and output, which is given as zeros, from the other two."""
    after = padding if padding_after is None else padding_after
    stride, dilation, before, after = (
        np.broadcast_to(each, x.ndim - 2) for each in (stride, dilation, padding, after))
    inner = (..., *(slice(start, start + n) for start, n in zip(before, x.shape[2:])))
    padded = np.pad(x, [(0, 0), (0, 0), *zip(before, after)])
    xs, ys = (a.reshape(len(a), groups, a.shape[1]//groups, *a.shape[2:]) for a in (padded, y))
    ws = w.reshape(groups, len(w)//groups, *w.shape[1:])
    space = "pqrstuvw"[:x.ndim - 2]
    for tap in np.ndindex(w.shape[2:]):
        window = [slice(k*d, k*d + n*s, s) for k, d, n, s in zip(tap, dilation, y.shape[2:], stride)]
        parts, labels = [xs[(..., *window)], ws[(..., *tap)], ys], ["ngc" + space, "goc", "ngo" + space]
        total, result = parts.pop(wanted), labels.pop(wanted)
        total += np.einsum(",".join(labels) + "->" + result, *parts, optimize=True)
    return (xs.reshape(padded.shape)[inner], w, y)[wanted]


def _conv(x, w, shape, **options):
    return _correlate(x, w, np.zeros(shape), 2, **options)


def _conv_input(w, y, shape, **options):
    return _correlate(np.zeros(shape), w, y, 0, **options)


def _conv_filter(x, y, shape, **options):
    return _correlate(x, np.zeros(shape), y, 1, **options)


def _loop(step, states, sequences, length=None, reverse=False, bounded=False, outputs=()):
    """The final states, each state as it entered every step, and each output of every step.
    If bounded, only the positions below the first state run, and it ends as their number."""
    length = len(sequences[0]) if sequences else length
    shapes = [*map(np.shape, states), *outputs]
    bound, rows = int(states[0]) if bounded else length, []
    while len(rows) < min(bound, length):
        i = min(bound, length) - 1 - len(rows) if reverse else len(rows)
        results = step(*map(np.asarray, states), *(sequence[i] for sequence in sequences))
        rows.append((*states, *results[len(states):]))
        states = results[:len(states)]
        if bounded and not reverse:
            bound = int(states[0])
    if bound > length:
        raise RuntimeError(f"a loop has not ended within its limit of {length} steps")
    stacks = []
    for k, shape in enumerate(shapes):
        taken = np.reshape([row[k] for row in rows], (len(rows), *shape))
        stacks.append(np.zeros((length, *shape), taken.dtype))
        stacks[k][:len(rows)] = taken[::-1] if reverse else taken
    return (*map(np.asarray, (len(rows), *states[1:]) if bounded else states), *stacks)
