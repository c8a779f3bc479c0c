"""What the audit may claim: of nothing, of run-time parameters, of sizes, and in which steps."""

import json

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import quantize_dynamic

from cli.testing.builder import Builder

u8, i8, i32, i64, f32 = np.uint8, np.int8, np.int32, np.int64, np.float32
FLOAT, INT32 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT32
WEIGHTS = np.random.default_rng(0).integers(-127, 128, (4, 8, 3, 3), dtype=i8)


@pytest.fixture
def audit(exactq):
    return lambda *arguments, code=0: json.loads(
        exactq("audit", *arguments, "--json", "-", code=code).stdout
    )


@pytest.fixture
def moved(exactq, tmp_path):
    """How far fixed.onnx is from a model, on these inputs."""

    def distance(model, **inputs):
        np.savez(tmp_path / "inputs.npz", **inputs)
        outputs = []
        for i, path in enumerate((model, "fixed.onnx")):
            exactq("run", path, "--input", "inputs.npz", "--output-dir", i, "--format", "npy")
            outputs.append(np.load(tmp_path / f"{i}/output_0.npy").astype(float))
        return np.abs(outputs[0] - outputs[1]).max()

    return distance


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def test_nothing_judged_is_undecided(exactq, audit, tmp_path):
    for weights in (np.ones((8, 8), f32), np.ones((8, 8), i8)):
        model = Builder()
        right = model.dq(weights, 0.1) if weights.dtype == i8 else weights
        y = model.node("MatMul", model.input(np.zeros((1, 8), f32)), right)
        path = model.save(tmp_path / "model.onnx", y, kind=FLOAT)
        report = audit(path, code=3)
        assert (report["verdict"], report["scope"]["judged"]) == ("undecided", 0)
        first, second, *_ = exactq("audit", path, code=3).stdout.splitlines()
        assert first.startswith("undecided") and "Judged 0 of" in second
        audit(path, "--fix", "fixed.onnx", code=3)


def test_a_lone_q_is_no_layer(audit, tmp_path):
    model = Builder()
    x = model.dq(model.q(model.input(np.zeros((1, 8), f32)), 0.1), 0.1)
    y = model.node("MatMul", x, np.ones((8, 8), f32))
    audit(model.save(tmp_path / "model.onnx", y, kind=FLOAT), "--arithmetic", "mlas", code=3)


def test_an_overflow_that_reaches_no_element_is_not_judged(exactq, tmp_path):
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 2), u8)), 1.0)
    y = model.node("Gemm", x, model.dq(i8([[127], [127]]), 1.0), model.dq(i32([2**31 - 1]), 1.0))
    nothing = model.q(model.node("Slice", y, i64([0]), i64([0])), 3e7)
    path = model.save(tmp_path / "model.onnx", nothing)
    assert "it is empty" in exactq("audit", path, code=3).stdout


def dynamic_layer(form, weights):
    model = Builder()
    depth = len(weights)
    x = model.input(np.zeros((1, depth, 1) if form == "ConvInteger" else (1, depth), f32))
    fused = {"domain": "com.microsoft"}
    if form == "DynamicQuantizeMatMul":
        return model, model.node(form, x, weights, 0.01, i8(0), f32([0.3]), **fused), FLOAT
    codes, scale, zero = model.dynamic_q(x)
    if form == "MatMulInteger":
        return model, model.node(form, codes, weights, zero), INT32
    if form == "ConvInteger":
        return model, model.node(form, codes, weights.reshape(1, depth, 1), zero), INT32
    if form == "MatMulIntegerToFloat":
        y = model.node(form, codes, weights, scale, 0.01, zero, i8(0), f32([0.3]), **fused)
        return model, y, FLOAT
    y = model.node("MatMul", model.dq(codes, scale, zero), model.dq(weights, 0.01))
    return model, model.node("Add", y, f32([0.3])), FLOAT


@pytest.mark.parametrize(
    "form", ["MatMulInteger", "ConvInteger", "MatMulIntegerToFloat", "DynamicQuantizeMatMul", "DQ"]
)
def test_overflow_is_judged_for_every_zero_point(audit, tmp_path, form):
    # 255 * 127 * 66311 is the last such sum in int32. With the zero point 128, twice as many fit.
    for depth, code in ((66311, 0), (66312, 1)):
        model, y, kind = dynamic_layer(form, np.full((depth, 1), 127, i8))
        path = model.save(tmp_path / "model.onnx", y, kind=kind)
        np.save(tmp_path / "x.npy", np.linspace(-1, 1, depth, dtype=f32).reshape(1, depth))
        given = () if form == "ConvInteger" else ("--input", "x.npy")
        report = audit(path, *given, code=code)
        assert report["verdict"] == ("refuted" if code else "proved")
        assert kinds(report) == ["overflow"] * code and report["scope"]["run_time_values"] == []
        product = report["regions"][0]["product"]
        assert -product["accumulator_low"] == product["accumulator_high"] == 255 * 127 * depth


def test_a_model_from_quantize_dynamic_is_judged_in_full(audit, tmp_path):
    model = Builder(17)
    x = model.input(np.zeros((1, 8, 3, 3), f32))
    y = model.node("Flatten", model.node("Conv", x, WEIGHTS.astype(f32), f32([1, 2, 3, 4])))
    y = model.node("Add", model.node("MatMul", y, np.ones((4, 2), f32)), f32([0.1, 0.2]))
    quantize_dynamic(model.save(tmp_path / "float.onnx", y, kind=FLOAT), tmp_path / "model.onnx")
    report = audit("model.onnx", "--strict")
    assert (report["verdict"], report["scope"]["judged"]) == ("proved", 2)
    assert "pair-saturation" in kinds(audit("model.onnx", "--arithmetic", "avx2-u8s8", code=1))


@pytest.mark.parametrize(("axis", "code"), [(0, 1), (1, 3)])
def test_run_time_parameters_may_vary_along_rows_but_not_along_a_sum(audit, tmp_path, axis, code):
    model = Builder()
    codes = np.zeros((2, 300), np.uint16)
    count = codes.shape[axis]
    operands = codes, np.ones(count, f32), np.zeros(count, np.uint16)
    x = model.dq(*map(model.input, operands), axis=axis)
    y = model.node("MatMul", x, model.dq(np.full((300, 2), 127, i8), 0.01))
    report = audit(model.save(tmp_path / "model.onnx", y, kind=FLOAT), code=code)
    assert kinds(report) == ["overflow"] * (code == 1)


def test_two_activations_overflow_at_a_length_that_is_named(audit, tmp_path):
    model = Builder()
    a = model.dq(model.input(np.uint16(0), shape=[2, "length"]), 1e-4)
    b = model.dq(model.input(u8(0), shape=["length", 3]), 0.1)
    path = model.save(tmp_path / "model.onnx", model.q(model.node("MatMul", a, b), 100.0))
    # 65535 * 255 * 128 is the last such sum in int32.
    assert audit(path, "--shape", "length=128")["scope"]["sizes"] == {"length": 128}
    report = audit(path, code=1)
    assert kinds(report) == ["overflow"] and report["scope"]["sizes"]["length"] > 128


def test_a_bias_on_a_run_time_scale_is_judged_at_the_value_given(audit, tmp_path):
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 8, 3, 3), u8)), model.input(f32([1]), "scale"), u8([128]))
    y = model.node("Conv", x, model.dq(WEIGHTS, 0.25), model.dq(np.full(4, 900, i32), 0.125))
    path = model.save(tmp_path / "model.onnx", model.q(y, 8.0, u8(128)))
    assert audit(path, code=3)["regions"][0]["product"]["headroom_bits"] > 0
    for scale, code in ((0.5, 0), (0.25, 1)):
        np.save(tmp_path / "scale.npy", f32([scale]))
        report = audit(path, "--input", "scale=scale.npy", code=code)
        assert report["scope"]["run_time_values"] == ["scale"]


BEFORE = {
    "MaxPool": lambda m, x: m.node("MaxPool", x(8, 7), kernel_shape=[3, 3], strides=[2, 2]),
    "AveragePool": lambda m, x: m.node("AveragePool", x(8, 6), kernel_shape=[2, 2], strides=[2, 2]),
    "GlobalAveragePool": lambda m, x: m.node("GlobalAveragePool", x(8, 5)),
    "ReduceMax": lambda m, x: m.node("ReduceMax", x(8, 5), i64([2])),
    "Relu": lambda m, x: m.node("Relu", x(8, 3)),
    "Clip": lambda m, x: m.node("Clip", x(8, 3), 0.0, 6.01),
    "Concat": lambda m, x: m.node("Concat", x(3, 3), m.node("Relu", x(5, 3)), axis=1),
    "Max": lambda m, x: m.node("Max", x(8, 3), x(8, 3)),
    "Gather": lambda m, x: m.node("Gather", x(8, 3), m.input(i64([0])), axis=0),
}


@pytest.mark.parametrize("before", BEFORE)
def test_a_product_is_judged_behind_what_selects_its_data(audit, tmp_path, before):
    for ratio, code in ((1, 0), (4, 1)):
        model = Builder()

        def x(channels, side, model=model):
            return model.dq(model.input(np.zeros((1, channels, side, side), u8)), 0.05, u8(128))

        bias = model.dq(np.full(4, 9000, i32), 0.05 * 0.002 * ratio)
        y = model.node(
            "Conv", BEFORE[before](model, x), model.dq(WEIGHTS, 0.002), bias, pads=[1] * 4
        )
        path = model.save(tmp_path / "model.onnx", model.q(y, 0.1, u8(128)))
        report = audit(path, "--strict", "--fix", "fixed.onnx")
        # The bias is off by 9000 * 0.0003 / 0.1 steps.
        assert [each["cost_ulp"] in (27, 28) for each in report["findings"]] == [True] * code
        assert report["fix"]["verdict"] == "proved"


def test_overflow_is_solved_through_overlapping_windows(audit, tmp_path):
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 64, 7, 7), np.uint16)), 1e-4)
    weights = np.where(np.arange(64 * 9) % 9 == 4, -127, 127).astype(i8).reshape(1, 64, 3, 3)
    pooled = model.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
    y = model.q(model.node("Conv", pooled, model.dq(weights, 0.01)), 1.0)
    (finding,) = audit(model.save(tmp_path / "model.onnx", y), code=1)["findings"]
    assert finding["witness"]["accumulator"] == 64 * 8 * 127 * 65535


def half_step_layer(bias):
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 1), u8)), 1.0, u8(128))
    return model, model.node("Gemm", x, model.dq(i8([[1]]), 1.0), f32([bias]))


@pytest.mark.parametrize(
    ("after", "cost"),
    [
        (lambda m, y: m.node("PRelu", y, f32([0.25])), 4),
        (lambda m, y: m.node("Div", y, 0.5), 8),
        (lambda m, y: m.node("ReduceSum", m.node("Expand", y, i64([3, 1])), i64([0])), 12),
        (lambda m, y: m.node("Ceil", y), 8),
    ],
)
def test_an_error_is_counted_in_steps_of_the_output(audit, tmp_path, after, cost):
    model, y = half_step_layer(0.5)
    path = model.save(tmp_path / "model.onnx", model.q(after(model, y), 0.125, u8(128)))
    report = audit(path, code=1)
    assert report["findings"][0]["cost_ulp"] == cost
    assert report["regions"][0].get("bound_ulp", cost) >= cost


def test_a_normalization_proves_a_bias_on_the_grid_and_blames_no_rounded_one(audit, tmp_path):
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 8), u8)), 0.05, u8(128))
    weights = model.dq(WEIGHTS[:, :, 0, 0].T, 0.002)
    outputs = []
    for bias in (model.dq(i32([900, -300, 5, 7000]), 0.05 * 0.002), f32([0.10004, 0.2, -3, 5])):
        y = model.node("Gemm", x, weights, bias)
        y = model.node("LayerNormalization", y, np.ones(4, f32))
        outputs.append(model.q(y, 0.02, u8(128)))
    report = audit(model.save(tmp_path / "model.onnx", *outputs))
    assert [each["verdict"] for each in report["regions"]] == ["proved", "undecided"]


def test_a_rounded_bias_has_no_bound_in_a_float(audit, tmp_path):
    for bias, verdict in ((0.5, "tested"), (2, "proved")):
        model, y = half_step_layer(bias)
        report = audit(model.save(tmp_path / "model.onnx", y, kind=FLOAT))
        assert report["verdict"] == verdict
        assert report["regions"][0].get("bound_ulp") == (0 if verdict == "proved" else None)
        audit("model.onnx", "--strict", code=0 if verdict == "proved" else 3)


def test_a_bound_covers_the_wrap_of_a_saturated_bias(audit, tmp_path):
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 1), u8)), 2.0**-12, u8(128))
    y = model.q(model.node("Gemm", x, model.dq(i8([[100]]), 2.0**-13), f32([70])), 1.0, u8(128))
    (region,) = audit(model.save(tmp_path / "model.onnx", y), code=1)["regions"]
    # The code 129 wraps to -64, where 70 is right.
    assert min(region["bound_ulp"], region["product"]["bias"]["folded"]["bound_ulp"]) >= 134


def test_no_product_is_proved_beside_one_that_spoils_their_output(audit, tmp_path):
    model, wrong = half_step_layer(0.5)
    x = model.dq(model.input(np.zeros((1, 1), u8)), 1.0, u8(128))
    y = model.node("Add", wrong, model.node("MatMul", x, model.dq(i8([[1]]), 1.0)))
    report = audit(model.save(tmp_path / "model.onnx", model.q(y, 0.125, u8(128))), code=1)
    assert [each["verdict"] for each in report["regions"]] == ["refuted", "undecided"]


@pytest.mark.parametrize("bias_scale", [0.0008, 1000.0])
def test_a_fix_holds_where_other_taps_are_live(audit, moved, tmp_path, bias_scale):
    model = Builder()
    x = model.dq(model.input(u8(0), "x", ["N", 8, "H", "W"]), 0.02)
    bias = model.dq(i32([500, -3000, 7, -9]), bias_scale)
    y = model.node("Conv", x, model.dq(WEIGHTS, 0.01), bias, pads=[1] * 4)
    path = model.save(tmp_path / "model.onnx", model.q(model.node("Relu", y), 0.04))
    (change,) = audit(path, "--shape", "x=1,8,1,1", "--fix", "fixed.onnx")["fix"]["changes"]
    image = np.random.default_rng(1).integers(0, 256, (1, 8, 9, 9), dtype=u8)
    assert moved(path, x=image) <= change["moves_ulp"] <= 1
    assert (change["moves_sum"] > 1e6) == (bias_scale == 1000)


@pytest.mark.parametrize("is_added", [False, True])
@pytest.mark.parametrize("alpha", [0.125, -3.0])
def test_a_fix_keeps_alpha_and_beta(audit, moved, tmp_path, alpha, is_added):
    model = Builder()
    x = model.dq(model.input(np.zeros((64, 4), u8), "x"), 0.02, u8(128))
    operands = (x, model.dq(WEIGHTS[:, :2, 0, 0], 0.001))
    bias = model.dq(i32([300, -200]), 0.001)
    if is_added:
        y = model.node("Add", model.node("Gemm", *operands, alpha=alpha), bias)
    else:
        y = model.node("Gemm", *operands, bias, alpha=alpha, beta=2.0)
    path = model.save(tmp_path / "model.onnx", model.q(y, 0.03, u8(128)))
    (change,) = audit(path, "--fix", "fixed.onnx")["fix"]["changes"]
    x = np.random.default_rng(1).integers(0, 256, (64, 4), dtype=u8)
    assert moved(path, x=x) <= change["moves_ulp"] <= 1


def test_a_fixed_bias_for_all_channels_takes_any_number_of_them(audit, moved, tmp_path):
    model = Builder()
    a = model.dq(model.input(np.zeros((2, 4), u8), "a"), 0.02, u8(128))
    b = model.dq(model.input(u8(0), "b", [4, "columns"]), 0.01, u8(128))
    y = model.node("Add", model.node("MatMul", a, b), model.dq(i32(300), 0.001))
    path = model.save(tmp_path / "model.onnx", model.q(y, 0.03, u8(128)))
    assert len(audit(path, "--fix", "fixed.onnx")["fix"]["changes"]) == 1
    assert moved(path, a=np.full((2, 4), 140, u8), b=np.full((4, 5), 100, u8)) <= 1


def test_a_fix_relies_on_nothing_that_follows_a_size(audit, tmp_path):
    def fix_of(finish, code):
        model = Builder()
        x = model.input(u8(0), "x", ["rows", 4])
        y = model.node("MatMul", model.dq(x, 0.02, u8(128)), model.dq(WEIGHTS[:, :2, 0, 0], 0.01))
        rows = model.node("Cast", model.node("Shape", x, end=1), to=FLOAT)
        path = model.save(tmp_path / "model.onnx", model.q(finish(model, y, rows), 0.03, u8(128)))
        return audit(path, "--fix", "fixed.onnx", code=code)["fix"]

    def biased(model, y, scale=0.001):
        return model.node("Add", y, model.dq(i32([300, -200]), scale))

    for finish in (
        lambda m, y, rows: m.node("ReduceSum", biased(m, y), i64([0])),
        lambda m, y, rows: m.node("Mul", biased(m, y), rows),
    ):
        (change,) = fix_of(finish, 0)["changes"]
        assert change["moves_ulp"] is None
    fix = fix_of(lambda m, y, rows: biased(m, y, m.node("Mul", rows, 0.001)), 1)
    assert fix["changes"] == [] and "symbolic size" in fix["not_fixed"][0]["reason"]


def test_each_bias_of_one_product_is_fixed(audit, tmp_path):
    model = Builder()
    x = model.dq(model.input(np.zeros((1, 4), u8)), 0.02, u8(128))
    y = model.node("MatMul", x, model.dq(WEIGHTS[:, :2, 0, 0], 0.01))
    outputs = [
        model.q(model.node("Add", y, model.dq(i32(codes), 0.001)), 0.03, u8(128))
        for codes in ([300, -200], [-500, 100])
    ]
    fix = audit(model.save(tmp_path / "model.onnx", *outputs), "--fix", "fixed.onnx")["fix"]
    assert [change["output"] for change in fix["changes"]] == outputs


@pytest.mark.parametrize("has_run_time_zero_point", [False, True])
@pytest.mark.parametrize("excess", [0, 1])
def test_an_added_int32_bias_can_overflow(audit, tmp_path, excess, has_run_time_zero_point):
    model = Builder()
    x = model.input(np.zeros((1, 64), u8))
    zero_point = model.input(np.array(0, u8)) if has_run_time_zero_point else u8(0)
    sums = model.node("MatMulInteger", x, np.full((64, 2), 127, i8), zero_point)
    y = model.node("Add", i32([0, 2**31 - 1 - 64 * 127 * 255 + excess]), sums)
    report = audit(model.save(tmp_path / "model.onnx", y, kind=INT32), code=excess)
    assert kinds(report) == ["overflow"] * excess


TOP, ROOM = 64 * 127 * 255, 2**31 - 1 - 64 * 127 * 255


def integer_product(model):
    return model.node(
        "MatMulInteger", model.input(np.zeros((3, 64), u8)), np.full((64, 2), i8(127))
    )


@pytest.mark.parametrize(
    ("after", "code"),
    [
        (lambda m, y, excess: m.node("Sub", y, i32([0, -ROOM - excess])), 1),
        (
            lambda m, y, excess: m.node(
                "Add", m.node("Sub", y, i32(5)), i32([0, ROOM + 5 + excess])
            ),
            1,
        ),
        (lambda m, y, excess: m.node("Sub", i32(-ROOM - 1 - excess), y), 3),
        (lambda m, y, excess: m.node("Add", y, np.full((3, 2), ROOM + excess, i32)), 3),
        (lambda m, y, excess: m.node("Add", m.node("Transpose", y), i32(ROOM + excess)), 3),
        (lambda m, y, excess: m.node("MatMul", y, np.full((2, 1), 2**30 // TOP + excess, i32)), 3),
        (lambda m, y, excess: m.node("Mul", y, i32(2**31 // TOP + excess)), 3),
        (
            lambda m, y, excess: m.node(
                "Add", m.node("Add", y, i32(ROOM - TOP + excess)), integer_product(m)
            ),
            3,
        ),
        (
            lambda m, y, excess: m.node(
                "ReduceSum", m.node("Add", y, i32(2**31 // 3 - TOP + excess)), i64([0])
            ),
            3,
        ),
    ],
)
def test_a_sum_is_followed_as_far_as_it_stays_int32(audit, tmp_path, after, code):
    for excess in (0, 1):
        model = Builder()
        y = after(model, integer_product(model), excess)
        report = audit(model.save(tmp_path / "model.onnx", y, kind=INT32), code=code * excess)
        assert (report["verdict"] == "proved") == (excess == 0)


@pytest.mark.parametrize("op_type", ["Add", "Pow"])
def test_a_sum_that_goes_on_with_no_range_is_not_known(audit, tmp_path, op_type):
    model = Builder()
    y = model.node(op_type, integer_product(model), model.input(np.zeros(2, i32)))
    report = audit(model.save(tmp_path / "model.onnx", y, integer_product(model), kind=INT32))
    assert [each["verdict"] for each in report["regions"]] == ["undecided", "proved"]


def test_junit_states_the_scope(exactq, tmp_path):
    model = Builder()
    y = model.node("MatMulInteger", model.input(np.zeros(0, u8), shape=["n", 4]), i8([[1]] * 4))
    path = model.save(tmp_path / "model.onnx", y, kind=INT32)
    exactq("audit", path, "--shape", "n=5", "--junit", "junit.xml")
    assert "<system-out>Judged 1 of 1 region, at n=5." in (tmp_path / "junit.xml").read_text()
