"""Prints how each command's time and peak memory grow with ten times the batch or the depth.

    python bench/scaling.py [--commands bench,run,verify,audit] [--layers 1000] [--batch 4]

The model is a chain of residual blocks, with two convolutions and an Add in each. Time is CPU time
on one thread, the least of a few runs; for `bench` it is the median that it reports. GNU time
measures the memory.
"""

from __future__ import annotations

import argparse
import json
import resource
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper
from timing import EXACTQ

COMMANDS = "bench,run,verify,audit,rewrite,check,vectors"
LAYERS_IN_A_BLOCK = 3


class Chain:
    def __init__(self, channels: int) -> None:
        self.channels = channels
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: ArrayLike, dtype: type[np.generic]) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def node(self, op_type: str, *inputs: str, pads: list[int] | None = None) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], pads=pads))
        return name

    def quantized(self, x: str) -> tuple[str, float]:
        scale = float(np.float32(self.random.uniform(0.02, 0.03)))
        parameters = self.constant(scale, np.float32), self.constant(128, np.uint8)
        codes = self.node("QuantizeLinear", x, *parameters)
        return self.node("DequantizeLinear", codes, *parameters), scale

    def dequantized(self, shape: tuple[int, ...], dtype: type[np.generic], scale: float) -> str:
        codes = self.constant(self.random.integers(-63, 64, shape), dtype)
        return self.node("DequantizeLinear", codes, self.constant(scale, np.float32))

    def convolved(self, x: str, x_scale: float, size: int) -> tuple[str, float]:
        scale = 1 / (64 * size * self.channels**0.5)
        weights = self.dequantized((self.channels, self.channels, size, size), np.int8, scale)
        bias = self.dequantized((self.channels,), np.int32, x_scale * scale)
        return self.quantized(self.node("Conv", x, weights, bias, pads=[size // 2] * 4))


def save_chain(path: Path, layers: int, shape: tuple[int, int, int, int]) -> Path:
    chain = Chain(shape[1])
    x, scale = chain.quantized("x")
    for _ in range(layers // LAYERS_IN_A_BLOCK):
        branch, _ = chain.convolved(*chain.convolved(x, scale, 3), 1)
        x, scale = chain.quantized(chain.node("Add", x, branch))
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in ("x", x)]
    graph = helper.make_graph(chain.nodes, "chain", ports[0], ports[1], chain.constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)
    return path


@dataclass
class Cost:
    seconds: float
    megabytes: float


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(*arguments: str | Path) -> tuple[Cost, bytes]:
    # A child of this process would start with this one's peak memory as its own.
    with tempfile.NamedTemporaryFile("r") as peak:
        timer = ["time", "--format", "%M", "--output", peak.name]
        start = children_seconds()
        output = subprocess.check_output([*timer, EXACTQ, *arguments, "--threads", "1"])
        return Cost(children_seconds() - start, int(peak.read()) / 1024), output


def measure(command: str, model: Path, repeats: int) -> Cost:
    scratch = model.with_suffix(".out")
    export = model.with_suffix(".export.onnx")
    if command == "check":
        run_once("rewrite", model, "-o", export)
    options: dict[str, list[str | Path]] = {
        "bench": ["--seconds", "0.2", "--json", "-"],
        "run": ["--output-dir", scratch],
        "rewrite": ["-o", export],
        "check": [export],
        "vectors": ["-o", scratch],
    }
    costs = []
    for _ in range(repeats):
        cost, output = run_once(command, model, *options.get(command, []))
        if command == "bench":
            cost.seconds = json.loads(output)["median_ms"] / 1000
        costs.append(cost)
        shutil.rmtree(scratch, ignore_errors=True)
    return min(costs, key=lambda cost: cost.seconds)


def compare(title: str, small: Path, large: Path, commands: list[str], repeats: int) -> None:
    print(f"\n| {title} | seconds | ratio | peak MB | ratio |\n|---|---|---|---|---|")
    for command in commands:
        a, b = (measure(command, model, repeats) for model in (small, large))
        print(
            f"| `{command}` | {a.seconds:.3g} to {b.seconds:.3g} | {b.seconds / a.seconds:.1f} "
            f"| {a.megabytes:.0f} to {b.megabytes:.0f} | {b.megabytes / a.megabytes:.1f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", default=COMMANDS)
    parser.add_argument("--layers", type=int, default=1000, help="of the shallower chain")
    parser.add_argument("--batch", type=int, default=4, help="the smaller one")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    commands = options.commands.split(",")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sizes = options.batch, 10 * options.batch
        small, large = (save_chain(folder / f"b{n}.onnx", 12, (n, 64, 56, 56)) for n in sizes)
        compare(f"batch {sizes[0]} to {sizes[1]}", small, large, commands, options.repeats)
        sizes = options.layers, 10 * options.layers
        small, large = (save_chain(folder / f"d{n}.onnx", n, (1, 16, 8, 8)) for n in sizes)
        compare(f"{sizes[0]} to {sizes[1]} layers", small, large, commands, options.repeats)


if __name__ == "__main__":
    main()
