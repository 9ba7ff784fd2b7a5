"""Runs a program of `derive` on JAX and PyTorch, and times its derivative on each."""

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from problem import Arrays, Problem, median_time, python_loop
from torch.fx.experimental.proxy_tensor import make_fx

jax.config.update("jax_enable_x64", True)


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

    eager = {mode: measure(mode) for mode in modes(library, problem, results)}
    fastest = min(eager, key=eager.__getitem__)
    times = {"PyTorch": eager[fastest]}
    if "scan(" not in problem.program:
        # Tracing first gives one graph of value and derivative, with no autograd left to run.
        whole = torch.func.grad if fastest is backward else fastest
        compiled = torch.compile(make_fx(whole(root))(*arguments), dynamic=False)
        compiled(*arguments)
        times["Compiled"] = median_time(lambda: compiled(*arguments))
    return times
