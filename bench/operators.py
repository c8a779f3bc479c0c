"""Time every operator on a small and a large input against ONNX Runtime, the worst first.

A ratio is ONNX Runtime's time over exactq's. "Warm" is one run of a loaded model, as `exactq bench`
times it. "Cold" is from files to files, as `exactq run` does it. A name such as float32.Tanh is
the operator on stored floats, with no Q or DQ around it.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnx
from operator_samples import NAMES, ON_FLOATS, make_sample
from timing import Job

SIZES = {"small": (16, 8), "large": (128, 56)}


def measure(name: str, size: str, seconds: float) -> tuple[float, float, float]:
    """exactq's warm time in ms, and the warm and cold ratios."""
    model, feeds = make_sample(name, *SIZES[size])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        onnx.save(model, scratch / "model.onnx")
        inputs = {key: scratch / f"{key}.npy" for key in feeds}
        for key, path in inputs.items():
            np.save(path, feeds[key])
        job = Job(scratch / "model.onnx", inputs, 1, seconds)
        (own, peer), (own_cold, peer_cold) = job.warm_ms(), job.cold_ms(scratch)
    return own, peer / own, peer_cold / own_cold


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*NAMES, *ON_FLOATS], metavar="OPERATOR")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each measurement")
    args = parser.parse_args()

    rows = {name: [measure(name, size, args.seconds) for size in SIZES] for name in args.names}
    columns = [f"{size}: {what}" for size in SIZES for what in ("ms", "warm ratio", "cold ratio")]
    print("| operator | " + " | ".join(columns) + " |\n" + "|---" * (1 + len(columns)) + "|")
    for name, sizes in sorted(rows.items(), key=lambda row: min(size[1] for size in row[1])):
        print(f"| {name} | " + " | ".join(f"{x:.3g}" for size in sizes for x in size) + " |")


if __name__ == "__main__":
    main()
