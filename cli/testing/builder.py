"""Writes small models node by node."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Builder:
    def __init__(self, opset=21):
        self.nodes, self.constants, self.inputs, self.opset = [], [], [], opset

    def input(self, array, name=None, shape=None):
        name = name or f"x{len(self.inputs)}"
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape or array.shape))
        return name

    def node(self, op_type, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def constant(self, value):
        value = np.float32(value) if isinstance(value, float) else value
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def dq(self, *inputs, **attributes):
        return self.node("DequantizeLinear", *inputs, **attributes)

    def dynamic_q(self, x):
        outputs = [f"{x}_{part}" for part in ("codes", "scale", "zero_point")]
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [x], outputs))
        return outputs

    def q(self, *inputs):
        return self.node("QuantizeLinear", *inputs)

    def save(self, path, *outputs, kind=onnx.TensorProto.UINT8):
        ports = [helper.make_tensor_value_info(name, kind, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, ports, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
        return path
