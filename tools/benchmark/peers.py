"""Runs a program of `derive` on JAX, PyTorch and CasADi, and times its derivative on each."""

import ctypes
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import casadi
import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import make_fx

jax.config.update("jax_enable_x64", True)

Arrays = dict[str, Any]
DECLARATION = re.compile(r"(\w+): \[([\w, ]*)\]( int)?(?:; )?")
FUNCTION = re.compile(r"^(\w+)\(([\w, ]*)\) =", re.MULTILINE)


@dataclass
class Problem:
    """One workload at one size."""

    program: str
    targets: list[str]
    order: int
    sizes: dict[str, int]
    inputs: Arrays

    def value(self, functions: Arrays, inputs: Arrays) -> Any:
        """The root. Without its declarations, a program is nearly Python."""
        text = DECLARATION.sub("", self.program).replace("^", "**")
        *statements, root = FUNCTION.sub(r"\1 = lambda \2:", text).strip().splitlines()
        names = functions | self.sizes | inputs

        def grad(expression: str, name: str) -> Any:
            def at(value: Any) -> Any:
                inner = Problem("\n".join([*statements, expression]), [], 0, self.sizes, {})
                return inner.value(functions, inputs | {name: value})

            return functions["grad"](at)(inputs[name])

        # The first argument of grad is a function of its second, so it is passed on as text.
        root = re.sub(
            r"\bgrad\((.*), (\w+)\)", lambda m: f"grad({m[1]!r}, {m[2]!r})", root, count=1
        )
        exec("\n".join(statements), names)  # noqa: S102 (the programs are our own)
        return eval(root, names | {"grad": grad})

    def split(self, convert: Callable[[Any], Any]) -> tuple[Arrays, Arrays]:
        """The targets and the other inputs."""
        rest = {name: convert(value) for name, value in self.inputs.items()}
        return {name: rest.pop(name) for name in self.targets}, rest


def median_time(call: Callable[[], object]) -> float:
    """The median of at least three calls, and of a quarter of a second's worth."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.25:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def python_loop(stack: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    def scan(step: Callable[[Any, Any], Any], state: Any, items: Any) -> Any:
        return stack([state := step(state, item) for item in items])

    return scan


def modes(library: Any, problem: Problem, results: int) -> list[Callable[..., Any]]:
    """The ways worth trying to get the derivative. Reverse mode takes a pass for each result."""
    if problem.order == 2:
        return [library.hessian]
    if results == 1:
        return [library.grad]
    return [library.jacfwd, library.jacrev] if results <= 10_000 else [library.jacfwd]


def time_jax(problem: Problem) -> tuple[float, float, Arrays, int]:
    """The fastest mode's run time, time to first result and derivatives; and the root's size."""
    functions = (
        vars(jnp)
        | {name: getattr(jax.nn, name) for name in ("softplus", "sigmoid", "relu", "softmax")}
        | {
            "log_softmax": jax.nn.log_softmax,
            "logsumexp": jax.nn.logsumexp,
            "solve": jnp.linalg.solve,
            "logdet": lambda a: jnp.linalg.slogdet(a)[1],
            "erf": jax.lax.erf,
            "scatter_add": jax.ops.segment_sum,
            "grad": jax.grad,
            "scan": lambda f, s, xs: jax.lax.scan(lambda h, x: (f(h, x),) * 2, s, xs)[1],
            "conv2d": lambda x, w, padding: jax.lax.conv(x, w, (1, 1), [(padding, padding)] * 2),
            "max_pool": lambda x, k: jax.lax.reduce_window(
                x, -np.inf, jax.lax.max, (1, 1, k, k), (1, 1, k, k), "VALID"
            ),
        }
    )

    def root(targets: Arrays, rest: Arrays) -> Any:
        return problem.value(functions, targets | rest)

    arguments = problem.split(jnp.asarray)
    results = jax.eval_shape(root, *arguments).size

    def measure(mode: Callable[..., Any]) -> tuple[float, float, Arrays, int]:
        compiled = jax.jit(mode(root))
        start = time.perf_counter()
        values = jax.block_until_ready(compiled(*arguments))
        first = time.perf_counter() - start
        if problem.order == 2:
            values = {name: row[name] for name, row in values.items()}
        run = median_time(lambda: jax.block_until_ready(compiled(*arguments)))
        return run, first, values, results

    return min(map(measure, modes(jax, problem, results)), key=lambda timing: timing[0])


def time_torch(problem: Problem, results: int) -> dict[str, float]:
    """The fastest mode's time, eager and compiled. A loop is not compiled, since its steps would
    all be written out."""
    layers = torch.nn.functional
    functions = vars(torch) | {
        "softplus": layers.softplus,
        "max_pool": layers.max_pool2d,
        "softmax": lambda x: x.softmax(-1),
        "log_softmax": lambda x: x.log_softmax(-1),
        "logsumexp": lambda x, axis=0: x.logsumexp(axis),
        "solve": torch.linalg.solve,
        "eye": lambda n: torch.eye(n, dtype=torch.float64),
        "scatter_add": lambda u, i, n: u.new_zeros(n, *u.shape[1:]).index_add(0, i, u),
        "grad": torch.func.grad,
        "scan": python_loop(torch.stack),
    }

    def root(targets: Arrays, rest: Arrays) -> Any:
        return problem.value(functions, targets | rest)

    def backward(function: Callable[..., Any]) -> Callable[..., Any]:
        def gradient(targets: Arrays, rest: Arrays) -> Any:
            leaves = {name: value.detach().requires_grad_() for name, value in targets.items()}
            return torch.autograd.grad(function(leaves, rest), list(leaves.values()))

        return gradient

    arguments = problem.split(torch.from_numpy)
    library = SimpleNamespace(**vars(torch.func) | {"grad": backward})

    def measure(mode: Callable[..., Any]) -> float:
        derivative = mode(root)
        return median_time(lambda: derivative(*arguments))

    fastest = min(modes(library, problem, results), key=measure)
    times = {"PyTorch": measure(fastest)}
    if "scan(" not in problem.program:
        # Tracing first gives one graph of value and derivative, with no autograd left to run.
        whole = torch.func.grad if fastest is backward else fastest
        compiled = torch.compile(make_fx(whole(root))(*arguments), dynamic=False)
        compiled(*arguments)
        times["Compiled"] = median_time(lambda: compiled(*arguments))
    return times


def boxed(items: list[Any]) -> Any:
    """An array of CasADi scalars, which NumPy must not try to unpack."""
    if isinstance(items[0], np.ndarray):
        return np.stack(items)
    array = np.empty(len(items), object)
    for position, item in enumerate(items):
        array[position] = item
    return array


def time_casadi(problem: Problem, folder: Path) -> float:
    """Times the C that CasADi generates from scalar expressions, called from C."""

    def elementwise(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda x: (
            boxed([function(item) for item in x.flat]).reshape(x.shape)
            if isinstance(x, np.ndarray)
            else function(x)
        )

    functions = vars(np) | {"stack": boxed, "scan": python_loop(boxed)}
    for name in ("sin", "cos", "tanh", "exp", "sqrt"):
        functions[name] = elementwise(getattr(casadi, name))
    functions["softplus"] = elementwise(lambda x: casadi.log1p(casadi.exp(x)))

    # Indices become constants of the code.
    reals = {name: value for name, value in problem.inputs.items() if value.dtype.kind == "f"}
    columns = {name: casadi.SX.sym(name, value.size) for name, value in reals.items()}
    arrays = problem.inputs | {
        name: boxed(casadi.vertsplit(column)).reshape(problem.inputs[name].shape)
        for name, column in columns.items()
    }
    root = problem.value(functions, arrays)
    root = casadi.vertcat(*root.flat) if isinstance(root, np.ndarray) else root
    target = casadi.vertcat(*(columns[name] for name in problem.targets))
    result = casadi.gradient(root, target) if root.is_scalar() else casadi.jacobian(root, target)
    if problem.order == 2:
        result = casadi.hessian(root, target)[0]

    code = casadi.CodeGenerator("f")
    code.add(casadi.Function("f", list(columns.values()), [casadi.densify(result)], {"cse": True}))
    calls = 1000
    driver = f"""void run(const double** in, double* out) {{
        for (int k = 0; k < {calls}; ++k) {{ f(in, &out, 0, 0, 0); __asm__("" ::: "memory"); }} }}"""
    library = folder / "casadi.so"
    flags = "-O2 -march=native -fno-math-errno -shared -fPIC -x c - -lm -o"
    subprocess.run(
        ["gcc", *flags.split(), library], input=(code.dump() + driver).encode(), check=True
    )
    run = ctypes.CDLL(str(library)).run
    pointers = (ctypes.c_void_p * len(columns))(*(a.ctypes.data for a in reals.values()))
    output = (ctypes.c_double * result.numel())()
    return median_time(lambda: run(pointers, output)) / calls
