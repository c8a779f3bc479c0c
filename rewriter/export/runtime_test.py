"""Both exports pass ONNX's full checker, and keep their bounds when ONNX Runtime runs them."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).parents[2]
CASES = sorted((ROOT / "corpus").rglob("model.*"))
DIGITS = ROOT / "examples/digits"
NORMALIZING = {"Softmax", "LogSoftmax", "LayerNormalization", "InstanceNormalization"}
TARGETS = ["exact", "qlinear"]


def exactq(*arguments, code=0):
    command = [os.environ["EXACTQ"], *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def rewrite(model, export, *options):
    return json.loads(exactq("rewrite", model, "-o", export, "--json", "-", *options).stdout)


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
    onnx.checker.check_model(export, full_check=True)
    bounds = {each["output"]: each["bound_ulp"] for each in report["regions"] if each["lowered"]}
    assert max(bounds.values(), default=0) <= TARGETS.index(target)
    for number, inputs in enumerate(runs if bounds else []):
        exact = exact_tensors(model, folder / f"{target}-{number}", *inputs)
        errors = region_errors(export, bounds, exact)
        assert errors.keys() == bounds.keys()
        assert {name: error for name, error in errors.items() if error > bounds[name]} == {}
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
    original = onnx.load(case).graph
    export = onnx.load(tmp_path / f"{target}.onnx").graph
    assert (export.input, export.output) == (original.input, original.output)


@pytest.mark.parametrize("target", TARGETS)
def test_digits(target, tmp_path):
    runs = [["--input", DIGITS / "input.npy"], ["--seed", 1]]
    assert refused(check_export(DIGITS / "model.onnx", target, tmp_path, *runs)) == []
    operators = {node.op_type for node in onnx.load(tmp_path / f"{target}.onnx").graph.node}
    assert not operators & {"Conv", "Gemm", "MatMul"}
    assert ("QLinearConv" in operators) == (target == "qlinear")
