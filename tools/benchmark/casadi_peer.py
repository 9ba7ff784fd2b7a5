"""Runs a program of `derive` on CasADi's scalar expressions, and times its derivative."""

import ctypes
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import casadi
import numpy as np
from problem import Problem, median_time, python_loop


def method(function: Callable[..., Any], swap: bool = False) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        if isinstance(operands[-1], np.ndarray):
            return NotImplemented
        return Entry(function(*map(expression, operands[::-1] if swap else operands)))

    return apply


class Entry:
    """One scalar, as an element of NumPy's arrays. CasADi's own type would take them for matrices."""

    def __init__(self, value: Any) -> None:
        self.value = value

    __add__ = __radd__ = method(casadi.plus)
    __mul__ = __rmul__ = method(casadi.times)
    __sub__, __rsub__ = method(casadi.minus), method(casadi.minus, swap=True)
    __truediv__, __rtruediv__ = method(casadi.rdivide), method(casadi.rdivide, swap=True)
    __pow__, __neg__, arctan2 = method(casadi.power), method(lambda x: -x), method(casadi.atan2)
    sin, cos, tanh = method(casadi.sin), method(casadi.cos), method(casadi.tanh)
    exp, log1p, sqrt = method(casadi.exp), method(casadi.log1p), method(casadi.sqrt)


def expression(entry: Any) -> Any:
    return entry.value if isinstance(entry, Entry) else casadi.SX(float(entry))


def to_column(array: Any) -> Any:
    return casadi.vertcat(*map(expression, np.ravel(array)))


def to_array(matrix: Any, shape: tuple[int, ...]) -> Any:
    return np.reshape([Entry(each) for each in casadi.vertsplit(casadi.vec(matrix.T))], shape)


def jacobian(function: Callable[[Any], Any], point: Any) -> Any:
    x = casadi.SX.sym("x", point.size)
    slopes = casadi.jacobian(to_column(function(to_array(x, point.shape))), x)
    return to_array(casadi.substitute(slopes, x, to_column(point)), slopes.shape)


def solve(matrix: Any, right: Any) -> Any:
    square = casadi.reshape(to_column(matrix.T), *matrix.shape)
    return to_array(casadi.solve(square, to_column(right)), right.shape)


def scatter_add(updates: Any, indices: Any, size: int) -> Any:
    totals = np.zeros(size, object)
    np.add.at(totals, indices, updates)
    return totals


FUNCTIONS = vars(np) | {
    "softplus": lambda x: np.log1p(np.exp(x)),
    "norm": lambda x: np.sqrt(x @ x),
    "reverse_cumsum": lambda x, axis: np.flip(np.cumsum(np.flip(x, axis), axis), axis),
    "vmap": lambda function, *arrays: np.stack(list(map(function, *arrays))),
    "scan": python_loop(np.stack),
    "jacobian": jacobian,
    "solve": solve,
    "scatter_add": scatter_add,
}


def real_inputs(problem: Problem) -> dict[str, Any]:
    """The others are indices, which become constants of the code."""
    return {name: value for name, value in problem.inputs.items() if value.dtype.kind == "f"}


def derivative(problem: Problem, sparse: bool = False) -> Any:
    """A function of the real inputs, each flattened."""
    columns = {name: casadi.SX.sym(name, x.size) for name, x in real_inputs(problem).items()}
    arrays = {name: to_array(x, problem.inputs[name].shape) for name, x in columns.items()}
    result = to_column(problem.value(FUNCTIONS, problem.inputs | arrays))
    target = casadi.vertcat(*(columns[name] for name in problem.targets))
    if problem.order == 2:
        result = casadi.hessian(result, target)[0]
    elif problem.order == 1:
        result = (casadi.gradient if result.is_scalar() else casadi.jacobian)(result, target)
    result = result if sparse else casadi.densify(result)
    return casadi.Function("f", list(columns.values()), [result], {"cse": True})


def time_generated(function: Any, problem: Problem, folder: Path) -> float:
    """Times the C that CasADi generates, called from C."""
    code = casadi.CodeGenerator("f")
    code.add(function)
    calls = 1000
    driver = f"""void run(const double** in, double* out) {{
        for (int k = 0; k < {calls}; ++k) {{ f(in, &out, 0, 0, 0); __asm__("" ::: "memory"); }} }}"""
    library = folder / "casadi.so"
    flags = "-O2 -march=native -fno-math-errno -shared -fPIC -x c - -lm -o"
    subprocess.run(
        ["gcc", *flags.split(), library], input=(code.dump() + driver).encode(), check=True
    )
    run = ctypes.CDLL(str(library)).run
    addresses = [value.ctypes.data for value in real_inputs(problem).values()]
    pointers = (ctypes.c_void_p * len(addresses))(*addresses)
    output = (ctypes.c_double * function.nnz_out())()
    return median_time(lambda: run(pointers, output)) / calls


def time_interpreted(function: Any, problem: Problem) -> float:
    """Through a buffer, so that no conversion to or from Python is timed."""
    buffer, call = function.buffer()
    for position, value in enumerate(real_inputs(problem).values()):
        buffer.set_arg(position, value.data)
    output = np.empty(function.nnz_out())
    buffer.set_res(0, output.data)
    return median_time(call)
