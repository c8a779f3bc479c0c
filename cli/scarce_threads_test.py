"""Commands work on their one thread where the system grants no other."""

import os
import subprocess
from pathlib import Path

import pytest

DIGITS = Path(__file__).parent.parent / "examples/digits/model.onnx"


@pytest.mark.parametrize(
    "arguments",
    [
        ["verify", DIGITS, "--shape", "image=64,1,8,8"],
        ["vectors", DIGITS, "-o", "golden"],
        ["fuzz", "--graphs", "20"],
        ["fuzz", DIGITS, "--graphs", "2"],
    ],
)
def test_no_stack_fits_the_address_space(tmp_path, arguments):
    limits = ["prlimit", f"--as={1 << 30}", f"--stack={2 << 30}"]
    command = [*limits, os.environ["EXACTQ"], *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    if "Sanitizer" in done.stderr or done.stderr.startswith("prlimit"):
        pytest.skip("these limits cannot be set, or do not fit a sanitizer")
    assert done.returncode == 0, done.stderr
