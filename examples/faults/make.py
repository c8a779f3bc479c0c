"""Write a model with a fault in one bias, and a dump from a device that trips over it.

model.onnx is the digits model with the second convolution's bias on a scale four times as coarse.
That is valid ONNX. The device adds those codes to its accumulator without rescaling them. It is
played by ONNX's reference evaluator, and writes its tensors to dump/ with their channels last.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

HERE = Path(__file__).parent
DIGITS = HERE.parent / "digits"
COARSER = 4


def multiply(model: onnx.ModelProto, name: str, factor: float) -> None:
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == name)
    values = numpy_helper.to_array(tensor)
    result = np.rint(values * factor) if values.dtype == np.int32 else values * factor
    tensor.CopyFrom(numpy_helper.from_array(result.astype(values.dtype), name))


def main() -> None:
    model = onnx.load(DIGITS / "model.onnx")
    codes, scale, _ = next(node.input for node in model.graph.node if "branch.bias" in node.output)
    multiply(model, codes, 1 / COARSER)
    multiply(model, scale, COARSER)
    onnx.save(model, HERE / "model.onnx")

    multiply(model, scale, 1 / COARSER)
    names = [node.output[0] for node in model.graph.node if node.op_type == "QuantizeLinear"]
    names.append("logits")
    tensors = ReferenceEvaluator(model).run(names, {"image": np.load(DIGITS / "input.npy")})
    (HERE / "dump").mkdir(exist_ok=True)
    for name, tensor in zip(names, tensors, strict=True):
        channels_last = np.moveaxis(np.asarray(tensor), 1, -1)
        np.save(HERE / "dump" / name, np.ascontiguousarray(channels_last))


if __name__ == "__main__":
    main()
