"""Print what Python's Session.run adds to `exactq bench`, on a one-node model and on any others.

It needs the package exactq, and times that package's own command. A model's inputs are
NAME.INPUT.npy beside NAME.qdq.onnx, as make_models.py writes them.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from timing import median_ms

import exactq


def save_one_node(folder: Path) -> Path:
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["" : 21]>
        g (float[1, 64] x) => (uint8[1, 64] y) <float s = {0.1}> { y = QuantizeLinear(x, s) }"""
    )
    onnx.save(model, folder / "one_node.qdq.onnx")
    np.save(folder / "one_node.x.npy", np.linspace(0, 20, 64, dtype=np.float32)[None])
    return folder / "one_node.qdq.onnx"


def row_for(model: Path, threads: int, rounds: int, seconds: float) -> str:
    name = model.name.removesuffix(".qdq.onnx")
    session = exactq.Session(model, threads=threads)
    files = {x.name: model.with_name(f"{name}.{x.name}.npy") for x in session.get_inputs()}
    feeds = {port: np.load(file) for port, file in files.items()}
    bench = [sys.executable, "-m", "exactq", "bench", str(model), "--json", "-"]
    bench += [f"--threads={threads}", f"--seconds={seconds}"]
    bench += [f"--input={port}={file}" for port, file in files.items()]

    native, python = [], []
    for _ in range(rounds):
        native.append(1000 * json.loads(subprocess.check_output(bench))["median_ms"])
        python.append(1000 * median_ms(lambda: session.run(None, feeds), seconds))
    added = statistics.median(ours - base for base, ours in zip(native, python, strict=True))
    base, ours = statistics.median(native), statistics.median(python)
    return f"| {name} | {base:.1f} | {ours:.1f} | {added:.1f} | {added / base:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, metavar="NAME.qdq.onnx")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=11, help="turns that each side gets")
    parser.add_argument("--seconds", type=float, default=0.2, help="the length of a turn")
    args = parser.parse_args()

    print("| model | exactq bench, µs | Session.run, µs | added, µs | added |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for model in save_one_node(Path(folder)), *args.models:
            print(row_for(model, args.threads, args.rounds, args.seconds), flush=True)


if __name__ == "__main__":
    main()
