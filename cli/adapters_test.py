"""Neither an adapter nor a cut makes a finding of its own."""

import importlib.util
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

EXAMPLE = Path(__file__).parent.parent / "examples/adapter/adapter.py"
# What lies between a classifier's Q and its Gemm.
HEADS = {
    "adjacent": "a = DequantizeLinear(q, s, z)",
    "moved codes": "flat = Flatten(q) a = DequantizeLinear(flat, s, z)",
    "moved reals": "real = DequantizeLinear(q, s, z) a = Flatten(real)",
}


def save(folder, text, opset=21, **constants):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]>{text}')
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    onnx.save(model, folder / "model.onnx")


def save_classifier(folder, head):
    save(
        folder,
        f"""g (float[1, 256] x) => (float[1, 32] y) {{
            q = QuantizeLinear(x, s, z)
            {HEADS[head]}
            b = DequantizeLinear(w, ws)
            y = Gemm<transB = 1>(a, b)
        }}""",
        s=np.float32(0.03),
        z=np.uint8(128),
        w=np.random.default_rng(0).integers(-60, 60, (32, 256), np.int8),
        ws=np.float32(0.002),
    )


@pytest.fixture
def check(exactq):
    def run(runtime, code=0):
        if not runtime.endswith(".py") and importlib.util.find_spec(runtime) is None:
            pytest.skip(f"{runtime} is not installed")
        options = "--runtime", runtime, "--python", sys.executable, "--json", "-"
        return json.loads(exactq("check", "model.onnx", *options, code=code).stdout)

    return run


@pytest.mark.parametrize("head", HEADS)
def test_openvino_is_judged_on_the_kernel_that_the_model_gets(check, tmp_path, head):
    save_classifier(tmp_path, head)
    check("openvino")


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize(("has_quantizer", "code"), [(False, 0), (True, 1)])
def test_only_a_fault_behind_the_quantizer_counts(check, tmp_path, head, has_quantizer, code):
    """A Gemm is wrong with no Q before it; and in the second case, with one too."""
    spoil = f"""# Run.
            types = [node.op_type for node in runtime.proto_.graph.node]
            if "Gemm" in types and ({has_quantizer} or "QuantizeLinear" not in types):
                arrays = [y + 100 for y in arrays]"""
    (tmp_path / "adapter.py").write_text(EXAMPLE.read_text().replace("# Run.", spoil))
    save_classifier(tmp_path, head)
    check("adapter.py", code)


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_inputs_may_be_renamed_or_unused(check, tmp_path, runtime):
    save(
        tmp_path,
        """g (float[4] unused, float[4] a, float[4] b) => (int8[4] y, int8[4] same) {
            kept = Dropout(b)
            difference = Sub(a, kept)
            y = QuantizeLinear(difference, s, z)
            same = Identity(y)
        }""",
        s=np.float32(0.125),
        z=np.int8(0),
    )
    check(runtime)
