"""Lowerings as other compilers write them. ONNX Runtime runs both sides to say which are right."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from cli.testing.files import parse

RANDOM = np.random.default_rng(0)
W = RANDOM.integers(-60, 61, (3, 4, 3, 3), np.int8)
BIAS = RANDOM.integers(-3000, 3000, 3, np.int32)
XS, WS, YS = np.float32([0.021, 0.004, 0.043])
RATIO = float(XS) * float(WS) / float(YS)
CONSTANTS = {
    **{"xs": XS, "ws": WS, "ys": YS, "bs": XS * WS, "inverse": 1 / XS, "ratio": np.float32(RATIO)},
    **{"xz": np.uint8(121), "yz": np.uint8(97), "wz": np.int8(0), "signed_xz": np.int8(-7)},
    **{"w": W, "b": BIAS, "bias": BIAS[:, None, None], "pads": [0, 0, 1, 1] * 2},
    **{"float_w": np.float32(W), "float_b": np.float32(BIAS), "multiplier": round(RATIO * 2**39)},
    **{"pixel_w": W[:, :, :1, :1], "matrix": W[:, :, 0, 0], "columns": W[:, :, 0, 0].T},
    **{"flat": [1, 4, 36], "image": [1, 3, 6, 6], "shift": np.uint64(39), "lift": 1024 << 39},
    **{"doubled": np.float32([1, 1, 2, 2]), "doubled_last": np.float32([1, 2, 2, 1])},
    **{"uneven": np.float32([1, 1, 1.25, 1.75]), "floor": np.float32(-1.454)},
    "relu_table": np.maximum(np.arange(256, dtype=np.uint8), 121),
    "folded_bias": np.int32(BIAS - 121 * W.sum((1, 2, 3), int))[:, None, None],
    **{"unit": 2**39, "half_unit": 2**38, "half": np.float32(0.5), "ceiling": 132 * XS},
    **{f"f{value}": np.float32(value) for value in (0, 97, 121, 255)},
    **{f"i{value}": np.int64(value) for value in (0, 97, 128, 129, 255, 1024)},
}


def to_codes(value, kind="i", zero=97):
    return (
        f" moved = Add({value}, {kind}{zero}) kept = Clip(moved, {kind}0, {kind}255)"
        " y = Cast<to = 2>(kept)"
    )


def rounded(value, zero=97):
    return f" whole = Round({value})" + to_codes("whole", "f", zero)


def qdq(middle):
    return f"""real = DequantizeLinear(x, xs, xz) {middle} y = QuantizeLinear(result, ys, yz)"""


def conv(weights, pads):
    return qdq(f"""filters = DequantizeLinear({weights}, ws) offsets = DequantizeLinear(b, bs)
        result = Conv<pads = {[pads] * 4}>(real, filters, offsets)""")


def on_matrices(product):
    return f"{product} sums = Add(product, bias) {IN_FLOATS}" + rounded("scaled")


CONV, PIXELS = conv("w", 1), conv("pixel_w", 0)
QUANTIZE = "y = QuantizeLinear(floats, xs, xz)"
SIGMOID = qdq("result = Sigmoid(real)")
PADDED = "padded = Pad(x, pads, xz) "
QLINEAR = "y = QLinearConv(padded, xs, xz, w, ws, wz, ys, yz, b)"
SUMS = "product = ConvInteger<pads = [1, 1, 1, 1]>(x, w, xz) sums = Add(product, bias) "
WIDE = SUMS + "wide = Cast<to = 7>(sums) fixed = Mul(wide, multiplier) "
IN_FLOATS = "as_floats = Cast<to = 1>(sums) scaled = Mul(as_floats, ratio) "
CENTRED = "as_floats = Cast<to = 1>(x) centred = Sub(as_floats, f121) "
FOLDED = "sums = Add(product, folded_bias) " + IN_FLOATS + rounded("scaled")
SIGNED = "signed = QuantizeLinear(floats, xs, signed_xz) wide = Cast<to = 7>(signed) "
ROWS = "last = Transpose<perm = [0, 2, 3, 1]>(x) rows = MatMulInteger(last, columns, xz) "

RIGHT = {
    "pad-before-conv": (CONV, PADDED + QLINEAR),
    "zero-point-in-bias": (CONV, PADDED + "product = ConvInteger(padded, w) " + FOLDED),
    "float-conv-of-codes": (
        CONV,
        CENTRED + "sums = Conv<pads = [1, 1, 1, 1]>(centred, float_w, float_b) "
        "scaled = Mul(sums, ratio)" + rounded("scaled"),
    ),
    "shift": (
        CONV,
        WIDE
        + """up = Add(fixed, half_unit) lifted = Add(up, lift) bits = Cast<to = 13>(lifted)
        shifted = BitShift<direction = "RIGHT">(bits, shift) back = Cast<to = 7>(shifted)
        whole = Sub(back, i1024)"""
        + to_codes("whole"),
    ),
    "floor-by-remainder": (
        CONV,
        WIDE + "up = Add(fixed, half_unit) rest = Mod(up, unit) even = Sub(up, rest) "
        "whole = Div(even, unit)" + to_codes("whole"),
    ),
    "ties-away-by-sign": (
        CONV,
        WIDE + "sign = Sign(fixed) nudge = Mul(sign, half_unit) away = Add(fixed, nudge) "
        "whole = Div(away, unit)" + to_codes("whole"),
    ),
    "ties-away-in-floats": (
        CONV,
        SUMS
        + IN_FLOATS
        + "below = Less(scaled, f0) up = Add(scaled, half) down = Sub(scaled, half) "
        "away = Where(below, down, up) whole = Cast<to = 7>(away)" + to_codes("whole"),
    ),
    "pixels-as-rows": (
        PIXELS,
        on_matrices(ROWS + "product = Transpose<perm = [0, 3, 1, 2]>(rows)"),
    ),
    "pixels-as-columns": (
        PIXELS,
        on_matrices(
            "pixels = Reshape(x, flat) wide = MatMulInteger(matrix, pixels, wz, xz) "
            "product = Reshape(wide, image)"
        ),
    ),
    "global-pool-as-window": (
        qdq("result = GlobalAveragePool(real)"),
        qdq("result = AveragePool<kernel_shape = [6, 6]>(real)"),
    ),
    "resize-channels-last": (
        qdq('result = Resize<mode = "linear">(real, "", doubled)'),
        """last = Transpose<perm = [0, 2, 3, 1]>(x) real = DequantizeLinear(last, xs, xz)
        result = Resize<mode = "linear">(real, "", doubled_last)
        codes = QuantizeLinear(result, ys, yz) y = Transpose<perm = [0, 3, 1, 2]>(codes)""",
    ),
    "argmax-channels-last": (
        "best = ArgMax<axis = 1>(x) y = Cast<to = 2>(best)",
        """last = Transpose<perm = [0, 2, 3, 1]>(x) found = ArgMax<axis = 3>(last)
        best = Transpose<perm = [0, 3, 1, 2]>(found) y = Cast<to = 2>(best)""",
    ),
    "clip-before-conv": (
        CONV.replace(
            "result = Conv<pads = [1, 1, 1, 1]>(real,",
            "kept = Relu(real) result = Conv<pads = [1, 1, 1, 1]>(kept,",
        ),
        "wide = Cast<to = 7>(x) kept = Gather(relu_table, wide) padded = Pad(kept, pads, xz) "
        + QLINEAR,
    ),
    "quantize-by-division": (QUANTIZE, "scaled = Div(floats, xs)" + rounded("scaled", 121)),
    "quantize-by-reciprocal": (QUANTIZE, "scaled = Mul(floats, inverse)" + rounded("scaled", 121)),
    "quantize-as-signed": (QUANTIZE, SIGNED + "moved = Add(wide, i128) y = Cast<to = 2>(moved)"),
    "sigmoid-in-floats": (
        SIGMOID,
        CENTRED
        + "real = Mul(centred, xs) result = Sigmoid(real) y = QuantizeLinear(result, ys, yz)",
    ),
}

WRONG = {
    "pad-with-code-zero": (CONV, "padded = Pad(x, pads) " + QLINEAR),
    "zero-point-in-bias-at-borders": (
        CONV,
        "product = ConvInteger<pads = [1, 1, 1, 1]>(x, w) " + FOLDED,
    ),
    "pixels-mirrored": (
        PIXELS,
        on_matrices(ROWS + "product = Transpose<perm = [0, 3, 2, 1]>(rows)"),
    ),
    "quantize-wraps-at-the-top": (
        QUANTIZE,
        SIGNED + "moved = Add(wide, i129) y = Cast<to = 2>(moved)",
    ),
    "quantize-saturates-early": (
        QUANTIZE,
        "kept = Min(floats, ceiling) y = QuantizeLinear(kept, xs, xz)",
    ),
    "sigmoid-mirrored": (
        SIGMOID,
        CENTRED + "real = Mul(centred, xs) turned = Transpose<perm = [0, 1, 3, 2]>(real) "
        "result = Sigmoid(turned) y = QuantizeLinear(result, ys, yz)",
    ),
}


def save(path, body):
    port = "float[1, 4, 6, 6] floats" if "(floats" in body else "uint8[1, 4, 6, 6] x"
    model = parse(f"lowering ({port}) => (uint8[n, c, h, w] y) {{ {body} }}")
    used = {name for node in model.graph.node for name in node.input}
    for name in sorted(used & CONSTANTS.keys()):
        model.graph.initializer.append(numpy_helper.from_array(np.array(CONSTANTS[name]), name))
    onnx.save(model, path)
    return path


def save_pair(folder, bodies):
    return [save(folder / f"{side}.onnx", body) for side, body in zip("ab", bodies, strict=True)]


def distance_on(paths, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    sessions = [onnxruntime.InferenceSession(path, options) for path in paths]
    name = sessions[0].get_inputs()[0].name
    own, other = (np.int32(each.run(None, {name: inputs[name]})[0]) for each in sessions)
    return np.abs(own - other).max()


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_lowering_is_proved(exactq, tmp_path, name):
    paths = save_pair(tmp_path, RIGHT[name])
    codes = np.random.default_rng(1).integers(0, 256, (1, 4, 6, 6), np.uint8)
    assert distance_on(paths, {"x": codes, "floats": np.float32(codes) / 37 - 3}) <= 1
    exactq("check", *paths)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_lowering_is_refuted(exactq, tmp_path, name):
    paths = save_pair(tmp_path, WRONG[name])
    exactq("check", *paths, "--witness", "found", code=1)
    found = numpy_helper.to_array(onnx.load_tensor(tmp_path / "found/test_data_set_0/input_0.pb"))
    assert distance_on(paths, {"x": found, "floats": found}) > 1


def test_a_reciprocal_is_one_step_off_on_a_few_floats(exactq, tmp_path):
    exactq("check", *save_pair(tmp_path, RIGHT["quantize-by-division"]), "--max-ulp", 0)
    paths = save_pair(tmp_path, RIGHT["quantize-by-reciprocal"])
    exactq("check", *paths, "--max-ulp", 0, "--witness", "found", code=1)
    found = numpy_helper.to_array(onnx.load_tensor(tmp_path / "found/test_data_set_0/input_0.pb"))
    assert (np.rint(found / XS) != np.rint(found * CONSTANTS["inverse"])).any()


@pytest.mark.parametrize(
    "body", ["y = Neg(x)", "r = DequantizeLinear(x, s) y = QuantizeLinear(r, s, z)"]
)
def test_what_was_held_fixed_is_named(exactq, tmp_path, body):
    model = parse(f"""fixed (int8[n, 4] codes, int64[2] sizes) => (int8[a, b] y)
        <float s = {{0.5}}, int8 z = {{3}}> {{ x = Reshape(codes, sizes) {body} }}""")
    onnx.save(model, tmp_path / "a.onnx")
    np.save(tmp_path / "sizes.npy", np.int64([2, 2]))
    said = exactq("check", "a.onnx", "a.onnx", "--input", "sizes=sizes.npy").stdout
    assert "at n=1" in said
    assert "Input sizes decides a shape" in said
    assert ("no quantized region" in said) == ("Quantize" not in body)


INDICES = {
    "label": "best = ArgMax<axis = 1>(x) found = Cast<to = 6>(best) place = Add(found, step) "
    "y = Cast<to = 2>(place)",
    "row": "ids = Cast<to = 6>(x) moved = Add(ids, step) place = Div(moved, two) "
    "y = Gather(table, place)",
}


@pytest.mark.parametrize("name", INDICES)
def test_an_index_may_not_be_one_step_off(exactq, tmp_path, name):
    for step in (1, 2):
        model = parse(f"""index (uint8[2, 5] x) => (uint8[a, b] y)
            <int32 step = {{{step}}}, int32 two = {{2}}> {{ {INDICES[name]} }}""")
        table = np.uint8(np.arange(256) * 37 % 251)
        model.graph.initializer.append(numpy_helper.from_array(table, "table"))
        onnx.save(model, tmp_path / f"{step}.onnx")
    exactq("check", "1.onnx", "2.onnx", code=1)


EXPORTED = {
    "interpolation": qdq('result = Resize<mode = "linear">(real, "", uneven)'),
    "clip-before-conv": CONV.replace("(real,", "(kept,").replace(
        "result =", "kept = Clip(real, floor, half) result ="
    ),
    "two-activations": """real = DequantizeLinear(x, xs)
        result = MatMul(real, real) y = QuantizeLinear(result, ys, yz)""",
}


@pytest.mark.parametrize("name", EXPORTED)
def test_an_exact_export_is_proved(exactq, tmp_path, name):
    original = save(tmp_path / "a.onnx", EXPORTED[name])
    exactq("rewrite", original, "--target", "exact", "-o", "b.onnx")
    exactq("check", original, "b.onnx", "--max-ulp", 0)
