"""Runs the case in this folder on ONNX Runtime, and prints its outputs beside the exact ones."""

import sys
from pathlib import Path

import onnx
import onnxruntime as ort

here = Path(__file__).parent
data = here / "test_data_set_0"
arrays = {p.stem: onnx.numpy_helper.to_array(onnx.load_tensor(p)) for p in data.glob("*.pb")}
options = dict(word.split("=", 1) for word in sys.argv[1:])
level = options.pop("optimization", "all").upper()
provider = options.pop("provider", "CPUExecutionProvider")
settings = ort.SessionOptions()
settings.intra_op_num_threads = int(options.pop("threads", "1"))
settings.graph_optimization_level = getattr(
    ort.GraphOptimizationLevel, "ORT_DISABLE_ALL" if level == "DISABLE" else f"ORT_ENABLE_{level}"
)
for key, value in options.items():
    settings.add_session_config_entry(key, value)
session = ort.InferenceSession(here / "model.onnx", settings, [provider])
feed = {x.name: arrays[f"input_{i}"] for i, x in enumerate(session.get_inputs())}
for i, actual in enumerate(session.run(None, feed)):
    print(f"exact:\n{arrays[f'output_{i}']}\nonnxruntime {ort.__version__}:\n{actual}")
