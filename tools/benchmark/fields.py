"""Times the derivatives of the programs in models/ beside CasADi's, on one core.

It prints a Markdown table. Every result is first checked against CasADi's.
"""

import argparse
import itertools
import os
import statistics
import tempfile
from pathlib import Path
from typing import Any

import casadi_peer
import numpy as np
import scipy.io
from compare import figure
from problem import DECLARATION, Arrays, Problem

# For more operations than this, gcc takes many minutes, so CasADi's interpreter runs them.
MOST_FOR_GCC = 100_000

random = np.random.default_rng(0)


def network(buses: int) -> tuple[dict[str, int], Arrays]:
    """Each bus is joined to one of the fifty before it, and every other bus to two."""
    later = np.concatenate([np.arange(1, buses), np.arange(2, buses, 2)])
    earlier = random.integers(np.maximum(later - 50, 0), later)
    return {"n": buses, "m": len(later)}, {"ends": np.stack([earlier, later])}


def cube(side: int) -> tuple[dict[str, int], Arrays]:
    """Each cell of a grid is cut into six tetrahedra, one for each path along its edges."""
    points = np.arange((side + 1) ** 3).reshape([side + 1] * 3)
    steps = [1, side + 1, (side + 1) ** 2]
    paths = np.array([np.cumsum([0, *order]) for order in itertools.permutations(steps)])
    corners = (points[:-1, :-1, :-1].reshape(-1, 1, 1) + paths).reshape(-1, 4)
    return {"n": points.size, "m": len(corners)}, {"corners": corners}


def groups(count: int, rows: int) -> tuple[dict[str, int], Arrays]:
    return {"k": count + 2, "m": rows}, {"group": np.sort(random.integers(count, size=rows))}


Case = tuple[str, str, str, int, tuple[dict[str, int], Arrays]]
# The program, its root, the target, the order, and the sizes and indices.
DENSE: dict[str, Case] = {
    "relative-pose": ("poses", "jacobian(between, zeros([12]))", "a", 0, ({}, {})),
    "inertial-step": ("poses", "jacobian(inertial, zeros([15]))", "a", 0, ({}, {})),
    "projection": ("poses", "projection", "camera", 1, ({}, {})),
    "inverse-dynamics": ("arm", "inverse_dynamics", "x", 1, ({"n": 7}, {})),
    "forward-dynamics": ("arm", "forward_dynamics", "x", 1, ({"n": 7}, {})),
    "regression": ("regression", "log_density", "x", 1, groups(100, 2000)),
}
SPARSE: dict[str, Case] = {
    "quadrotor-jacobian": ("quadrotor", "constraints", "x", 1, ({"n": 41}, {})),
    "quadrotor-hessian": ("quadrotor", "lagrangian", "x", 2, ({"n": 41}, {})),
    "power-flow-jacobian": ("power_flow", "constraints", "x", 1, network(2000)),
    "power-flow-hessian": ("power_flow", "lagrangian", "x", 2, network(2000)),
    "mesh-hessian": ("mesh", "energy", "x", 2, cube(6)),
}


def state(name: str) -> Problem:
    file, root, target, order, (sizes, indices) = (DENSE | SPARSE)[name]
    program = (Path(__file__).parent / "models" / f"{file}.teq").read_text() + root
    inputs = {
        symbol: random.uniform(0.5, 1.5, [int(sizes.get(dim, dim)) for dim in dims.split(", ")])
        for symbol, dims, _ in DECLARATION.findall(program)
    }
    return Problem(program, [target] if order else [], order, sizes, inputs | indices)


def measure(command: str, name: str, folder: Path) -> float:
    """Prints the row of one model, and gives its speed-up."""
    problem = state(name)
    np.savez(folder / "in.npz", **problem.inputs)
    result = folder / ("out.mtx" if name in SPARSE else "out.npy")
    phases = problem.time_teq(command, folder / "in.npz", result, "--threads", "1")

    function = casadi_peer.derivative(problem, sparse=name in SPARSE)
    value = function(*(x.ravel() for x in casadi_peer.real_inputs(problem).values()))
    expected: Any = value.sparse() if name in SPARSE else value.full().ravel()
    actual: Any = (
        scipy.io.mmread(result, spmatrix=False) if name in SPARSE else np.load(result).ravel()
    )
    error = abs(actual - expected).max() / abs(expected).max()
    if not error < 1e-8:
        raise SystemExit(f"{name}: the derivative is off by {error:.1e}")

    if function.n_instructions() <= MOST_FOR_GCC:
        way, theirs = "C", casadi_peer.time_generated(function, problem, folder)
    else:
        way, theirs = "interpreter", casadi_peer.time_interpreted(function, problem)
    ours = phases.pop("run")
    cells = [name, way, figure(theirs * 1e6), figure(ours * 1e6), f"{figure(theirs / ours)}x"]
    print("|", " | ".join([*cells, figure(sum(phases.values()) * 1e3)]), "|", flush=True)
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("derive", help="the built command")
    parser.add_argument("names", nargs="*", help="models to run; all by default")
    options = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    print("| Model | CasADi runs as | CasADi, µs | teq, µs | Speed-up | teq's set-up, ms |")
    print("|---|---|--:|--:|--:|--:|")
    speedups = []
    for name in options.names or DENSE | SPARSE:
        with tempfile.TemporaryDirectory() as scratch:
            speedups.append(measure(options.derive, name, Path(scratch)))
    mean, median = statistics.geometric_mean(speedups), statistics.median(speedups)
    print(f"\nmean {figure(mean)}x, median {figure(median)}x, least {figure(min(speedups))}x")


if __name__ == "__main__":
    main()
