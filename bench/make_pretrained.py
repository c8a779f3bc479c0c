"""Download pretrained networks from huggingface.co, and quantize them with ONNX Runtime.

Writes NAME.qdq.onnx, and its inputs as NAME.INPUT.npy. Needs torch, timm, transformers and
onnx-ir, which nothing else here does. Calibration is on noise, so the models have their real
weights and graphs, but not their best accuracy.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import timm
import torch
from huggingface_hub import hf_hub_download
from make_models import IMAGE_SHAPE, sample_input
from numpy.typing import NDArray
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from transformers import ViTForImageClassification

Feeds = dict[str, NDArray[Any]]
TOKENS, VOCABULARY, CALIBRATION_SAMPLES = 128, 30522, 2


def image(rng: np.random.Generator) -> Feeds:
    return {"input": sample_input(rng, IMAGE_SHAPE)}


def sentence(rng: np.random.Generator) -> Feeds:
    return {
        "input_ids": rng.integers(1000, VOCABULARY, (1, TOKENS)),
        "attention_mask": (np.arange(TOKENS) < TOKENS - 9).astype(np.int64)[None],
        "token_type_ids": np.zeros((1, TOKENS), np.int64),
    }


def exported(network: Any, scratch: Path) -> Path:
    path = scratch / "float.onnx"
    example = (torch.zeros(IMAGE_SHAPE),)
    torch.onnx.export(
        network.eval(), example, path, input_names=["input"], opset_version=20, dynamo=False
    )
    return path


def from_timm(name: str, scratch: Path) -> Path:
    return exported(timm.create_model(name, pretrained=True), scratch)


def vit(scratch: Path) -> Path:
    name = "google/vit-base-patch16-224"
    return exported(
        ViTForImageClassification.from_pretrained(name, attn_implementation="eager"), scratch
    )


def minilm(scratch: Path) -> Path:
    path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", local_dir=scratch))
    # Per-channel DequantizeLinear needs opset 13.
    onnx.save(onnx.version_converter.convert_version(onnx.load(path), 13), path)
    return path


MODELS: dict[str, tuple[Callable[[Path], Path], Callable[[np.random.Generator], Feeds]]] = {
    "timm_resnet50": (partial(from_timm, "resnet50.a1_in1k"), image),
    "timm_mobilenet_v2": (partial(from_timm, "mobilenetv2_100.ra_in1k"), image),
    "vit_base": (vit, image),
    "minilm_static": (minilm, sentence),
    "minilm_dynamic": (minilm, sentence),
    "minilm_4bit": (minilm, sentence),
}


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, samples: list[Feeds]) -> None:
        self.samples = iter(samples)

    def get_next(self) -> Feeds | None:
        return next(self.samples, None)


def write_model(name: str, outdir: Path) -> None:
    fetch, sample = MODELS[name]
    rng = np.random.default_rng(0)
    target = outdir / f"{name}.qdq.onnx"
    with tempfile.TemporaryDirectory() as scratch:
        source = fetch(Path(scratch))
        if name.endswith("dynamic"):
            quantization.quantize_dynamic(source, target)
        elif name.endswith("4bit"):
            quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32)
            quantizer.process()
            onnx.save(quantizer.model.model, target)
        else:
            calibration = Calibration([sample(rng) for _ in range(CALIBRATION_SAMPLES)])
            codes = quantization.QuantType.QUInt8
            quantization.quantize_static(
                source, target, calibration, per_channel=True, activation_type=codes
            )
    for input_name, value in sample(rng).items():
        np.save(outdir / f"{name}.{input_name}.npy", value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outdir", type=Path, metavar="OUTDIR")
    parser.add_argument("names", nargs="*", default=MODELS, help=f"default: {' '.join(MODELS)}")
    args = parser.parse_args()
    args.outdir.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        write_model(name, args.outdir)


if __name__ == "__main__":
    main()
