"""Many cases in one run of `replay`."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper


def save_case(
    folder: Path, model: onnx.ModelProto, inputs: Sequence[Any], outputs: Sequence[Any]
) -> None:
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    for stem, values in (("input", inputs), ("output", outputs)):
        for number, value in enumerate(values):
            is_proto = isinstance(value, onnx.TensorProto)
            tensor = value if is_proto else numpy_helper.from_array(np.asarray(value))
            (data / f"{stem}_{number}.pb").write_bytes(tensor.SerializeToString())


def replay(folder: Path, *options: object) -> dict[str, dict[str, Any]]:
    """The report of each case below the folder, by its name."""
    command = [os.environ["EXACTQ"], "replay", folder, "--json", "-", *options]
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=600)
    assert done.returncode in (0, 1, 2, 3) and done.stdout, done.stderr[-2000:]
    return {Path(case["path"]).name: case for case in json.loads(done.stdout)["cases"]}
