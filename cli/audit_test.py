import json
import math
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from google.protobuf import text_format
from onnx import helper, numpy_helper

from cli.testing.builder import Builder

ROOT = Path(__file__).parent.parent
CORPUS = ROOT / "corpus"
DIGITS = ROOT / "examples/digits/model.onnx"


def corpus_model(name):
    return next((CORPUS / name).glob("model.*"))


def load_model(path):
    if path.suffix == ".onnx":
        return onnx.load(path)
    return text_format.Parse(path.read_text(), onnx.ModelProto())


def tensor(path):
    return numpy_helper.to_array(onnx.load_tensor(path))


def run_onnxruntime(model, inputs):
    """Without fusions, so a QDQ model is evaluated in float32."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(
        None, {port.name: x for port, x in zip(model.graph.input, inputs, strict=True)}
    )


@pytest.fixture
def audit(exactq):
    return lambda *arguments, code=0: json.loads(
        exactq("audit", *arguments, "--json", "-", code=code).stdout
    )


HAZARDS = {
    "bias/int32-foreign-scale": "bias-passed-through",
    "bias/int32-scale-off-by-under-one-percent": "bias-passed-through",
    "bias/gemm-alpha-beta": "bias-passed-through",
    "bias/separate-add": "bias-passed-through",
    "bias/too-large-for-int32": "bias-too-large",
}


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazard_is_found_and_fixed(exactq, audit, tmp_path, name):
    report = audit(corpus_model(name), "--fix", "fixed.onnx", "--witness", "seen")
    audit(corpus_model(name), code=1)
    assert [finding["kind"] for finding in report["findings"]] == [HAZARDS[name]]
    assert report["verdict"] == "refuted" and report["fix"]["not_fixed"] == []
    exactq("replay", "seen")
    assert audit("fixed.onnx")["verdict"] == "proved"
    onnx.checker.check_model(tmp_path / "fixed.onnx", full_check=True)

    (change,) = report["fix"]["changes"]
    assert change["moves_ulp"] <= 1
    shutil.copytree(CORPUS / name / "test_data_set_0", tmp_path / "moved/test_data_set_0")
    shutil.copy(tmp_path / "fixed.onnx", tmp_path / "moved/model.onnx")
    exactq("replay", "moved", "--max-ulp", change["moves_ulp"])


@pytest.mark.parametrize(
    "name", ["int32-on-the-grid", "plain-float", "int8-with-zero-point", "float-through-q-dq"]
)
def test_a_harmless_bias_is_proved(audit, name):
    report = audit(corpus_model(f"bias/{name}"))
    assert report["verdict"] == "proved" and report["findings"] == []
    (region,) = report["regions"]
    assert region["lowered"] and region["bound_ulp"] <= 1 and region["nodes"]
    assert (region["product"]["bias"]["clipped_channels"] > 0) == (name == "float-through-q-dq")


def test_the_witness_shows_the_error_on_a_real_passed_through_bias(audit, tmp_path):
    (finding,) = audit(corpus_model("bias/int32-foreign-scale"), "--witness", "seen", code=1)[
        "findings"
    ]
    case = tmp_path / finding["witness"]["case"]
    model = onnx.load(case / "model.onnx")
    x, weights, bias, conv, y = model.graph.node
    inputs = [*x.input, *weights.input, *y.input[1:], bias.input[0]]
    fused = helper.make_node("QLinearConv", inputs, y.output)
    fused.attribute.extend(conv.attribute)
    del model.graph.node[:]
    model.graph.node.append(fused)

    (actual,) = run_onnxruntime(model, [tensor(case / "test_data_set_0/input_0.pb")])
    element = tuple(json.loads(finding["witness"]["element"]))
    expected = tensor(case / "test_data_set_0/output_0.pb")[element]
    assert expected == finding["witness"]["expected"]
    assert abs(int(actual[element]) - int(expected)) == finding["cost_ulp"] > 1


def test_verify_shows_findings_but_holds(exactq):
    model = corpus_model("bias/int32-foreign-scale")
    assert "bias-passed-through" in exactq("verify", model).stdout
    assert len(json.loads(exactq("verify", model, "--json", "-").stdout)["findings"]) == 1


WEIGHTS = np.random.default_rng(0).integers(-127, 128, (3, 2, 3, 3), dtype=np.int8)
BIAS = np.int32([4000, -9000, 500])
IMAGE = np.zeros((1, 2, 5, 5), np.uint8)


def convolution(model, x_scale, bias):
    x = model.dq(model.input(IMAGE), x_scale, np.uint8(128))
    return model.node("Conv", x, model.dq(WEIGHTS, 0.01), bias)


def test_a_shared_bias_is_split(audit, tmp_path):
    model = Builder()
    bias = model.dq(BIAS, 0.05 * 0.01)
    outputs = [
        model.q(convolution(model, scale, bias), 0.2, np.uint8(128)) for scale in (0.05, 0.08)
    ]
    report = audit(model.save(tmp_path / "shared.onnx", *outputs), "--fix", "fixed.onnx")
    (finding,) = report["findings"]
    assert finding["region"] == 1 and "shared" in finding["problem"]
    # The largest bias is off by 9000 * 0.03 * 0.01 / 0.2 = 13.5 steps.
    assert finding["cost_ulp"] == 14
    audit("fixed.onnx")


@pytest.mark.parametrize("tail", ["none", "silu", "residual", "transposed", "softmax"])
def test_a_bias_is_judged_behind_other_operators(audit, tmp_path, tail):
    for ratio, code in ((1, 0), (3, 1)):
        model = Builder()
        y = convolution(model, 0.05, model.dq(BIAS, 0.05 * 0.01 * ratio))
        if tail == "silu":
            y = model.node("Mul", y, model.node("Sigmoid", y))
        elif tail == "residual":
            y = model.node("Add", y, model.dq(model.input(np.zeros((1, 3, 3, 3), np.int8)), 0.1))
        elif tail == "transposed":
            y = model.node("Transpose", model.node("Relu", y), perm=[0, 2, 3, 1])
        elif tail == "softmax":
            y = model.node("Softmax", y, axis=1)
        if tail == "none":
            path = model.save(tmp_path / "model.onnx", y, kind=onnx.TensorProto.FLOAT)
        else:
            scale = 1 / 256 if tail == "softmax" else 0.2
            path = model.save(tmp_path / "model.onnx", model.q(y, scale, np.uint8(9)))
        audit(path, code=code)
        audit(path, "--fix", "fixed.onnx")
        # Near zero, any rounding of the bias is many steps of a float.
        assert audit("fixed.onnx")["verdict"] == ("tested" if tail == "none" else "proved")


def test_the_accumulators_range_comes_from_the_weights_that_meet_the_input(audit, tmp_path):
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 1, 1), np.uint8)), 1.0, np.uint8(5))
    y = model.node("Conv", x, model.dq(np.int8([[[100, -3, 100]]]), 1.0), pads=[1, 1])
    product = audit(model.save(tmp_path / "model.onnx", model.q(y, 1.0)))["regions"][0]["product"]
    assert (product["accumulator_low"], product["accumulator_high"]) == (-750, 15)


def test_an_overflow_is_found_and_left_with_a_reason(audit):
    model = corpus_model("overflow/int16-by-int8")
    report = audit(model, "--fix", "fixed.onnx", code=1)
    (finding,) = report["findings"]
    assert finding["kind"] == "overflow" and abs(finding["witness"]["accumulator"]) >= 2**31
    assert report["fix"]["changes"] == [] and len(report["fix"]["not_fixed"]) == 1


def test_pair_saturation_is_a_finding_on_avx2_alone(audit):
    model = corpus_model("overflow/adjacent-extremes")
    assert audit(model)["regions"][0]["product"]["pairs_can_saturate"]
    audit(model, "--arithmetic", "mlas")
    assert (
        audit(model, "--arithmetic", "avx2-u8s8", code=1)["findings"][0]["kind"]
        == "pair-saturation"
    )


@pytest.mark.parametrize("name", ["alpha-above-one", "different-parameters"])
def test_leaky_relu_agrees_with_plain_enumeration(audit, name):
    path = corpus_model(f"leaky-relu/{name}")
    graph = load_model(path).graph
    values = {each.name: Fraction(numpy_helper.to_array(each).item()) for each in graph.initializer}
    x_scale, x_zero, y_scale, y_zero = (
        values[name] for i in (0, 2) for name in graph.node[i].input[1:]
    )
    alpha = Fraction(graph.node[1].attribute[0].f)

    def times(value, factor):
        significand, exponent = math.frexp(factor)
        return math.floor(
            value * round(significand * 2**31) * Fraction(2) ** (exponent - 31) + Fraction(1, 2)
        )

    worst = 0
    for code in range(256):
        exact = (
            round((code - x_zero) * x_scale * (alpha if code < x_zero else 1) / y_scale) + y_zero
        )
        textbook = times(code - x_zero, x_scale / y_scale) + y_zero
        if code < x_zero:
            textbook = times(textbook, alpha) + times(y_zero, 1 - alpha)
        worst = max(worst, abs(min(max(exact, 0), 255) - min(max(textbook, 0), 255)))
    assert (worst > 1) == (name == "alpha-above-one")
    report = audit(path, "--arithmetic", "tvm-upward", code=int(worst > 1))
    assert report["regions"][0]["bound_ulp"] == worst


def test_a_region_that_is_not_known_is_listed(audit):
    model = corpus_model("activation/layer-norm")
    (region,) = audit(model, "--arithmetic", "cmsis-nn", code=3)["regions"]
    assert not region["lowered"] and "not known" in region["reason"]
    assert audit(DIGITS, "--arithmetic", "cmsis-nn")["verdict"] == "tested"
    assert audit(DIGITS, "--arithmetic", "cmsis-nn", "--strict", code=3)["verdict"] == "undecided"


OWN = 'multiplier_bits = 16\naccumulator_bits = 32\nrounding = "ties-up"\n'


def test_an_own_arithmetic_is_judged(audit, tmp_path):
    for text, kind in (
        (OWN, None),
        (OWN.replace("16", "4"), "arithmetic"),
        (OWN.replace("32", "16"), "overflow"),
    ):
        (tmp_path / "npu.toml").write_text(text)
        report = audit(DIGITS, "--arithmetic", "npu.toml", code=int(kind is not None))
        assert report["arithmetic"] == "npu"
        assert kind is None or kind in {finding["kind"] for finding in report["findings"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OWN + "multiplier_bit = 8", "line 4: unknown key 'multiplier_bit'"),
        (OWN.replace("16", "64"), "line 1: multiplier_bits must be"),
        (OWN.replace("ties-up", "nearest"), "line 3: rounding must be"),
        (OWN.replace('"', ""), "line 3: this is not TOML"),
        ("", "accumulator_bits is missing"),
    ],
)
def test_a_bad_description_is_refused(exactq, tmp_path, text, message):
    (tmp_path / "npu.toml").write_text(text)
    assert message in exactq("audit", DIGITS, "--arithmetic", "npu.toml", code=2).stderr


def test_bad_usage_touches_nothing(exactq, tmp_path):
    shutil.copy(DIGITS, tmp_path / "model.onnx")
    assert "tflite-double" in exactq("audit", "model.onnx", "--arithmetic", "tflite", code=2).stderr
    exactq("audit", "model.onnx", "--fix", "model.onnx", code=2)
    exactq("vectors", "model.onnx", "-o", ".", code=2)
    exactq("vectors", "model.onnx", "-o", "golden", "--format", "csv", code=2)
    exactq("vectors", "model.onnx", "-o", "golden", "--input", "absent.npy", code=2)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    assert (tmp_path / "model.onnx").read_bytes() == DIGITS.read_bytes()


def test_vectors_replay_for_the_model_and_every_layer(exactq, tmp_path):
    report = json.loads(exactq("vectors", DIGITS, "-o", "golden", "--json", "-").stdout)
    regions = json.loads(exactq("verify", DIGITS, "--json", "-").stdout)["regions"]
    assert [each["output"] for each in report["regions"]] == [each["output"] for each in regions]
    assert (
        json.loads(exactq("replay", "golden", "--json", "-").stdout)["passed"] == len(regions) + 1
    )
    for region in report["regions"]:
        onnx.checker.check_model(tmp_path / region["case"] / "model.onnx", full_check=True)
        assert "Conv" not in region["operators"] or (region["ties"] and region["saturated"])


def test_vectors_hit_ties_that_random_inputs_miss(exactq, tmp_path):
    weights = np.random.default_rng(1).integers(-127, 128, (64, 4), dtype=np.int8)
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 64), np.int8)), 2.0**-6)
    y = model.q(model.node("MatMul", x, model.dq(weights, 2.0**-6)), 1.0, np.uint8(128))
    exactq("vectors", model.save(tmp_path / "model.onnx", y), "-o", "golden")
    inputs = [tensor(path) for path in (tmp_path / "golden").glob("test_data_set_*/input_0.pb")]
    sums = np.concatenate(inputs).astype(np.int64) @ weights
    assert np.count_nonzero(sums % 4096 == 2048) >= 4
    assert sums.max() > 110 * np.abs(weights.astype(np.int64)).sum(axis=0).min()


def golden_sets(exactq, tmp_path, path, arithmetic):
    shutil.rmtree(tmp_path / "golden", ignore_errors=True)
    report = json.loads(
        exactq("vectors", path, "-o", "golden", "--arithmetic", arithmetic, "--json", "-").stdout
    )
    assert all(region["lowered"] for region in report["regions"])
    for folder in (tmp_path / "golden").glob("test_data_set_*"):
        yield (
            [tensor(each) for each in sorted(folder.glob("input_*"))],
            tensor(folder / "output_0.pb"),
        )


def test_mlas_equals_onnx_runtimes_qlinearconv_on_a_million_values(exactq, tmp_path):
    random = np.random.default_rng(2)
    # uint8 weights, so that no CPU saturates a pair sum.
    weights = random.integers(0, 256, (64, 3, 3, 3), dtype=np.uint8)
    scales = random.uniform(0.002, 0.02, 64).astype(np.float32)
    scales[:16] = 2.0 ** random.integers(-8, -3, 16)
    model = Builder()
    x = model.input(np.zeros((1, 3, 128, 128), np.uint8))
    parameters = (
        0.0317,
        np.uint8(119),
        weights,
        scales,
        np.full(64, 128, np.uint8),
        0.0317 * 4,
        np.uint8(101),
    )
    y = model.node(
        "QLinearConv",
        x,
        *parameters,
        random.integers(-9000, 9000, 64, dtype=np.int32),
        pads=[1, 1, 1, 1],
    )
    path = model.save(tmp_path / "model.onnx", y)
    for inputs, output in golden_sets(exactq, tmp_path, path, "mlas"):
        assert output.size > 10**6
        np.testing.assert_array_equal(output, run_onnxruntime(onnx.load(path), inputs)[0])
    # The vectors tell this arithmetic from the exact one.
    exactq("replay", "golden", code=1)


@pytest.mark.parametrize("op_type", ["QLinearAdd", "QLinearMul"])
def test_mlas_equals_onnx_runtimes_binary_operators(exactq, tmp_path, op_type):
    isas = json.loads(exactq("verify", DIGITS, "--isa", "all", "--json", "-").stdout)["isas"]
    if "avx2" not in isas:
        pytest.skip("the formulas are those of MLAS on AVX2")
    for a_scale, b_scale, y_scale in ((0.031, 0.047, 0.09), (0.25, 0.125, 0.5), (0.1, 0.3, 0.6)):
        model = Builder()
        a, b = (model.input(np.zeros((512, 256), np.uint8)) for _ in range(2))
        operands = (a, a_scale, np.uint8(120), b, b_scale, np.uint8(77), y_scale, np.uint8(131))
        path = model.save(
            tmp_path / "model.onnx", model.node(op_type, *operands, domain="com.microsoft")
        )
        for inputs, output in golden_sets(exactq, tmp_path, path, "mlas"):
            np.testing.assert_array_equal(output, run_onnxruntime(onnx.load(path), inputs)[0])


def test_every_format_holds_the_same_values_and_names_stay_text(exactq, tmp_path):
    model = Builder()
    x = model.input(np.zeros((2, 9), np.float32), name='x */ int broken; "??/\n@7 ff\\')
    path = model.save(
        tmp_path / "model.onnx", model.q(x, 0.1, np.int8(-3)), kind=onnx.TensorProto.INT8
    )
    exactq("vectors", path, "-o", "golden", "--format", "npy,hex", "--format", "c")
    folder = tmp_path / "golden/test_data_set_0"
    floats, codes = tensor(folder / "input_0.pb"), tensor(folder / "output_0.pb")
    np.testing.assert_array_equal(np.load(folder / "output_0.npy"), codes)
    for name, bits in (("input_0", floats.view(np.uint32)), ("output_0", codes.view(np.uint8))):
        comment, *words = (folder / f"{name}.hex").read_text().splitlines()
        assert comment.startswith("//") and [int(word, 16) for word in words] == list(bits.flat)

    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "golden/vectors.h"\nint main(void) {'
        "for (int i = 0; i < model_set0_output0_count; ++i)"
        '  printf("%a %d\\n", model_set0_input0[i], model_set0_output0[i]); }'
    )
    subprocess.run(["cc", "-std=c99", "-pedantic-errors", "main.c"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], text=True).split()
    assert [float.fromhex(word) for word in printed[::2]] == list(floats.flat)
    assert [int(word) for word in printed[1::2]] == list(codes.flat)
