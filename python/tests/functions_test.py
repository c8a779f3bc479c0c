import html.parser
import inspect
import json
import os
import pickle
import re
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from support import DIGIT, DIGITS, FAULTY, model_of

import exactq

INPUT = onnx.load(DIGITS).graph.input[0].name


def dense(bias_scale=0.125):
    """One Gemm, whose bias is on the accumulator's grid if its scale is 0.125."""
    return model_of(
        """g (uint8[N, 2] x) => (uint8[N, 2] y) {
            a = DequantizeLinear(x, s)
            b = DequantizeLinear(w, ws)
            c = DequantizeLinear(bias, bs)
            d = Gemm(a, b, c)
            y = QuantizeLinear(d, s)
        }""",
        s=np.float32(0.5),
        w=np.int8([[1, -2], [2, 1]]),
        ws=np.float32(0.25),
        bias=np.int32([40, 200]),
        bs=np.float32(bias_scale),
    )


def on_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options).run(None, feeds)


def test_results_are_those_of_the_command(command, report_of):
    for result, arguments in [
        (exactq.verify(DIGITS, inputs=DIGIT, isa="all"), ["--input", DIGIT, "--isa", "all"]),
        (exactq.audit(DIGITS, arithmetic="mlas", seed=3), ["--arithmetic", "mlas", "--seed", 3]),
        (exactq.rewrite(DIGITS, "a.onnx", skip="Conv"), ["-o", "a.onnx", "--skip", "Conv"]),
        (exactq.check(DIGITS, "a.onnx", max_ulp=2), ["a.onnx", "--max-ulp", 2]),
    ]:
        report = report_of(result.command, DIGITS, *arguments)
        assert {key: getattr(result, key) for key in report} == report
        assert json.loads(result.to_json()) == report
        assert f"{result}\n" == command(result.command, DIGITS, *arguments)
        assert set(typing.get_type_hints(type(result))) - {"fix"} == set(report)
        assert result.regions[0].nodes == report["regions"][0]["nodes"]
        assert pickle.loads(pickle.dumps(result)).regions == result.regions


def test_fuzzing_is_that_of_the_command(report_of):
    result = exactq.fuzz(graphs=60, seed=4, first=10, runtime=FAULTY)
    arguments = "--graphs", 60, "--seed", 4, "--first", 10, "--python", sys.executable
    report = report_of("fuzz", "--runtime", FAULTY, *arguments)
    assert (result.verdict, result.graphs) == ("refuted", 60)
    assert (result.findings, result.reached) == (report["findings"], report["reached"])
    assert set(typing.get_type_hints(exactq.Fuzzing)) - {"ranges"} == set(report)
    assert exactq.fuzz(graphs=20, export="exact").engines == ["the exact export"]


@pytest.mark.parametrize("name", ["verify", "audit", "check", "rewrite", "fuzz"])
def test_every_option_is_a_keyword(command, name):
    options = re.findall(r"^ +(?:-\w,)?--([\w-]+)", command(name, "--help"), re.MULTILINE)
    keywords = inspect.signature(getattr(exactq, name)).parameters
    assert len(options) > 5
    for option in (option.replace("-", "_") for option in options if option != "help"):
        assert option in keywords or f"{option}s" in keywords


@pytest.mark.parametrize(
    "form", [str, Path, onnx.load, Path.read_bytes, lambda path: bytearray(path.read_bytes())]
)
def test_a_model_is_a_path_a_proto_or_bytes(form):
    model = form(DIGITS)
    assert exactq.verify(model, inputs={INPUT: np.load(DIGIT)}).verdict == "proved"
    assert exactq.fuzz(model, graphs=1).mean_nodes == len(onnx.load(DIGITS).graph.node)
    assert exactq.audit(model, fix="fixed.onnx").fix.path == "fixed.onnx"
    assert exactq.rewrite(model, "integer.onnx", target="exact").output == "integer.onnx"
    integer = exactq.rewrite(model, target="exact").to_bytes()
    assert integer == Path("integer.onnx").read_bytes()
    assert exactq.check(model, form(Path("integer.onnx")), max_ulp=0).verdict == "proved"


def test_a_models_inputs_are_fuzzed(report_of):
    seen = set()

    def wrong_at_the_top(model, feeds):
        seen.update(x.tobytes() for x in feeds.values() if x.shape == (3, 2))
        return [np.where(y > 200, 0, y) for y in on_onnxruntime(model, feeds)]

    result = exactq.fuzz(dense(), shapes={"x": (3, 2)}, graphs=20, runtime=wrong_at_the_top)
    assert (result.verdict, result.reached.operators.Gemm) == ("refuted", 20)
    assert len(seen) > 15 and result.findings[0].cause.startswith("wrong values")
    result = exactq.fuzz(DIGITS, graphs=3)
    assert result.verdict == "tested"
    assert result.reached == report_of("fuzz", DIGITS, "--graphs", 3)["reached"]


def test_a_result_is_true_only_if_it_holds():
    assert exactq.check(dense(), dense())
    wrong = exactq.check(dense(), dense(0.25), witness="found")
    assert (wrong.verdict, bool(wrong)) == ("refuted", False)
    assert Path(wrong.findings[0].witness, "model.onnx").exists()


def test_inputs_and_shapes_reach_the_library():
    np.save("x.npy", np.zeros((5, 2), np.uint8))
    assert exactq.verify(dense()).elements == 4
    assert exactq.verify(dense(), shapes={"N": 7}).elements == 14
    assert exactq.verify(dense(), shapes={"x": (3, 2)}).elements == 6
    assert exactq.verify(dense(), inputs={"x": np.zeros((2, 4), np.uint8).T}).elements == 8
    assert exactq.audit(dense(), inputs={"bs": np.float32(0.25)}).verdict == "refuted"
    assert exactq.verify(dense(), inputs={"x": Path("x.npy")}).elements == 10


def test_a_dump_is_judged():
    os.mkdir("dump")
    np.save("dump/x.npy", np.uint8([[4, 8]]))
    # ([2, 4] @ [[.25, -.5], [.5, .25]] + [5, 25]) / 0.5
    for y, verdict in ([15, 50], "tested"), ([15, 60], "refuted"):
        np.save("dump/y.npy", np.uint8([y]))
        assert exactq.check(dense(), dump="dump").verdict == verdict


def test_report_files_are_written_but_never_over_the_model():
    onnx.save(dense(), "model.onnx")
    result = exactq.verify("model.onnx", json="a.json", html="a.html", junit="a.xml")
    written = [Path(name).read_text() for name in ("a.json", "a.html", "a.xml")]
    assert written == [result.to_json(), result.to_html(), result.to_junit()]
    for write in (
        lambda: exactq.verify("model.onnx", json="model.onnx"),
        lambda: exactq.verify(dense(), json="model.onnx"),
        lambda: exactq.rewrite(dense(), "a.json"),
        lambda: exactq.check(dense(), dense(0.25), witness="."),
        lambda: exactq.fuzz(known="a.json", json="a.json"),
        lambda: exactq.rewrite("model.onnx", "model.onnx"),
        lambda: exactq.audit("model.onnx", fix="model.onnx"),
        lambda: exactq.check("model.onnx", dense(0.25), witness="."),
    ):
        with pytest.raises(exactq.BadInput, match="never overwritten"):
            write()


def test_a_notebook_gets_one_frame_that_holds_the_page():
    class Tags(html.parser.HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)))

    model = dense()
    model.graph.output[0].name = model.graph.node[-1].output[0] = '"></iframe><style>'
    results = [exactq.verify(model), exactq.audit(model), exactq.rewrite(model)]
    for result in [*results, exactq.check(model, model), exactq.fuzz(graphs=1)]:
        tags = []
        Tags().feed(result._repr_html_())
        [(tag, attributes)] = tags
        assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
        assert attributes["srcdoc"] == result.to_html()
        assert f">{result.verdict}</span>" in result.to_html()


DET = model_of("g (float[1] x) => (float[1] y) { y = Det(x) }")


@pytest.mark.parametrize(
    "call, kind, message",
    [
        (lambda: exactq.verify("absent.onnx"), exactq.BadInput, "absent.onnx"),
        (lambda: exactq.verify(b"\xff" * 9), ValueError, "not an ONNX file"),
        (lambda: exactq.verify(b""), exactq.BadInput, "empty"),
        (lambda: exactq.verify(dense().graph), TypeError, "not GraphProto"),
        (lambda: exactq.verify(DET), exactq.Unsupported, "Det"),
        (lambda: exactq.verify(dense(0)), exactq.BadInput, "scale"),
        (lambda: exactq.verify(dense(), isa="mmx"), exactq.BadInput, 'not "mmx"'),
        (lambda: exactq.verify(dense(), threads=-1), exactq.BadInput, "threads cannot be neg"),
        (lambda: exactq.verify(dense(), inputs={"z": [1]}), exactq.BadInput, "z"),
        (lambda: exactq.verify(dense(), inputs=np.zeros(2)), TypeError, "inputs is a mapping"),
        (lambda: exactq.audit(dense(), arithmetic="abacus"), exactq.BadInput, "tflite-double"),
        (lambda: exactq.rewrite(dense(), target="best"), exactq.BadInput, "exact or qlinear"),
        (lambda: exactq.check(dense()), exactq.BadInput, "one of"),
        (lambda: exactq.check(dense(), dense(), dump="."), exactq.BadInput, "one of"),
        (lambda: exactq.fuzz(DET), exactq.Unsupported, "Det"),
        (lambda: exactq.fuzz(shapes={"x": [1]}), exactq.BadInput, "need a model"),
        (lambda: exactq.fuzz(seconds=float("nan")), exactq.BadInput, "seconds"),
        (lambda: exactq.fuzz(runtime_options={"a": 1}), exactq.BadInput, "needs --runtime"),
    ],
)
def test_errors_name_their_cause(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_a_named_runtime_uses_this_interpreter(monkeypatch, report_of):
    onnx.save(dense(), "model.onnx")
    monkeypatch.setenv("PATH", "")
    subject = f"onnxruntime {onnxruntime.__version__}"
    assert report_of("check", "model.onnx", "--runtime", "onnxruntime")["subject"] == subject
    result = exactq.check(dense(), runtime="onnxruntime", runtime_options={"threads": 1})
    assert (result.verdict, result.subject) == ("tested", subject)
    assert "Runtime options: threads=1." in result.notes


def test_a_function_is_judged_as_a_runtime():
    def without_bias(model, feeds):
        proto = onnx.load_from_string(model)
        for node in proto.graph.node:
            del node.input[2 if node.op_type == "Gemm" else 3 :]
        return {"y": on_onnxruntime(proto.SerializeToString(), feeds)[0]}

    right = exactq.check(DIGITS, runtime=on_onnxruntime)
    assert (right.verdict, right.subject) == ("tested", "on_onnxruntime")
    wrong = exactq.check(dense(), runtime=without_bias, witness="found")
    assert (wrong.verdict, wrong.findings[0].tensor) == ("refuted", "y")
    assert exactq.check(Path(wrong.findings[0].witness, "model.onnx"), runtime=on_onnxruntime)


def raising(error):
    def runtime(model, feeds):
        raise error

    return runtime


def test_a_functions_exceptions_about_the_model_are_results():
    declined = exactq.check(dense(), runtime=raising(NotImplementedError("no Gemm")))
    assert declined.verdict == "undecided" and "no Gemm" in declined.regions[0].reason
    assert exactq.fuzz(graphs=300, runtime=raising(NotImplementedError())).verdict == "undecided"
    refused = exactq.check(dense(), runtime=raising(TypeError("bad\nbias")))
    assert refused.verdict == "refuted" and "TypeError: bad bias" in refused.findings[0].detail


@pytest.mark.parametrize(
    "runtime, kind, message",
    [
        (raising(KeyboardInterrupt("stop")), KeyboardInterrupt, "stop"),
        (raising(ModuleNotFoundError("tvm")), ModuleNotFoundError, "tvm"),
        (lambda feeds: [], TypeError, r"runtime\(model, feeds\)"),
        (lambda model, feeds: None, TypeError, "must return .* not None"),
        (lambda model, feeds: [np.array("text")] * 9, TypeError, "must return"),
    ],
)
def test_other_mistakes_of_a_function_are_raised(runtime, kind, message):
    with pytest.raises(kind, match=message):
        exactq.check(dense(), runtime=runtime)
    with pytest.raises(kind, match=message):
        exactq.fuzz(graphs=5, runtime=runtime, threads=2)


def test_a_function_is_fuzzed_and_its_findings_replay():
    def picky(model, feeds):
        raise ValueError("no Softmax") if b"Softmax" in model else NotImplementedError()

    [finding] = exactq.fuzz(graphs=100, runtime=picky, out="it's {here}").findings
    assert finding.cause == "refusal: ValueError no Softmax"
    assert eval(finding.replay).verdict == "refuted"


@pytest.mark.parametrize(
    "order",
    ["exactq, onnx, onnxruntime", "onnx, onnxruntime, exactq", "onnxruntime, exactq, onnx"],
)
def test_it_works_beside_onnx_and_onnxruntime(order):
    script = f"""import {order}, numpy
model = onnx.shape_inference.infer_shapes(onnx.load({str(DIGITS)!r}))
onnx.checker.check_model(model)
feeds = {{{INPUT!r}: numpy.load({str(DIGIT)!r})}}
theirs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]
assert exactq.verify(model).verdict == "proved"
assert (exactq.Session(model).run(None, feeds)[0].argmax(-1) == theirs.argmax(-1)).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
