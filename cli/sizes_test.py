"""The sizes that commands choose where a model's are symbolic, and those that --shape gives."""

import json

import onnx
import pytest

from cli.testing.files import parse

CONSTANTS = "float s = {0.5}, uint8 z = {3}"


@pytest.fixture
def save(tmp_path):
    """Saves a model whose nodes make `y` from the real tensor `r`, which is the input `x`."""

    def write(inputs, nodes, constants=""):
        constants = ", ".join(filter(None, [CONSTANTS, constants]))
        model = parse(f"""m ({inputs}) => (uint8[] q) <{constants}> {{
          r = DequantizeLinear(x, s, z)
          {nodes}
          q = QuantizeLinear(y, s, z)
        }}""")
        for port in model.graph.input:
            for size in port.type.tensor_type.shape.dim:
                if size.dim_param:
                    size.dim_param = size.dim_param.replace("_plus_", " + ")
        onnx.save(model, tmp_path / "m.onnx")

    return write


@pytest.fixture
def sizes(exactq):
    def chosen(*shapes):
        options = [word for shape in shapes for word in ("--shape", shape)]
        report = exactq("run", "m.onnx", *options, "--output-dir", "out", "--json", "-")
        return json.loads(report.stdout)["sizes"]

    return chosen


def test_chosen_sizes_are_unequal_and_named_by_every_command(save, sizes, exactq):
    save("uint8[N, 3, H, W] x", "y = Relu(r)")
    chosen = sizes()
    assert 1 < chosen["N"] < 8 < chosen["H"] < chosen["W"]
    named = "at H={H}, N={N}, W={W}".format(**chosen)
    assert named in exactq("verify", "m.onnx").stdout.splitlines()[1]
    assert named in exactq("run", "m.onnx", "--output-dir", "more").stdout
    assert named in exactq("bench", "m.onnx", "--seconds", 0.01).stdout
    assert named in exactq("vectors", "m.onnx", "-o", "golden").stdout


def test_one_word_for_the_batch_and_the_sides_names_no_size(save, sizes):
    save("uint8[dynamic, 3, dynamic, dynamic] x", "y = Relu(r)")
    chosen = sizes()
    assert chosen["x[0]"] < 8 < chosen["x[2]"] < chosen["x[3]"]


@pytest.mark.parametrize(
    ("inputs", "nodes", "constants", "holds"),
    [
        (
            "uint8[N, 1, T] x",
            "y = MaxPool<kernel_shape=[400], strides=[160]>(r)",
            "",
            lambda N, T: N > 1 and T >= 560,
        ),
        (
            "uint8[1, 1, T] x",
            "y = MaxPool<kernel_shape=[41], pads=[20, 20]>(r)",
            "",
            lambda T: T > 41,
        ),
        (
            "uint8[N, T] x",
            "y = Reshape(r, to)",
            "int64[3] to = {0, -1, 32}",
            lambda N, T: N > 1 and T % 32 == 0,
        ),
        (
            "uint8[A, T] x, float[B, U] w",
            "y = Add(r, w)",
            "",
            lambda A, B, T, U: A == B > 1 and T == U > 1,
        ),
        ("uint8[N, 6] x", "y = Reshape(r, to)", "int64[2] to = {1, 6}", lambda N: N == 1),
        (
            "uint8[N, C, H, W] x",
            "y = Reshape(r, to)",
            "int64[4] to = {0, 3, 0, 0}",
            lambda N, C, H, W: C == 3 and min(N, H, W) > 1,
        ),
        (
            "uint8[N, T] x",
            "n = Shape<start=1>(x) p = Slice(table, zero, n) y = Add(r, p)",
            "float[6] table = {1, 2, 3, 4, 5, 6}, int64[1] zero = {0}",
            lambda N, T: N > 1 and 1 < T <= 6,
        ),
    ],
)
def test_the_model_takes_the_chosen_sizes(save, sizes, inputs, nodes, constants, holds):
    save(inputs, nodes, constants)
    chosen = sizes()
    assert holds(**chosen), chosen


@pytest.mark.parametrize("total", ["past + 1", "past + length"])
def test_a_name_may_be_a_formula(save, sizes, total):
    spelled = total.replace(" + ", "_plus_")
    save(
        f"uint8[1, length] x, float[1, past] cache, float[1, {spelled}] mask",
        "all = Concat<axis=1>(cache, r) y = Mul(all, mask)",
    )
    chosen = sizes()
    assert chosen[total] == chosen["past"] + chosen["length"] and chosen["past"] > 1
    assert sizes("past=7", "length=1") == {"past": 7, "length": 1, total: 8}
    assert sizes("mask=1,9", "length=1") == {"past": 8, "length": 1, total: 9}
    assert sizes(f"{total}=5", "length=1")["past"] == 4


def test_shape_takes_symbols_and_sizes_without_a_name(save, sizes):
    save("uint8[N, ?, W] x", "y = Relu(r)")
    assert sizes("W=5", "x[1]=4", "N=1") == {"N": 1, "x[1]": 4, "W": 5}


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (["depth=4"], "the inputs of m.onnx are: x [N, W, W + 1]"),
        (["W=4,4"], "W is one size"),
        (["W=4", "W=5"], "W is given as both 4 and 5"),
        (["W=4", "x=1,5,6"], "W is given as 4, but input x has shape [1, 5, 6]"),
        (["x=1,4,5", "x=1,5,6"], "input x is given with two shapes"),
        (["W=4", "W + 1=9"], "W + 1 is given as 9, which conflicts"),
    ],
)
def test_a_bad_shape_is_explained(save, exactq, shapes, message):
    save("uint8[N, W, W_plus_1] x", "y = Relu(r)")
    options = [word for shape in shapes for word in ("--shape", shape)]
    assert message in exactq("verify", "m.onnx", *options, code=2).stderr


def test_sizes_that_no_search_finds_are_asked_for(save, exactq):
    save("uint8[A, B] x", "y = Reshape(r, to)", "int64[2] to = {4099, 4111}")
    assert "give them with --shape" in exactq("verify", "m.onnx", code=2).stderr


@pytest.mark.parametrize("strict", [[], ["--strict"]])
def test_verify_does_not_pass_a_float_model(exactq, tmp_path, strict):
    onnx.save(parse("m (float[2] x) => (float[2] y) { y = Relu(x) }"), tmp_path / "m.onnx")
    said = exactq("verify", "m.onnx", *strict, code=3).stdout.splitlines()
    assert said[:2] == ["undecided: m.onnx", "  Judged 0 of 0 regions."]


def test_verify_does_not_pass_an_empty_batch(save, exactq):
    save("uint8[n, 4] x", "y = Relu(r)")
    assert "Judged 0 of 1 region" in exactq("verify", "m.onnx", "--shape", "n=0", code=3).stdout


def test_verify_judges_a_model_of_integers_alone(exactq, tmp_path):
    onnx.save(parse("m (uint8[2] x) => (uint8[2] y) { y = Max(x, x) }"), tmp_path / "m.onnx")
    assert "Judged 1 of 1 region." in exactq("verify", "m.onnx").stdout


def test_verify_judges_the_regions_beside_one_without_a_meaning(save, exactq):
    save(
        "uint8[4] x",
        "d = Sub(r, r) e = Div(d, d) c = QuantizeLinear(e, s, z) y = DequantizeLinear(c, s, z)",
    )
    report = json.loads(exactq("verify", "m.onnx", "--json", "-", code=3).stdout)
    assert (report["scope"]["judged"], report["scope"]["regions"]) == (1, 2)


def test_an_export_is_written_though_small_sizes_leave_no_rows(save, exactq):
    nodes = """cut = Slice(r, three, end, axis) codes = QuantizeLinear(cut, s, z)
        rows = DequantizeLinear(codes, s, z) weights = DequantizeLinear(w, s)
        sums = MatMul(rows, weights) y = Add(sums, b)"""
    constants = """int64[1] three = {3}, int64[1] end = {9999}, int64[1] axis = {1},
        int8[2, 2] w = {1, 2, 3, 4}, float[2] b = {1, 2}"""
    save("uint8[1, T, 2] x", nodes, constants)
    assert "2 of 2 regions lowered" in exactq("rewrite", "m.onnx", "-o", "out.onnx").stdout


def test_a_fixed_output_of_a_symbolic_broadcast_is_exported(save, exactq):
    nodes = """e = DequantizeLinear(u, s, z) low = Less(r, s) picked = Where(low, r, e)
        rows = Reshape(picked, shape) weights = DequantizeLinear(w, s)
        c = DequantizeLinear(v, s, z) y = Gemm(rows, weights, c)"""
    constants = "int64[2] shape = {4, 2}, int8[2, 1] w = {1, 2}"
    save("uint8[2, 2, 2] x, uint8[N, 2, 1] u, uint8 v", nodes, constants)
    done = exactq("rewrite", "m.onnx", "-o", "out.onnx", "--target", "exact")
    assert "2 of 2 regions lowered" in done.stdout


@pytest.mark.parametrize(
    "broadcast", ["a = Add(r, c)", "a = Mul(r, c)", "low = Less(r, s) a = Where(low, r, c)"]
)
@pytest.mark.parametrize("then", ["y = Flatten<axis = 0>(a)", "y = ReduceSum(a, first)"])
def test_a_symbolic_axis_that_is_broadcast_and_then_moved_stays(save, exactq, broadcast, then):
    save("uint8[N, 3] x", f"{broadcast} {then}", "float[2, 1] c = {1, 1}, int64[1] first = {0}")
    command = ("rewrite", "m.onnx", "-o", "out.onnx", "--target", "exact", "--strict")
    assert "beside a broadcast" in exactq(*command, code=3).stdout
    exactq(*command, "--shape", "N=2")


@pytest.mark.parametrize(
    "move, constant",
    [
        ("y = Gather(r, c)", "int64[2, 1] c = {0, -1}"),
        ("y = Expand(r, c)", "int64[3] c = {1, 2, 3}"),
    ],
)
def test_a_move_that_only_reshapes_at_the_chosen_size_stays(save, exactq, move, constant):
    save("uint8[N, 3] x", move, constant)
    command = ("rewrite", "m.onnx", "-o", "out.onnx", "--target", "exact", "--strict")
    assert "depends on a symbolic size" in exactq(*command, code=3).stdout
    exactq(*command, "--shape", "N=2")


def test_a_minimum_that_small_sizes_leave_empty_stays(save, exactq):
    nodes = """codes = Slice(x, three, end) cut = DequantizeLinear(codes, fine, z)
        y = ReduceMin(cut)"""
    save("uint8[T] x", nodes, "int64[1] three = {3}, int64[1] end = {9999}, float fine = {0.1}")
    assert "no elements" in exactq("rewrite", "m.onnx", "-o", "out.onnx", code=3).stdout
