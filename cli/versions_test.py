"""Cases across versions of the meaning. Release 0.1.0 wrote those in testing/version-1."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper, parser

from cli.testing.files import dense, save_pb, tree

TESTING = Path(__file__).parent / "testing"
KEY = "exactq.meaning"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(TESTING / "version-1", tmp_path / "old cases")


def outcomes(exactq, folder, code):
    report = json.loads(exactq("replay", folder, "--json", "-", code=code).stdout)
    return {Path(case["path"]).name: case["outcome"] for case in report["cases"]}


def spoil(path):
    save_pb(path, numpy_helper.to_array(onnx.load_tensor(path)) + 1)


def mark(case, version):
    model = onnx.load(case / "model.onnx")
    helper.set_model_props(model, {KEY: version})
    onnx.save(model, case / "model.onnx")


def versions_below(folder):
    models = map(onnx.load, folder.rglob("model.onnx"))
    return {{each.key: each.value for each in model.metadata_props}.get(KEY) for model in models}


def test_an_affected_case_is_undecided_until_it_is_recorded_again(exactq, tmp_path, old):
    found = outcomes(exactq, old, 3)
    assert found.pop("stream") == "undecided"
    assert list(found.values()) == ["passed"] * 3

    before = tree(old)
    for _ in range(2):
        message = exactq("replay", "old cases/", code=3).stderr
        assert "residual stream" in message
        _, *command = shlex.split(message.split("To record it again: ")[1])
        exactq(*command)
    assert tree(old) == before
    new = tmp_path / command[-1]
    assert versions_below(new / "stream") == {"2", None}
    assert len(tree(new)) == len(before)
    assert "4 of 4" in exactq("replay", new, "--isa", "all").stdout
    for path in old.rglob("input_0.pb"):
        assert (new / path.relative_to(old)).read_bytes() == path.read_bytes()
    assert "exists already" in exactq(*command, code=2).stderr


def test_odd_graphs_of_the_first_fuzzer_still_replay(exactq):
    odd = TESTING / "version-1-odd"
    assert outcomes(exactq, odd, 0) == dict.fromkeys(["axis", "constant", "pool"], "passed")
    for invalid in "axis", "constant":
        assert "opset" in exactq("verify", odd / invalid / "model.onnx", code=2).stderr


@pytest.mark.parametrize(("case", "output"), [("digits-layer", 0), ("stream", 1)])
def test_an_output_that_no_change_reaches_still_fails(exactq, old, case, output):
    spoil(old / case / f"test_data_set_0/output_{output}.pb")
    assert outcomes(exactq, old / case, 1)[case] == "failed"
    exactq("replay", old / case, "--record", "new", code=1)


def test_recording_again_copies_what_it_need_not_or_cannot_renew(exactq, tmp_path, old):
    (old / "finding/test_data_set_0/output_0.pb").unlink()
    for case in "digits-layer", "stream":
        (old / case / "vectors.h").write_text("outputs")
    exactq("replay", old, "--record", "new", code=2)
    found = outcomes(exactq, "new", 2)
    assert (found["finding"], found["stream"]) == ("invalid", "passed")
    assert [path.parent.name for path in tmp_path.glob("new/*/vectors.h")] == ["digits-layer"]


def test_a_case_of_this_version_has_no_excuse(exactq, old):
    mark(old / "stream", "2")
    assert outcomes(exactq, old, 1)["stream"] == "failed"


def test_a_later_version_does_not_pass(exactq, old):
    mark(old / "finding", "3")
    assert "newer exactq" in exactq("replay", old / "finding", code=3).stderr
    assert "newer exactq" in exactq("replay", old, "--record", "new", code=3).stderr
    for text in "", "0", "2.5", "two":
        mark(old / "finding", text)
        assert "no version" in exactq("replay", old / "finding", code=2).stderr


def test_each_written_case_has_the_version(exactq, tmp_path):
    onnx.save(dense(), tmp_path / "m.onnx")
    exactq("vectors", "m.onnx", "-o", "golden")
    exactq("fuzz", "--graphs", 3, "--save-all", "--out", "graphs")
    exactq("run", "m.onnx", "--output-dir", "dump", "--all-tensors")
    (tmp_path / "dump/output_0.pb").unlink()
    save_pb(
        tmp_path / "dump/y.pb", ~numpy_helper.to_array(onnx.load_tensor(tmp_path / "dump/y.pb"))
    )
    exactq("check", "m.onnx", "--dump", "dump", "--witness", "witness", code=1)
    for folder in "golden", "graphs", "witness":
        assert versions_below(tmp_path / folder) == {"2"}


RESIZE = """g (float[1, 1, 2, 10] x) => (float[a, b, c, d] y) <float[4] s = {1, 1, 1, %s}> {
  y = Resize<mode = "linear", coordinate_transformation_mode = "%s">(x, , s) }"""
CAST = """g (%s[4] x) => (float[4] y) <float s = {1}> {
  codes = Cast<to = %d>(x)
  y = DequantizeLinear(codes, s) }"""
GEMM = "g (float[2, 2] x) => (float[2, 2] y) { y = Gemm<beta = %s>(x, x, x) }"
POOL = """g (int8[1, 1, 5, 5] x) => (int8[a, b, c, d] y) <float s = {1}, int8 z = {0}> {
  y = com.microsoft.QLinearAveragePool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1,
                                       count_include_pad = %d>(x, s, z, s, z) }"""
SAME = """g (int8[1, 8, 8, 1] x) => (int8[a, b, c, d] y) {
  y = com.microsoft.NhwcMaxPool<kernel_shape = [2, 2], strides = [%d, 1],
                                auto_pad = "SAME_UPPER">(x) }"""
CODES = """g (int8[2, 2] x) => (float[2, 2] y) <float s = {1}> {
  sums = MatMulInteger(x, x)
  codes = Cast<to = 3>(sums)
  floats = Cast<to = 1>(codes)
  real = DequantizeLinear(codes, s)
  factor = Mul(real, %s)
  y = MatMul(factor, real) }"""
PRODUCT = """g (int8[2, 2] x) => (float[2, 2] y) <float one = {1}, float[2, 1] rows = {1, 2},
                                                  float[2] columns = {1, 2}> {
  y = com.microsoft.MatMulIntegerToFloat(x, x, %s) }"""


@pytest.mark.parametrize(
    ("graph", "outcome"),
    [
        (RESIZE % (0.65, "align_corners"), "undecided"),
        (RESIZE % (0.7, "half_pixel"), "undecided"),
        (RESIZE % (0.65, "half_pixel"), "failed"),
        (RESIZE % (1.5, "align_corners"), "failed"),
        (CAST % ("float", onnx.TensorProto.INT4), "undecided"),
        (CAST % ("float", onnx.TensorProto.INT8), "failed"),
        (CAST % ("int8", onnx.TensorProto.INT4), "failed"),
        (GEMM % 0.0, "undecided"),
        (GEMM % 0.5, "failed"),
        (POOL % 1, "undecided"),
        (POOL % 0, "failed"),
        (SAME % 4, "undecided"),
        (SAME % 2, "failed"),
        (CODES % "floats", "undecided"),
        (CODES % "real", "failed"),
        (PRODUCT % "rows, one", "undecided"),
        (PRODUCT % "one, columns", "failed"),
    ],
)
def test_only_a_changed_operator_excuses_a_case_with_no_version(exactq, tmp_path, graph, outcome):
    data = tmp_path / "case/test_data_set_0"
    data.mkdir(parents=True)
    header = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>'
    model = parser.parse_model(header + graph)
    onnx.save(model, tmp_path / "case/model.onnx")
    x = model.graph.input[0].type.tensor_type
    shape = [size.dim_value for size in x.shape.dim]
    save_pb(data / "input_0.pb", np.ones(shape, helper.tensor_dtype_to_np_dtype(x.elem_type)))
    exactq("run", "case/model.onnx", "--input-dir", data, "--output-dir", "right")
    shutil.copy(tmp_path / "right/output_0.pb", data)
    exactq("replay", "case")
    spoil(data / "output_0.pb")
    assert outcomes(exactq, "case", 1 if outcome == "failed" else 3) == {"case": outcome}
