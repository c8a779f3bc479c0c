"""An honest float evaluation, against which exactq must find nothing.

It gives ONNX Runtime's result with no optimization. That has faults of its own, so it answers only
where ONNX's reference evaluator comes near the same values; errors of rounding and of cancellation
pass that test.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops import load_op

sys.path.insert(0, str(Path(__file__).parents[2] / "adapters"))
import onnxruntime_adapter  # noqa: E402
from protocol import Load, Run, Tensor, UnsupportedError, serve  # noqa: E402

# The reference evaluator has no Q and DQ for the older opsets, of which these are supersets.
ANY_OPSET = [
    type(name, (load_op("", name, 23),), {"op_domain": ""})
    for name in ("QuantizeLinear", "DequantizeLinear")
]


def array_of(x: Tensor) -> Any:
    proto = onnx.TensorProto(data_type=x.type, dims=x.shape, raw_data=x.data)
    return onnx.numpy_helper.to_array(proto)


def are_near(a: Any, b: Any) -> bool:
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.dtype in (np.bool_, np.int64):
        return np.array_equal(a, b)  # The neighbour of a truth value or an index is not near it.
    is_float = "float" in a.dtype.name
    a, b = a.astype(np.float64), b.astype(np.float64)
    largest = np.abs(a[np.isfinite(a)]).max(initial=0)
    return np.allclose(a, b, rtol=0, atol=largest / 500 if is_float else 1, equal_nan=True)


def start(options: dict[str, str]) -> tuple[str, Load]:
    warnings.simplefilter("ignore")
    name, load_first = onnxruntime_adapter.start(options | {"optimization": "disable"})

    def load(model: bytes) -> Run:
        nodes = onnx.load_from_string(model).graph.node
        if any(x.op_type.startswith("QLinear") for x in nodes):
            raise UnsupportedError("neither evaluator runs QLinear operators in floats")
        if any({"auto_pad", "dilations"} <= {a.name for a in x.attribute} for x in nodes):
            raise UnsupportedError("both evaluators leave dilations out of auto_pad's formula")
        first = load_first(model)

        def run(inputs: dict[str, Tensor], names: list[str]) -> list[Tensor]:
            try:
                feed = {key: array_of(x) for key, x in inputs.items()}
                second = ReferenceEvaluator(model, new_ops=ANY_OPSET).run(names, feed)
                outputs = first(inputs, names)
            except Exception as error:
                raise UnsupportedError(error) from error
            if not all(map(are_near, map(array_of, outputs), map(np.asarray, second))):
                raise UnsupportedError("the two evaluators disagree")
            return outputs

        return run

    return f"{name} and onnx.reference", load


if __name__ == "__main__":
    serve("onnxruntime", start)
