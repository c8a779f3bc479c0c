"""What the package's tests share."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike

ROOT = Path(__file__).parents[2]
DIGITS = ROOT / "examples/digits/model.onnx"
DIGIT = ROOT / "examples/digits/input.npy"
FAULTY = Path(__file__).with_name("faulty_adapter.py")


def model_of(text: str, opset: int = 21, **constants: ArrayLike) -> onnx.ModelProto:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]>{text}')
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def python(script: str, *arguments: object) -> list[str]:
    return [sys.executable, "-c", script, *map(str, arguments)]


def wait_until(condition: Callable[[], object], *alive: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline and all(each.poll() is None for each in alive)
        time.sleep(0.02)
