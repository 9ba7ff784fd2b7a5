"""Times compiled derivatives beside JAX, PyTorch, `torch.compile` and CasADi's C.

It prints a Markdown table. Every result is first checked against JAX's. See docs/benchmarks.md for the method.
"""

import argparse
import math
import os
import statistics
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from problem import DECLARATION, Problem


@dataclass
class Row:
    name: str
    size: str
    peers: dict[str, float]
    ours: float
    sooner: float

    @property
    def speedup(self) -> float:
        return min(self.peers.values()) / self.ours


def measure(command: str, cores: int, name: str, size: str, workload: dict[str, Any]) -> Row:
    # These size their thread pools when imported, which must be after the process is pinned.
    import casadi_peer
    import numpy as np
    import peers

    random = np.random.default_rng(0)
    dtype = workload.get("dtype", "f64")
    sizes = workload[size]

    def draw(symbol: str, dims: str, is_integer: str) -> Any:
        shape = [int(sizes.get(dim, dim)) for dim in dims.split(", ")]
        if is_integer:
            return random.integers(sizes[workload["below"][symbol]], size=shape)
        values = random.normal(scale=workload.get("scale", {}).get(symbol, 0.3), size=shape)
        return values.astype({"f32": np.float32, "f64": np.float64}[dtype])

    inputs = {found[0]: draw(*found) for found in DECLARATION.findall(workload["program"])}
    problem = Problem(workload["program"], workload["wrt"], workload.get("order", 1), sizes, inputs)
    jax_run, jax_first, expected, results = peers.time_jax(problem)
    times = {"JAX": jax_run} | peers.time_torch(problem, results)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if size == "small" and workload.get("casadi"):
            times["CasADi"] = casadi_peer.time_generated(
                casadi_peer.derivative(problem), problem, folder
            )
        np.savez(folder / "in.npz", **inputs)
        options = ["--dtype", dtype, "--threads", str(cores)]
        phases = problem.time_teq(command, folder / "in.npz", folder / "out.npz", *options)
        actual = np.load(folder / "out.npz")
        for target, value in expected.items():
            error = np.linalg.norm(actual[target] - value) / np.linalg.norm(value)
            if not error < {"f32": 2e-3, "f64": 1e-8}[dtype]:
                raise SystemExit(f"{name}: the derivative by {target} is off by {error:.1e}")
    return Row(name, size, times, phases["run"], jax_first / sum(phases.values()))


def figure(number: float) -> str:
    """Two significant digits, or the whole number."""
    return f"{number:,.{max(0, 1 - math.floor(math.log10(number)))}f}"


def draw_chart(rows: list[Row], path: Path) -> None:
    """One dot for each size of each workload, on a logarithmic axis."""
    names = list(dict.fromkeys(row.name for row in sorted(rows, key=lambda row: row.speedup)))
    bottom = 40 + 20 * len(names)
    colours = {"small": "#e08214", "large": "#2166ac"}

    def x(speedup: float) -> float:
        return round(230 + 140 * math.log10(speedup), 1)

    parts = [f'<rect width="740" height="{bottom + 45}" fill="white"/>']
    for tick in (1, 2, 4, 10, 100, 1000):
        parts.append(
            f'<path d="M{x(tick)} 30V{bottom}" stroke="{"#555" if tick == 1 else "#ddd"}"/>'
        )
        parts.append(f'<text x="{x(tick)}" y="{bottom + 15}" text-anchor="middle">{tick}x</text>')
    for line, name in enumerate(names):
        parts.append(f'<text x="185" y="{49 + 20 * line}" text-anchor="end">{name}</text>')
    for row in rows:
        place = f'cx="{x(row.speedup)}" cy="{45 + 20 * names.index(row.name)}"'
        parts.append(f'<circle {place} r="5" fill="{colours[row.size]}"/>')
    for column, (size, colour) in enumerate(colours.items()):
        parts.append(f'<text x="{230 + 70 * column}" y="20" fill="{colour}">● {size}</text>')
    parts.append(f'<text x="230" y="{bottom + 35}">The fastest peer\'s time over teq\'s</text>')
    size = f'width="740" height="{bottom + 45}" font-family="sans-serif" font-size="13"'
    path.write_text(
        "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("derive", help="the built command")
    parser.add_argument("names", nargs="*", help="workloads to run; all by default")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the speed-ups in")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    os.environ["OMP_NUM_THREADS"] = str(options.cores)
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

    print("| Workload | Size | JAX | PyTorch | Compiled | CasADi | teq | Speed-up | First result |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    rows = []
    workloads = tomllib.loads(Path(__file__).with_name("workloads.toml").read_text())
    for name in options.names or workloads:
        for size in (size for size in ("small", "large") if size in workloads[name]):
            row = measure(options.derive, options.cores, name, size, workloads[name])
            rows.append(row)
            seconds = [*map(row.peers.get, ("JAX", "PyTorch", "Compiled", "CasADi")), row.ours]
            cells = [figure(each * 1e6) if each else "" for each in seconds]
            ratios = [f"{figure(row.speedup)}x", f"{figure(row.sooner)}x"]
            print("|", " | ".join([name, size, *cells, *ratios]), "|", flush=True)

    groups = {
        "large": [row.speedup for row in rows if row.size == "large"],
        "small": [row.speedup for row in rows if row.size == "small" and "CasADi" not in row.peers],
        "small, with CasADi": [row.speedup for row in rows if "CasADi" in row.peers],
        "first result": [row.sooner for row in rows],
    }
    print()
    for label, ratios_of_kind in groups.items():
        if ratios_of_kind:
            mean = figure(statistics.geometric_mean(ratios_of_kind))
            median = figure(statistics.median(ratios_of_kind))
            print(
                f"- {label}: mean {mean}x, median {median}x, least {figure(min(ratios_of_kind))}x"
            )
    if options.chart:
        draw_chart(rows, options.chart)


if __name__ == "__main__":
    main()
