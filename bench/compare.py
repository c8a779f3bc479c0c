"""Time exactq and ONNX Runtime in turn on the same models, and print the ratios.

A ratio is ONNX Runtime's time over exactq's, so above 1 exactq is faster. A model's inputs are
NAME.INPUT.npy beside NAME.qdq.onnx, as make_models.py writes them.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from timing import Job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="NAME.qdq.onnx")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side gets")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a turn")
    parser.add_argument("--cold", action="store_true", help="from files to files, with loading")
    parser.add_argument("--avx2", action="store_true", help="for a CPU with AVX2 and no VNNI")
    args = parser.parse_args()

    print(f"ONNX Runtime {onnxruntime.__version__}, {args.threads} thread(s)\n")
    print("| model | exactq, ms | ONNX Runtime, ms | ratio | lowest to highest |")
    print("|---|---|---|---|---|")
    for model in args.models:
        name = model.name.removesuffix(".qdq.onnx")
        ports = onnx.load(model).graph.input
        inputs = {port.name: model.with_name(f"{name}.{port.name}.npy") for port in ports}
        job = Job(model, inputs, args.threads, args.seconds, args.avx2)
        with tempfile.TemporaryDirectory() as scratch:
            turns = [
                job.cold_ms(Path(scratch)) if args.cold else job.warm_ms()
                for _ in range(args.rounds)
            ]
        ours, theirs = (statistics.median(side) for side in zip(*turns, strict=True))
        ratios = sorted(peer / own for own, peer in turns)
        spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        ratio = statistics.median(ratios)
        print(f"| {name} | {ours:.4g} | {theirs:.4g} | {ratio:.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
