import json
import os
import signal
import subprocess
import time

import onnx


def fuzz_report(exactq, *arguments):
    return json.loads(exactq("fuzz", "--json", "-", *arguments).stdout)


def test_a_seed_gives_the_same_graphs_on_any_number_of_threads(exactq):
    alone = fuzz_report(exactq, "--graphs", "300", "--seed", "5", "--threads", "1")
    together = fuzz_report(exactq, "--graphs", "300", "--seed", "5", "--threads", "2")
    other = fuzz_report(exactq, "--graphs", "300", "--seed", "6")
    assert (alone["verdict"], alone["graphs"], alone["findings"]) == ("tested", 300, [])
    assert alone["reached"] == together["reached"] != other["reached"]


def test_generated_graphs_pass_onnxs_checker_and_replay(exactq, tmp_path):
    report = fuzz_report(exactq, "--graphs", "300", "--save-all", "--out", tmp_path / "all")
    models = list(tmp_path.glob("all/*/model.onnx"))
    assert len(models) == report["graphs"]
    for model in models:
        onnx.checker.check_model(model, full_check=True)
    case = tmp_path / "all/graph-0-7"
    assert "1 of 1 case passed" in exactq("replay", case, "--isa", "all").stdout
    assert "nothing to shrink" in exactq("shrink", case, "-o", tmp_path / "small").stdout


def test_an_interrupted_campaign_still_reports(tmp_path):
    command = [os.environ["EXACTQ"], "fuzz", "--seconds", "600", "--save-all", "--json", "-"]
    with subprocess.Popen([*command, "--out", tmp_path], stdout=subprocess.PIPE) as campaign:
        while campaign.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.01)
        campaign.send_signal(signal.SIGINT)
        report = json.loads(campaign.communicate()[0])
    assert report["interrupted"]
    assert report["graphs"] > 0
