"""Times a whole training step in teq and in PyTorch, one process after the other."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

STEPS = {"softmax": 2000, "perceptron": 1000, "convolutional": 30}


def measure(command: list[str]) -> dict[str, float]:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    figures: dict[str, float] = json.loads(output)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("time_step", type=Path, help="the built tools/fashion/time-step")
    parser.add_argument("--models", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--cores", type=int, default=1, help="how many both are pinned to")
    parser.add_argument("--steps", type=int, help="how many to run of each model")
    options = parser.parse_args()
    usable = sorted(os.sched_getaffinity(0))
    if not 1 <= options.cores <= len(usable):
        parser.error(f"--cores must be from 1 to {len(usable)}")
    os.sched_setaffinity(0, usable[: options.cores])

    pytorch = [sys.executable, str(Path(__file__).with_name("time_step.py"))]
    programs = {
        "teq": [str(options.time_step.resolve())],
        "PyTorch": [*pytorch, "plain"],
        "PyTorch, tuned": [*pytorch, "tuned"],
    }
    print(f"{'':30}   step ms     / teq  first ms  peak MiB  growth MiB")
    for model in options.models:
        arguments = [model, str(options.cores), str(options.steps or STEPS[model])]
        results = {name: measure(program + arguments) for name, program in programs.items()}
        for name, result in results.items():
            print(
                f"{model:15}{name:15}{result['step'] * 1e3:10.3f}"
                f"{result['step'] / results['teq']['step']:10.2f}{result['first'] * 1e3:10.0f}"
                f"{result['peak_kb'] / 1024:10.0f}{result['growth_kb'] / 1024:12.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
