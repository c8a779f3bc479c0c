"""Runs the case in this folder on OpenVINO, and prints its outputs beside the exact ones."""

import sys
from pathlib import Path

import onnx

sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # It sends telemetry.
import openvino as ov  # noqa: E402

here = Path(__file__).parent
data = here / "test_data_set_0"
arrays = {p.stem: onnx.numpy_helper.to_array(onnx.load_tensor(p)) for p in data.glob("*.pb")}
options = dict(word.split("=", 1) for word in sys.argv[1:])
device = options.pop("device", "CPU")
defaults = {"INFERENCE_PRECISION_HINT": "f32"} if device == "CPU" else {}
model = ov.Core().compile_model(here / "model.onnx", device, defaults | options)
outputs = model([arrays[f"input_{i}"].copy() for i in range(len(model.inputs))])
for i, actual in enumerate(outputs.to_tuple()):
    print(f"exact:\n{arrays[f'output_{i}']}\nopenvino {ov.__version__}:\n{actual}")
