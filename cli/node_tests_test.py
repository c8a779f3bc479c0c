"""All node tests of the installed onnx package: each passes, or is refused for a true reason."""

import re
import warnings
from collections import defaultdict

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

from cli.testing.cases import replay, save_case

# By the package's version.
LEAST_PASSED = {(1, 24): 1260, (1, 0): 900}

# What docs/operators.md lists as refused, and the operator that such a model must have.
REFUSED_FORMS = {
    "a cast to float8e8m0 is not supported": "Cast",
    "a cumulative sum of floats is not supported": "CumSum",
    "an A that is no matrix is not supported": "Gemm",
    "floats are not supported": "Mod",
    "indices that are not constant are not supported": "GatherElements",
    "training_mode is not supported": "Dropout",
}


def is_true_reason(detail, model, supported):
    reason = detail.rpartition(": ")[2]
    nodes = model.graph.node
    names = {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes}
    ports = [port.type for port in (*model.graph.input, *model.graph.output)]
    if found := re.fullmatch(r"operator (\S+) is not supported", reason):
        return found[1] in names - supported
    if found := re.fullmatch(r"data type (\w+) is not supported", reason):
        number = onnx.TensorProto.DataType.Value(found[1])
        is_exotic = found[1].startswith(("STRING", "COMPLEX", "FLOAT6"))
        return is_exotic and any(port.tensor_type.elem_type == number for port in ports)
    if reason == "operators with subgraphs are not supported":
        return any(each.HasField("g") for node in nodes for each in node.attribute)
    if reason == "sequences, maps and optionals are not supported":
        return not all(port.HasField("tensor_type") for port in ports)
    return REFUSED_FORMS.get(reason) in names


def arrays(values):
    """Without sequences and optionals, for which the model is refused before they are read."""
    values = [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in values]
    return [np.array(x) for x in values if isinstance(x, np.ndarray | np.generic)]


def by_reference(model, inputs):
    names = [port.name for port in model.graph.input]
    return ReferenceEvaluator(model).run(None, dict(zip(names, inputs, strict=True)))


def corrected(case):
    """The inputs, outputs and relative tolerance, mended where a test asks what ONNX does not."""
    inputs, outputs = map(arrays, case.data_sets[0])
    rtol = case.rtol
    if re.match(r"test_cast(like)?_FLOAT(16)?_to_U?INT[24]", case.name):
        # Cast is undefined out of range, and the test holds whatever ml_dtypes gives there.
        info = ml_dtypes.iinfo(outputs[0].dtype)
        outside = (inputs[0] < info.min) | (inputs[0] > info.max)
        inputs[0][outside] = outputs[0][outside] = 0
    elif case.name.endswith("_large_count_include_pad_is_1_ceil_mode_is_True"):
        # The test counts ceil_mode's overhang as padding, which the specification does not say
        # and ONNX Runtime does not do. Having no pads, it must equal the mean without them.
        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        next(a for a in model.graph.node[0].attribute if a.name == "count_include_pad").i = 0
        outputs = by_reference(model, inputs)
    elif re.match(r"test_logsoftmax_small_log_probability_.*_expanded", case.name):
        # It holds LogSoftmax's result, which the expansion's own rounded tensors cannot carry.
        outputs = by_reference(case.model, inputs)
    elif case.name == "test_attention_4d_causal_fp16_expanded":
        rtol = 2**-9  # Two steps of float16, as for bfloat16: its Softmax was rounded in parts.
    if any(y.dtype == ml_dtypes.bfloat16 for y in outputs):
        rtol = max(rtol, 2**-6)  # As in ONNX's runner.
    return inputs, outputs, rtol


def test_each_passes_or_is_unsupported(exactq, tmp_path):
    supported = set(re.findall(r"(\S+), opsets", exactq("operators").stdout))
    by_tolerance = defaultdict(dict)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for case in collect_testcases(None):
            inputs, outputs, rtol = corrected(case)
            save_case(tmp_path / f"{rtol} {case.atol}" / case.name, case.model, inputs, outputs)
            by_tolerance[rtol, case.atol][case.name] = case.model
    passed, wrong = 0, {}
    for (rtol, atol), models in by_tolerance.items():
        reports = replay(tmp_path / f"{rtol} {atol}", "--rtol", rtol, "--atol", atol)
        for name, model in models.items():
            outcome, detail = reports[name]["outcome"], reports[name]["detail"]
            if outcome == "passed":
                passed += 1
            elif outcome != "undecided" or not is_true_reason(detail, model, supported):
                wrong[name] = detail
    assert wrong == {}
    version = tuple(map(int, onnx.__version__.split(".")[:2]))
    assert passed >= LEAST_PASSED[max(since for since in LEAST_PASSED if since <= version)]
