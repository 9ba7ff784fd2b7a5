"""Runs each NAME.onnx of a folder on NAME.in.npz, and writes NAME.out.npz or else NAME.error."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime


def load(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Errors arrive as exceptions.
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def run(model):
    session = load(model)
    given = np.load(model.with_suffix(".in.npz"))
    results = session.run(None, {value.name: given[value.name] for value in session.get_inputs()})
    names = [value.name for value in session.get_outputs()]
    np.savez(model.with_suffix(".out.npz"), **dict(zip(names, results, strict=True)))


for model in sorted(Path(sys.argv[1]).glob("*.onnx")):
    try:
        run(model)
    except Exception as error:  # noqa: BLE001 (ONNX Runtime's errors have no other common base)
        model.with_suffix(".error").write_text(str(error))
