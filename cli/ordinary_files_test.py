"""Files as exporters, download caches and NumPy really write them."""

import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from cli.testing.files import (
    FUNCTION,
    WEIGHTS,
    X,
    Y,
    dense,
    make_external,
    parse,
    run_limited,
    save_pb,
)

INT8 = onnx.TensorProto.INT8


@pytest.fixture
def exactq(tmp_path):
    def run(*arguments, code=0, **limits):
        done = run_limited(tmp_path, *arguments, **limits)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    np.save(tmp_path / "x.npy", X)
    return run


@pytest.fixture
def result(exactq, tmp_path):
    def run(model, *arguments):
        exactq("run", model, *arguments, "--output-dir", "the results", "--format", "npy")
        return np.load(tmp_path / "the results/output_0.npy").tolist()

    return run


@pytest.fixture
def works(exactq, result, tmp_path):
    """Takes a model through the commands, and checks each model and tensor that they write."""

    def check(model, inputs=("--input", "x.npy"), expected=Y):
        if isinstance(model, onnx.ModelProto):
            (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
            model = "model.onnx"
        assert result(model, *inputs) == expected
        assert exactq("verify", model, *inputs, "--strict").stdout.startswith("proved")
        exactq("rewrite", model, *inputs, "-o", "an export.onnx", "--target", "exact", "--strict")
        exactq("audit", model, *inputs, "--fix", "a fix.onnx")
        for written in "an export.onnx", "a fix.onnx":
            assert result(written, "--input", "x.npy") == expected
        exactq("vectors", model, *inputs, "-o", "some vectors")
        exactq("replay", "some vectors", "--strict")
        exactq("run", model, *inputs, "--output-dir", "a dump", "--all-tensors")
        exactq("check", model, *inputs, "--dump", "a dump")

    return check


def test_external_data_in_a_folder_with_spaces(works, tmp_path):
    folder = tmp_path / "my models/naïve = 模型"
    folder.mkdir(parents=True)
    external = dict(save_as_external_data=True, location="the weights.bin", size_threshold=0)
    onnx.save(dense(), folder / "a model.onnx", **external)
    shutil.copy(tmp_path / "x.npy", folder / "an input.npy")
    works(folder / "a model.onnx", ("--input", f"x={folder / 'an input.npy'}"))


def test_the_cache_of_hugging_face(works, tmp_path):
    blobs, snapshot = tmp_path / "hub/blobs", tmp_path / "hub/snapshots/5f3a/onnx"
    blobs.mkdir(parents=True)
    snapshot.mkdir(parents=True)
    model = dense()
    make_external(model.graph.initializer[3], "model.onnx_data", offset=2, length=6)
    (blobs / "9c1e").write_bytes(model.SerializeToString())
    (blobs / "07bd").write_bytes(b".." + WEIGHTS.tobytes())
    (snapshot / "model.onnx").symlink_to("../../../blobs/9c1e")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/07bd")
    works(snapshot / "model.onnx")


def with_initializers_as_inputs():
    model = dense()
    for tensor in model.graph.initializer:
        listed = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        model.graph.input.insert(0, listed)
    return model


def test_initializers_listed_as_inputs(works):
    works(with_initializers_as_inputs())


@pytest.mark.parametrize(
    "inputs",
    [
        ("--input", "x=x.npy", "--input", "w=w.npy"),
        ("--input", "both.npz"),
        ("--input-dir", "case/test_data_set_0"),
    ],
)
def test_an_initializer_that_is_fed(works, exactq, tmp_path, inputs):
    np.save(tmp_path / "w.npy", -WEIGHTS)
    np.savez(tmp_path / "both.npz", x=X, w=-WEIGHTS)
    save_pb(tmp_path / "case/test_data_set_0/input_0.pb", -WEIGHTS, "w")
    save_pb(tmp_path / "case/test_data_set_0/input_1.pb", X, "x")
    save_pb(tmp_path / "case/test_data_set_0/output_0.pb", -np.int8(Y))
    works(with_initializers_as_inputs(), inputs, (-np.int8(Y)).tolist())
    shutil.copy(tmp_path / "model.onnx", tmp_path / "case")
    exactq("replay", "case")


def test_unsorted_and_unnamed_nodes(works):
    model = dense()
    model.graph.node.reverse()
    assert not any(node.name for node in model.graph.node)
    works(model)


def test_an_output_with_no_declared_type(works):
    """As people add an inner tensor to the outputs, for ONNX Runtime to return it."""
    model = dense()
    model.graph.output[0].ClearField("type")
    model.graph.output.add(name="real")
    works(model)


def test_an_initializer_that_is_repeated(works):
    model = dense()
    model.graph.initializer.append(model.graph.initializer[3])
    works(model)


def test_nodes_that_share_a_name(works):
    model = dense()
    for node in model.graph.node:
        node.name = "node"
    works(model)


def test_local_functions(works):
    model = parse(f"""g (int8[n, 3] x) => (int8[n, 2] y) {{ y = local.dense<step = 2.0>(x, w) }}
      {FUNCTION} dense <step> (a, b) => (c) {{
        left = local.real(a)
        right = local.real(b)
        product = MatMul(left, right)
        scale = Constant<value_float: float = @step>()
        c = QuantizeLinear<output_dtype = 3>(product, scale)
      }}
      {FUNCTION} real (a) => (b) {{
        scale = Constant<value_float = 1.0>()
        b = DequantizeLinear(a, scale)
      }}""")
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS, "w"))
    works(model)


def renamed(model, names):
    for port in [*model.graph.input, *model.graph.output, *model.graph.initializer]:
        port.name = names.get(port.name, port.name)
    for node in model.graph.node:
        for listed in node.input, node.output:
            listed[:] = [names.get(name, name) for name in listed]
    return model


@pytest.mark.parametrize(
    "name", ["/stem/in", "serving_default:0", "a=b=c", "вход 入力", "../../..", "-", "x" * 999]
)
def test_any_name(works, name):
    names = {"x": name, "y": name + "/out", "w": name + "=w"}
    works(renamed(dense(), names), (f"--input={name}=x.npy",))


def test_each_name_has_a_file_of_its_own_inside_the_folder(exactq, tmp_path):
    names = ["a/b", "a:b", "a_b", "A_B", "a_b~2", "output_0", "..", "../up", f"{tmp_path}/up"]
    names += ["..\\up", "nul\0l", "left" + "é" * 300, "right" + "é" * 300]
    nodes = [
        helper.make_node("Add", [a, "x"], [b]) for a, b in zip(["x", *names], names, strict=False)
    ]
    ports = [helper.make_tensor_value_info(name, INT8, [2, 3]) for name in ("x", *names)]
    graph = helper.make_graph(nodes, "g", ports[:1], ports[-2:])
    onnx.save(helper.make_model(graph, opset_imports=dense().opset_import), tmp_path / "model.onnx")
    exactq("run", "model.onnx", "--input", "x.npy", "--output-dir", "a/b/c", "--all-tensors")

    files = list(tmp_path.rglob("*.pb"))
    assert {file.parent for file in files} == {tmp_path / "a/b/c"}
    assert len({file.name.lower() for file in files}) == len(ports) + 2
    written = {
        tensor.name: numpy_helper.to_array(tensor) for tensor in map(onnx.load_tensor, files)
    }
    for times, name in enumerate(["x", *names], 1):
        assert (written[name] == times * X).all(), name
    assert onnx.load_tensor(tmp_path / "a/b/c/output_0.pb").name == names[-2]


@pytest.mark.parametrize(
    "kind", ["i1", "<i2", ">i2", ">u4", ">i8", ">f2", "<f4", ">f4", ">f8", "?"]
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_numpy_layouts(result, tmp_path, kind, order):
    array = np.asarray(np.arange(24).reshape(2, 3, 1, 4) % 23, kind, order)
    code = helper.np_dtype_to_tensor_dtype(array.dtype.newbyteorder("="))
    x, y = (helper.make_tensor_value_info(name, code, array.shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "g", [x], [y])
    onnx.save(helper.make_model(graph, opset_imports=dense().opset_import), tmp_path / "model.onnx")
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "stored.npz", x=array)
    np.savez_compressed(tmp_path / "compressed.npz", x=array)
    for file in "a.npy", "stored.npz", "compressed.npz":
        assert result("model.onnx", "--input", file) == array.tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_several_inputs(result, tmp_path, save):
    model = parse("g (int8[2, 3] a, int8[2, 3] b) => (int8[2, 3] y) { y = Sub(a, b) }")
    onnx.save(renamed(model, {"b": "in/b:0"}), tmp_path / "model.onnx")
    save(tmp_path / "named.npz", **{"in/b:0": X, "labels": np.arange(2), "a": 3 * X})
    save(tmp_path / "ordered.npz", 3 * X, X)
    save(tmp_path / "single.npz", anything=X)
    for inputs in ["named.npz"], ["ordered.npz"], ["a=named.npz", "in/b:0=single.npz"]:
        arguments = [word for text in inputs for word in ("--input", text)]
        assert result("model.onnx", *arguments) == (2 * X).tolist()


def test_a_dump_in_an_archive(exactq, tmp_path):
    onnx.save(dense(), tmp_path / "model.onnx")
    np.savez(tmp_path / "right.npz", x=X, y=np.int8(Y))
    np.savez(tmp_path / "wrong.npz", x=X, y=np.int8(Y) + 5)
    exactq("check", "model.onnx", "--dump", "right.npz")
    assert "wrong: y" in exactq("check", "model.onnx", "--dump", "wrong.npz", code=1).stdout


def test_rewrite_takes_an_input_that_decides_a_shape(exactq, result, tmp_path):
    model = dense()
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("flat", INT8, [6]))
    model.graph.input.append(helper.make_tensor_value_info("shape", onnx.TensorProto.INT64, [2]))
    model.graph.node.append(helper.make_node("Reshape", ["flat", "shape"], ["x"]))
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "shape.npy", np.int64([2, 3]))
    np.save(tmp_path / "flat.npy", X.ravel())
    assert "supply that input" in exactq("rewrite", "model.onnx", "-o", "out.onnx", code=2).stderr
    given = "--input", "shape=shape.npy", "--target", "exact", "--json", "-"
    report = json.loads(exactq("rewrite", "model.onnx", "-o", "out.onnx", *given).stdout)
    assert report["fixed_inputs"] == ["shape"]
    assert result("out.onnx", "--input", "flat.npy") == Y


def test_many_tensor_files_fit_the_address_space(exactq, tmp_path):
    (tmp_path / "case").mkdir()
    onnx.save(dense(), tmp_path / "case/model.onnx")
    for n in range(200):
        save_pb(tmp_path / f"case/test_data_set_{n}/input_0.pb", np.tile(X, (10_000, 1)))
        save_pb(tmp_path / f"case/test_data_set_{n}/output_0.pb", np.tile(np.int8(Y), (10_000, 1)))
    exactq("replay", "case")


def test_a_model_over_2_gib(exactq, tmp_path):
    """Two tables of 1.1 GB are mostly holes in their file, and the last row lies past 2^31."""
    rows = 1_100_000_000 // 3
    model = dense()
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, [1]))
    with open(tmp_path / "tables.bin", "wb") as file:
        for i, name in enumerate("ab"):
            table = model.graph.initializer.add(name=name, data_type=INT8, dims=[rows, 3])
            make_external(table, "tables.bin", offset=3 * rows * i)
            model.graph.node.append(helper.make_node("Gather", [name, "ids"], [f"row_{name}"]))
            file.seek(3 * rows * (i + 1) - 3)
            file.write(X[i].tobytes())
    model.graph.node.append(helper.make_node("Concat", ["row_a", "row_b"], ["x"], axis=0))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    np.save(tmp_path / "ids.npy", np.int64([rows - 1]))

    try:
        exactq("rewrite", "model.onnx", "-o", "out.onnx", "--target", "exact", cpu=60)
        assert (tmp_path / "out.onnx.data").stat().st_size > 1 << 31
        onnx.checker.check_model(tmp_path / "out.onnx")
        exactq("run", "out.onnx", "--input", "ids.npy", "--output-dir", "out", cpu=60)
    finally:
        (tmp_path / "out.onnx.data").unlink(missing_ok=True)
    assert numpy_helper.to_array(onnx.load_tensor(tmp_path / "out/output_0.pb")).tolist() == Y


def test_other_arrays_of_an_archive_may_have_any_type(exactq, tmp_path):
    onnx.save(dense(), tmp_path / "model.onnx")
    others = dict(labels=np.array(["cat"]), when=np.zeros(1, "M8[s]"), rest=np.array([{}]))
    np.savez(tmp_path / "mixed.npz", **others, x=X)
    run = "run", "model.onnx", "--output-dir", "out", "--format", "npy", "--input"
    for argument in "mixed.npz", "x=mixed.npz":
        exactq(*run, argument)
        assert np.load(tmp_path / "out/output_0.npy").tolist() == Y
    np.savez(tmp_path / "strings.npz", x=others["labels"], y=X)
    assert "array 'x': has the NumPy type" in exactq(*run, "strings.npz", code=2).stderr
