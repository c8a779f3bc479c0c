"""Mod, BitShift and Sign against Python's integers, at the ends of each type."""

import itertools
import math

import numpy as np
import onnx
import pytest

from cli.testing.files import parse

TYPES = ["int8", "uint8", "int32", "uint32", "int64", "uint64"]


def run(exactq, folder, kind, body, *inputs):
    ports = ", ".join(f"{kind}[{len(inputs[0])}] {name}" for name in "ab"[: len(inputs)])
    model = parse(f"integers ({ports}) => ({kind}[n] y) {{ {body} }}")
    model.opset_import[0].version = 28
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "inputs.npz", **dict(zip("ab", inputs, strict=False)))
    for engine in ("kernels", "oracle"):
        options = ["--input", "inputs.npz", "--format", "npy", "--engine", engine]
        exactq("run", "model.onnx", "--output-dir", engine, *options)
        yield np.load(next((folder / engine).iterdir()))


def truncated_rest(a, b, width):
    return int(math.copysign(1, a)) * (abs(a) % abs(b))


CASES = {
    "y = Mod(a, b)": lambda a, b, width: a % b,
    "y = Mod<fmod = 1>(a, b)": truncated_rest,
    'y = BitShift<direction = "LEFT">(a, b)': lambda a, b, width: a << b if 0 <= b < width else 0,
    'y = BitShift<direction = "RIGHT">(a, b)': lambda a, b, width: a >> (b if b >= 0 else width),
    "y = Sign(a)": lambda a, b, width: (a > 0) - (a < 0),
}


@pytest.mark.parametrize(("kind", "body"), list(itertools.product(TYPES, CASES)))
def test_integers(exactq, tmp_path, kind, body):
    info = np.iinfo(kind)
    near = [info.min, info.min + 1, *range(-7, 8), *range(info.bits - 2, info.bits + 2), info.max]
    values = [value for value in near if value >= info.min]
    pairs = [(a, b) for a in values for b in values if b != 0 or "Mod" not in body]
    wanted = [
        (CASES[body](*pair, info.bits) - info.min) % 2**info.bits + info.min for pair in pairs
    ]
    for result in run(exactq, tmp_path, kind, body, *np.array(pairs, kind).T.copy()):
        assert result.tolist() == wanted


def test_sign_of_floats(exactq, tmp_path):
    values = np.float32([-np.inf, -1e-45, -0.0, 0, 0.25, np.inf, np.nan])
    for result in run(exactq, tmp_path, "float", "y = Sign(a)", values):
        np.testing.assert_array_equal(result, [-1, -1, 0, 0, 1, 1, np.nan])
