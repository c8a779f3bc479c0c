"""Times one model on exactq and on ONNX Runtime."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

EXACTQ = os.environ.get("EXACTQ", Path(__file__).parent.parent / "build/release/bin/exactq")


def median_ms(work: Callable[[], object], seconds: float) -> float:
    work()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


@dataclass
class Job:
    model: Path
    inputs: dict[str, Path]
    threads: int
    seconds: float
    avx2: bool = False

    def exactq(self, command: str, *options: str | Path) -> bytes:
        arguments = [EXACTQ, command, self.model, "--threads", str(self.threads), *options]
        arguments += ["--isa", "avx2"] if self.avx2 else []
        arguments += [f"--input={name}={path}" for name, path in self.inputs.items()]
        return subprocess.check_output(arguments)

    def session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.log_severity_level = 3
        if self.avx2:
            # Its default kernels saturate there. Elsewhere this setting only slows it.
            options.add_session_config_entry("session.x64quantprecision", "1")
        return onnxruntime.InferenceSession(self.model, options)

    def warm_ms(self) -> tuple[float, float]:
        """One run of a loaded model: exactq's time, and ONNX Runtime's."""
        report = json.loads(self.exactq("bench", "--seconds", str(self.seconds), "--json", "-"))
        session = self.session()
        feeds = {name: np.load(path) for name, path in self.inputs.items()}
        return report["median_ms"], median_ms(lambda: session.run(None, feeds), self.seconds)

    def cold_ms(self, scratch: Path) -> tuple[float, float]:
        """From files to files. Only exactq's time includes starting a process."""

        def peer() -> None:
            feeds = {name: np.load(path) for name, path in self.inputs.items()}
            np.save(scratch / "peer.npy", self.session().run(None, feeds)[0])

        def own() -> None:
            self.exactq("run", "--output-dir", scratch, "--format", "npy")

        return median_ms(own, self.seconds), median_ms(peer, self.seconds)
