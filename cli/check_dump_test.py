import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

LAYERS = [f"/block.{i}/Conv:0" for i in range(4)]
SCALE, ZERO_POINT = np.float32(0.04), np.uint8(128)


def network(faulty_layer=None, size=5):
    """A chain of convolutions. The faulty one has lost its bias."""
    random = np.random.default_rng(1)
    constants = {"s": SCALE, "z": ZERO_POINT, "ws": np.float32(0.003)}
    nodes, codes = [], "x"
    for i, name in enumerate(LAYERS):
        constants[f"w{i}"] = random.integers(-90, 90, (3, 3, 3, 3), np.int8)
        constants[f"b{i}"] = np.float32([0.9, -0.7, 0.5]) * np.float32(i != faulty_layer)
        nodes += [
            helper.make_node("DequantizeLinear", [codes, "s", "z"], [f"real{i}"]),
            helper.make_node("DequantizeLinear", [f"w{i}", "ws"], [f"filter{i}"]),
            helper.make_node(
                "Conv", [f"real{i}", f"filter{i}", f"b{i}"], [f"sum{i}"], pads=[1] * 4
            ),
            helper.make_node("QuantizeLinear", [f"sum{i}", "s", "z"], [codes := name]),
        ]
    x, y = (helper.make_tensor_value_info(n, 2, ["n", 3, size, size]) for n in ("x", codes))
    tensors = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "chain", [x], [y], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def device_run(faulty_layer=None, size=5):
    x = np.random.default_rng(2).integers(80, 180, (2, 3, size, size), np.uint8)
    outputs = ReferenceEvaluator(network(faulty_layer, size)).run(LAYERS, {"x": x})
    return {"x": x, **dict(zip(LAYERS, outputs, strict=True))}


def underscores(name):
    return name.replace("/", "_").replace(":", "_")


@pytest.fixture
def check(exactq, tmp_path):
    def run(tensors, *arguments, spell=underscores, size=5, code=0):
        onnx.save(network(size=size), tmp_path / "model.onnx")
        for name, tensor in tensors.items():
            path = tmp_path / "dump" / f"{spell(name)}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, tensor)
        done = exactq("check", "model.onnx", "--dump", "dump", "--json", "-", *arguments, code=code)
        return json.loads(done.stdout) if code != 2 else done.stderr

    return run


def blamed(result):
    return [region["output"] for region in result["regions"] if region["verdict"] != "tested"]


@pytest.mark.parametrize("layer", range(4))
def test_the_faulty_layer_is_named_and_no_other(check, layer):
    result = check(device_run(layer), code=1)
    assert blamed(result) == [LAYERS[layer]]
    assert result["findings"][0]["cause"].startswith("bias-dropped")
    assert result["regions"][-1]["drift"]["max_ulp"] > 1


@pytest.mark.parametrize(
    "spell",
    [
        lambda name: name.lstrip("/"),
        lambda name: name.lstrip("/").replace("/", "-").replace(":", "."),
        lambda name: "".join(filter(str.isalnum, name)).lower(),
        lambda name: {"x": "input_0", LAYERS[3]: "output_0"}.get(name, underscores(name)),
    ],
)
def test_names_made_safe(check, spell):
    assert blamed(check(device_run(1), spell=spell, code=1)) == [LAYERS[1]]


@pytest.mark.parametrize("size", [3, 5])  # At 3, the shape does not tell the layout.
@pytest.mark.parametrize(
    "convert",
    [
        lambda codes: codes.transpose(0, 2, 3, 1),
        lambda codes: (codes.astype(np.float32) - ZERO_POINT) * SCALE,
        lambda codes: codes.astype(np.float32),
        lambda codes: codes.astype(np.int32),
        lambda codes: (codes.astype(np.int32) - 128).astype(np.int8),
    ],
)
def test_layouts_and_encodings(check, convert, size):
    tensors = {name: convert(codes) for name, codes in device_run(2, size).items()}
    assert blamed(check(tensors, size=size, code=1)) == [LAYERS[2]]


def without(tensors, *names):
    return {name: tensor for name, tensor in tensors.items() if name not in names}


def test_a_missing_tensor_is_bridged(check):
    assert len(check(without(device_run(), LAYERS[1]))["regions"]) == 3
    assert blamed(check(without(device_run(1), LAYERS[1]), code=1)) == [LAYERS[2]]


def test_what_no_file_covers_is_undecided(check):
    result = check(without(device_run(), "x", LAYERS[3]), "--shape", "x=2,3,5,5", code=3)
    assert blamed(result) == [LAYERS[0], LAYERS[3]]
    assert "--input x=FILE" in result["regions"][0]["reason"]


def test_a_file_of_the_wrong_shape_is_named(check):
    result = check(device_run() | {LAYERS[3]: np.zeros((7, 2), np.uint8)}, code=3)
    assert "uint8[7, 2]" in result["regions"][3]["reason"]


def test_a_dump_of_another_model_is_refused(check):
    assert "is named after a tensor" in check({"other": np.zeros(3)}, code=2)


def test_its_own_dump_is_exact(exactq, tmp_path):
    onnx.save(network(), tmp_path / "model.onnx")
    exactq("run", "model.onnx", "--output-dir", "dump", "--all-tensors")
    exactq("check", "model.onnx", "--dump", "dump", "--max-ulp", 0)
