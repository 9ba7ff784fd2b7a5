"""Writes pytorch_values.npz, the values that the tests beside it expect. Needs PyTorch."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

OPTIMIZERS = {
    "descent": lambda weights: torch.optim.SGD(weights, lr=0.1),
    "momentum": lambda weights: torch.optim.SGD(weights, lr=0.1, momentum=0.9),
    "adam": torch.optim.Adam,
    "tuned_adam": lambda weights: torch.optim.Adam(weights, lr=0.05, betas=(0.8, 0.9), eps=1e-3),
}


def ten_steps(values: dict[str, torch.Tensor], name: str) -> dict[str, torch.Tensor]:
    weights = {key: values[key].clone().requires_grad_() for key in ("w", "b", "u")}
    optimizer = OPTIMIZERS[name](weights.values())
    for _ in range(10):
        optimizer.zero_grad()
        logits = torch.relu(values["x"] @ weights["w"] + weights["b"]) @ weights["u"]
        functional.cross_entropy(logits, values["labels"]).backward()
        optimizer.step()
    return {f"{name}/{key}": value.detach() for key, value in weights.items()}


def main() -> None:
    torch.manual_seed(0)
    shapes = {"x": (6, 4), "w": (4, 5), "b": (5,), "u": (5, 3)}
    shapes |= {"images": (1, 4, 6, 5), "filter": (2, 2, 2, 3)}
    values = {key: torch.randn(shape, dtype=torch.float64) for key, shape in shapes.items()}
    values["labels"] = torch.randint(3, (6,))
    for name in OPTIMIZERS:
        values |= ten_steps(values, name)

    images = values["images"]
    values["conv"] = functional.conv2d(
        functional.pad(images, (2, 1, 1, 0)),
        values["filter"],
        stride=(2, 1),
        dilation=(1, 2),
        groups=2,
    )
    values["max_pool"] = functional.max_pool2d(images, 3, stride=2, padding=1)
    values["avg_pool"] = functional.avg_pool2d(images, 3, 2, padding=1, count_include_pad=False)
    arrays = {key: value.numpy() for key, value in values.items()}
    np.savez(Path(__file__).with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    main()
