"""Build small networks in the shapes and number formats that the four main ones lack.

Writes NAME.qdq.onnx and NAME.input.npy, as make_models.py does.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onnx
from make_models import CLASSES, RESIDUAL_GAIN, Builder, write_model
from onnxruntime.quantization import QuantType


def mixed_blocks(
    b: Builder, widths: Sequence[int] = (32, 64, 128), batch: int = 1, side: int = 112
) -> onnx.ModelProto:
    """At each width, a strided convolution, a residual block and an inverted one."""
    x, c_in = "input", 3
    for width in widths:
        x = b.relu(b.conv(x, c_in, width, 3, 2))
        y = b.conv(b.relu(b.conv(x, width, width, 3)), width, width, 3, gain=RESIDUAL_GAIN)
        x = b.relu(b.op("Add", x, y))
        y = b.relu6(b.conv(x, width, 3 * width, 1))
        y = b.relu6(b.conv(y, 3 * width, 3 * width, 3, group=3 * width))
        x, c_in = b.op("Add", x, b.conv(y, 3 * width, width, 1, gain=RESIDUAL_GAIN)), width
    b.classifier(x, c_in)
    return b.finish("mixed_blocks", (batch, 3, side, side), (batch, CLASSES))


def perceptron(b: Builder, widths: Sequence[int], batch: int = 1) -> onnx.ModelProto:
    x = "input"
    for n_in, n_out in zip(widths, widths[1:], strict=False):
        x = b.linear(x if x == "input" else b.relu(x), n_in, n_out)
    return b.finish("perceptron", (batch, widths[0]), (batch, widths[-1]))


UINT8 = {"activation_type": QuantType.QUInt8}
WIDE_LAYERS = partial(perceptron, widths=(768, 3072, 768), batch=64)
VARIANTS: dict[str, tuple[Callable[[Builder], onnx.ModelProto], dict[str, Any]]] = {
    "plain": (mixed_blocks, UINT8),
    "odd_channels": (partial(mixed_blocks, widths=(19, 37, 75)), UINT8),
    "batch_16": (partial(mixed_blocks, batch=16), UINT8),
    "tiny_convolutions": (partial(mixed_blocks, widths=(4, 8), side=28), UINT8),
    "tiny_perceptron": (partial(perceptron, widths=(40, 64, 64, 12)), UINT8),
    "uint8_weights": (
        mixed_blocks,
        UINT8 | {"weight_type": QuantType.QUInt8, "per_channel": False},
    ),
    "activations_16_bit": (mixed_blocks, {"activation_type": QuantType.QUInt16}),
    "activations_16_bit_matmul": (WIDE_LAYERS, {"activation_type": QuantType.QUInt16}),
    "weights_4_bit": (mixed_blocks, UINT8 | {"weight_type": QuantType.QInt4}),
    "weights_4_bit_matmul": (WIDE_LAYERS, UINT8 | {"weight_type": QuantType.QInt4}),
    "run_time_scales": (mixed_blocks, {"dynamic": True, "weight_type": QuantType.QUInt8}),
    "run_time_scales_matmul": (WIDE_LAYERS, {"dynamic": True, "per_channel": True}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outdir", type=Path, metavar="OUTDIR")
    parser.add_argument("names", nargs="*", default=VARIANTS, help=f"default: {' '.join(VARIANTS)}")
    args = parser.parse_args()
    args.outdir.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        build, options = VARIANTS[name]
        write_model(build(Builder(seed=0)), args.outdir / name, **options)


if __name__ == "__main__":
    main()
