"""An adapter for ONNX's reference evaluator. For your own runtime, change the two marked lines.

exactq check model.onnx --runtime examples/adapter/adapter.py
"""

import json

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array
from onnx.reference import ReferenceEvaluator

with open(3, "rb") as requests, open(4, "wb") as replies:

    def send(header: object, data: bytes = b"") -> None:
        replies.write(json.dumps(header).encode() + b"\n" + data)
        replies.flush()

    send({"name": f"onnx.reference {onnx.__version__}"})
    for line in requests:
        request = json.loads(line)
        model = requests.read(request["model_bytes"])
        inputs = {}
        for x in request["inputs"]:
            raw = requests.read(x["bytes"])
            tensor = onnx.TensorProto(data_type=x["type"], dims=x["shape"], raw_data=raw)
            inputs[x["name"]] = to_array(tensor)
        try:
            if model:
                runtime = ReferenceEvaluator(onnx.load_from_string(model))  # Compile.
            arrays = runtime.run(request["outputs"], inputs)  # Run.
            outputs = [from_array(np.asarray(y)) for y in arrays]
        except Exception as error:
            send({"unsupported" if isinstance(error, NotImplementedError) else "error": str(error)})
            continue
        facts = [dict(type=y.data_type, shape=y.dims[:], bytes=len(y.raw_data)) for y in outputs]
        send({"outputs": facts}, b"".join(y.raw_data for y in outputs))
