"""Both exports pass ONNX's full checker, and keep their bounds when ONNX Runtime runs them."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper, parser

ROOT = Path(__file__).parents[2]
CASES = sorted((ROOT / "corpus").rglob("model.*"))
DIGITS = ROOT / "examples/digits"
NORMALIZING = {"Softmax", "LogSoftmax", "LayerNormalization", "InstanceNormalization"}
INTEGER_TYPES = {
    code for name, code in onnx.TensorProto.DataType.items() if "INT" in name or name == "BOOL"
}
TARGETS = ["exact", "qlinear"]


def exactq(*arguments, code=0):
    command = [os.environ["EXACTQ"], *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def rewrite(model, export, *options):
    command = [os.environ["EXACTQ"], "rewrite", model, "-o", export, "--json", "-", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    is_lowered = any(each["lowered"] for each in report["regions"])
    assert (done.returncode, export.exists()) == ((0, True) if is_lowered else (3, False)), report
    return report


def exact_tensors(model, folder, *inputs):
    """The inputs and every stored tensor of the original, by name."""
    exactq("run", model, "--engine", "oracle", "--all-tensors", "--output-dir", folder, *inputs)
    return {tensor.name: tensor for tensor in map(onnx.load_tensor, folder.glob("*.pb"))}


def region_errors(export, names, exact):
    """Runs each region of the export on the original's exact tensors. Gives its largest error."""
    model = onnx.load(export)
    graph = model.graph
    del graph.output[:]
    made = [name for node in graph.node for name in node.output if name in names]
    for node in graph.node:
        node.output[:] = [name + "/cut" if name in names else name for name in node.output]
    for name in made:
        graph.input.append(helper.make_tensor_value_info(name, exact[name].data_type, None))
        graph.node.append(helper.make_node("Cast", [name + "/cut"], [name + "/wide"], to=7))
        graph.output.append(helper.make_tensor_value_info(name + "/wide", 7, None))
    # NumPy has no integers narrower than a byte, so those go in as constants.
    narrow = [port for port in graph.input if port.type.tensor_type.elem_type > 13]
    for port in narrow:
        graph.initializer.append(exact[port.name])
        graph.input.remove(port)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = {port.name: numpy_helper.to_array(exact[port.name]) for port in graph.input}
    errors = {}
    for name, actual in zip(made, session.run(None, feeds), strict=True):
        expected = numpy_helper.to_array(exact[name]).astype(np.int64)
        assert actual.shape == expected.shape, name
        errors[name] = np.abs(actual - expected).max(initial=0)
    return errors


def check_export(model, target, folder, *runs):
    """Each of `runs` is a list of options that choose inputs. Returns the report."""
    export = folder / f"{target}.onnx"
    report = rewrite(model, export, "--target", target)
    if not export.exists():
        return report
    onnx.checker.check_model(export, full_check=True)
    bounds = {each["output"]: each["bound_ulp"] for each in report["regions"] if each["lowered"]}
    assert max(bounds.values(), default=0) <= TARGETS.index(target)
    for number, inputs in enumerate(runs if bounds else []):
        exact = exact_tensors(model, folder / f"{target}-{number}", *inputs)
        codes = {each["output"] for each in report["regions"]} & {
            name for name, tensor in exact.items() if tensor.data_type in INTEGER_TYPES
        }
        errors = region_errors(export, codes, exact)
        assert {name: errors[name] for name in bounds if errors[name] > bounds[name]} == {}
    return report


def refused(report):
    return [each for each in report["regions"] if not each["lowered"] and not each["boundary"]]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.parent.name)
def test_corpus(case, target, tmp_path):
    runs = [["--input-dir", each] for each in sorted(case.parent.glob("test_data_set_*"))]
    report = check_export(case, target, tmp_path, *runs)
    for region in refused(report):
        assert (
            NORMALIZING & set(region["operators"])
            or "only at run time" in region["reason"]
            or "output is a float" in region["reason"]
        )
    if report["output"]:
        original, export = onnx.load(case).graph, onnx.load(report["output"]).graph
        assert (export.input, export.output) == (original.input, original.output)


@pytest.mark.parametrize("target", TARGETS)
def test_digits(target, tmp_path):
    runs = [["--input", DIGITS / "input.npy"], ["--seed", 1]]
    assert refused(check_export(DIGITS / "model.onnx", target, tmp_path, *runs)) == []
    operators = {node.op_type for node in onnx.load(tmp_path / f"{target}.onnx").graph.node}
    assert not operators & {"Conv", "Gemm", "MatMul"}
    assert ("QLinearConv" in operators) == (target == "qlinear")


def save(folder, shape, body, codes="int8", opset=21):
    """A model from the real `x` to the real `r`, with the weights `w` and `m` and the bias `b`."""
    model = parser.parse_model(f"""<ir_version: 10, opset_import: ["": {opset}]>
    g ({codes}[{shape}] input) => ({codes}[?,?,?,?] y)
      <float s = {{0.0371}}, {codes} z = {{3}}, float ws = {{0.0013}}, float ys = {{0.0213}}> {{
      x = DequantizeLinear(input, s, z)
      w = DequantizeLinear(filters, ws)
      m = DequantizeLinear(matrix, ws)
      {body}
      y = QuantizeLinear(r, ys, z)
    }}""")
    random = np.random.default_rng(0)
    for name, values in {
        "filters": random.integers(-128, 128, (4, 4, 3, 3), np.int8),
        "matrix": random.integers(-128, 128, (4, 4), np.int8),
        "b": random.normal(size=4).astype(np.float32),
    }.items():
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def operators_of(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def ints(name, *values):
    return f"{name} = Constant<value = int64[{len(values)}] {{{','.join(map(str, values))}}}>()\n"


CONV = "c = Conv<pads = [1, 1, 1, 1]>(x, w, b)\n"
IMAGES = {
    "same-padding": 'r = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, w, b)',
    "transposed": "r = ConvTranspose<strides = [2, 3], pads = [0, 1, 0, 3]>(x, w, b)",
    "silu": CONV + "g = Sigmoid(c) r = Mul(c, g)",
    "gelu": CONV + "r = Gelu(c)",
    "tanh": CONV + "r = Tanh(c)",
    "exp": CONV + "r = Exp(c)",
    "hard-swish": CONV + "r = HardSwish(c)",
    "leaky": CONV + "r = LeakyRelu(c)",
    "residual": CONV + "a = Add(c, x) r = Relu(a)",
    "wide-pool": CONV + "r = MaxPool<kernel_shape = [2, 3], strides = [2, 1]>(c)",
    "average": "r = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(x)",
    "dense": "t = Transpose<perm = [0, 2, 3, 1]>(x) p = MatMul(t, m) r = Add(p, b)",
    "own-shape": "t = Transpose<perm = [0, 1, 3, 2]>(x) k = Shape(x) r = Reshape(t, k)",
    "doubled": 'k = Constant<value = float[4] {1, 1, 2, 2}>() r = Resize(x, "", k)',
    "split": "p, q = Split<axis = 1, num_outputs = 2>(x) r = Div(q, p)",
    "padded": ints("k", 0, 0, 1, 2, 0, 0, 0, 1) + "r = Pad(x, k, s)",
    "last-row": ints("k", -1) + "r = Gather<axis = 2>(x, k)",
}


@pytest.mark.parametrize(
    "codes, target", [("int8", "exact"), ("int8", "qlinear"), ("uint16", "exact")]
)
@pytest.mark.parametrize("name", IMAGES)
def test_symbolic_sizes_stay_symbolic(name, codes, target, tmp_path):
    model = save(tmp_path, "n,4,h,w", IMAGES[name], codes=codes)
    runs = [["--shape", "input=1,4,6,7"], ["--shape", "input=5,4,9,4"]]
    assert refused(check_export(model, target, tmp_path, *runs)) == []
    assert "DequantizeLinear" not in operators_of(tmp_path / f"{target}.onnx")


@pytest.mark.parametrize(
    "body",
    [
        "r = GlobalAveragePool(x)",
        ints("k", 2) + "r = ReduceSum(x, k)",
        ints("i", 0) + ints("j", 100) + "r = Slice(x, i, j)",
    ],
)
def test_a_lowering_that_follows_a_size_needs_it_fixed(body, tmp_path):
    model, export = save(tmp_path, "n,4,h,w", body), tmp_path / "out.onnx"
    assert "--shape" in refused(rewrite(model, export))[0]["reason"]
    assert refused(rewrite(model, export, "--shape", "input=2,4,5,5")) == []
    sizes = onnx.load(export).graph.input[0].type.tensor_type.shape.dim
    assert [size.dim_value for size in sizes] == [2, 4, 5, 5]


LAST = ints("last", 3) + "n = Shape(x) width = Gather(n, last)\n"
# Each is lowered, or not; and right at every size if it is.
SIZED = {
    "triangle": (False, "t = Trilu(x) r = Conv(t, w, b)"),
    "padded-average": (
        False,
        "r = AveragePool<kernel_shape = [2, 2], strides = [2, 2], pads = [0, 0, 1, 1]>(x)",
    ),
    "average-with-pads": (
        True,
        "r = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1>(x)",
    ),
    "ceil-maximum": (
        True,
        "r = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(x)",
    ),
    "global-maximum": (True, "r = GlobalMaxPool(x)"),
    "scaled-by-width": (False, LAST + "f = Cast<to = 1>(width) r = Div(x, f)"),
    "first-rows": (False, ints("i", 0) + ints("j", 500) + ints("k", 2) + "r = Slice(x, i, j, k)"),
    "crop-that-keeps-the-length": (
        False,
        "roi = Constant<value = float[8] {0, 0, 0, 0, 1, 1, 0.999, 1}>() "
        "by = Constant<value = float[4] {1, 1, 1, 1}>() "
        'r = Resize<coordinate_transformation_mode = "tf_crop_and_resize">(x, roi, by)',
    ),
    "fixed-target": (False, ints("k", 2, 4, 96, 128) + 'r = Resize(x, "", "", k)'),
    "shifted-then-padded": (
        False,
        ints("k", 0, 0, 0, 0, 0, 0, 1, 1) + "a = Add(x, s) r = Pad(a, k)",
    ),
    "border-in-a-sum": (
        False,
        ints("k", 0, 0, 1, 1, 0, 0, 1, 1) + "p = Pad(x, k, s) q = Pad(x, k) r = Sub(p, q)",
    ),
    "own-transpose": (
        False,
        ints("k", 0, 0, -1, 1)
        + "t = Reshape(x, k) u = Transpose<perm = [0, 1, 3, 2]>(t) r = MatMul(u, t)",
    ),
    "channels-from-shape": (
        True,
        ints("i", 0)
        + ints("j", 1)
        + ints("k", -1, 1, 1)
        + "g = GlobalMaxPool(x) n = Shape(x) first = Slice(n, i, j) "
        + "to = Concat<axis = 0>(first, k) "
        + "t = Reshape(g, to) u = Transpose<perm = [0, 2, 3, 1]>(t) r = MatMul(u, m)",
    ),
}


@pytest.mark.parametrize("name", SIZED)
def test_an_export_holds_at_sizes_that_it_was_not_made_at(name, tmp_path):
    is_lowered, body = SIZED[name]
    sizes = ["1,4,3,3", "3,4,8,5", "1,4,501,4"]
    runs = [["--shape", f"input={each}"] for each in sizes]
    report = check_export(save(tmp_path, "n,4,h,w", body), "exact", tmp_path, *runs)
    assert (refused(report) == []) == is_lowered, refused(report)


def save_text(folder, text):
    onnx.save(
        parser.parse_model('<ir_version: 10, opset_import: ["": 21]>' + text), folder / "m.onnx"
    )
    return folder / "m.onnx"


@pytest.mark.parametrize("other", ["u = DequantizeLinear(v, s)", "u = Identity(same)"])
def test_a_symbolic_axis_may_be_broadcast(other, tmp_path):
    model = save_text(
        tmp_path,
        f"""g (int8[n] x, int8[k] v) => (int8[?] y)
          <float s = {{0.5}}, float[3] same = {{1, 1, 1}}> {{
          r = DequantizeLinear(x, s) {other} a = Add(r, u)
          y = QuantizeLinear<output_dtype = 3>(a, s)
        }}""",
    )
    runs = [["--shape", "n=1", "--shape", "k=3"], ["--shape", "n=3", "--shape", "k=1"]]
    assert refused(check_export(model, "exact", tmp_path, *runs)) == []


def test_an_average_needs_its_channels_fixed(tmp_path):
    model = save(tmp_path, "1,c,4,4", "r = AveragePool<kernel_shape = [2, 2]>(x)")
    assert "--shape" in refused(rewrite(model, tmp_path / "out.onnx"))[0]["reason"]


def test_a_size_that_the_model_pins_is_no_obstacle(tmp_path):
    model = save(
        tmp_path,
        "n,c,4,4",
        ints("k", 1, 4, 4, 4) + "c = Conv<pads = [1, 1, 1, 1]>(x, w) r = Reshape(c, k)",
    )
    report = check_export(model, "exact", tmp_path, [])
    assert refused(report) == []
    assert report["scope"]["sizes"] == {"n": 1, "c": 4} and report["scope"]["every_size"]


@pytest.mark.parametrize("shape", ["d,d,d,d", "1,d,d,d"])
def test_a_name_that_is_pinned_on_one_axis_is_free_on_others(tmp_path, shape):
    model = save(tmp_path, shape, "c = Conv<pads = [1, 1, 1, 1]>(x, w) r = GlobalAveragePool(c)")
    report = check_export(model, "exact", tmp_path, ["--shape", "input=1,4,8,9"])
    assert len(refused(report)) == 1


def test_strict_wants_no_float_arithmetic_outside_the_regions(tmp_path):
    model = save_text(
        tmp_path,
        """g (float[4] x) => (uint8[4] y) <float s = {0.5}> {
          e = Exp(x) q = QuantizeLinear(e, s) d = DequantizeLinear(q, s)
          r = Neg(d) y = QuantizeLinear(r, s)
        }""",
    )
    assert (
        "e (Exp)"
        in exactq("rewrite", model, "-o", tmp_path / "out.onnx", "--strict", code=3).stdout
    )
    assert rewrite(model, tmp_path / "out.onnx")["float_nodes"] == ["e (Exp)"]


def test_a_node_whose_scales_underflow_is_not_left_unchanged(tmp_path):
    model = save_text(
        tmp_path,
        """g (uint8[64, 2] x) => (uint8[64, 2] y)
          <float a = {1e-25}, float b = {1e-22}, float c = {1}, uint8 z = {128},
           uint8[2, 2] w = {0, 255, 7, 200}> {
          y = QLinearMatMul(x, a, z, w, b, z, c, z)
        }""",
    )
    tiny = onnx.load(model)
    tiny.graph.initializer[2].float_data[0] = 2e-45
    onnx.save(tiny, model)
    report = check_export(model, "qlinear", tmp_path, [])
    assert (report["regions"][0]["method"], report["float_nodes"]) == ("qlinear", [])


def test_an_old_opset_is_raised(tmp_path):
    body = "p = Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1], value = 0.5>(x) c = Conv(p, w, b)"
    model = save(tmp_path, "1,4,5,5", body + " r = Clip<max = 1.5>(c)", opset=10)
    assert refused(check_export(model, "exact", tmp_path, [])) == []


def test_rules_are_chosen_by_operator_type(tmp_path):
    model, export = DIGITS / "model.onnx", tmp_path / "out.onnx"
    rewrite(model, export, "--skip", "conv")
    assert {"Conv", "Gemm"} & operators_of(export) == {"Conv"}
    rewrite(model, export, "--only", "CONV,relu")
    assert {"Conv", "Gemm"} & operators_of(export) == {"Gemm"}
    assert "MaxPool" in exactq("rewrite", model, "-o", export, "--only", "Pool", code=2).stderr


def test_strict_writes_nothing_if_a_region_stays(tmp_path):
    model, export = save(tmp_path, "1,4,5,5", "r = Softmax(x)"), tmp_path / "out.onnx"
    assert "Softmax" in exactq("rewrite", model, "-o", export, "--strict", code=3).stdout
    assert not export.exists()
    done = exactq("rewrite", DIGITS / "model.onnx", "-o", export, "--strict")
    assert "per region, never end to end" in done.stdout


def test_the_input_is_never_overwritten(tmp_path):
    model, weights, link = tmp_path / "model.onnx", tmp_path / "weights", tmp_path / "link"
    onnx.save(
        onnx.load(DIGITS / "model.onnx"), model, save_as_external_data=True, location="weights"
    )
    link.symlink_to(model)
    before = model.read_bytes(), weights.read_bytes()
    for path in model, weights, link:
        assert "never overwritten" in exactq("rewrite", model, "-o", path, code=2).stderr
        exactq("rewrite", model, "-o", tmp_path / "out.onnx", "--json", path, code=2)
    assert (model.read_bytes(), weights.read_bytes()) == before
