"""Every bad file gives exit code 2 and names the cause, in every command, within the limits."""

import io
import os
import pickle
import struct
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from cli.testing.files import (
    FUNCTION,
    WEIGHTS,
    X,
    dense,
    make_external,
    parse,
    run_limited,
    save_pb,
)

MODEL = "case/model.onnx"
TAKE_INPUTS = [
    ["verify", MODEL],
    ["run", MODEL, "--output-dir", "out"],
    ["run", MODEL, "--output-dir", "out", "--engine", "oracle"],
    ["bench", MODEL],
    ["vectors", MODEL, "-o", "out"],
    ["rewrite", MODEL, "-o", "out"],
    ["audit", MODEL],
    ["audit", MODEL, "--fix", "out"],
    ["check", MODEL, MODEL],
    ["check", MODEL, "--dump", "dump"],
    ["check", MODEL, "--runtime", "onnxruntime"],
]
TAKE_CASES = [["replay", "case"], ["shrink", "case", "-o", "out"]]
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 6\n"


@pytest.fixture
def refuses(tmp_path):
    save_pb(tmp_path / "case/test_data_set_0/input_0.pb", X)
    save_pb(tmp_path / "case/test_data_set_0/output_0.pb", X[:, :2])
    save_pb(tmp_path / "dump/y.pb", X[:, :2])
    onnx.save(dense(), tmp_path / "good.onnx")

    def check(commands, cause):
        before = set(tmp_path.rglob("*"))
        for command in commands:
            done = run_limited(tmp_path, *command, needs_the_limit="memory" in cause)
            assert (done.returncode, cause in done.stderr) == (2, True), (command, done.stderr)
            assert set(tmp_path.rglob("*")) == before, command

    return check


def archive(members, method=zipfile.ZIP_STORED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as file:
        for name, contents in members.items():
            file.writestr(name, contents)
    return data.getvalue()


def npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


def npy_declaring(shape, kind="|i1"):
    header = f"{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


def edited(edit):
    model = dense()
    edit(model.graph)
    return model


def with_input(node, index, name):
    return edited(lambda graph: graph.node[node].input.__setitem__(index, name))


def with_weights(**fields):
    tensor = onnx.TensorProto(name="w", data_type=onnx.TensorProto.INT8, **fields)
    return edited(lambda graph: graph.initializer[3].CopyFrom(tensor))


def with_scale(index, value):
    return edited(lambda graph: graph.initializer[index].float_data.__setitem__(0, value))


def with_external(location, **more):
    return edited(lambda graph: make_external(graph.initializer[3], location, **more))


def computing(nodes, constants, kind="int8"):
    return parse(f"g (int8[n, 3] x) => ({kind}[] y) <{constants}> {{ {nodes} }}")


def calling(bodies):
    """Function i has body i, and the graph calls the first."""
    functions = "".join(f"{FUNCTION} f{i} (a) => (b) {{ {body} }}" for i, body in enumerate(bodies))
    return parse("g (int8[2, 3] x) => (int8[2, 3] y) { y = local.f0(x) }" + functions)


def doubling(depth):
    calls = [f"t = local.f{i + 1}(a) b = local.f{i + 1}(t)" for i in range(depth)]
    return calling([*calls, "b = Identity(a)"])


def nested_graphs(depth):
    inner = b""
    for _ in range(depth):
        inner = field(1, field(5, field(6, inner)))
    return field(7, inner)


def field(number, payload):
    """A length-delimited field in protobuf's binary format."""
    length, size = b"", len(payload)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


WHOLE = dense().SerializeToString()
DOUBLINGS = " ".join(f"c{i + 1} = Concat<axis = 0>(c{i}, c{i})" for i in range(40))
BAD_MODELS = {
    "empty": (b"", "is empty"),
    "cut in half": (WHOLE[: len(WHOLE) // 2], "truncated"),
    "cut by a byte": (WHOLE[:-1], "truncated"),
    "zeros": (bytes(1000), "not an ONNX"),
    "text": (b"Entry not found", "not an ONNX"),
    "lfs pointer": (LFS_POINTER, "Git LFS pointer"),
    "tflite": (b"\x1c\0\0\0TFL3" + bytes(100), "TFLite"),
    "pytorch": (archive({"archive/data.pkl": b"\x80\x02}."}), "PyTorch"),
    "old pytorch": (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch"),
    "pickle": (pickle.dumps({"weight": [1]}), "pickle"),
    "zip": (archive({"model.onnx": WHOLE}), "zip archive"),
    "safetensors": (struct.pack("<Q", 8) + b'{"w":{}}', "safetensors"),
    "gguf": (b"GGUF\3\0\0\0", "GGUF"),
    "html": (b"\n<!DOCTYPE html>\n<html></html>", "HTML"),
    "array": (npy(X), "NumPy array"),
    "cycle": (with_input(0, 0, "y"), "cycle"),
    "dangling name": (with_input(2, 1, "nowhere"), "'nowhere' is not defined"),
    "short tensor": (
        with_weights(dims=[3, 2], raw_data=b"12345"),
        "'w': is shorter than its shape",
    ),
    "two tensors of one name": (
        edited(lambda graph: graph.initializer.append(numpy_helper.from_array(-WEIGHTS, "w"))),
        "'w': is defined twice",
    ),
    "short typed tensor": (with_weights(dims=[3, 2], int32_data=[1]), "shorter than its shape"),
    "large and absent": (with_weights(dims=[40000, 50000]), "shorter than its shape"),
    "huge tensor": (with_weights(dims=[1 << 32, 1 << 32]), "past the limit"),
    "negative size": (with_weights(dims=[-3, -2], raw_data=b"123456"), "negative size"),
    "too many axes": (with_weights(dims=[1] * 33, raw_data=b"1"), "rank 33 is past the limit"),
    "zero scale in a DQ": (with_scale(0, 0), "a scale is 0"),
    "zero scale in a Q": (with_scale(1, -0.0), "y (QuantizeLinear): a scale is -0"),
    "NaN scale": (with_scale(1, np.nan), "a scale is nan"),
    "infinite scale": (with_scale(0, np.inf), "a scale is inf"),
    "missing data": (with_external("absent.bin"), "'absent.bin': is missing"),
    "data by ..": (with_external("../good.onnx"), "outside the model's folder"),
    "data by .. later": (with_external("test_data_set_0/../../good.onnx"), "outside the model's"),
    "data past the end": (with_external("model.onnx", offset=1 << 62), "truncated"),
    "data of another length": (with_external("model.onnx", length=1 << 40), "has length"),
    "data in a folder": (with_external("test_data_set_0"), "is a directory"),
    "huge input": (parse("g (int8[100000, 100000] x) => (int8[] y) { y = Abs(x) }"), "the limit"),
    "too many nodes": (field(7, field(1, b"") * (1 << 21)), "nodes, past the limit"),
    "nested graphs": (nested_graphs(2000), "subgraphs are nested past the limit"),
    "recursive function": (calling(["b = local.f1(a)", "b = local.f0(a)"]), "calls itself"),
    "deep functions": (
        calling([*(f"b = local.f{i + 1}(a)" for i in range(70)), "b = Abs(a)"]),
        "nested past the limit",
    ),
    "exponential functions": (doubling(60), "functions expand past the limit"),
    "Expand": (computing("y = Expand(x, s)", "int64[3] s = {2000000000, 1, 3}"), "past the limit"),
    "Expand's table": (
        computing("y = Expand(c, s)", "int8 c = {1}, int64[1] s = {2000000000}"),
        "past the limit",
    ),
    "Expand past the memory": (
        computing(
            "f = Cast<to = 1>(x) y = Expand(f, s)", "int64[4] s = {18000, 18000, 2, 3}", "float"
        ),
        "MiB of memory",
    ),
    "Tile": (computing("y = Tile(x, r)", "int64[2] r = {100000, 100000}"), "past the limit"),
    "Pad": (computing("y = Pad(x, p)", "int64[4] p = {0, 0, 99999, 99999}"), "past the limit"),
    "Resize": (computing("y = Resize(x, , s)", "float[2] s = {1e9, 1e9}"), "limit"),
    "window": (
        computing(
            "r = Reshape(x, s) y = MaxPool<kernel_shape = [1000000000], pads = [999999999, 0]>(r)",
            "int64[3] s = {1, 1, -1}",
        ),
        "past the limit",
    ),
    "ConstantOfShape": (
        computing("y = ConstantOfShape(s)", "int64[2] s = {40000, 40000}", "float"),
        "past the limit",
    ),
    "Range": (
        computing("y = Range(a, b, a)", "int64 a = {1}, int64 b = {2000000000}", "int64"),
        "past the limit",
    ),
    "Concat doubling": (computing(DOUBLINGS + " y = Abs(c40)", "int8[1] c0 = {1}"), "the limit"),
    "constants that add up": (
        computing(
            "a = Expand(c, s) b = Abs(a) d = Neg(b) y = Abs(d)",
            "int8 c = {1}, int64[2] s = {30000, 30000}",
        ),
        "past the limit",
    ),
}
EVERY_COMMAND = [*TAKE_INPUTS, *TAKE_CASES, ["check", "good.onnx", MODEL]]


@pytest.mark.parametrize("name", BAD_MODELS)
def test_a_bad_model(refuses, tmp_path, name):
    model, cause = BAD_MODELS[name]
    (tmp_path / MODEL).write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    refuses(EVERY_COMMAND, cause)


def sparse(path, size):
    with open(path, "wb") as file:
        file.truncate(size)


NO_FILES = {
    "directory": (os.mkdir, "is a directory"),
    "fifo": (os.mkfifo, "is a pipe"),
    "device": (lambda path: path.symlink_to("/dev/zero"), "a device"),
    "3 GiB": (lambda path: sparse(path, 3 << 30), "limit"),
}


@pytest.mark.parametrize("name", NO_FILES)
def test_what_is_no_file_to_read(refuses, tmp_path, name):
    make, cause = NO_FILES[name]
    make(tmp_path / MODEL)
    refuses(EVERY_COMMAND, cause)
    refuses([["verify", "good.onnx", "--input", MODEL], ["fuzz", "--known", MODEL]], cause)
    refuses([["audit", "good.onnx", "--arithmetic", MODEL]], cause)


def test_a_missing_model(refuses):
    refuses(TAKE_INPUTS, "model.onnx: cannot be read: No such file")


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("{root}/case-other/w.bin", "outside the model's folder"),
        ("link.bin", "a link that leads outside the model's folder"),
        ("linked/w.bin", "a link that leads outside the model's folder"),
        ("broken.bin", "is missing"),
        ("short.bin", "is truncated"),
        ("pointer.bin", "Git LFS pointer"),
        ("fifo.bin", "is a pipe"),
    ],
)
def test_bad_external_data(refuses, tmp_path, location, cause):
    case, other = tmp_path / "case", tmp_path / "case-other"
    other.mkdir()
    WEIGHTS.tofile(other / "w.bin")
    (case / "link.bin").symlink_to("../case-other/w.bin")
    (case / "linked").symlink_to(other)
    (case / "broken.bin").symlink_to("absent.bin")
    (case / "short.bin").write_bytes(b"123")
    (case / "pointer.bin").write_bytes(LFS_POINTER)
    os.mkfifo(case / "fifo.bin")
    model = with_external(location.format(root=tmp_path))
    (tmp_path / MODEL).write_bytes(model.SerializeToString())
    refuses(EVERY_COMMAND, cause)


def test_weights_past_the_memory(refuses, tmp_path):
    sparse(tmp_path / "case/w.bin", 8 << 30)
    model = dense()
    tensor = model.graph.initializer.add(
        name="more", data_type=onnx.TensorProto.FLOAT, dims=[1 << 30]
    )
    make_external(tensor, "w.bin")
    (tmp_path / MODEL).write_bytes(model.SerializeToString())
    refuses(EVERY_COMMAND, "MiB of memory")


def test_inputs_past_the_memory(refuses, tmp_path):
    onnx.save(parse("g (float[40000, 40000] x) => (float[] y) { y = Abs(x) }"), tmp_path / MODEL)
    refuses(TAKE_INPUTS, "MiB of memory")


def test_running_out_of_memory_on_the_way(tmp_path):
    onnx.save(dense(), tmp_path / "model.onnx")
    arguments = ["vectors", "model.onnx", "-o", "out", "--shape", "x=8000000,3"]
    done = run_limited(tmp_path, *arguments, space=100 << 20)
    assert (done.returncode, "out of memory" in done.stderr) == (2, True), done.stderr
    assert os.listdir(tmp_path) == ["model.onnx"]


def pb(array, **changes):
    tensor = numpy_helper.from_array(array)
    tensor.MergeFrom(onnx.TensorProto(**changes))
    return tensor.SerializeToString()


def claiming_size(data, size):
    """A zip archive whose one member claims this size, in both of its headers."""
    data = bytearray(data)
    struct.pack_into("<I", data, 22, size)
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, size)
    return bytes(data)


STORED = archive({"x.npy": npy(X)})
LARGE_HEADER = npy_declaring((700_000_000, 3))
BAD_INPUTS = {
    "float.npy": (npy(X.astype(np.float32)), "has type float32, but the model takes int8"),
    "unsigned.pb": (pb(X.astype(np.uint8)), "has type uint8, but the model takes int8"),
    "wide.npy": (npy(X.T), "has shape [3, 2], but the model takes [n, 3]"),
    "flat.pb": (pb(X.ravel()), "has shape [6], but the model takes [n, 3]"),
    "empty.npy": (b"", "is empty"),
    "empty.pb": (b"", "is empty"),
    "empty.npz": (b"", "is empty"),
    "pointer.npy": (LFS_POINTER, "Git LFS pointer"),
    "text.npy": (b"1,2,3\n4,5,6\n", "not a .npy file"),
    "image.png": (b"\x89PNG\r\n\x1a\n", "PNG image"),
    "tensor.pt": (archive({"tensor/data.pkl": b"\x80\x02}."}), "PyTorch"),
    "cut.npy": (npy(X)[:-1], "shorter than its shape"),
    "cut header.npy": (npy(X)[:40], "truncated"),
    "long header.npy": (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "header is past the limit"),
    "large.npy": (LARGE_HEADER, "shorter than its shape"),
    "huge.npy": (npy_declaring((1 << 40, 3)), "past the limit"),
    "objects.npy": (npy(np.array([{}], object)), "NumPy type '|O'"),
    "complex.npy": (npy(X.astype(np.complex64)), "NumPy type '<c8'"),
    "records.npy": (npy(np.zeros(2, [("a", "i1")])), "NumPy type"),
    "strings.pb": (helper.make_tensor("x", 8, [1], [b"a"]).SerializeToString(), "STRING"),
    "cut.pb": (pb(X)[:-1], "truncated"),
    "short.pb": (pb(X, raw_data=b"123"), "shorter than its shape"),
    "huge.pb": (pb(X, dims=[1 << 40]), "past the limit"),
    "cut.npz": (STORED[:-30], "truncated or corrupt"),
    "changed.npz": (STORED.replace(X.tobytes(), bytes(6)), "checksum"),
    "no arrays.npz": (archive({}), "empty"),
    "other names.npz": (archive({"a.npy": npy(X), "b.npy": npy(X)}), "input x"),
    "wrong type.npz": (archive({"x.npy": npy(X * 1.0)}), "has type float64"),
    "lzma.npz": (archive({"x.npy": npy(X)}, zipfile.ZIP_LZMA), "compressed in a way"),
    "padded.npz": (
        archive({"x.npy": npy(X) + bytes(1 << 24)}, zipfile.ZIP_DEFLATED),
        "longer than its shape",
    ),
    "boasting.npz": (
        claiming_size(
            archive({"x.npy": LARGE_HEADER}, zipfile.ZIP_DEFLATED),
            len(LARGE_HEADER) + 2_100_000_000,
        ),
        "truncated or corrupt",
    ),
}


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_a_bad_input(refuses, tmp_path, name):
    contents, cause = BAD_INPUTS[name]
    onnx.save(dense(), tmp_path / MODEL)
    (tmp_path / name).write_bytes(contents)
    refuses([[*command, "--input", name] for command in TAKE_INPUTS], cause)
    if name.endswith((".pb", ".npy")):
        data_set = tmp_path / "case/test_data_set_0"
        (data_set / "input_0.pb").unlink()
        (tmp_path / name).rename(data_set / ("input_0" + os.path.splitext(name)[1]))
        refuses([*TAKE_CASES, ["verify", MODEL, "--input-dir", data_set]], cause)


@pytest.mark.parametrize("name", ["empty.pb", "cut.npy", "pointer.npy", "huge.pb", "objects.npy"])
def test_a_bad_file_in_a_dump(refuses, tmp_path, name):
    contents, cause = BAD_INPUTS[name]
    (tmp_path / "dump/y.pb").unlink()
    (tmp_path / "dump" / ("y" + os.path.splitext(name)[1])).write_bytes(contents)
    refuses([["check", "good.onnx", "--dump", "dump"]], cause)


@pytest.mark.parametrize("scale", [0, np.nan])
def test_a_bad_scale_that_is_an_input(refuses, tmp_path, scale):
    model = dense()
    del model.graph.initializer[1]
    model.graph.input.append(helper.make_tensor_value_info("two", onnx.TensorProto.FLOAT, []))
    onnx.save(model, tmp_path / MODEL)
    np.save(tmp_path / "scale.npy", np.float32(scale))
    refuses([[*command, "--input", "two=scale.npy"] for command in TAKE_INPUTS], "a scale is")


@pytest.mark.parametrize(
    "text",
    ["a." * 50000 + "a=1", "[" + "a." * 50000 + "a]", "a=" + "[" * 50000],
    ids=["key", "table", "value"],
)
def test_an_arithmetic_that_is_nested_deeply(exactq, tmp_path, text):
    onnx.save(dense(), tmp_path / "model.onnx")
    (tmp_path / "deep.toml").write_text(text)
    assert "deep.toml" in exactq("audit", "model.onnx", "--arithmetic", "deep.toml", code=2).stderr
