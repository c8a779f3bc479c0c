"""Time exactq and ONNX Runtime in turn on the same models, and print the ratios.

A ratio is ONNX Runtime's time over exactq's, so above 1 exactq is faster. A model's input is
NAME.input.npy beside NAME.qdq.onnx, as make_models.py writes them.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import onnxruntime

EXACTQ = Path(__file__).parent.parent / "build/release/bin/exactq"


def exactq_ms(model: Path, sample: Path, threads: int, seconds: float) -> float:
    command: list[str | Path] = [EXACTQ, "bench", model, "--input", sample, "--json", "-"]
    command += ["--threads", str(threads), "--seconds", str(seconds)]
    return float(json.loads(subprocess.check_output(command))["median_ms"])


def onnxruntime_ms(model: Path, sample: Path, threads: int, seconds: float) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    feeds = {session.get_inputs()[0].name: np.load(sample)}
    session.run(None, feeds)
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="NAME.qdq.onnx")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side gets")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a turn")
    args = parser.parse_args()

    print(f"ONNX Runtime {onnxruntime.__version__}, {args.threads} thread(s)\n")
    print(
        "| model | exactq, ms | ONNX Runtime, ms | ratio | lowest to highest |\n|---|---|---|---|---|"
    )
    for model in args.models:
        name = model.name.removesuffix(".qdq.onnx")
        job = (model, model.with_name(f"{name}.input.npy"), args.threads, args.seconds)
        turns = [(exactq_ms(*job), onnxruntime_ms(*job)) for _ in range(args.rounds)]
        ours, theirs = (statistics.median(side) for side in zip(*turns, strict=True))
        ratios = sorted(peer / own for own, peer in turns)
        spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        ratio = statistics.median(ratios)
        print(f"| {name} | {ours:.4g} | {theirs:.4g} | {ratio:.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
