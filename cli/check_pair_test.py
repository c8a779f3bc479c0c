import json
import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parent.parent
DIGITS = ROOT / "examples/digits/model.onnx"
LEVELS = onnxruntime.GraphOptimizationLevel


def run_plainly(path, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = LEVELS.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(onnx.load(path).SerializeToString(), options)
    feeds = {port.name: value for port, value in zip(session.get_inputs(), inputs, strict=True)}
    return session.run(None, feeds)


def inputs_of(case):
    files = sorted(case.glob("test_data_set_0/input_*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def distance(a, b):
    return np.abs(a.astype(int) - b.astype(int)).max()


def optimized(path, folder, level=LEVELS.ORT_ENABLE_ALL):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    onnxruntime.InferenceSession(path, options)
    return folder / "optimized.onnx"


def report(exactq, *arguments, code):
    return json.loads(exactq("check", *arguments, "--json", "-", code=code).stdout)


def change_input(model, node, index, change):
    """Gives one node a changed copy of a constant."""
    old = next(each for each in model.graph.initializer if each.name == node.input[index])
    node.input[index] += "_changed"
    value = numpy_helper.to_array(old)
    changed = np.asarray(change(value), value.dtype)
    model.graph.initializer.append(numpy_helper.from_array(changed, node.input[index]))


def nodes_of(model, op_type):
    return [node for node in model.graph.node if node.op_type == op_type]


def save_chain(path, *steps):
    """From uint8 codes to uint8 codes. A step is an operator, its constants and attributes."""
    nodes, constants, value = [], [], "x"
    for op_type, inputs, attributes in steps:
        names = [f"c{len(constants) + i}" for i in range(len(inputs))]
        constants += map(numpy_helper.from_array, map(np.asarray, inputs), names)
        output = "y" if len(nodes) == len(steps) - 1 else f"t{len(nodes)}"
        nodes.append(helper.make_node(op_type, [value, *names], [output], **attributes))
        value = output
    x, y = (helper.make_tensor_value_info(name, TensorProto.UINT8, [256]) for name in "xy")
    graph = helper.make_graph(nodes, "chain", [x], [y], constants)
    opsets = [helper.make_opsetid("", 21)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path


def q(scale, zero_point=0):
    return "QuantizeLinear", [np.float32(scale), np.uint8(zero_point)], {}


def dq(scale, zero_point=0):
    return "DequantizeLinear", *q(scale, zero_point)[1:]


@pytest.mark.parametrize("pair", sorted(ROOT.glob("corpus/pairs/wrong/*")), ids=lambda p: p.name)
def test_a_witness_shows_the_fault_in_onnx_runtime(exactq, tmp_path, pair):
    models = next(pair.glob("original.*")), next(pair.glob("lowered.*"))
    exactq("check", *models, "--witness", "found", code=1)
    inputs = inputs_of(tmp_path / "found")
    assert distance(*(run_plainly(model, inputs)[0] for model in models)) > 1
    exactq("replay", "found")


@pytest.mark.parametrize("level", [LEVELS.ORT_ENABLE_EXTENDED, LEVELS.ORT_ENABLE_ALL])
def test_onnx_runtimes_optimized_graph_is_proved(exactq, tmp_path, level):
    lowered = optimized(DIGITS, tmp_path, level)
    assert nodes_of(onnx.load(lowered), "QLinearConv")
    regions = report(exactq, DIGITS, lowered, code=0)["regions"]
    assert all(region["bound_ulp"] <= 1 for region in regions)


def test_names_that_lie_do_not_matter(exactq, tmp_path):
    model = onnx.load(optimized(DIGITS, tmp_path))
    names = [node.output[0] for node in model.graph.node][:-1]
    rotated = dict(zip(names, names[1:] + names[:1], strict=True))
    for node in model.graph.node:
        node.input[:] = [rotated.get(name, name) for name in node.input]
        node.output[:] = [rotated.get(name, name) for name in node.output]
    del model.graph.value_info[:]
    onnx.save(model, tmp_path / "renamed.onnx")
    exactq("check", DIGITS, "renamed.onnx")


@pytest.mark.parametrize(("layer", "input_type"), [(0, np.float32), (1, np.uint8)])
def test_only_the_wrong_layer_is_blamed(exactq, tmp_path, layer, input_type):
    model = onnx.load(optimized(DIGITS, tmp_path))
    change_input(model, nodes_of(model, "QLinearConv")[layer], 8, lambda bias: bias + 9000)
    onnx.save(model, tmp_path / "wrong.onnx")
    found = report(exactq, DIGITS, "wrong.onnx", "--witness", "found", code=1)
    wrong = [region["output"] for region in found["regions"] if region["verdict"] != "proved"]
    assert wrong == [["active_QuantizeLinear_Output", "branch_QuantizeLinear_Output"][layer]]
    assert found["findings"][0]["error"]["mean_signed_ulp"] > 0

    # The first layer's witness is an image, and the second's is its own codes.
    cases = tmp_path / "found", tmp_path / "found/lowered"
    assert inputs_of(cases[0])[0].dtype == input_type
    own, other = (run_plainly(case / "model.onnx", inputs_of(case))[-1] for case in cases)
    assert distance(np.sort(own, None), np.sort(other, None)) > 1
    exactq("replay", "found")


def test_parameters_that_differ_are_named(exactq, tmp_path):
    original = save_chain(tmp_path / "a.onnx", dq(0.1), q(0.25), dq(0.25), q(0.5))
    lowered = save_chain(tmp_path / "b.onnx", dq(0.1), q(0.125), dq(0.125), q(0.5))
    (finding,) = report(exactq, original, lowered, code=3)["findings"]
    assert finding["kind"] == "parameters"
    assert "0.25 in the original and 0.125 in the lowered" in finding["detail"]


def test_a_fusion_may_be_off_at_the_q_that_it_drops(exactq, tmp_path):
    original = save_chain(tmp_path / "a.onnx", dq(0.01), q(0.08), dq(0.08), q(0.011))
    fused = save_chain(tmp_path / "b.onnx", dq(0.01), q(0.011))
    codes = [np.arange(256, dtype=np.uint8)]
    assert distance(run_plainly(original, codes)[0], run_plainly(fused, codes)[0]) > 1
    assert "allows 1 ULP at the Q" in exactq("check", original, fused).stdout
    exactq("check", original, save_chain(tmp_path / "c.onnx", dq(0.01), q(0.011, 20)), code=1)


def test_a_fusion_must_keep_the_saturation_of_the_q_that_it_drops(exactq, tmp_path):
    original = save_chain(tmp_path / "a.onnx", dq(0.1), q(0.05), dq(0.05), q(0.1))
    exactq("check", original, save_chain(tmp_path / "b.onnx", dq(0.1), q(0.1)), code=1)


def test_max_ulp_decides(exactq):
    pair = ROOT / "corpus/pairs/wrong/leaky-relu-one-entry"
    models = pair / "original.textproto", pair / "lowered.onnx"
    assert report(exactq, *models, "--max-ulp", 2, code=0)["regions"][0]["bound_ulp"] == 2
    pair = ROOT / "corpus/pairs/right/leaky-relu-three-roundings"
    exactq("check", pair / "original.textproto", pair / "lowered.textproto", "--max-ulp", 0, code=1)


def test_models_with_other_inputs_are_refused(exactq, tmp_path):
    other = save_chain(tmp_path / "a.onnx", dq(0.1), q(0.1))
    assert "input 'x'" in exactq("check", DIGITS, other, code=2).stderr


def test_separately_calibrated_models_are_not_proved(exactq):
    if "EXACTQ_PUBLIC_DIR" not in os.environ:
        pytest.skip("EXACTQ_PUBLIC_DIR is not set")
    folder = Path(os.environ["EXACTQ_PUBLIC_DIR"]) / "emx-onnx-cgen"
    models = (folder / f"micro_kws_m_static_{form}.onnx" for form in ("qdq", "qoperator"))
    assert "0.041460354 in the original" in exactq("check", *models, code=3).stdout
