"""Print the table of docs/operators.md, from what the command does with each operator."""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import onnx
from operator_samples import NAMES, make_sample
from timing import EXACTQ


def report(*arguments: str | Path) -> Any:
    done = subprocess.run([EXACTQ, *arguments, "--json", "-"], stdout=subprocess.PIPE)
    result = json.loads(done.stdout)
    # An operator that forms no region leaves nothing to judge.
    if done.returncode != 3 or result["regions"]:
        done.check_returncode()
    return result


def method(name: str, scratch: Path) -> str:
    """Verifies the operator's sample on every ISA, and says how it was lowered."""
    if name not in NAMES:
        return "folded"
    onnx.save(make_sample(name, 16, 8)[0], scratch / "model.onnx")
    regions = report("verify", scratch / "model.onnx", "--strict", "--isa", "all")["regions"]
    return regions[-1]["method"] if regions else "plain"


def table() -> str:
    lines = ["| operator | opsets | lowering |", "|---|---|---|"]
    with tempfile.TemporaryDirectory() as scratch:
        for each in report("operators")["operators"]:
            name = f"{each['domain']}.{each['op_type']}".lstrip(".")
            opsets = "-".join(map(str, sorted({each["first_opset"], each["last_opset"]})))
            lines.append(f"| {name} | {opsets} | {method(name, Path(scratch))} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(table(), end="")
