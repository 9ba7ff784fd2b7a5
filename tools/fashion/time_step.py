"""What time_step.cpp does, in PyTorch. Usage: time_step.py plain|tuned MODEL THREADS STEPS"""

import json
import statistics
import sys
import time
from pathlib import Path

import torch
from torch import nn

BATCH_SIZE = 128
BATCH_COUNT = 8


def status_kilobytes(field: str) -> int:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(field) + 1])


def convolve_and_pool(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 5, padding=2), nn.ReLU(inplace=True), nn.MaxPool2d(2)]


def layers(model: str) -> list[nn.Module]:
    if model == "softmax":
        return [nn.Flatten(), nn.Linear(784, 10)]
    if model == "perceptron":
        return [nn.Flatten(), nn.Linear(784, 256), nn.ReLU(inplace=True), nn.Linear(256, 10)]
    features = convolve_and_pool(1, 32) + convolve_and_pool(32, 64)
    return [*features, nn.Flatten(), nn.Dropout(0.5), nn.Linear(64 * 7 * 7, 10)]


def time_steps(tuned: bool, model: str, threads: int, steps: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    network = nn.Sequential(*layers(model))
    if tuned:
        network = network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3, fused=tuned or None)
    batches = [
        (torch.rand(BATCH_SIZE, 1, 28, 28), torch.randint(10, (BATCH_SIZE,)))
        for _ in range(BATCH_COUNT)
    ]

    warm_up = steps // 10
    seconds = [0.0] * steps
    warm_kilobytes = 0
    for step in range(steps):
        if step == warm_up:
            warm_kilobytes = status_kilobytes("VmRSS:")
        images, labels = batches[step % BATCH_COUNT]
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(images), labels)
        loss.backward()
        optimizer.step()
        loss.item()
        seconds[step] = time.perf_counter() - start
    return {
        "first": seconds[0],
        "step": statistics.median(seconds[warm_up:]),
        "peak_kb": status_kilobytes("VmHWM:"),
        "growth_kb": status_kilobytes("VmRSS:") - warm_kilobytes,
    }


if __name__ == "__main__":
    style, model, threads, steps = sys.argv[1:]
    print(json.dumps(time_steps(style == "tuned", model, int(threads), int(steps))))
