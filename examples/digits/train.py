"""Train a small convolutional network on scikit-learn's digits, and quantize it.

Writes model.onnx, and input.npy with one held-out image, beside this script. The images are the
UCI Optical Recognition of Handwritten Digits data (E. Alpaydin and C. Kaynak, CC BY 4.0).
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from sklearn.datasets import load_digits

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]
Weights = dict[str, Floats]

HERE = Path(__file__).parent
SIDE, CHANNELS, CLASSES = 8, 16, 10
SLOPE = 0.1
HELD_OUT, BATCH, EPOCHS, RATE = 297, 32, 40, 0.1


def convolve(x: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """A padded 3x3 convolution, and the windows that it read."""
    padded = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
    windows = sliding_window_view(padded, (3, 3), axis=(2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, weight, optimize=True), windows


def gradients(weights: Weights, images: Floats, labels: Labels) -> Weights:
    """Of the cross-entropy of the network that float_model() describes."""
    stem, stem_windows = convolve(images, weights["stem.weight"])
    stem = np.maximum(stem + weights["stem.bias"][:, None, None], 0)
    branch, branch_windows = convolve(stem, weights["branch.weight"])
    joined = stem + branch + weights["branch.bias"][:, None, None]
    slopes = np.where(joined > 0, 1, SLOPE).astype(np.float32)
    pooled = (joined * slopes).reshape(-1, CHANNELS, SIDE // 2, 2, SIDE // 2, 2).mean(axis=(3, 5))
    features = pooled.reshape(len(images), -1)
    logits = features @ weights["head.weight"].T + weights["head.bias"]

    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    d_logits = (odds / odds.sum(axis=1, keepdims=True) - np.eye(CLASSES)[labels]) / len(images)
    d_pooled = (d_logits @ weights["head.weight"]).reshape(pooled.shape)
    d_joined = d_pooled.repeat(2, axis=2).repeat(2, axis=3) / 4 * slopes
    mirrored = weights["branch.weight"].swapaxes(0, 1)[:, :, ::-1, ::-1]
    d_stem = (d_joined + convolve(d_joined, mirrored)[0]) * (stem > 0)
    return {
        "stem.weight": np.einsum("nchwij,nohw->ocij", stem_windows, d_stem, optimize=True),
        "stem.bias": d_stem.sum(axis=(0, 2, 3)),
        "branch.weight": np.einsum("nchwij,nohw->ocij", branch_windows, d_joined, optimize=True),
        "branch.bias": d_joined.sum(axis=(0, 2, 3)),
        "head.weight": d_logits.T @ features,
        "head.bias": d_logits.sum(axis=0),
    }


def train(images: Floats, labels: Labels, rng: np.random.Generator) -> Weights:
    shapes = {
        "stem": (CHANNELS, 1, 3, 3),
        "branch": (CHANNELS, CHANNELS, 3, 3),
        "head": (CLASSES, CHANNELS * SIDE * SIDE // 4),
    }
    weights: Weights = {}
    for layer, shape in shapes.items():
        spread = np.prod(shape[1:]) ** -0.5
        weights[f"{layer}.weight"] = rng.normal(0, spread, shape).astype(np.float32)
        weights[f"{layer}.bias"] = np.zeros(shape[0], np.float32)
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(images)), len(images) // BATCH):
            for name, gradient in gradients(weights, images[batch], labels[batch]).items():
                weights[name] -= RATE * gradient
    return weights


def float_model(weights: Weights) -> onnx.ModelProto:
    node = helper.make_node
    nodes = [
        node("Conv", ["image", "stem.weight", "stem.bias"], ["stem"], "stem", pads=[1] * 4),
        node("Relu", ["stem"], ["active"], "relu"),
        node(
            "Conv", ["active", "branch.weight", "branch.bias"], ["branch"], "branch", pads=[1] * 4
        ),
        node("Add", ["active", "branch"], ["joined"], "join"),
        node("LeakyRelu", ["joined"], ["bent"], "bend", alpha=SLOPE),
        node("AveragePool", ["bent"], ["pooled"], "pool", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", ["pooled"], ["features"], "flatten"),
        node("Gemm", ["features", "head.weight", "head.bias"], ["logits"], "head", transB=1),
    ]
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", CLASSES])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


class Calibration(CalibrationDataReader):
    def __init__(self, images: Floats) -> None:
        self.feeds = iter([{"image": images}])

    def get_next(self) -> dict[str, Floats] | None:
        return next(self.feeds, None)


def main() -> None:
    digits = load_digits()
    rng = np.random.default_rng(0)
    order = rng.permutation(len(digits.target))
    images = (digits.images[order, None] / 16).astype(np.float32)
    labels = digits.target[order]

    weights = train(images[HELD_OUT:], labels[HELD_OUT:], rng)
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(float_model(weights), Path(scratch, "float.onnx"))
        quantize_static(
            Path(scratch, "float.onnx"),
            HERE / "model.onnx",
            Calibration(images[HELD_OUT:]),
            per_channel=True,
            activation_type=QuantType.QUInt8,
        )
    np.save(HERE / "input.npy", images[:1])

    session = onnxruntime.InferenceSession(HERE / "model.onnx")
    guesses = session.run(None, {"image": images[:HELD_OUT]})[0].argmax(axis=1)
    print(f"{np.sum(guesses == labels[:HELD_OUT])} of {HELD_OUT} held-out images are right")
    print(f"input.npy shows a {labels[0]}")


if __name__ == "__main__":
    main()
