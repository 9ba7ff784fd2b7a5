"""A program of `derive` with its inputs, which a peer runs by reading the program as Python."""

import json
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Arrays = dict[str, Any]
DECLARATION = re.compile(r"(\w+): \[([\w, ]*)\]( int)?(?:; )?")
BLOCK = re.compile(r"^(\w+\([\w, ]*\)) = \{\n((?:.*\n)*?) +(.*)\n\}", re.MULTILINE)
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
        text = BLOCK.sub(r"def \1:\n\2    return \3", text)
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

    def time_teq(self, command: str, inputs: Path, result: Path, *options: str) -> dict[str, float]:
        """Has the command write the derivative, and gives the seconds of each of its phases."""
        files = ["--at", str(inputs), "-o", str(result)]
        timing = ["--order", str(self.order), "--backend", "native", "--time"]
        arguments = [command, self.program, *self.targets, *files, *timing, *options]
        run = subprocess.run(arguments, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise SystemExit(run.stderr)
        return json.loads(run.stderr.splitlines()[-1])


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
