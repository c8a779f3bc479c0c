import importlib.util
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

ROOT = Path(__file__).parent.parent
MOCK = ROOT / "cli/testing/mock_adapter.py"
EXAMPLE = ROOT / "examples/adapter/adapter.py"
PYTHON = ("--python", sys.executable)


def save(path, text, **constants):
    model = parser.parse_model('<ir_version: 10, opset_import: ["" : 21]>' + text)
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    onnx.save(model, path)
    return path


@pytest.fixture
def model(tmp_path):
    """Three regions: a Q, a Gemm, and a Sigmoid."""
    random = np.random.default_rng(0)
    return save(
        tmp_path / "model.onnx",
        """g (float[8, 6] x) => (uint8[8, 5] y) {
            q = QuantizeLinear(x, s, z)
            a = DequantizeLinear(q, s, z)
            b = DequantizeLinear(w, ws)
            product = Gemm(a, b, bias)
            dense = QuantizeLinear(product, s, z)
            c = DequantizeLinear(dense, s, z)
            d = Sigmoid(c)
            y = QuantizeLinear(d, ws)
        }""",
        s=np.float32(0.05),
        z=np.uint8(120),
        w=random.integers(-60, 60, (6, 5), np.int8),
        ws=np.float32(0.004),
        bias=np.float32([1, -2, 0.5, 3, -1]),
    )


@pytest.fixture
def check(exactq):
    def run(model, runtime, *arguments, code=0):
        command = ["check", model, "--runtime", runtime, *PYTHON, "--json", "-", *arguments]
        return json.loads(exactq(*command, code=code).stdout)

    return run


def planted(fault):
    return "--runtime-option", f"fault={fault}"


def verdicts(result):
    return {region["output"]: region["verdict"] for region in result["regions"]}


def test_the_example_adapter_is_right(check, model):
    result = check(model, EXAMPLE)
    assert verdicts(result) == {"q": "tested", "dense": "tested", "y": "tested"}
    assert "adjacent pairs (2), the whole model" in result["notes"][0]
    assert all(region["drift"]["elements"] > 0 for region in result["regions"])


def test_a_wrong_region_is_named_with_its_cause_and_a_script(check, model, tmp_path):
    result = check(model, MOCK, *planted("bias"), "--witness", "found", code=1)
    assert verdicts(result) == {"q": "tested", "dense": "refuted", "y": "tested"}
    [finding] = result["findings"]
    assert finding["cause"].startswith("bias-dropped")
    case = tmp_path / finding["witness"]
    onnx.checker.check_model(case / "model.onnx", full_check=True)
    printed = subprocess.check_output([sys.executable, case / "reproduce.py"], text=True)
    exact, actual = printed.split("exact:")[1].split("adapter:")
    assert exact.split() != actual.split()


def test_a_fault_in_a_fusion_is_found_in_the_pair(check, model):
    findings = check(model, MOCK, *planted("fusion"), code=1)["findings"]
    assert findings[0]["detail"].startswith("together with q")


def test_a_shift_of_one_step_passes_but_is_shown(check, model):
    last = check(model, MOCK, *planted("one-step"))["regions"][2]
    assert last["local"]["mean_signed_ulp"] > 0.9
    check(model, MOCK, *planted("one-step"), "--max-ulp", 0, code=1)


def test_cancellation_in_float32_is_no_fault(check, tmp_path):
    model = save(
        tmp_path / "cancel.onnx",
        """g (uint8[64] x) => (float[64] y) {
            a = DequantizeLinear(x, s)
            b = Add(a, large)
            y = Sub(b, large)
        }""",
        s=np.float32(0.013),
        large=np.float32(5000),
    )
    assert check(model, EXAMPLE)["regions"][0]["local"]["max_ulp"] > 1000


@pytest.mark.parametrize(
    ("fault", "words"),
    [("crash", "out of luck"), ("refuse", "no Gemm today"), ("hang", "did not answer in time")],
)
def test_a_failure_is_a_finding_and_the_run_goes_on(check, model, fault, words):
    options = (*planted(fault), "--runtime-option", "pids=pids", "--timeout", 2)
    result = check(model, MOCK, *(options if fault == "hang" else planted(fault)), code=1)
    assert verdicts(result) == {"q": "tested", "dense": "refuted", "y": "tested"}
    [finding] = result["findings"]
    assert words in finding["detail"]


def test_what_is_not_implemented_is_undecided(check, model):
    result = check(model, MOCK, *planted("unsupported"), code=3)
    assert verdicts(result)["dense"] == "undecided"
    assert result["findings"] == []


def test_a_wrong_shape_is_a_finding(check, model):
    assert "is expected" in check(model, MOCK, *planted("shape"), code=1)["findings"][0]["detail"]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_command(model, tmp_path, ending):
    pids = tmp_path / "pids"
    command = [os.environ["EXACTQ"], "check", model, "--runtime", MOCK, *PYTHON, *planted("hang")]
    process = subprocess.Popen(
        [*command, "--runtime-option", f"pids={pids}"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: pids.exists() and pids.read_text())
    process.send_signal(ending)
    process.wait()
    wait_until(lambda: not any(map(is_alive, pids.read_text().split())))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["onnxruntim"], "--runtime takes onnxruntime, openvino"),
        (["missing.py"], "does not exist"),
        (["onnxruntime", "--python", "no-such-python"], "--python"),
        (["onnxruntime", *PYTHON, "--runtime-option", "optimization=most"], "disable, basic"),
        (["onnxruntime", "--runtime-option", "basic"], "KEY=VALUE"),
        ([MOCK, *PYTHON, *planted("protocol")], "breaks the protocol"),
        (["true"], "sent no greeting"),
    ],
)
def test_bad_usage(exactq, model, arguments, words):
    assert words in exactq("check", model, "--runtime", *arguments, code=2).stderr


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_a_missing_runtime_says_how_to_install_it(exactq, model, tmp_path, runtime):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    done = exactq("check", model, "--runtime", runtime, "--python", "bare/bin/python", code=2)
    assert f"-m pip install {runtime}" in done.stderr


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_the_built_in_adapters(check, model, runtime):
    if importlib.util.find_spec(runtime) is None:
        pytest.skip(f"{runtime} is not installed")
    result = check(model, runtime)
    assert result["subject"].startswith(runtime)
    assert result["verdict"] == "tested"


def test_shrinking_keeps_the_cause(exactq, check, model, tmp_path):
    found = check(model, MOCK, *planted("refuse"), "--witness", "found", code=1)["findings"][0]
    runtime = ("--runtime", MOCK, *PYTHON, *planted("refuse"))
    done = exactq("shrink", found["witness"], "-o", "small", *runtime, code=1)
    assert "refusal: no Gemm today" in done.stdout
    assert [node.op_type for node in onnx.load(tmp_path / "small/model.onnx").graph.node] == [
        "Gemm"
    ]
    assert (tmp_path / "small/reproduce.py").exists()


def test_fuzzing_fails_on_new_findings_only(exactq, tmp_path):
    adapter = tmp_path / "refuser.py"
    adapter.write_text(EXAMPLE.read_text().replace("if model:", "if int('never'):"))
    fuzz = ("fuzz", "--runtime", adapter, *PYTHON, "--graphs", 5, "--json", "-")
    [finding] = json.loads(exactq(*fuzz, code=1).stdout)["findings"]
    known = tmp_path / "known.txt"
    known.write_text("crash: *\n")
    exactq(*fuzz, "--known", known, code=1)
    known.write_bytes(f"\ufeff{finding['cause'].upper()}  # reported\r\n\r\n".encode())
    assert json.loads(exactq(*fuzz, "--known", known).stdout)["findings"][0]["known"]
