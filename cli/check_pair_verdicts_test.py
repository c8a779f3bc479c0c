"""Pairs that invite a false verdict: each differs, or does not, in a way that is easily lost."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from cli.testing.files import parse

RANDOM = np.random.default_rng(0)
CONSTANTS = {
    **{f"s{n}": np.float32(n / 1000) for n in (10, 20, 30, 62, 100, 200, 300, 500, 550)},
    **{f"u{n}": np.uint8(n) for n in (0, 1, 3, 77, 128, 133, 200)},
    **{f"f{n}": np.float32(n) for n in (0, 1, 2, 3, 255)},
    **{f"w{n}": np.int32(n) for n in (0, 1, 100, 255)},
    **{f"l{n}": np.int64([n]) for n in (0, 1, 2, 4, 8)},
    **{"head": np.int64([0, 0, -1, 0, 0, 0]), "tail": np.int64([0, 0, 0, 0, 0, -1])},
    **{"short": np.zeros(255, np.uint8), "labels": np.uint8([3, 7]), "others": np.uint8([3, 8])},
    **{"eye": np.eye(2, dtype=np.uint8), "tokens": np.arange(256) * 37 % 251},
    "swap": np.int64([1, 0]),
    "mixed": np.uint8(np.arange(256) * 37 % 251),
    **{"unit": np.float32(1), "rare": np.uint8(np.arange(256) != 77)},
}
CODES, FLOATS = "uint8[1, 2, 8] x", "float[1, 2, 8] x"
REAL = "real = DequantizeLinear(x, s100, u128) "
MASK = "truth = Greater(x, u133) mask = Cast<to = 2>(truth) "
INVERTED = "truth = Greater(x, u133) turned = Cast<to = 2>(truth) mask = Sub(u1, turned) "
ABOVE = REAL + "truth = Greater(real, s550) "
BEST = "best = ArgMax<axis = 1>(x) "
PROBABILITIES = (
    REAL
    + """p = Sigmoid(real) q = QuantizeLinear(p, s10, u0)
    moved = Transpose<perm = [0, 2, 1]>(q) back = DequantizeLinear(moved, s10, u0)
    most = ReduceMax(back, l2) """
)
TOKEN = "i = Cast<to = 7>(q) token = Gather(tokens, i) y = Cast<to = 2>(token)"
LABEL = "best = ArgMax<axis = 1>(middle) y = Cast<to = 2>(best)"
SKIP = "both = Add(real, middle) y = QuantizeLinear(both, s100, u128)"
SUM = REAL + "turned = Neg(real) kept = Relu(turned) sum = Add(real, kept) "
ROUNDED = "codes = QuantizeLinear(sum, s62, u128) middle = DequantizeLinear(codes, s62, u128) "
DIFFERENCE = """left = Slice(middle, l0, l4, l2) right = Slice(middle, l4, l8, l2)
    gap = Sub(left, right) y = QuantizeLinear(gap, s10, u128)"""
CAST_FIRST = """steps = Div(v, s500) whole = Round(steps) moved = Add(whole, f3)
    wide = Cast<to = 6>(moved) kept = Clip(wide, w0, w255) y = Cast<to = 2>(kept)"""


def maximum(first, second):
    return f"""a = Slice(x, {first}) b = Slice(x, {second}) most = Max(a, b)
        real = DequantizeLinear(most, s100, u3) y = QuantizeLinear(real, s200, u0)"""


def crop(pads, quantize="y = QuantizeLinear(v, s100, u3)"):
    return f"v = Pad(x, {pads}, f1) {quantize}"


def save(path, inputs, body, outputs="uint8[a, b, c] y", **constants):
    model = parse(f"model ({inputs}) => ({outputs}) {{ {body} }}")
    used = {name for node in model.graph.node for name in node.input}
    constants |= CONSTANTS
    for name in sorted(used & constants.keys()):
        model.graph.initializer.append(numpy_helper.from_array(np.array(constants[name]), name))
    onnx.save(model, path)
    return path


def save_pair(folder, inputs, own, other):
    return save(folder / "a.onnx", inputs, own), save(folder / "b.onnx", inputs, other)


def report(exactq, *arguments, code=0):
    return json.loads(exactq("check", *arguments, "--json", "-", code=code).stdout)


WRONG = {
    "other-slices": (
        CODES,
        maximum("l0, l8, l2, l2", "l1, l8, l2, l2"),
        maximum("l0, l4, l2", "l4, l8, l2"),
    ),
    "other-crop": (FLOATS, crop("head"), crop("tail")),
    "inverted-mask": (CODES, ABOVE + "y = Cast<to = 2>(truth)", INVERTED + "y = Identity(mask)"),
    "mask-through-floats": (
        CODES,
        ABOVE + "f = Cast<to = 1>(truth) y = QuantizeLinear(f, unit, u3)",
        INVERTED + "y = Add(mask, u3)",
    ),
    "mask-added-to-codes": (
        CODES,
        ABOVE + "mask = Cast<to = 2>(truth) low = Min(x, u200) y = Add(low, mask)",
        "y = Min(x, u200)",
    ),
    "index-through-floats": (
        CODES,
        BEST + "f = Cast<to = 1>(best) y = Cast<to = 2>(f)",
        "best = ArgMin<axis = 1>(x) f = Cast<to = 1>(best) y = Cast<to = 2>(f)",
    ),
    "other-label": (CODES, BEST + "y = Gather(labels, best)", BEST + "y = Gather(others, best)"),
    "mask-by-rounding": (
        CODES,
        REAL + "p = Sigmoid(real) r = Round(p) y = Cast<to = 2>(r)",
        REAL + "p = Sigmoid(real) r = Round(p) n = Sub(f1, r) y = Cast<to = 2>(n)",
    ),
    "mask-of-quantized-probabilities": (
        CODES,
        PROBABILITIES + "r = Round(most) y = Cast<to = 2>(r)",
        PROBABILITIES + "r = Floor(most) y = Cast<to = 2>(r)",
    ),
    "label-that-is-cast-to-a-float": (
        CODES,
        BEST + "l = Gather(labels, best) f = Cast<to = 1>(l) y = Cast<to = 2>(f)",
        BEST + "l = Gather(others, best) f = Cast<to = 1>(l) y = Cast<to = 2>(f)",
    ),
    "label-from-a-table-of-floats": (
        CODES,
        BEST + "t = Cast<to = 1>(labels) l = Gather(t, best) y = Cast<to = 2>(l)",
        BEST + "t = Cast<to = 1>(others) l = Gather(t, best) y = Cast<to = 2>(l)",
    ),
    "one-hot": (
        CODES,
        "best = ArgMax<axis = 1, keepdims = 0>(x) y = Gather(eye, best)",
        "best = ArgMin<axis = 1, keepdims = 0>(x) y = Gather(eye, best)",
    ),
    "token-by-codes": (
        CODES,
        REAL + "q = QuantizeLinear(real, s200, u3) " + TOKEN,
        REAL + "low = QuantizeLinear(real, s200, u3) q = Add(low, u1) " + TOKEN,
    ),
    "offset-that-the-label-hides": (
        CODES,
        REAL + "sum = Neg(real) " + ROUNDED + LABEL,
        REAL + "turned = Neg(real) sum = Add(turned, s300) " + ROUNDED + LABEL,
    ),
    "rows-swapped-in-a-faint-branch": (
        CODES,
        REAL + "sum = Sigmoid(real) " + ROUNDED + SKIP,
        REAL + "rows = Gather<axis = 1>(real, swap) sum = Sigmoid(rows) " + ROUNDED + SKIP,
    ),
    "narrow-index": (
        CODES,
        "row = Div(x, u3) i = Cast<to = 7>(row) y = Gather(mixed, i)",
        "third = Div(x, u3) row = Add(third, u1) i = Cast<to = 7>(row) y = Gather(mixed, i)",
    ),
    "cast-before-clip": (
        FLOATS,
        "y = QuantizeLinear(x, s500, u3)",
        "v = Identity(x) " + CAST_FIRST,
    ),
    "cast-before-clip-inside": (
        FLOATS,
        "v = Mul(x, f2) y = QuantizeLinear(v, s500, u3)",
        "v = Mul(x, f2) " + CAST_FIRST,
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_pair_is_refuted(exactq, tmp_path, name):
    exactq("check", *save_pair(tmp_path, *WRONG[name]), "--witness", "found", code=1)
    exactq("replay", "found")


RIGHT = {
    "mask": (CODES, ABOVE + "y = Cast<to = 2>(truth)", MASK + "y = Identity(mask)"),
    "same-crop": (
        FLOATS,
        crop("head"),
        crop(
            "head",
            "q = Div(v, s100) r = Round(q) m = Add(r, f3) c = Clip(m, f0, f255) "
            "y = Cast<to = 2>(c)",
        ),
    ),
    "offset-after-the-product": (
        CODES,
        "w = Cast<to = 6>(x) a = Add(w, w1) b = Mul(a, w100) y = Cast<to = 2>(b)",
        "w = Cast<to = 6>(x) a = Mul(w, w100) b = Add(a, w100) y = Cast<to = 2>(b)",
    ),
    "operands-swapped": (
        FLOATS,
        "v = Mul(x, f3) y = QuantizeLinear(v, s500, u3)",
        "v = Mul(f3, x) y = QuantizeLinear(v, s500, u3)",
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_pair_is_proved(exactq, tmp_path, name):
    exactq("check", *save_pair(tmp_path, *RIGHT[name]), "--max-ulp", 0)


POOL = "most = MaxPool<kernel_shape = [2], strides = [2]>(middle) "
TURN = "Transpose<perm = [0, 2, 1]>"
GATE = "gate = Sigmoid({}) y = QuantizeLinear(gate, s10, u0)"
MEAN = "mean = ReduceMean({}, l2) y = QuantizeLinear(mean, s100, u3)"
NOT_WRONG = {
    "fusion-before-a-difference": (
        CODES,
        SUM + ROUNDED + DIFFERENCE,
        SUM + "middle = Identity(sum) " + DIFFERENCE,
    ),
    "negated-condition": (
        CODES,
        "truth = Greater(x, u133) y = Where(truth, x, u3)",
        "truth = LessOrEqual(x, u133) y = Where(truth, u3, x)",
    ),
    "relu-after-the-pool": (
        CODES,
        REAL + "sum = Relu(real) " + ROUNDED + POOL + "y = QuantizeLinear(most, s100, u3)",
        REAL
        + "sum = Identity(real) "
        + ROUNDED
        + POOL
        + "r = Relu(most) y = QuantizeLinear(r, s100, u3)",
    ),
    "relu-after-the-q-of-a-small-head": (
        CODES,
        REAL + "sum = Relu(real) " + ROUNDED + MEAN.format("middle"),
        REAL + "sum = Identity(real) " + ROUNDED + "r = Relu(middle) " + MEAN.format("r"),
    ),
    "transpose-after-the-softmax": (
        "uint8[1, 8, 8] x",
        REAL + f"t = {TURN}(real) sum = Softmax<axis = 2>(t) " + ROUNDED + GATE.format("middle"),
        REAL
        + "sum = Softmax<axis = 1>(real) "
        + ROUNDED
        + f"t = {TURN}(middle) "
        + GATE.format("t"),
    ),
    "cast-of-a-bounded-float": (
        FLOATS,
        "v = Sigmoid(x) y = QuantizeLinear(v, s500, u3)",
        "v = Sigmoid(x) " + CAST_FIRST,
    ),
}


@pytest.mark.parametrize("name", NOT_WRONG)
def test_a_right_pair_is_not_refuted(exactq, tmp_path, name):
    exactq("check", *save_pair(tmp_path, *NOT_WRONG[name]), code=3)


COPY = "y = QuantizeLinear(real, s200, u0)"
PARTIAL = {
    "table": "i = Cast<to = 7>(x) zero = Gather(short, i) c = Add(x, zero) ",
    "table-at-one-code": """i = Cast<to = 7>(x) one = Gather(rare, i) low = Sub(one, u1)
        j = Cast<to = 7>(low) zero = Gather(short, j) c = Add(x, zero) """,
    "scale": """d = Sub(x, u77) f = Cast<to = 1>(d) s = ReduceMax<keepdims = 0>(f)
        r = DequantizeLinear(x, s) nothing = Mul(r, f0) zero = QuantizeLinear(nothing, unit, u0)
        c = Add(x, zero) """,
}


@pytest.mark.parametrize("name", PARTIAL)
@pytest.mark.parametrize("is_last", [False, True])
def test_a_lowering_that_may_have_no_meaning_is_not_proved(exactq, tmp_path, name, is_last):
    own = "real = DequantizeLinear(x, s100, u128) " + COPY
    other = PARTIAL[name] + own.replace("(x,", "(c,")
    if is_last:
        own = own.replace("y =", "q =") + " y = Max(q, u3)"
        other = PARTIAL[name] + own.replace("y = Max(q, u3)", "p = Add(q, zero) y = Max(p, u3)")
    paths = save_pair(tmp_path, "uint8[1, 1, 1] x", own, other)
    # The end of a code is tried. A single code between the ends is only not ruled out.
    done = exactq("check", *paths, "--witness", "found", code=1 if name == "table" else 3)
    assert "no meaning" in done.stdout


def test_an_index_that_both_models_take_on_trust_is_proved(exactq, tmp_path):
    path = save(tmp_path / "a.onnx", "int32[1, 2, 8] x", "y = Gather(rare, x)")
    exactq("check", path, path, "--max-ulp", 0)


def test_outputs_pair_by_name_where_they_can(exactq, tmp_path):
    def model(path, names, scales):
        steps = zip(names, scales, strict=True)
        body = " ".join(f"{name} = QuantizeLinear(real, {scale}, u128)" for name, scale in steps)
        ports = ", ".join(f"uint8[1, 2, 8] {name}" for name in names)
        return save(tmp_path / path, CODES, REAL + body, ports)

    own = model("a.onnx", ["boxes", "scores", "count"], ["s200", "s300", "s500"])
    names = ["scores", "boxes", "count_1"]
    exactq("check", own, model("b.onnx", names, ["s200", "s300", "s500"]), code=1)
    exactq("check", own, model("c.onnx", names, ["s300", "s200", "s500"]))


def test_inputs_pair_by_name_where_they_can(exactq, tmp_path):
    def model(path, names, operands):
        ports = ", ".join(f"uint8[1, 2, 8] {name}" for name in names)
        return save(tmp_path / path, ports, "d = Sub({}, {}) y = Add(d, {})".format(*operands))

    own = model("a.onnx", "pqr", "pqr")
    exactq("check", own, model("b.onnx", "qpt", "qpt"), code=1)
    exactq("check", own, model("c.onnx", "qpt", "pqt"))


def test_the_errors_of_two_names_for_one_output_do_not_add_up(exactq, tmp_path):
    ports = "uint8[1, 2, 8] y, uint8[1, 2, 8] z"
    own = save(tmp_path / "a.onnx", CODES, "y = Min(x, u200) z = Identity(y)", ports)
    other = "low = Min(x, u200) y = Add(low, u1) z = Add(y, u1)"
    exactq("check", own, save(tmp_path / "b.onnx", CODES, other, ports), code=1)


def pool(path, shape, kind="Max"):
    body = REAL + f"pooled = Global{kind}Pool(real) y = QuantizeLinear(pooled, s200, u128)"
    return save(path, f"uint8[{shape}] x", body, "uint8[a, b, c, d] y")


def test_both_models_get_the_same_realistic_sizes(exactq, tmp_path):
    def scope(shape, *options):
        return report(exactq, own, pool(tmp_path / "b.onnx", shape), *options)["scope"]

    own = pool(tmp_path / "a.onnx", "N, 3, H, W")
    exactq("check", own, pool(tmp_path / "b.onnx", "N, 3, H, W", "Average"), code=1)
    assert scope("1, 3, 5, 7")["sizes"] == {"N": 1, "H": 5, "W": 7}
    renamed = scope("batch, 3, height, width", "--shape", "height=9")
    assert renamed["sizes"]["H"] == 9
    assert (renamed["judged"], renamed["regions"]) == (1, 1)
    square = scope("N, 3, side, side")["sizes"]
    assert square["H"] == square["W"] > 1
    exactq("check", own, pool(tmp_path / "b.onnx", "1, 3, 5, 7"), "--shape", "H=6", code=2)


def test_outputs_with_no_element_prove_nothing(exactq, tmp_path):
    path = save(tmp_path / "a.onnx", "uint8[0, 2, 8] x", REAL + COPY)
    assert report(exactq, path, path, code=3)["scope"]["judged"] == 0


def test_a_region_with_no_meaning_leaves_the_others_judged(exactq, tmp_path):
    body = REAL + COPY + " zero = Sub(x, x) z = Div(x, zero)"
    path = save(tmp_path / "a.onnx", CODES, body, "uint8[1, 2, 8] y, uint8[1, 2, 8] z")
    regions = report(exactq, path, path, code=3)["regions"]
    assert {each["output"]: each["verdict"] for each in regions} == {
        "y": "proved",
        "zero": "undecided",
        "z": "undecided",
    }


def dynamic_layers(path, scale=0.0005):
    def layer(name, codes, weights):
        return f"""{name}_sums = MatMulInteger({codes}, {weights}, {codes}_zero, wz)
            {name}_floats = Cast<to = 1>({name}_sums)
            {name}_scale = Mul({codes}_scale, {weights}_scale)
            {name}_product = Mul({name}_floats, {name}_scale) {name} = Add(bias, {name}_product) """

    body = (
        "p, p_scale, p_zero = DynamicQuantizeLinear(x) "
        + layer("a", "p", "first")
        + layer("b", "p", "second")
        + "gate = Relu(a) h = Mul(gate, b) q, q_scale, q_zero = DynamicQuantizeLinear(h) "
        + layer("y", "q", "first")
    )
    first, second = np.random.default_rng(0).integers(-127, 128, (2, 8, 8), np.int8)
    constants = {"first": first, "second": second, "wz": np.int8(0)}
    constants |= {"first_scale": np.float32(scale), "second_scale": np.float32(0.001)}
    return save(path, FLOATS, body, "float[1, 2, 8] y", bias=np.float32(first[0]) / 99, **constants)


def fused_by_onnx_runtime(path, saved):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(saved)
    onnxruntime.InferenceSession(path, options)
    operators = {node.op_type for node in onnx.load(saved).graph.node}
    assert {"DynamicQuantizeMatMul", "MatMulIntegerToFloat"} <= operators
    return saved


def test_a_fusion_of_dynamic_products_is_proved_with_what_it_is_allowed(exactq, tmp_path):
    own = dynamic_layers(tmp_path / "a.onnx")
    fused = fused_by_onnx_runtime(own, tmp_path / "b.onnx")
    assert "1 ULP at each float rounding" in exactq("check", own, fused).stdout
    exactq("check", own, fused, "--max-ulp", 0, code=3)
    other = fused_by_onnx_runtime(dynamic_layers(tmp_path / "c.onnx", 0.0006), tmp_path / "d.onnx")
    exactq("check", own, other, code=1)


def test_doubt_about_a_float_stays_before_its_dynamic_quantization(exactq, tmp_path):
    rest = """codes, scale, zero = DynamicQuantizeLinear(v)
        real = DequantizeLinear(codes, scale, zero) y = QuantizeLinear(real, s200, u128)"""
    paths = save_pair(tmp_path, FLOATS, "v = Div(x, f2) " + rest, "v = Mul(x, s500) " + rest)
    regions = report(exactq, *paths, code=3)["regions"]
    assert [each["output"] for each in regions if each["verdict"] != "proved"] == ["v"]


def test_a_large_constant_does_not_stop_a_proof(exactq, tmp_path):
    body = REAL + "sum = Add(real, places) y = QuantizeLinear(sum, s62, u128)"
    places = np.float32(RANDOM.normal(0, 1, (1, 197, 256)))
    path = save(tmp_path / "a.onnx", "uint8[1, 197, 256] x", body, places=places)
    exactq("check", path, path, "--max-ulp", 0)


def test_a_tensor_that_equals_an_earlier_one_by_chance_keeps_its_own_pair(exactq, tmp_path):
    body = """a = DequantizeLinear(x, s10, u128) b = Softmax(a) T0 = QuantizeLinear(b, s20, u0)
        c = Cast<to = 6>(T0) d = Mod(c, three) e = Cast<to = 1>(d) f = Mul(e, s20)
        T1 = QuantizeLinear(f, s100, u128) g = DequantizeLinear(T1, s100, u128) h = Pow(g, f3)
        T2 = QuantizeLinear(h, f255, u128) i = DequantizeLinear(T2, f255, u128)
        y = QuantizeLinear(i, f255, u3)"""
    outputs = "int32[a, b, c] d, uint8[a, b, c] y"
    paths = [
        save(
            tmp_path / f"{n}.onnx",
            CODES,
            body.replace(" T", f" {n}").replace("(T", f"({n}"),
            outputs,
            three=np.int32(3),
        )
        for n in "TU"
    ]
    exactq("check", *paths, "--max-ulp", 0)


def test_a_size_or_a_label_gets_no_step(exactq, tmp_path):
    size = "shape = Shape(x) size = Cast<to = 6>(shape) "
    for own, other, output in [
        (size + "y = Identity(size)", size + "y = Add(size, w1)", "int32[3] y"),
        (BEST + "y = Gather(rows, best)", BEST + "y = Gather(turned, best)", "int32[a, b, c, d] y"),
    ]:
        tables = {"rows": np.int32([[0], [1]]), "turned": np.int32([[1], [0]])}
        a = save(tmp_path / "a.onnx", CODES, own, output, **tables)
        exactq("check", a, save(tmp_path / "b.onnx", CODES, other, output, **tables), code=1)


def test_padding_on_the_other_side_shows_at_odd_sizes(exactq, tmp_path):
    pool = 'y = MaxPool<kernel_shape = [2, 2], strides = [2, 2], auto_pad = "SAME_{}">(x)'
    upper, lower = (
        save(
            tmp_path / f"{side}.onnx",
            "uint8[1, 1, H, W] x",
            pool.format(side),
            "uint8[a, b, c, d] y",
        )
        for side in ("UPPER", "LOWER")
    )
    assert report(exactq, upper, lower, code=1)["scope"]["sizes"]["H"] % 2 == 1
    exactq("check", upper, lower, "--shape", "x=1,1,8,8")
    exactq("check", upper, upper)


def test_padding_on_the_other_side_shows_at_an_even_length(exactq, tmp_path):
    pool = 'y = MaxPool<kernel_shape = [3], strides = [2], auto_pad = "SAME_{}">(x)'
    pair = save_pair(tmp_path, "uint8[1, 1, L] x", pool.format("UPPER"), pool.format("LOWER"))
    assert report(exactq, *pair, code=1)["scope"]["sizes"]["L"] % 2 == 0


def test_inputs_that_pair_by_order_are_named(exactq, tmp_path):
    own = save(tmp_path / "a.onnx", "uint8[1, 1, 4] p, uint8[1, 1, 4] q", "y = Sub(p, q)")
    other = save(tmp_path / "b.onnx", "uint8[1, 1, 4] q0, uint8[1, 1, 4] p0", "y = Sub(p0, q0)")
    assert "p with q0, q with p0" in exactq("check", own, other, code=1).stdout


def test_outputs_that_agree_only_at_even_sizes_are_not_proved(exactq, tmp_path):
    image = "y = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = {}>(x)"
    paths = [
        save(tmp_path / f"{n}.onnx", "uint8[1, 1, H, W] x", image.format(n), "uint8[a, b, c, d] y")
        for n in (0, 1)
    ]
    assert "At other sizes" in exactq("check", *paths, code=3).stdout


def test_the_originals_own_overflow_does_not_refute_a_fusion(exactq, tmp_path):
    steps = """mean = ReduceMean(x, l2) c = Sub(x, mean) square = Mul(c, c)
        v = ReduceMean(square, l2) padded = Add(v, s10) spread = Sqrt(padded) n = Div(c, spread) """
    fused = "n = LayerNormalization<epsilon = 0.01>(x, ones) "
    quantize = "y = QuantizeLinear(n, s100, u128)"
    own = save(tmp_path / "a.onnx", FLOATS, steps + quantize)
    other = save(tmp_path / "b.onnx", FLOATS, fused + quantize, ones=np.ones(8, np.float32))
    exactq("check", own, other, code=3)


@pytest.mark.parametrize("zero", ["u133", "other"])
def test_the_witness_of_dynamic_codes_replays(exactq, tmp_path, zero):
    body = """real = DequantizeLinear(x, s100, {}) q, s, z = DynamicQuantizeLinear(real)
        back = DequantizeLinear(q, s, z) y = QuantizeLinear(back, s200, u128)"""
    own = save(tmp_path / "a.onnx", CODES, body.format("u128"))
    other = save(tmp_path / "b.onnx", CODES, body.format(zero), other=np.uint8(127))
    exactq("check", own, other, "--max-ulp", 0, "--witness", "found", code=1)
    exactq("replay", "found")
