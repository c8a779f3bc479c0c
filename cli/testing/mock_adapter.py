"""ONNX's reference evaluator, with the fault that the option fault=NAME plants.

The option spoil=EXPRESSION replaces each output `y`. It may use `model`, `inputs` and `np`.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array
from onnx.reference import ReferenceEvaluator

options = dict(word.split("=", 1) for word in sys.argv[1:])
fault = options.get("fault")


def misbehave(model: onnx.ModelProto) -> None:
    gemm = next((node for node in model.graph.node if node.op_type == "Gemm"), None)
    if gemm is None:
        return
    if fault == "crash":
        print("out of luck", flush=True)
        os.abort()
    if fault == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        Path(options["pids"]).write_text(f"{os.getpid()} {child.pid}")
        time.sleep(60)
    if fault == "refuse":
        raise ValueError("no Gemm today")
    if fault == "unsupported":
        raise NotImplementedError("Gemm")
    is_fused = sum(node.op_type == "QuantizeLinear" for node in model.graph.node) > 1
    if fault == "bias" or (fault == "fusion" and is_fused):
        del gemm.input[2:]


def outputs_of(model: onnx.ModelProto, inputs: dict[str, Any]) -> list[onnx.TensorProto]:
    misbehave(model)
    outputs = [np.asarray(y) for y in ReferenceEvaluator(model).run(None, inputs)]
    if fault == "one-step" and model.graph.node[-1].output == ["y"]:
        outputs = [np.minimum(y, 254) + 1 if y.dtype == np.uint8 else y for y in outputs]
    if spoil := options.get("spoil"):
        names = {"model": model, "inputs": inputs, "np": np}
        outputs = [np.asarray(eval(spoil, names | {"y": y})).astype(y.dtype) for y in outputs]
    return [from_array(y.ravel() if fault == "shape" else y) for y in outputs]


with open(3, "rb") as requests, open(4, "wb") as replies:

    def send(header: object, data: bytes = b"") -> None:
        replies.write(json.dumps(header).encode() + b"\n" + data)
        replies.flush()

    send({"name": "mock"})
    for line in requests:
        print("chatter " * 20000, flush=True)
        request = json.loads(line)
        if request["model_bytes"]:
            model = requests.read(request["model_bytes"])
        inputs = {}
        for x in request["inputs"]:
            raw = requests.read(x["bytes"])
            tensor = onnx.TensorProto(data_type=x["type"], dims=x["shape"], raw_data=raw)
            inputs[x["name"]] = to_array(tensor)
        try:
            outputs = outputs_of(onnx.load_from_string(model), inputs)
        except Exception as error:
            send({"error" if str(error) == "no Gemm today" else "unsupported": str(error)})
            continue
        facts = [dict(type=y.data_type, shape=y.dims[:], bytes=len(y.raw_data)) for y in outputs]
        send(
            {"outputs": "none" if fault == "protocol" else facts},
            b"".join(y.raw_data for y in outputs),
        )
