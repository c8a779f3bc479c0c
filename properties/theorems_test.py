"""Has Z3 check the theorems of docs/audit-reference.md."""

import math
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

THEOREMS = Path(__file__).parent / "theorems"
ROUNDINGS = (THEOREMS / "roundings.smt2").read_text()


def z3(script):
    done = subprocess.run(["z3", "-in"], input=script, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.parametrize("name", ["bias_folding", "multiplier", "requantization", "leaky_relu"])
def test_each_query_gets_its_stated_answer(name):
    script = ROUNDINGS + (THEOREMS / f"{name}.smt2").read_text()
    stated = re.findall(r"^\(set-info :status (\w+)\)$", script, re.MULTILINE)
    assert set(stated) == {"sat", "unsat"}
    assert z3(script).split() == stated


def values_of(terms):
    printed = z3(ROUNDINGS + "".join(f"(simplify {term})" for term in terms))
    return [int(re.sub(r"[() ]", "", line)) for line in printed.splitlines()[-len(terms) :]]


def integer(value):
    return f"(- {-value})" if value < 0 else str(value)


@pytest.mark.parametrize(
    "rounding", ["ties-to-even", "ties-up", "ties-away", "twice", "floor", "toward-zero"]
)
@pytest.mark.parametrize("multiplier", [0.5, 0.25, 0.375, 11 / 128, 15 / 16])
def test_the_theorems_round_as_the_targets_do(exactq, tmp_path, rounding, multiplier):
    bits = 4
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 21]>
        rescale (int8[256] x) => (int8[256] y) <float m = {{{multiplier}}}, float one = {{1}},
                                                int8 zero = {{0}}> {{
            real = DequantizeLinear(x, m)
            y = QuantizeLinear(real, one, zero)
        }}""")
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", np.arange(-128, 128, dtype=np.int8))
    (tmp_path / "target.toml").write_text(
        f'multiplier_bits = {bits}\naccumulator_bits = 32\nrounding = "{rounding}"\n'
    )
    options = ["--input", "x.npy", "--arithmetic", "target.toml", "--format", "npy"]
    exactq("vectors", "model.onnx", "-o", "out", *options)

    fraction, exponent = math.frexp(multiplier)
    products = [integer(code * int(fraction * 2**bits)) for code in range(-128, 128)]
    if rounding == "twice":
        terms = [f"(shift-twice {each} {2**bits} {2**-exponent})" for each in products]
    else:
        terms = [f"(shift-right {each} {2 ** (bits - exponent)} {rounding})" for each in products]
    assert np.load(tmp_path / "out/test_data_set_0/output_0.npy").tolist() == values_of(terms)
