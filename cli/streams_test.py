"""Where rule 5 of the meaning rounds a residual stream, and where it does not."""

import json
import os
import random
import subprocess
from fractions import Fraction

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from cli.testing.files import parse

WIDTH = 8
STEP = np.float32(0.03)
WEIGHT_STEP = np.float32(0.0021)
WEIGHTS = np.random.default_rng(0).integers(-127, 128, (WIDTH, WIDTH)).astype(np.int8)
CODES = np.random.default_rng(1).integers(-128, 128, (WIDTH, WIDTH)).astype(np.int8)


class Net:
    """A model of square matrices, from the codes x."""

    def __init__(self):
        self.nodes, self.constants = [], []
        self.x = self.dq("x")

    def op(self, op_type, *inputs, outputs=1, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        made = [f"t{len(self.nodes)}" + "_" * i for i in range(outputs)]
        self.nodes.append(helper.make_node(op_type, names, made, **attributes))
        return made[0] if outputs == 1 else made

    def constant(self, value):
        array = np.asarray(value, np.float32 if type(value) is float else None)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def q(self, x):
        return self.op("QuantizeLinear", x, STEP, np.int8(0))

    def dq(self, codes):
        return self.op("DequantizeLinear", codes, STEP, np.int8(0))

    def qdq(self, x):
        return self.dq(self.q(x))

    def weights_only(self, x):
        return self.op("MatMul", x, self.op("DequantizeLinear", WEIGHTS, WEIGHT_STEP))

    def inputs_only(self, x):
        return self.weights_only(self.qdq(x))

    def static(self, x):
        return self.qdq(self.inputs_only(x))

    def dynamic(self, x):
        codes, scale, zero = self.op("DynamicQuantizeLinear", x, outputs=3)
        sums = self.op("Cast", self.op("MatMulInteger", codes, WEIGHTS, zero), to=1)
        return self.op("Mul", sums, self.op("Mul", scale, WEIGHT_STEP))

    def relu(self, x):
        return self.op("Relu", x)

    def fused(self, x):
        return self.op("LayerNormalization", x, np.ones(WIDTH, np.float32))

    def written_out(self, x):
        mean = self.op("ReduceMean", x, [-1])
        variance = self.op("ReduceMean", self.op("Pow", self.op("Sub", x, mean), 2.0), [-1])
        factor = self.op("Reciprocal", self.op("Sqrt", self.op("Add", variance, 1e-5)))
        shift = self.op("Sub", 0.1, self.op("Mul", mean, factor))
        return self.op("Add", self.op("Mul", x, factor), shift)

    def gelu(self, x):
        inner = self.op("Add", x, self.op("Mul", self.op("Pow", x, 3.0), 0.044715))
        return self.op("Mul", x, self.op("Add", self.op("Tanh", inner), 1.0))

    def silu(self, x):
        return self.op("Mul", x, self.op("Sigmoid", x))

    def save(self, folder, *outputs):
        shape = [WIDTH, WIDTH]
        ports = [helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, shape) for y in outputs]
        x = helper.make_tensor_value_info("x", onnx.TensorProto.INT8, shape)
        graph = helper.make_graph(self.nodes, "net", [x], ports, self.constants)
        opsets = [helper.make_opsetid("", 21)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), folder / "m.onnx")
        np.save(folder / "x.npy", CODES)


def stream(depth, product=Net.static, between=Net.relu, is_pre_norm=False):
    """The model, its sums and its output."""
    net, sums = Net(), []
    x = net.x
    for _ in range(depth):
        sums.append(net.op("Add", x, product(net, between(net, x) if is_pre_norm else x)))
        x = sums[-1] if is_pre_norm else between(net, sums[-1])
    return net, sums, x


def run(exactq, *options, model="m.onnx", folder="all"):
    exactq("run", model, "--input", "x.npy", "--format", "npy", "--output-dir", folder, *options)


def stored_floats(exactq, tmp_path, folder="all"):
    run(exactq, "--all-tensors", folder=folder)
    files = (tmp_path / folder).glob("t*.npy")
    return {path.stem for path in files if np.load(path).dtype == np.float32}


def exact(array):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(array, float))


def to_float32(x):
    def nearest(value):
        guess = np.float32(value)
        around = [guess, *np.nextafter(guess, np.float32([-np.inf, np.inf]))]
        return min(around, key=lambda y: (abs(Fraction(float(y)) - value), y.view(np.int32) & 1))

    return np.vectorize(nearest, otypes=[np.float32])(x)


@pytest.mark.parametrize("engine", ["kernels", "oracle"])
def test_each_sum_of_a_stream_is_rounded_once(exactq, tmp_path, engine):
    net, _, y = stream(5, Net.inputs_only)
    net.save(tmp_path, y)
    run(exactq, "--engine", engine)

    def expected(rounds):
        x = exact(CODES) * exact(STEP)
        for block in range(5):
            quotient = x / exact(STEP)
            if rounds and block > 0:
                quotient = exact(to_float32(quotient))
            codes = np.vectorize(round)(quotient).clip(-128, 127)
            x = x + exact(codes @ WEIGHTS.astype(int)) * exact(STEP) * exact(WEIGHT_STEP)
            x = np.maximum(exact(to_float32(x)) if rounds else x, 0)
        return to_float32(x)

    assert np.array_equal(np.load(tmp_path / "all/output_0.npy"), expected(rounds=True))
    assert not np.array_equal(expected(rounds=True), expected(rounds=False))


@pytest.mark.parametrize("product", [Net.static, Net.inputs_only, Net.dynamic, Net.weights_only])
@pytest.mark.parametrize("between", [Net.relu, Net.fused, Net.written_out])
@pytest.mark.parametrize("is_pre_norm", [False, True])
def test_regions_do_not_grow_with_depth(exactq, tmp_path, product, between, is_pre_norm):
    def largest_region(depth):
        net, _, y = stream(depth, product, between, is_pre_norm)
        net.save(tmp_path, y)
        report = json.loads(exactq("verify", "m.onnx", "--strict", "--json", "-").stdout)
        assert report["verdict"] == "proved"
        return max(len(region["nodes"]) for region in report["regions"])

    assert largest_region(9) == largest_region(3)


def residual_block(net, x, _mask, before_q):
    biased = net.op("Add", net.weights_only(net.qdq(net.relu(net.weights_only(x)))), 0.3)
    return net.qdq(before_q(net, net.op("Add", x, biased)))


def masked_twice(net, x, mask):
    scores = net.op("Add", net.op("Add", net.op("MatMul", x, x), mask), net.op("Neg", mask))
    return net.qdq(net.op("Add", x, net.op("MatMul", net.qdq(net.op("Softmax", scores)), x)))


def chain_of_adds(net, x, _mask):
    total = x
    for _ in range(4):
        total = net.op("Add", total, net.static(x))
    return net.qdq(total)


def skip_from_a_bias(net, x, _mask):
    start = net.relu(net.op("Add", net.weights_only(x), 0.3))
    return net.qdq(net.op("Add", start, net.inputs_only(start)))


def skip_by_shape_alone(net, x, _mask):
    total = net.op("Add", x, net.static(x))
    zeros = net.op("ConstantOfShape", net.op("Shape", total))
    return net.qdq(net.op("Add", zeros, net.static(total)))


def ending_in(before_q):
    return pytest.param(lambda *given: residual_block(*given, before_q), id=before_q.__name__)


@pytest.mark.parametrize(
    "block",
    [
        *map(ending_in, [Net.relu, Net.fused, Net.written_out, Net.gelu, Net.silu]),
        masked_twice,
        chain_of_adds,
        skip_from_a_bias,
        skip_by_shape_alone,
    ],
)
def test_nothing_is_rounded_if_each_residual_sum_passes_a_q(exactq, tmp_path, block):
    net = Net()
    x, mask = net.x, net.relu(net.x)
    for _ in range(3):
        x = block(net, x, mask)
    net.save(tmp_path, x)
    assert stored_floats(exactq, tmp_path) == {x}


def sums_by_the_rule(nodes):
    """Follows every path, as the rule's words do."""
    above, through, around = {"x": {"x"}}, {"x": set()}, {"x": {"x"}}
    skips = set()
    for node in nodes:
        y, terms = node.output[0], [x for x in node.input if x in above]
        if not terms:
            continue
        above[y] = {y}.union(*(above[x] for x in terms))
        through[y] = set().union(*(through[x] for x in terms))
        around[y] = {y}.union(*(around[x] for x in terms))
        if node.op_type == "MatMul":
            through[y] = above[y] - {y}
        if node.op_type in ("MatMul", "QuantizeLinear"):
            around[y] = {y}
        if node.op_type in ("Add", "Sub", "Sum"):
            pairs = [(a, b) for i, a in enumerate(terms) for j, b in enumerate(terms) if i != j]
            skips |= {(start, y) for a, b in pairs for start in around[a] & through[b]}
    return {start for start, _ in skips} & {end for _, end in skips}


def test_random_wirings_follow_the_words_of_the_rule(exactq, tmp_path):
    rounded = kept = 0
    for seed in range(25):
        choose, net, sums = random.Random(seed), Net(), set()
        values = [net.x]
        for _ in range(16):
            a, b, c = (choose.choice(values[-4:]) for _ in range(3))
            # A last term that is real keeps the sum real, unless the rule rounds it.
            real = choose.choice([net.static, net.qdq])(b)
            op, *terms = choose.choice([("Add", a), ("Sub", a), ("Sum", a, c), ("Max", a)])
            values.append(net.op(op, *terms, real))
            sums |= {values[-1]}
            values.append(choose.choice([net.relu, net.relu, net.qdq])(values[-1]))
            del values[-choose.choice([1, 2])]
        net.save(tmp_path, net.qdq(net.op("Concat", net.op("Max", *values), axis=0)))
        expected = sums_by_the_rule(net.nodes)
        assert stored_floats(exactq, tmp_path, str(seed)) & sums == expected, seed
        rounded, kept = rounded + len(expected), kept + len(sums - expected)
    assert min(rounded, kept) > 50


def test_layers_that_are_cut_out_keep_their_bits(exactq, tmp_path):
    net, _, y = stream(4, Net.static, Net.written_out)
    net.save(tmp_path, y)
    run(exactq, "--all-tensors")
    exactq("vectors", "m.onnx", "--input", "x.npy", "-o", "golden")
    layers = list((tmp_path / "golden/layers").iterdir())
    assert len(layers) > 8
    for layer in layers:
        alone = onnx.load_tensor(layer / "test_data_set_0/output_0.pb")
        whole = np.load(tmp_path / f"all/{alone.name}.npy")
        assert np.array_equal(numpy_helper.to_array(alone), whole)


def test_a_piece_of_several_regions_keeps_the_roundings_inside_it(exactq, tmp_path):
    net, _, y = stream(6, between=Net.fused)
    net.save(tmp_path, y)
    for name in stored_floats(exactq, tmp_path) - {y}:
        (tmp_path / f"all/{name}.npy").unlink()
    (tmp_path / "all/output_0.npy").unlink()
    right = np.load(tmp_path / f"all/{y}.npy")
    np.save(tmp_path / f"all/{y}.npy", right + 9)
    exactq("check", "m.onnx", "--dump", "all", "--witness", "witness", code=1)
    alone = onnx.load_tensor(next(tmp_path.glob("witness/*/test_data_set_0/output_0.pb")))
    assert np.array_equal(numpy_helper.to_array(alone), right)


def test_a_product_of_what_codes_select_keeps_its_bits_in_an_export(exactq, tmp_path):
    net = Net()
    codes = net.static(net.x)
    chosen = net.op("Where", net.op("Greater", codes, 0.1), codes, 0.7)
    net.save(tmp_path, net.weights_only(net.op("Tanh", chosen)))
    exactq("rewrite", "m.onnx", "--target", "exact", "-o", "exact.onnx")
    run(exactq)
    run(exactq, model="exact.onnx", folder="exact")
    assert np.array_equal(*(np.load(tmp_path / f"{x}/output_0.npy") for x in ("all", "exact")))


STREAM = """g (uint8[8, 8] x) => (float[8, 8] y)
    <float s = {0.1}, float t = {0.37}, uint8 z = {128}, int8[8, 8] codes = {%s}> {
  w = DequantizeLinear(codes, s) a = DequantizeLinear(x, s, z) %s
  b = DequantizeLinear(q, t, z) m = MatMul(b, w) sum = Add(first, m)
  r = QuantizeLinear(sum, t, z) c = DequantizeLinear(r, t, z) n = MatMul(c, w) y = Add(sum, n)
}"""


@pytest.mark.parametrize(
    "start",
    [
        "first = MatMul(a, w) q = QuantizeLinear(first, t, z)",
        """h = Tanh(a) p = QuantizeLinear(h, s, z) first = DequantizeLinear(p, s, z)
           q = QuantizeLinear(a, t, z)""",
    ],
)
def test_an_export_rounds_the_sums_that_the_model_does(exactq, tmp_path, start):
    codes = ", ".join(str(i * 37 % 11 - 5) for i in range(64))
    onnx.save(parse(STREAM % (codes, start)), tmp_path / "m.onnx")
    arguments = [os.environ["EXACTQ"], "rewrite", "m.onnx", "-o", "out.onnx", "--target", "exact"]
    if subprocess.run(arguments, cwd=tmp_path, capture_output=True).returncode == 3:
        assert "Tanh" in start and not (tmp_path / "out.onnx").exists()
        return
    np.save(tmp_path / "x.npy", np.uint8(np.arange(64) * 53 % 256).reshape(8, 8))
    for name in "m", "out":
        exactq("run", f"{name}.onnx", "--input", "x.npy", "--output-dir", name, "--format", "npy")
    assert np.array_equal(*(np.load(tmp_path / name / "output_0.npy") for name in ("m", "out")))
