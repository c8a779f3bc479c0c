"""Small models for the tests of files, and the command under limits."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from numpy.typing import NDArray
from onnx import numpy_helper, parser

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
FUNCTION = '<domain: "local", opset_import: ["": 21, "local": 1]>'
WEIGHTS = np.array([[1, -2], [3, 4], [-5, 6]], np.int8)
X = np.array([[1, 2, 3], [-4, 5, 7]], np.int8)
# Half of X @ WEIGHTS, with ties to even.
Y = [[-4, 12], [-12, 35]]
USUAL_SPACE = 4 << 30


def parse(text: str) -> onnx.ModelProto:
    return parser.parse_model(HEADER + text)


def dense() -> onnx.ModelProto:
    """Gives Y for X."""
    model = parse("""dense (int8[n, 3] x) => (int8[n, 2] y)
      <float one = {1}, float two = {2}, int8 zero = {0}> {
      real = DequantizeLinear(x, one, zero)
      weights = DequantizeLinear(w, one, zero)
      product = MatMul(real, weights)
      y = QuantizeLinear(product, two, zero)
    }""")
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS, "w"))
    return model


def make_external(tensor: onnx.TensorProto, location: object, **more: object) -> None:
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **more}.items():
        tensor.external_data.add(key=key, value=str(value))


def save_pb(path: Path, array: NDArray[Any], name: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(numpy_helper.from_array(array, name).SerializeToString())


def tree(folder: Path) -> dict[Path, bytes | None]:
    """All that is below a folder, hidden or not."""
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def run_limited(
    folder: Path,
    *arguments: object,
    space: int | str = USUAL_SPACE,
    needs_the_limit: bool = False,
    cpu: int = 5,
    file_size: int = 1 << 40,
    stdout: Any = subprocess.PIPE,
) -> subprocess.CompletedProcess[str]:
    """The limit on time is one on CPU seconds, so that the machine's load does not count."""
    command = [
        "prlimit",
        f"--as={space}",
        f"--cpu={cpu}",
        f"--fsize={file_size}",
        os.environ["EXACTQ"],
    ]
    done = subprocess.run(
        [*command, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "EXACTQ_PYTHON": sys.executable},
        stdout=stdout,
        stderr=subprocess.PIPE,
        errors="replace",
        timeout=120,
    )
    if "Sanitizer" in done.stderr and "ulimit -v" in done.stderr:
        if needs_the_limit or space != USUAL_SPACE:
            pytest.skip("a sanitizer's shadow memory does not fit the address space")
        return run_limited(
            folder, *arguments, space="unlimited", cpu=10 * cpu, file_size=file_size, stdout=stdout
        )
    return done
