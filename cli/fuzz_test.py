import json
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest


def fuzz_report(exactq, *arguments):
    return json.loads(exactq("fuzz", "--json", "-", *arguments).stdout)


def test_a_seed_gives_the_same_graphs_on_any_number_of_threads(exactq):
    alone = fuzz_report(exactq, "--graphs", "300", "--seed", "5", "--threads", "1")
    together = fuzz_report(exactq, "--graphs", "300", "--seed", "5", "--threads", "2")
    other = fuzz_report(exactq, "--graphs", "300", "--seed", "6")
    assert (alone["verdict"], alone["graphs"], alone["findings"]) == ("tested", 300, [])
    assert alone["reached"] == together["reached"] != other["reached"]


def test_generated_graphs_pass_onnxs_checker_and_replay(exactq, tmp_path):
    report = fuzz_report(exactq, "--graphs", "3000", "--save-all", "--out", tmp_path / "all")
    models = list(tmp_path.glob("all/*/model.onnx"))
    assert len(models) == report["graphs"]
    for model in models:
        onnx.checker.check_model(model, full_check=True)
    case = tmp_path / "all/graph-0-7"
    assert "1 of 1 case passed" in exactq("replay", case, "--isa", "all").stdout
    assert "nothing to shrink" in exactq("shrink", case, "-o", tmp_path / "small").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_campaign_reports_and_is_undecided(tmp_path, number):
    command = [os.environ["EXACTQ"], "fuzz", "--seconds", "600", "--save-all", "--json", "-"]
    with subprocess.Popen([*command, "--out", tmp_path], stdout=subprocess.PIPE) as campaign:
        while campaign.poll() is None and not (tmp_path / "graph-0-500").exists():
            time.sleep(0.01)
        campaign.send_signal(number)
        report = json.loads(campaign.communicate()[0])
    assert report["interrupted"] and (report["verdict"], campaign.returncode) == ("undecided", 3)
    assert report["graphs"] > 0


def faulty_runtime(tmp_path):
    """The arguments for an adapter that refuses every model."""
    adapter = tmp_path / "refuser.py"
    example = Path(__file__).parent.parent / "examples/adapter/adapter.py"
    adapter.write_text(example.read_text().replace("if model:", "if int('never'):"))
    return ["--runtime", adapter, "--python", sys.executable, "--threads", "1"]


@pytest.mark.parametrize(
    "statement",
    [
        "raise UnsupportedError('no')",
        "return model.no_such_attribute",
        "with blaming(re.compile('none'), str): len(model, model)",
        "os.kill(os.getpid(), signal.SIGTERM)",
    ],
)
def test_what_is_not_the_runtimes_fault_is_undecided(exactq, tmp_path, statement):
    (tmp_path / "adapter.py").write_text(f"""
import os, re, signal, sys
sys.path.append({str(Path(__file__).parent.parent / "adapters")!r})
from protocol import *
def load(model):
    {statement}
serve("mine", lambda options: ("mine", load))
""")
    runtime = "--runtime", "adapter.py", "--python", sys.executable, "--threads", 1
    done = exactq("fuzz", "--graphs", 1, "--save-all", *runtime, code=3)
    assert "No graph was judged" in done.stdout
    exactq("shrink", "findings/graph-0-0", "-o", "small", *runtime, code=3)


def test_a_deeply_nested_reply_breaks_the_protocol(exactq, tmp_path):
    deep = """b'{"outputs": [{"type": 2, "shape": [], "bytes": %s}]}' % (b'[' * n + b']' * n)"""
    (tmp_path / "adapter.py").write_text(f"""
n = 200_000
open(4, "wb").write(b'{{"name": "deep"}}\\n' + {deep} + b"\\n")
open(3, "rb").read()
""")
    runtime = "--runtime", "adapter.py", "--python", sys.executable, "--threads", 1
    assert "nested more than" in exactq("fuzz", "--graphs", 1, *runtime, code=2).stderr


def test_shrunk_findings_pass_onnxs_checker(exactq, tmp_path):
    arguments = faulty_runtime(tmp_path)
    # Each set of operators is a cause of its own, which a smaller model must keep.
    names = "sorted({node.op_type for node in onnx.load_from_string(model).graph.node})"
    refusal = f"raise RuntimeError(' '.join({names}))\n            if model:"
    arguments[1].write_text(arguments[1].read_text().replace("if int('never'):", refusal))
    exactq("fuzz", "--graphs", "60", *arguments, code=1)
    models = list(tmp_path.glob("findings/*/model.onnx"))
    assert len(models) > 20
    for model in models:
        onnx.checker.check_model(model, full_check=True)


def test_a_full_disk_leaves_nothing_half_written_and_names_the_finding(exactq, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    command = [os.environ["EXACTQ"], "fuzz", "--graphs", "5", *faulty_runtime(tmp_path)]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=fill_disk
    )
    assert done.returncode == 2
    assert "File too large" in done.stderr
    assert list(tmp_path.glob("findings/*")) == []

    cause, again = re.search('to find "(.*)" again, run: exactq (.*)', done.stderr).groups()
    report = json.loads(exactq(*shlex.split(again), "--json", "-", code=1).stdout)
    assert [finding["cause"] for finding in report["findings"]] == [cause]


def test_ctrl_c_saves_a_finding_that_is_being_shrunk(exactq, tmp_path):
    arguments = faulty_runtime(tmp_path)
    # Its second request is the shrinker's, and hangs.
    hang = "if n: open('shrinking', 'w'); __import__('time').sleep(600)"
    loop = "for n, line in enumerate(requests):\n        " + hang
    arguments[1].write_text(arguments[1].read_text().replace("for line in requests:", loop))
    command = [os.environ["EXACTQ"], "fuzz", *arguments, "--timeout", "600", "--json", "-"]
    with subprocess.Popen(
        [*command, "--out", "my findings"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as campaign:
        while campaign.poll() is None and not (tmp_path / "shrinking").exists():
            time.sleep(0.01)
        campaign.send_signal(signal.SIGINT)
        report = json.loads(campaign.communicate(timeout=60)[0])
    [finding] = report["findings"]
    assert report["interrupted"] and campaign.returncode == 1
    assert os.listdir(tmp_path / "my findings") == [Path(finding["case"]).name]
    faulty_runtime(tmp_path)
    exactq(*shlex.split(finding["replay"])[1:], code=1)
