"""One quantized model for each operator, at any size, as an exporter would write it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

CONTRIB = "com.microsoft."
FLOAT32 = "float32."
SCALE, ZERO = 0.0371, 121


class Sample:
    """Writes a model around an image of `channels` by `side` by `side`."""

    def __init__(self, channels: int, side: int) -> None:
        self.channels, self.side = channels, side
        self.image = (1, channels, side, side)
        self.matrix = (side * side, channels)
        self.rng = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.feeds: dict[str, NDArray[Any]] = {}

    def constant(self, value: ArrayLike, dtype: type[np.generic] = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def ints(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def feed(self, value: NDArray[Any]) -> str:
        name = f"x{len(self.feeds)}"
        self.feeds[name] = value
        return name

    def op(self, name: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        domain, _, op_type = name.rpartition(".")
        names = [f"t{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op_type, inputs, names, domain=domain, **attributes))
        return names[0]

    def grid(self, scale: float = SCALE, zero: int = ZERO) -> tuple[str, str]:
        return self.constant(scale), self.constant(zero, np.uint8)

    def codes(self, shape: Sequence[int] = (), low: int = 0) -> str:
        return self.feed(self.rng.integers(low, 256, shape or self.image, np.uint8))

    def coded(self, shape: Sequence[int] = (), scale: float = SCALE) -> tuple[str, str, str]:
        return self.codes(shape), *self.grid(scale)

    def floats(self, shape: Sequence[int] = ()) -> str:
        return self.feed(self.rng.standard_normal(shape or self.image, np.float32))

    def mask(self) -> str:
        return self.feed(self.rng.random(self.image) < 0.5)

    def real(self, shape: Sequence[int] = (), scale: float = SCALE, positive: bool = False) -> str:
        codes = self.codes(shape, ZERO + 1 if positive else 0)
        return self.op("DequantizeLinear", codes, *self.grid(scale))

    def weight_codes(self, *shape: int) -> tuple[str, str, str]:
        codes = self.constant(self.rng.integers(-63, 64, shape), np.int8)
        return codes, self.constant(0.02 / self.channels**0.5), self.constant(0, np.int8)

    def weights(self, *shape: int) -> str:
        return self.op("DequantizeLinear", *self.weight_codes(*shape))

    def per_channel(self, count: int) -> str:
        return self.constant(self.rng.uniform(0.5, 1.5, count))

    def q(self, value: str, scale: float = 0.0533, zero: int = 127) -> str:
        return self.op("QuantizeLinear", value, *self.grid(scale, zero))

    def model(self, output: str, output_type: int) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.feeds.items()
        ]
        outputs = [helper.make_tensor_value_info(output, output_type, None)]
        graph = helper.make_graph(self.nodes, "sample", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB[:-1], 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


# Each takes the sample and the operator's name, and returns the operator's output.
Recipe = Callable[[Sample, str], str]


def each(names: str, recipe: Recipe, prefix: str = "") -> dict[str, Recipe]:
    return {prefix + name: recipe for name in names.split()}


def with_attributes(**attributes: Any) -> Recipe:
    return lambda s, name: s.op(name, s.real(), **attributes)


def with_integers(*lists: Sequence[int]) -> Recipe:
    return lambda s, name: s.op(name, s.real(), *(s.ints(*values) for values in lists))


def of_two(s: Sample, name: str) -> str:
    return s.op(name, s.real(), s.real(scale=0.0217, positive=name == "Div"))


def convolution(s: Sample, name: str) -> str:
    if name == "Conv":
        return s.op(name, s.real(), s.weights(s.channels, s.channels, 3, 3), pads=[1] * 4)
    return s.op(name, s.real(), s.weights(s.channels, s.channels, 2, 2), strides=[2, 2])


def normalization(count: int) -> Recipe:
    return lambda s, name: s.op(name, s.real(), *(s.per_channel(s.channels) for _ in range(count)))


def integer_product(s: Sample, name: str) -> str:
    is_conv = name == "ConvInteger"
    x, _, zero = s.coded(s.image if is_conv else s.matrix)
    w = s.weight_codes(s.channels, s.channels, *([3, 3] if is_conv else []))[0]
    return s.op(name, x, w, zero)


def qlinear_conv(s: Sample, name: str) -> str:
    return s.op(name, *s.coded(), *s.weight_codes(s.channels, s.channels, 3, 3), *s.grid())


def integer_to_float(s: Sample, name: str) -> str:
    x, x_scale, x_zero = s.coded(s.matrix)
    w, w_scale, _ = s.weight_codes(s.channels, s.channels)
    return s.op(name, x, w, x_scale, w_scale, x_zero)


def four_bit_product(s: Sample, name: str) -> str:
    size, blocks = s.channels, s.channels // 16
    packed = s.constant(s.rng.integers(0, 256, (size, blocks, 8)), np.uint8)
    scales = s.constant(s.rng.uniform(0.01, 0.02, (size, blocks)))
    return s.op(name, s.floats(s.matrix), packed, scales, K=size, N=size, block_size=16)


def qlinear(inputs: int, **attributes: Any) -> Recipe:
    def recipe(s: Sample, name: str) -> str:
        operands = [part for i in range(inputs) for part in s.coded(scale=SCALE / (1 + 0.7 * i))]
        return s.op(name, *operands, *s.grid(0.0533), **attributes)

    return recipe


WINDOW: dict[str, Any] = {"kernel_shape": [3, 3], "pads": [1] * 4}

# Operators on dequantized tensors. The sample quantizes their result on a grid of its own.
COMPUTING: dict[str, Recipe] = {
    **each("Abs Neg Relu LeakyRelu HardSigmoid HardSwish Floor Ceil Round Sign", with_attributes()),
    **each("Sigmoid Tanh Exp Erf Gelu", with_attributes()),
    **each("Gelu", with_attributes(), CONTRIB),
    **each("GlobalAveragePool", with_attributes()),
    **each("Log Sqrt Reciprocal", lambda s, name: s.op(name, s.real(positive=True))),
    **each("Add Sub Mul Div Min Max Sum Mean", of_two),
    **each("Conv ConvTranspose", convolution),
    **each("Gemm MatMul", lambda s, n: s.op(n, s.real(s.matrix), s.weights(*[s.channels] * 2))),
    **each("ReduceMean ReduceSum", with_integers([2, 3])),
    **each("Softmax LogSoftmax", lambda s, name: s.op(name, s.real(s.matrix))),
    "AveragePool": with_attributes(**WINDOW),
    "BatchNormalization": normalization(4),
    "InstanceNormalization": normalization(2),
    "LayerNormalization": lambda s, n: s.op(n, s.real(s.matrix), s.per_channel(s.channels)),
    "Clip": lambda s, name: s.op(name, s.real(), s.constant(0), s.constant(3)),
    "Pow": lambda s, name: s.op(name, s.real(), s.constant(2)),
    "PRelu": lambda s, n: s.op(n, s.real(), s.constant(s.rng.random((s.channels, 1, 1)))),
    "Where": lambda s, name: s.op(name, s.mask(), s.real(), s.real(scale=0.0217)),
    "Concat": lambda s, name: s.op(name, s.real(), s.real(scale=0.0217), axis=1),
    "Resize": lambda s, name: s.op(name, s.real(), "", s.constant([1, 1, 2, 2]), mode="linear"),
}

# Operators that pick elements. Exporters give their result the input's grid.
PICKING: dict[str, Recipe] = {
    **each("Identity Dropout Flatten GlobalMaxPool", with_attributes()),
    **each("ReduceMax ReduceMin", with_integers([2, 3])),
    **each("DepthToSpace SpaceToDepth", with_attributes(blocksize=2)),
    **each("Squeeze Unsqueeze", with_integers([0])),
    "MaxPool": with_attributes(**WINDOW, strides=[2, 2]),
    "Transpose": with_attributes(perm=[0, 2, 3, 1]),
    "Split": with_attributes(axis=1, num_outputs=2, outputs=2),
    "Reshape": with_integers([4, -1]),
    "Slice": with_integers([1, 1], [-1, -1], [2, 3]),
    "Pad": with_integers([0, 0, 1, 1] * 2),
    "Expand": with_integers([2, 1, 1, 1]),
    "Tile": with_integers([1, 1, 2, 2]),
    "TopK": lambda s, name: s.op(name, s.real(s.matrix), s.ints(5), outputs=2),
    "Gather": lambda s, n: s.op(n, s.real(s.matrix), s.feed(s.rng.permutation(s.matrix[0]))),
}

# Operators whose own result is the model's output, by its type.
STORING: dict[int, dict[str, Recipe]] = {
    TensorProto.BOOL: {
        **each("Equal Less LessOrEqual Greater GreaterOrEqual", of_two),
        **each("And Or Xor", lambda s, name: s.op(name, s.mask(), s.mask())),
        "Not": lambda s, name: s.op(name, s.mask()),
    },
    TensorProto.INT64: each("ArgMax ArgMin", with_attributes(axis=1)),
    TensorProto.INT32: each("ConvInteger MatMulInteger", integer_product),
    TensorProto.FLOAT: {
        **each("DequantizeLinear", lambda s, name: s.op(name, *s.coded())),
        **each("DequantizeLinear", lambda s, name: s.op(name, *s.coded()), CONTRIB),
        "Cast": lambda s, name: s.op(name, s.codes(), to=TensorProto.FLOAT),
        CONTRIB + "MatMulIntegerToFloat": integer_to_float,
        CONTRIB + "MatMulNBits": four_bit_product,
        CONTRIB + "DynamicQuantizeMatMul": lambda s, name: s.op(
            name, s.floats(s.matrix), *s.weight_codes(s.channels, s.channels)
        ),
    },
    TensorProto.UINT8: {
        **each("QuantizeLinear", lambda s, name: s.op(name, s.floats(), *s.grid())),
        **each("QuantizeLinear", lambda s, name: s.op(name, s.floats(), *s.grid()), CONTRIB),
        **each("QLinearAdd QLinearMul", qlinear(2), CONTRIB),
        **each("QLinearLeakyRelu QLinearSigmoid QLinearGlobalAveragePool", qlinear(1), CONTRIB),
        "BitShift": lambda s, name: s.op(
            name, s.codes(), s.constant(3, np.uint8), direction="RIGHT"
        ),
        "Mod": lambda s, name: s.op(name, s.codes(), s.constant(7, np.uint8)),
        "DynamicQuantizeLinear": lambda s, name: s.op(name, s.floats(), outputs=3),
        "QLinearConv": qlinear_conv,
        CONTRIB + "QLinearConv": qlinear_conv,
        CONTRIB + "NhwcMaxPool": lambda s, name: s.op(name, s.codes(), **WINDOW),
        "QLinearMatMul": lambda s, name: s.op(
            name, *s.coded(s.matrix), *s.weight_codes(s.channels, s.channels), *s.grid()
        ),
        CONTRIB + "QGemm": lambda s, name: s.op(
            name, *s.coded(s.matrix), *s.weight_codes(s.channels, s.channels), "", *s.grid()
        ),
        CONTRIB + "QLinearAveragePool": qlinear(1, **WINDOW),
        CONTRIB + "QLinearSoftmax": lambda s, name: s.op(
            name, *s.coded(s.matrix), *s.grid(1 / 256, 0), axis=-1, opset=13
        ),
        CONTRIB + "QLinearConcat": lambda s, name: s.op(
            name, *s.grid(0.0533), *s.coded(), *s.coded(scale=0.0217), axis=1
        ),
        CONTRIB + "QLinearWhere": lambda s, name: s.op(
            name, s.mask(), *s.coded(), *s.coded(scale=0.0217), *s.grid(0.0533)
        ),
    },
}

# Operators from stored float32 to stored float32, as a dynamically quantized model has them.
ON_FLOATS: dict[str, Recipe] = {
    **each("Erf Exp Gelu Sigmoid Softmax Tanh", lambda s, n: s.op(n, s.floats(s.matrix)), FLOAT32),
    FLOAT32 + "LayerNormalization": lambda s, name: s.op(
        name, s.floats(s.matrix), s.per_channel(s.channels), s.per_channel(s.channels)
    ),
}

NAMES = sorted([*COMPUTING, *PICKING, *(name for group in STORING.values() for name in group)])


def make_sample(
    name: str, channels: int, side: int
) -> tuple[onnx.ModelProto, dict[str, NDArray[Any]]]:
    """The model and its inputs. `channels` is a multiple of 16, and `side` is even."""
    sample = Sample(channels, side)
    if name in COMPUTING:
        grid = (1 / 256, 0) if name == "Softmax" else ()
        output, output_type = sample.q(COMPUTING[name](sample, name), *grid), int(TensorProto.UINT8)
    elif name in PICKING:
        output, output_type = sample.q(PICKING[name](sample, name), SCALE, ZERO), TensorProto.UINT8
    elif name in ON_FLOATS:
        output, output_type = ON_FLOATS[name](sample, name.removeprefix(FLOAT32)), TensorProto.FLOAT
    else:
        output_type = next(key for key, group in STORING.items() if name in group)
        output = STORING[output_type][name](sample, name)
    return sample.model(output, output_type), sample.feeds
