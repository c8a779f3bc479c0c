"""Writes small models node by node."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper


class Builder:
    def __init__(self, opset: int = 21) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.opset = opset

    def input(
        self, array: NDArray[Any], name: str = "", shape: Sequence[int | str] | None = None
    ) -> str:
        name = name or f"x{len(self.inputs)}"
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape or array.shape))
        return name

    def node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        value = np.float32(value) if isinstance(value, float) else value
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def dq(self, *inputs: Any, **attributes: Any) -> str:
        return self.node("DequantizeLinear", *inputs, **attributes)

    def dynamic_q(self, x: str) -> list[str]:
        outputs = [f"{x}_{part}" for part in ("codes", "scale", "zero_point")]
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [x], outputs))
        return outputs

    def q(self, *inputs: Any) -> str:
        return self.node("QuantizeLinear", *inputs)

    def save(self, path: Path, *outputs: str, kind: int = onnx.TensorProto.UINT8) -> Path:
        ports = [helper.make_tensor_value_info(name, kind, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, ports, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
        return path
