"""Each com.microsoft operator against ONNX Runtime's own kernel, on drawn shapes and attributes."""

import os
import random
import re

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from cli.testing.cases import replay, save_case

DRAWS = int(os.environ.get("EXACTQ_OPERATOR_DRAWS", "150"))


class Draw(random.Random):
    """One node: its inputs are arrays, or None where they are omitted."""

    def __init__(self, seed):
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)
        self.byte = self.choice([np.uint8, np.int8])

    def maybe(self, value):
        return self.choice([value, value, None])

    def shape(self, least=1, most=4):
        return [self.randint(1, 5) for _ in range(self.randint(least, most))]

    def broadcast(self, shape):
        return [self.choice([size, size, 1]) for size in shape[self.randint(0, len(shape)) :]]

    def codes(self, shape=(), kind=None):
        kind = kind or self.byte
        info = ml_dtypes.iinfo(kind)
        return self.arrays.integers(info.min, info.max, shape, endpoint=True).astype(kind)

    def weights(self, shape, kind):
        """Of 7 bits, whose pairs of products saturate on no CPU."""
        return np.asarray(self.codes(shape, kind) // 2)

    def weight_type(self):
        return self.choice([self.byte, np.int8])

    def floats(self, shape):
        return self.arrays.uniform(-3, 3, shape).astype(np.float32)

    def scale(self, shape=None, near=0.03):
        shape = self.choice([[], [], [1]]) if shape is None else shape
        return np.asarray(self.arrays.uniform(near, 2 * near, shape), np.float32)

    def parameters(self, optional=False, near=0.03):
        return [self.scale(near=near), self.maybe(self.codes()) if optional else self.codes()]

    def scalars(self, near=0.03):
        return [self.scale([], near), self.codes()]

    def operand(self, shape, optional=False):
        return [self.codes(shape), *self.parameters(optional)]

    def window(self, rank, dilations=False, ceil_mode=True):
        """The sizes of an image, and the attributes of a window that fits it."""
        kernel = [self.randint(1, 3) for _ in range(rank)]
        window = {"kernel_shape": kernel, "strides": [self.randint(1, 4) for _ in kernel]}
        mode = self.choice([None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER"])
        if mode:
            window["auto_pad"] = mode
        else:
            window["pads"] = [self.randrange(size) for size in kernel * 2]
        if dilations and mode in (None, "VALID"):  # The kernels have none with a SAME padding.
            window["dilations"] = [self.randint(1, 2) for _ in kernel]
        if ceil_mode:
            window["ceil_mode"] = self.randint(0, 1)
        return [2 * size - 1 + self.randint(0, 4) for size in kernel], window

    def image(self, sizes, channels_last, channels=None):
        batch, channels = self.randint(1, 2), channels or self.randint(1, 3)
        return [batch, *sizes, channels] if channels_last else [batch, channels, *sizes]


def per_axis_parameters(draw, shape, kind):
    axis = draw.choice([None, 1, draw.randrange(-len(shape), len(shape))])
    each = draw.choice([[], [1], [shape[1 if axis is None else axis]]])
    return [draw.scale(each), draw.codes(each, kind)], {"axis": axis}


def quantize(draw):
    shape, kind = draw.shape(2), draw.choice([draw.byte, np.int16, np.uint16])
    (scale, zero), attributes = per_axis_parameters(draw, shape, kind)
    return [draw.floats(shape), scale, draw.maybe(zero)], attributes


def dequantize(draw):
    shape = draw.shape(2)
    kind = draw.choice([draw.byte, np.int16, np.uint16, ml_dtypes.int4, ml_dtypes.uint4])
    (scale, zero), attributes = per_axis_parameters(draw, shape, kind)
    return [draw.codes(shape, kind), scale, draw.maybe(zero)], attributes


def unary(draw, **attributes):
    return [*draw.operand(draw.shape(), True), *draw.parameters(True, 0.01)], attributes


def binary(draw):
    shape = draw.shape()
    a, b = ([draw.codes(draw.broadcast(shape)), *draw.scalars()] for _ in "ab")
    return [*a, *b, *draw.scalars(0.1)[: draw.randint(1, 2)]], {}


def where(draw):
    shape = draw.shape()
    a, b = (draw.operand(draw.broadcast(shape)) for _ in "ab")
    return [np.asarray(draw.floats(draw.broadcast(shape)) > 0), *a, *b, *draw.parameters()], {}


def concat(draw):
    shape = draw.shape()
    axis, inputs = draw.randrange(-len(shape), len(shape)), draw.parameters()
    for _ in range(draw.randint(1, 3)):
        shape[axis] = draw.randint(1, 3)
        inputs += draw.operand(shape)
    return inputs, {"axis": axis}


def softmax(draw):
    shape = draw.shape(2)
    axis = draw.maybe(draw.randrange(-len(shape), len(shape)))
    usual = [np.float32(1 / 256), draw.byte(np.iinfo(draw.byte).min)]
    output = draw.choice([usual, draw.parameters(near=0.003)])
    return [*draw.operand(shape, True), *output], {"axis": axis, "opset": draw.choice([11, 13])}


def average_pool(draw):
    sizes, window = draw.window(draw.randint(1, 3))
    last = draw.randint(0, 1)
    inputs = [draw.codes(draw.image(sizes, last)), *draw.scalars(), *draw.scalars()]
    return inputs, {**window, "channels_last": last, "count_include_pad": draw.randint(0, 1)}


def global_average_pool(draw):
    last = draw.randint(0, 1)
    image = draw.operand(draw.image(draw.shape(1, 3), last))
    return [*image, *draw.parameters()], {"channels_last": last}


def max_pool(draw):
    sizes, window = draw.window(draw.randint(1, 3), dilations=True)
    return [draw.codes(draw.image(sizes, True))], window


def conv(draw):
    sizes, window = draw.window(draw.randint(1, 3), dilations=True, ceil_mode=False)
    last, groups, depth = draw.randint(0, 1), draw.randint(1, 3), draw.randint(1, 3)
    filters, kind = groups * draw.randint(1, 2), draw.weight_type()
    weights = draw.weights([filters, depth, *window["kernel_shape"]], kind)
    inputs = draw.operand(draw.image(sizes, last, groups * depth))
    inputs += [weights, draw.scale(draw.choice([[], [filters]])), draw.weights([], kind)]
    bias = draw.codes([filters], np.int16).astype(np.int32) // 8
    inputs += [*draw.parameters(near=0.4), draw.maybe(bias)]
    return inputs, {**window, "channels_last": last, "group": groups}


def gemm(draw):
    rows, depth, columns = draw.shape(3, 3)
    flip_a, flip_b, kind = draw.randint(0, 1), draw.randint(0, 1), draw.weight_type()
    each = draw.choice([[], [columns]])
    inputs = draw.operand([depth, rows] if flip_a else [rows, depth])
    inputs.append(draw.weights([columns, depth] if flip_b else [depth, columns], kind))
    bias = draw.codes(draw.broadcast([rows, columns]), np.int16).astype(np.int32) // 8
    inputs += [draw.scale(each), draw.weights(each, kind), draw.maybe(bias)]
    inputs += draw.parameters(near=0.3)[: draw.randint(0, 2)]
    return inputs, {"transA": flip_a, "transB": flip_b, "alpha": draw.choice([None, 0.5, -1.5])}


def float_product(draw):
    """A's shape; B, its zero point and the bias; and the shapes that a scale may have."""
    rows, depth, columns = draw.choice([draw.shape(3, 3), [3, 3, 3]])
    batch, kind = draw.shape(0, 2), draw.weight_type()
    b_batch = draw.choice([[], batch])
    per_column = [*b_batch, 1, columns] if b_batch else [columns]
    zero = draw.weights(draw.choice([[], per_column]), kind)
    b = draw.weights([*b_batch, depth, columns], kind)
    shapes = [[], [], [1], [columns], per_column, draw.broadcast([*batch, rows, columns])]
    shapes += [[rows, 1], [1, columns]]
    return [*batch, rows, depth], b, draw.maybe(zero), draw.maybe(draw.floats([columns])), shapes


def matmul_to_float(draw):
    a, b, zero, bias, shapes = float_product(draw)
    scales = [draw.scale(draw.choice(shapes)) for _ in "ab"]
    return [draw.codes(a), b, *scales, draw.maybe(draw.codes()), zero, bias], {}


def dynamic_matmul(draw):
    a, b, zero, bias, shapes = float_product(draw)
    return [draw.floats(a), b, draw.scale(draw.choice(shapes)), zero, bias], {}


def matmul_nbits(draw):
    depth, columns = draw.randint(1, 80), draw.randint(1, 5)
    bits, block = draw.choice([2, 4, 4, 8]), draw.choice([16, 32, 64])
    blocks = -(-depth // block)
    zeros = [None, draw.codes([columns, -(-blocks * bits // 8)], np.uint8)]
    zeros += [draw.floats([columns, blocks]) + 8] if bits == 4 else []
    inputs = [
        draw.floats([*draw.shape(1, 2), depth]),
        draw.codes([columns, blocks, block * bits // 8], np.uint8),
        draw.scale(draw.choice([[columns, blocks], [columns * blocks]]), 2.0**-bits),
        draw.choice(zeros),
        None,
        draw.maybe(draw.floats([columns])),
    ]
    return inputs, {"K": depth, "N": columns, "bits": bits, "block_size": block}


def blocked_pool(draw, **attributes):
    sizes, window = draw.window(2, dilations=not attributes)
    return [draw.floats(draw.image(sizes, False, 16))], {**window, **attributes}


def blocked_image(draw):
    return [draw.floats(draw.image(draw.shape(2, 2), False, 16))], {}


OPERATORS = {
    "DequantizeLinear": dequantize,
    "DynamicQuantizeMatMul": dynamic_matmul,
    "Gelu": lambda draw: ([draw.floats(draw.shape())], {}),
    "MatMulIntegerToFloat": matmul_to_float,
    "MatMulNBits": matmul_nbits,
    "NhwcMaxPool": max_pool,
    "QGemm": gemm,
    "QLinearAdd": binary,
    "QLinearAveragePool": average_pool,
    "QLinearConcat": concat,
    "QLinearConv": conv,
    "QLinearGlobalAveragePool": global_average_pool,
    "QLinearLeakyRelu": lambda draw: unary(draw, alpha=draw.choice([None, 0.3, -2.0])),
    "QLinearMul": binary,
    "QLinearSigmoid": unary,
    "QLinearSoftmax": softmax,
    "QLinearWhere": where,
    "QuantizeLinear": quantize,
    "nchwc.AveragePool": lambda draw: blocked_pool(draw, count_include_pad=draw.randint(0, 1)),
    "nchwc.GlobalAveragePool": blocked_image,
    "nchwc.GlobalMaxPool": blocked_image,
    "nchwc.MaxPool": blocked_pool,
}


def node_of(name, inputs, output, **attributes):
    domain, _, op_type = f"com.microsoft.{name}".rpartition(".")
    return helper.make_node(op_type, inputs, [output], domain=domain, **attributes)


def model_of(name, draw):
    """The model, whose first operand is its input, and that operand."""
    arrays, attributes = OPERATORS[name](draw)
    names = ["" if array is None else f"x{i}" for i, array in enumerate(arrays)]
    nodes = [node_of(name, names, "y", **attributes)]
    x = np.asarray(arrays[0])
    if name.startswith("nchwc"):
        last = draw.randint(0, 1)
        x = np.moveaxis(x, 1, -1).copy() if last else x
        nodes = [
            node_of("nchwc.ReorderInput", names, "in", channels_last=last),
            node_of(name, ["in"], "out", **attributes),
            node_of("nchwc.ReorderOutput", ["out"], "y", channels=16, channels_last=1 - last),
        ]
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("x0", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)],
        [helper.make_empty_tensor_value_info("y")],
        [
            numpy_helper.from_array(np.asarray(array), label)
            for label, array in zip(names[1:], arrays[1:], strict=True)
            if label
        ],
    )
    if x.dtype in (ml_dtypes.int4, ml_dtypes.uint4):  # ONNX Runtime takes none from NumPy.
        graph.initializer.append(numpy_helper.from_array(x, graph.input.pop().name))
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(nodes[0].domain, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), [x] * len(graph.input)


def run_kernel(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {"x0": inputs[0]} if inputs else {})


def test_every_operator_is_drawn(exactq):
    listed = set(re.findall(r"com\.microsoft\.(\S+),", exactq("operators").stdout))
    assert listed == {*OPERATORS, "nchwc.ReorderInput", "nchwc.ReorderOutput"}


@pytest.mark.parametrize("name", OPERATORS)
def test_the_kernel_agrees(tmp_path, name):
    for seed in range(DRAWS):
        model, inputs = model_of(name, Draw(seed))
        save_case(tmp_path / str(seed), model, inputs, run_kernel(model, inputs))
    # The kernels round in float32 on the way, which can move a code by one.
    reports = replay(tmp_path, "--max-ulp", 1, "--rtol", 1e-4, "--atol", 1e-4)
    assert [report for report in reports.values() if report["outcome"] != "passed"] == []
