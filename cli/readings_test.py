"""Where a model could be read in two ways, and files that are untidy but run."""

import sys

import numpy as np
import onnx
import pytest

from cli.testing.cases import replay, save_case
from cli.testing.files import parse

f32 = np.float32
TIES = [0.6, 1.5, 2.5, -0.6, -2.5, 6.9, 9, np.inf]
ALIGNED = 'mode = "linear", coordinate_transformation_mode = "align_corners"'


def cast_through(*types):
    steps = " ".join(f"t{i + 1} = Cast<to = {kind}>(t{i})" for i, kind in enumerate(types))
    return f"{{ t0 = Identity(x) {steps} y = Cast<to = 1>(t{len(types)}) }}"


CASES = {
    "int4 rounds and wraps": (cast_through(22), TIES, [1, 2, 2, -1, -2, 7, -7, 7]),
    "uint4 from float16": (cast_through(10, 21), TIES, [1, 2, 2, 15, 14, 7, 9, 15]),
    "int4 from float8": (cast_through(17, 22), [0.75, 1.5, 2.5, -3.5], [1, 2, 2, -4]),
    "int2": (cast_through(26), [0.6, 0.5, -1.5, -0.6], [1, 0, -2, -1]),
    "int8 truncates": (cast_through(3), [0.6, 1.5, -2.7], [0, 1, -2]),
    "beta of zero": (
        "<float[2, 2] w = {0, 1, 1, 0}, float[2] c = {1, 0}, float zero = {0}>"
        " { special = Div(c, zero) y = Gemm<beta = 0.0>(x, w, special) }",
        [[3, 4]],
        [[4, 3]],
    ),
    "corners meet": (
        f'<float[1] s = {{0.6}}> {{ y = Resize<{ALIGNED}>(x, "", s) }}',
        [1, 2, 3, 4],
        [1, 4],
    ),
    "a length in float32": (
        f'<float[1] s = {{0.7}}> {{ y = Resize<{ALIGNED}>(x, "", s) }}',
        range(10),
        np.linspace(0, 9, 7),
    ),
    "an empty auto_pad and a private attribute": (
        '{ y = MaxPool<auto_pad = "", kernel_shape = [2], __note = 1>(x) }',
        [[[1, 3, 2]]],
        [[[3, 3]]],
    ),
    "no import of com.microsoft": ("{ y = com.microsoft.Gelu(x) }", [0, 100], [0, 100]),
}


@pytest.mark.parametrize("engine", ["oracle", "kernels"])
def test_values(tmp_path, engine):
    for name, (body, x, y) in CASES.items():
        # The output's declared shape is stale.
        model = parse(f"model (float{list(np.shape(x))} x) => (float[5, 5] y) {body}")
        model.opset_import[0].version = 25
        save_case(tmp_path / name, model, [f32(x)], [f32(y)])
    reports = replay(tmp_path, "--engine", engine)
    assert {name: report["detail"] for name, report in reports.items()} == dict.fromkeys(CASES, "")


def test_a_runtime_is_not_blamed_for_an_untidy_file(exactq, tmp_path):
    model = parse("""model (uint8[4] x) => (uint8[1] y) <float s = {0.1}, uint8 z = {128}> {
      t = com.microsoft.QLinearSigmoid(x, s, z, s, z)
      y = com.microsoft.QLinearSigmoid(t, s, z, s, z)
    }""")
    for node in model.graph.node:
        node.name = "the same"
    onnx.save(model, tmp_path / "model.onnx")
    exactq("check", "model.onnx", "--runtime", "onnxruntime", "--python", sys.executable)
