"""Rounding is excused and nothing else, in runtimes and in dumps."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from onnx.reference import ReferenceEvaluator

MOCK = Path(__file__).parent / "testing/mock_adapter.py"
HEADER = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>'
PASS, FAIL, OPEN = 0, 1, 3


@pytest.fixture
def save(tmp_path):
    def run(text, **constants):
        model = parser.parse_model(HEADER + text)
        for name, value in constants.items():
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        onnx.save(model, tmp_path / "model.onnx")
        return model

    return run


@pytest.fixture
def check(exactq):
    def run(*arguments, code):
        return json.loads(
            exactq("check", "model.onnx", *arguments, "--json", "-", code=code).stdout
        )

    return run


@pytest.fixture
def dump(tmp_path):
    def run(**tensors):
        np.savez(tmp_path / "dump.npz", **tensors)
        return "--dump", "dump.npz"

    return run


def runtime(name, *settings):
    options = [word for each in settings for word in ("--runtime-option", each)]
    return "--runtime", name, "--python", sys.executable, *options


def spoiled(expression):
    return runtime(MOCK, f"spoil={expression}")


def layers(save, count, width, codes=np.uint8, real=np.float32, tail="", result=None):
    """Products t1, t2, ... whose outputs fill their range. Gives the model and an input."""
    random, steps = np.random.default_rng(0), np.iinfo(codes).max + 1
    kind, text = np.dtype(codes).name, ""
    constants = {"s": real(8 / steps), "z": codes(steps // 2), "ws": real(1 / 32 / width**0.5)}
    for i in range(count):
        constants[f"w{i}"] = random.normal(0, 32, (width, width)).clip(-127, 127).astype(np.int8)
        text += f"""a{i} = DequantizeLinear(t{i}, s, z)
            b{i} = DequantizeLinear(w{i}, ws)
            p{i} = MatMul(a{i}, b{i})
            t{i + 1} = QuantizeLinear(p{i}, s, z)\n"""
    result = result or f"{kind}[8, {width}] t{count}"
    model = save(f"g ({kind}[8, {width}] t0) => ({result}) {{ {text} {tail} }}", **constants)
    return model, random.normal(steps / 2, steps / 8, (8, width)).clip(0, steps - 1).astype(codes)


def value_of(name, model, x):
    return ReferenceEvaluator(model).run([name], {"t0": x})[0]


def raised(codes, steps):
    """Leaves alone those that saturate, which no rounding could move."""
    higher = np.minimum(codes.astype(int) + steps, np.iinfo(codes.dtype).max)
    return np.where(codes == 0, 0, higher).astype(codes.dtype)


@pytest.mark.parametrize(("steps", "code"), [(0, PASS), (8, OPEN), (400, FAIL)])
def test_an_offset_on_sixteen_bits(save, check, dump, steps, code):
    model, x = layers(save, 1, 1024, np.uint16)
    check(*dump(t0=x, t1=raised(value_of("t1", model, x), steps)), code=code)


@pytest.mark.parametrize(("spoil", "code"), [("y", PASS), ("y * 0", OPEN), ("y // 2 + 64", OPEN)])
def test_float16_scales(save, check, spoil, code):
    layers(save, 1, 768, real=np.float16)
    check(*spoiled(spoil), code=code)


@pytest.mark.parametrize("count", [2, 5])
def test_an_offset_after_missing_tensors(save, check, dump, count):
    model, x = layers(save, count, 256)
    right = value_of(f"t{count}", model, x)
    result = check(*dump(t0=x, **{f"t{count}": raised(right, 4)}), code=OPEN)
    assert result["scope"]["judged"] == 0


@pytest.mark.parametrize(("count", "code"), [(2, PASS), (6, OPEN)])
def test_honest_drift_across_missing_tensors(save, check, dump, count, code):
    """The device is one step off in a fifth of each layer's elements."""
    model, x = layers(save, count, 256)
    random, codes = np.random.default_rng(1), x
    for i in range(count):
        weights = numpy_helper.to_array(model.graph.initializer[3 + i]) / 32 / 16
        steps = (codes - 128.0) @ weights + random.uniform(-0.4, 0.4, x.shape)
        codes = (steps.round() + 128).clip(0, 255).astype(np.uint8)
    result = check(*dump(t0=x, **{f"t{count}": codes}), code=code)
    assert result["regions"][0]["local"]["max_ulp"] > 1


def test_the_whole_model_may_drift_in_a_way_of_its_own(save, check):
    layers(save, 12, 64)
    is_whole = "len(model.graph.node) > 40 and len(model.graph.output) == 1"
    drifted = "y.clip(2, 253) + np.random.default_rng(0).integers(-2, 3, y.shape)"
    check(*spoiled(f"{drifted} if {is_whole} else y"), code=PASS)


@pytest.mark.parametrize("wrong", ["y * 0", "y * 0 + 128", "y[::-1]", "y.clip(0, 245) + 10"])
def test_a_fault_of_the_whole_model_alone(save, check, wrong):
    layers(save, 12, 64)
    result = check(*spoiled(f"{wrong} if len(model.graph.node) > 40 else y"), code=OPEN)
    assert [r["output"] for r in result["regions"] if r["verdict"] != "tested"] == [
        "the whole model"
    ]


def test_the_drift_of_the_whole_model_is_always_given(exactq, save):
    layers(save, 12, 64)
    lines = exactq("check", "model.onnx", *runtime("onnxruntime")).stdout.splitlines()
    assert lines[1].strip() == "Judged 12 of 12 regions."
    assert any("Drift of the whole model at t12" in line for line in lines)


FLAGS = {
    "index": ("y = ArgMax<axis = 1>(a)", "int64[8, 1]"),
    "truth": ("y = Greater(a, s)", "bool[8, 2]"),
    "byte": ("m = Greater(a, s) c = Cast<to = 2>(m) y = Transpose(c)", "uint8[2, 8]"),
    "sum": ("i = ArgMax<axis = 1>(a) c = Cast<to = 6>(i) y = Add(c, c)", "int32[8, 1]"),
}


@pytest.mark.parametrize(("tail", "kind"), FLAGS.values(), ids=FLAGS)
def test_indices_and_truth_values_get_no_step(save, check, dump, tail, kind):
    model, x = layers(save, 1, 2, tail="a = DequantizeLinear(t1, s, z) " + tail, result=f"{kind} y")
    tensors = {
        name: value_of(name, model, x) for name in ("t1", "c", "y") if name + " =" in "t1 =" + tail
    }
    check(*dump(t0=x, **tensors), code=PASS)
    tensors["y"] = tensors["y"] ^ tensors["y"].dtype.type(1)
    check(*dump(t0=x, **tensors), code=FAIL)


def test_a_mask_that_rounding_could_flip_is_undecided(save, check, dump):
    save("g (float[2] x) => (bool[2] y) { p = Mul(x, x) y = Greater(p, four) }", four=np.float32(4))
    check(*dump(x=np.float32([2, 3]), y=np.array([True, True])), code=OPEN)


def test_an_allowance_as_wide_as_the_values_is_undecided(save, check):
    save(
        """g (uint8[64] x) => (float[64] y) {
            a = DequantizeLinear(x, s)
            b = Add(a, c)
            y = Sub(b, c)
        }""",
        s=np.float32(0.013),
        c=np.float32(2**26),
    )
    assert "as much as the values" in check(*spoiled("y"), code=OPEN)["regions"][0]["reason"]


@pytest.mark.parametrize(
    ("rounding", "cause"),
    [(np.trunc, "truncated"), (np.floor, "rounded-down"), (np.ceil, "systematic"), (np.rint, None)],
)
def test_a_lean_within_one_step_is_named(save, check, dump, rounding, cause):
    save(
        "g (float[256] x) => (int8[256] y) { y = QuantizeLinear(x, s, z) }",
        s=np.float32(0.5),
        z=np.int8(3),
    )
    x = np.random.default_rng(0).uniform(-60, 60, 256).astype(np.float32)
    [region] = check(*dump(x=x, y=(rounding(x * 2) + 3).astype(np.int8)), code=PASS)["regions"]
    assert region.get("cause", "").split(":")[0] == (cause or "")


def test_a_lean_of_a_runtime_is_named(save, check):
    layers(save, 3, 64)
    result = check(*spoiled("y.clip(1) - 1"), code=PASS)
    assert all("lower" in region["cause"] for region in result["regions"])


@pytest.mark.parametrize(("count", "is_named"), [(1, False), (16, True)])
def test_a_cause_needs_more_than_a_coincidence(save, check, dump, count, is_named):
    save("g (float[16] x) => (uint8[16] y) { y = QuantizeLinear(x, s) }", s=np.float32(1))
    x = np.float32(np.arange(1, 17) + (np.arange(16) < count) * 0.75)
    result = check(*dump(x=x, y=x.astype(np.uint8)), "--max-ulp", 0, code=FAIL)
    assert ("cause" in result["findings"][0]) == is_named


@pytest.mark.parametrize("test", ["abs(inputs['x']) > 1e5", "np.isinf(inputs['x'])"])
def test_huge_floats_must_saturate(save, check, test):
    save(
        "g (float[64] x) => (uint8[64] y) { y = QuantizeLinear(x, s, z) }",
        s=np.float32(0.1),
        z=np.uint8(99),
    )
    check(*runtime("onnxruntime"), code=PASS)
    [finding] = check(*spoiled(f"np.where({test}, 99, y)"), code=FAIL)["findings"]
    assert "huge floats" in finding["detail"]


@pytest.mark.parametrize("zero_point", [np.uint8(128), np.int8(0)])
def test_the_inputs_that_audit_solves_for_are_run(save, check, zero_point):
    weights = np.random.default_rng(0).integers(-30, 31, (2, 160, 1, 1), np.int8)
    save(
        """g (float[1, 160, 3, 3] x) => (float[1, 2, 3, 3] y) {
            codes = QuantizeLinear(x, one, z)
            a = DequantizeLinear(codes, one, z)
            b = DequantizeLinear(w, ws)
            c = DequantizeLinear(bias, ws)
            p = Conv(a, b, c)
            q = QuantizeLinear(p, one, z)
            y = DequantizeLinear(q, one, z)
        }""",
        one=np.float32(1),
        z=zero_point,
        w=weights,
        ws=np.float32(1e-8),
        bias=np.int32([0, -2147268900]),
    )
    [finding] = check(*runtime("onnxruntime"), "--witness", "found", code=FAIL)["findings"]
    assert "audit" in finding["detail"]


@pytest.mark.parametrize("level", range(5))
def test_accuracy_level_is_allowed_for(save, check, level):
    random = np.random.default_rng(0)
    save(
        f"""g (float[4, 64] x) => (float[4, 8] y) {{ y = com.microsoft.MatMulNBits
            <K = 64, N = 8, bits = 4, block_size = 32, accuracy_level = {level}> (x, w, s) }}""",
        w=random.integers(0, 256, (8, 2, 16), np.uint8),
        s=random.uniform(0.01, 0.1, (8, 2)).astype(np.float32),
    )
    check(*runtime("onnxruntime"), code=PASS)


def test_float32_may_be_kept_between_float16_nodes(save, check, dump):
    save(
        "g (float[2] x) => (float[2] y) { h = Cast<to = 10>(x) y = Cast<to = 1>(h) }",
    )
    for x, code in ([1.0001, 3.0003], PASS), ([1.0001, 1e5], OPEN):
        check(*dump(x=np.float32(x), y=np.float32(x)), code=code)
    check(*dump(x=np.float32([1, 3]), y=np.float32([1, 3.01])), code=FAIL)


def test_a_file_that_fits_no_reading_does_not_pass(save, check, dump):
    model, x = layers(save, 3, 16)
    garbage = np.random.default_rng(0).normal(size=x.shape).astype(np.float32)
    tensors = {name: value_of(name, model, x) for name in ("t2", "t3")}
    result = check(*dump(t0=x, t1=garbage, **tensors), code=OPEN)
    assert [region["verdict"] for region in result["regions"]] == ["undecided", "tested", "tested"]


def test_the_codes_are_enough_and_the_input_alone_is_not(save, check, dump):
    model, x = layers(save, 1, 16, tail="y = DequantizeLinear(t1, s, z)", result="float[8, 16] y")
    scope = check(*dump(t0=x, t1=value_of("t1", model, x)), code=PASS)["scope"]
    assert (scope["judged"], scope["regions"]) == (1, 2)
    assert check(*dump(t0=x), code=OPEN)["scope"]["judged"] == 0


def test_a_model_that_computes_nothing_is_undecided(save, check, dump):
    save("g (float[2] x) => (float[2] y) { y = Identity(x) }")
    check(*spoiled("y"), code=OPEN)
    check(*dump(x=np.float32([1, 2]), y=np.float32([1, 2])), code=OPEN)


def test_a_dumped_float16_may_be_the_rounding_of_what_the_device_had(save, check, dump):
    save(
        "g (float[2] x) => (float16[2] y) { h = Cast<to = 10>(x) f = Floor(h) y = Neg(f) }",
    )
    x = np.float32([2.9999, 40.5])
    check(*dump(x=x, h=np.float16(x), y=np.float16([-2, -40])), code=PASS)
    check(*dump(x=x, h=np.float16(x), y=np.float16([-2, -39])), code=FAIL)


def test_a_mask_leaves_the_allowance_narrow(save, check, dump):
    model = save(
        """g (float[8, 4] x, int64[4] m) => (float[8, 4] y) {
            f = Cast<to = 1>(m)
            hidden = Sub(one, f)
            penalty = Mul(hidden, lowest)
            scores = Add(x, penalty)
            y = Softmax(scores)
        }""",
        one=np.float32(1),
        lowest=np.finfo(np.float32).min,
    )
    feed = {
        "x": np.random.default_rng(0).normal(size=(8, 4)).astype(np.float32),
        "m": np.int64([1, 1, 1, 0]),
    }
    [y] = ReferenceEvaluator(model).run(None, feed)
    check(*dump(**feed, y=y * np.float32(1 + 2**-21)), code=PASS)
    check(*dump(**feed, y=y * np.float32(1.01)), code=OPEN)


@pytest.mark.parametrize("scale", [np.float32([1, 1e-4]), np.float16([0.01, 0.01])])
def test_onnxs_reference_evaluator_is_not_blamed_for_huge_floats(save, check, scale):
    kind = "float16" if scale.dtype == np.float16 else "float"
    save(
        f"g ({kind}[32, 2] x) => (int8[32, 2] y) {{ y = QuantizeLinear(x, s, z) }}",
        s=scale,
        z=np.int8([-3, 5]),
    )
    assert check(*spoiled("y"), code=PASS)["verdict"] == "tested"


def test_a_region_that_the_oracle_cannot_decide_leaves_the_others_judged(save, check):
    save(
        """g (uint8[4] x) => (float[4] hard, uint8[4] easy) {
            a = DequantizeLinear(x, s)
            b = Sigmoid(a)
            nothing = Sub(b, b)
            hard = Reciprocal(nothing)
            easy = QuantizeLinear(b, s)
        }""",
        s=np.float32(0.01),
    )
    regions = check(*spoiled("y + 9"), code=FAIL)["regions"]
    assert {r["output"]: r["verdict"] for r in regions} == {"hard": "undecided", "easy": "refuted"}


def test_a_tensor_must_be_right_under_each_of_its_names(save, check, dump):
    model, x = layers(save, 1, 16, tail="y = Identity(t1)", result="uint8[8, 16] y")
    y = value_of("y", model, x)
    check(*dump(t0=x, t1=y, y=y), code=PASS)
    check(*dump(t0=x, t1=y, y=y * 0), code=FAIL)
    check(*dump(t0=x, t1=y * 0, y=y), code=FAIL)


def test_zeros_do_not_pass_where_one_step_is_all_there_is(save, check):
    save(
        """g (uint8[1, 1000] x) => (uint8[1, 1000] y) {
            real = DequantizeLinear(x, s) shares = Softmax(real) y = QuantizeLinear(shares, t) }""",
        s=np.float32(0.01),
        t=np.float32(1 / 256),
    )
    check(*spoiled("y * 0"), code=OPEN)
    check(*spoiled("y"), code=PASS)


def test_empty_tensors_are_not_judged(save, check, dump):
    save("g (float[0, 4] x) => (uint8[0, 4] y) { y = QuantizeLinear(x, s) }", s=np.float32(0.1))
    empty = dump(x=np.zeros((0, 4), np.float32), y=np.zeros((0, 4), np.uint8))
    for subject in (empty, spoiled("y")):
        assert check(*subject, code=OPEN)["scope"]["judged"] == 0


def test_an_interpolated_infinity_may_be_nan(save, check, dump):
    save(
        """g (float[1, 1, 1, 1] x) => (float[1, 1, 1, 2] y) {
          y = Resize<mode = "cubic">(x, "", "", sizes)
        }""",
        sizes=np.int64([1, 1, 1, 2]),
    )
    x = np.full((1, 1, 1, 1), -np.inf, np.float32)
    report = check(*dump(x=x, y=np.full((1, 1, 1, 2), np.nan, np.float32)), code=OPEN)
    assert report["findings"] == []


@pytest.mark.parametrize(
    ("kind", "tail"),
    [
        ("int64", "f = Cast<to = 1>(best) g = Add(f, one) y = Cast<to = 7>(g)"),
        ("uint8", "f = Cast<to = 1>(best) y = QuantizeLinear(f, one)"),
        ("uint8", "b = Cast<to = 2>(best) low = Div(t0, two) y = Concat<axis = 1>(b, low)"),
        ("uint8", "p = Sigmoid(real) r = Round(p) y = Cast<to = 2>(r)"),
        ("int8", "r = Sign(real) y = Cast<to = 3>(r)"),
        ("int64", "y = Shape(real)"),
    ],
)
def test_an_index_gets_no_step_wherever_it_flows(save, check, dump, kind, tail):
    model = save(
        f"""g (uint8[4, 8] t0) => (int64[4, 1] best, {kind}[] y) {{
            real = DequantizeLinear(t0, s, z) best = ArgMax<axis = 1>(real) {tail} }}""",
        s=np.float32(0.1),
        z=np.uint8(128),
        one=np.float32(1),
        two=np.uint8(2),
    )
    x = np.random.default_rng(0).integers(0, 256, (4, 8), np.uint8)
    best, y = value_of("best", model, x), value_of("y", model, x)
    check(*dump(t0=x, best=best, y=y), code=PASS)
    check(*dump(t0=x, best=best, y=y + 1), code=FAIL)


def test_each_file_of_a_tensor_is_judged(save, check, tmp_path):
    model, x = layers(save, 1, 16, tail="copy = Identity(t0)", result="uint8[] t1, uint8[] copy")
    y = value_of("t1", model, x)
    right = {"t0.npy": x, "copy.npy": x, "t1.npy": y, "t1.pb": y, "output_0.npy": y}
    (tmp_path / "dump").mkdir()
    for wrong in (None, *list(right)[1:]):
        for name, value in right.items():
            value = value * (name != wrong)
            if name.endswith(".pb"):
                onnx.save_tensor(numpy_helper.from_array(value), tmp_path / "dump" / name)
            else:
                np.save(tmp_path / "dump" / name, value)
        check("--dump", "dump", code=FAIL if wrong else PASS)


def test_outputs_whose_names_are_numbered_from_one(exactq, save, check, dump):
    tail = "output_1 = Identity(t1) output_2 = Identity(t2)"
    model, x = layers(save, 2, 16, tail=tail, result="uint8[] output_1, uint8[] output_2")
    exactq("vectors", "model.onnx", "-o", "golden")
    check("--dump", "golden/test_data_set_0", code=PASS)
    named = {name: value_of(name, model, x) for name in ("output_1", "output_2")}
    check(*dump(t0=x, **named), code=PASS)


def test_outputs_whose_names_are_numbered_in_another_order(exactq, save, check, dump):
    tail = "output_1 = Identity(t1) output_0 = Identity(t2)"
    model, x = layers(save, 2, 16, tail=tail, result="uint8[] output_1, uint8[] output_0")
    exactq("run", "model.onnx", "--output-dir", "own", "--all-tensors")
    check("--dump", "own", code=PASS)
    first, second = value_of("t1", model, x), value_of("t2", model, x)
    check(*dump(t0=x, output_1=first, output_0=second), code=PASS)
    check(*dump(t0=x, output_0=first, output_1=second), code=OPEN)


def test_a_name_that_looks_like_a_number_is_a_name(save, check, dump):
    tail = '"output.1" = Identity(t1) aux = Identity(t2)'
    model, x = layers(save, 2, 16, tail=tail, result='uint8[] "output.1", uint8[] aux')
    first, second = value_of("t1", model, x), value_of("t2", model, x)
    check(*dump(t0=x, output_1=first, aux=second), code=PASS)


def test_an_average_of_a_mask_is_a_quantity(save, check, dump):
    model = save(
        """g (bool[1, 1, 64] t0) => (uint8[1, 1, 62] y) {
            f = Cast<to = 1>(t0) mean = AveragePool<kernel_shape = [3]>(f)
            y = QuantizeLinear(mean, s) }""",
        s=np.float32(0.01),
    )
    x = np.random.default_rng(0).random((1, 1, 64)) < 0.5
    check(*dump(t0=x, y=raised(value_of("y", model, x), 1)), code=PASS)
