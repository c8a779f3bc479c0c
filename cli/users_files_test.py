"""A file of the user's is replaced only as the named output, and by one of its own kind."""

import json
import os
import shutil
import signal
import subprocess

import numpy as np
import onnx
import pytest

from cli.outputs_test import HAZARD, PAIR, ROOT, WRITE_A_FILE
from cli.testing.files import X, dense, run_limited, tree

WRONG_PAIR = ["check", PAIR / "original.textproto", PAIR / "lowered.textproto"]
REPORTS = [
    ["operators", "--json"],
    ["replay", ROOT / "corpus/bias/int32-foreign-scale", "--junit"],
    ["fuzz", "--graphs", 1, "--html"],
]
OTHER_KINDS = {
    "notes.txt": b"mine",
    "Makefile": b"all:\n",
    "adapter.py": b"import onnx\n",
    "npu.toml": b"multiplier_bits = 16\n",
    "analysis.ipynb": b'{"cells": []}',
    "openvino.xml": b'<?xml version="1.0"?>\n<net name="mine"/>',
    "config.json": b'{"model_type": "bert"}',
    "tasks.json": b'{"version": "2.0.0", "tasks": [{"command": "make"}]}',
    "task.json": b'{\n  "version": "2.0.0",\n  "command": "make"\n}',
    "phpunit.xml": b'<?xml version="1.0"?>\n<phpunit><testsuites/></phpunit>',
    "howto.html": b"<!DOCTYPE html><title>Mine</title>Run: exactq verify",
    "labels.json": b"[3, 1, 4]",
    "index.html": b"<!DOCTYPE html><title>Mine</title>",
    "checkpoint.onnx": b"PK\x03\x04\x00\x00",
    "campaign.json": b'{\n "engines": [],\n "version": 1\n}\n',
    "input_0.pb": onnx.numpy_helper.from_array(X, "x").SerializeToString(),
}


@pytest.fixture(autouse=True)
def model(tmp_path):
    onnx.save(dense(), tmp_path / "model.onnx")


@pytest.fixture
def refused(exactq, tmp_path):
    """Before any work, which would have printed a verdict."""

    def run(*arguments, words="never overwritten"):
        before = tree(tmp_path)
        done = exactq(*arguments, code=2)
        assert words in done.stderr and done.stdout == ""
        assert tree(tmp_path) == before

    return run


def write(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("command", WRITE_A_FILE + REPORTS)
def test_a_file_of_another_kind_stays(refused, tmp_path, command):
    for name, contents in OTHER_KINDS.items():
        (tmp_path / name).write_bytes(contents)
        refused(*command, name)
    (tmp_path / "link.json").symlink_to("notes.txt")
    refused(*command, "link.json")


@pytest.mark.parametrize("command", WRITE_A_FILE + REPORTS)
def test_a_file_of_the_same_kind_is_replaced(exactq, tmp_path, command):
    extension = {"--json": "json", "--html": "html", "--junit": "xml"}.get(command[-1], "onnx")
    for file in write(tmp_path / f"out.{extension}"), write(tmp_path / "out", ""):
        exactq(*command, file)
        exactq(*command, file)
        assert file.stat().st_size > 100


def test_a_report_replaces_no_other_model_or_report(exactq, refused, tmp_path):
    shutil.copy(tmp_path / "model.onnx", tmp_path / "other.onnx")
    refused("verify", "--json", "other.onnx", "model.onnx")
    exactq("verify", "model.onnx", "--html", "out")
    refused("verify", "model.onnx", "--json", "out")


@pytest.mark.parametrize("command", WRITE_A_FILE)
@pytest.mark.parametrize("target", ["./model.onnx", "weights.bin"])
def test_the_model_is_never_overwritten(refused, tmp_path, command, target):
    external = dict(save_as_external_data=True, location="weights.bin", size_threshold=0)
    onnx.save(dense(), tmp_path / "model.onnx", **external)
    refused(*command, target)


def test_an_input_of_the_outputs_kind_stays(refused, tmp_path):
    write(tmp_path / "a.json", "# none yet\n")
    refused("fuzz", "--known", "a.json", "--json", "a.json")
    refused("audit", "model.onnx", "--arithmetic", "a.json", "--json", "a.json")
    refused("check", "model.onnx", "--runtime", "adapter --config a.json", "--json", "a.json")


def test_two_outputs_need_a_place_each(refused, tmp_path):
    (tmp_path / "link").symlink_to("a")
    for first, second in ("--html=a", "--json=./a"), ("--fix=link", "--json=a"):
        refused("audit", "model.onnx", first, second, words="two outputs")
    refused("audit", "model.onnx", "--witness=a/b", "--json=a", words="two outputs")
    refused("run", "model.onnx", "--output-dir=o", "--json=o/output_0.pb", words="two outputs")


@pytest.mark.parametrize("path", ["missing/out", "model.onnx/out", ".", "/dev/fd/77"])
@pytest.mark.parametrize("command", WRITE_A_FILE + REPORTS)
def test_a_place_that_takes_no_file_is_refused_at_once(refused, command, path):
    refused(*command, path, words="cannot be written")


def test_a_place_that_takes_no_folder_is_refused_at_once(refused):
    for command in ["fuzz", "--out"], ["audit", HAZARD, "--witness"], [*WRONG_PAIR, "--witness"]:
        refused(*command, "model.onnx", words="Not a directory")


def test_a_report_may_lie_in_the_output_folder(exactq, tmp_path):
    exactq("audit", "model.onnx", "--witness", "found", "--json", "found/audit.json")
    exactq("vectors", "model.onnx", "-o", "golden", "--json", "golden/vectors.json")
    assert len(list(tmp_path.glob("*/*.json"))) == 2


def test_a_link_to_nothing_yet_is_followed(exactq, tmp_path):
    (tmp_path / "link").symlink_to("report.json")
    exactq("verify", "model.onnx", "--json", "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "report.json").exists()


@pytest.mark.parametrize("mode", ["w", "a"])
@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_a_report_is_added_to_a_redirected_log(tmp_path, path, mode):
    (tmp_path / "link").symlink_to("/dev/stdout")
    with open(tmp_path / "log", mode, buffering=1) as log:
        log.write("earlier\n")
        run_limited(tmp_path, "verify", "model.onnx", "--junit", path, stdout=log)
        log.write("later\n")
    text = (tmp_path / "log").read_text()
    assert text.startswith("earlier\nproved") and text.endswith("</testsuites>\nlater\n")


def test_a_report_goes_through_a_named_pipe(exactq, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cat", tmp_path / "pipe"], stdout=subprocess.PIPE) as reader:
        exactq("verify", "model.onnx", "--json", "pipe")
        assert json.load(reader.stdout)["verdict"] == "proved"


@pytest.mark.parametrize(
    "name", ["model.onnx", "test_data_set_0/input_0.npy", "lowered/model.onnx", "finding_2"]
)
def test_a_witness_replaces_no_part_of_the_users_case(refused, tmp_path, name):
    write(tmp_path / "found" / name)
    refused(*WRONG_PAIR, "--witness", "found", words=f"found/{name}")


def test_a_witness_replaces_no_input_and_no_golden_vectors(exactq, refused, tmp_path):
    refused("check", "model.onnx", "model.onnx", "--witness", ".")
    exactq("vectors", "model.onnx", "-o", "golden")
    refused(*WRONG_PAIR, "--witness", "golden")
    refused(*WRONG_PAIR, "--witness", next((tmp_path / "golden/layers").iterdir()))
    exactq(*WRONG_PAIR, "--witness", "found", code=1)
    refused(*WRONG_PAIR, "--input-dir", "found/test_data_set_0", "--witness", "found")
    exactq("audit", HAZARD, "--witness", "seen", code=1)
    case = json.loads(exactq("audit", HAZARD, "--witness=seen", "--json=-", code=1).stdout)
    refused("audit", case["findings"][0]["witness"]["case"] + "/model.onnx", "--witness", "seen")


def test_a_witness_replaces_no_rewritten_model(exactq, refused, tmp_path):
    exactq("run", "model.onnx", "--output-dir", "mine/test_data_set_0")
    exactq("rewrite", "model.onnx", "-o", "mine/model.onnx")
    refused(*WRONG_PAIR, "--witness", "mine")


def test_a_second_witness_leaves_the_users_files_and_nothing_stale(exactq, tmp_path):
    found = tmp_path / "found"
    exactq(*WRONG_PAIR, "--witness", found, code=1)
    first = tree(found)
    shutil.copytree(found, tmp_path / "copy")
    shutil.copytree(tmp_path / "copy", found / "finding_9")
    mine = [write(found / "notes.txt"), write(found / "test_data_set_0/notes.txt")]
    exactq(*WRONG_PAIR, "--witness", found, code=1)
    assert tree(found) == first | dict.fromkeys(mine, b"mine")


def test_a_witness_keeps_a_data_set_that_the_user_added(exactq, refused, tmp_path):
    exactq(*WRONG_PAIR, "--witness", "found", code=1)
    shutil.copytree(tmp_path / "found/test_data_set_0", tmp_path / "found/test_data_set_1")
    refused(*WRONG_PAIR, "--witness", "found")


def test_a_witness_of_the_first_release_is_replaced(exactq, tmp_path):
    exactq(*WRONG_PAIR, "--witness", "found", code=1)
    first = tree(tmp_path / "found")
    shutil.rmtree(tmp_path / "found")
    for folder in "found", "found/lowered", "found/finding_2":
        shutil.copytree(ROOT / "cli/testing/version-1/finding", tmp_path / folder)
    exactq(*WRONG_PAIR, "--witness", "found", code=1)
    assert tree(tmp_path / "found") == first


def test_a_numbered_case_steps_aside_for_the_users_folder(exactq, tmp_path):
    exactq("audit", HAZARD, "--witness", "seen", code=1)
    [case] = (tmp_path / "seen").iterdir()
    mine = [write(case / "model.onnx"), write(tmp_path / "all/graph-0-0/model.onnx")]
    for _ in range(2):
        exactq("audit", HAZARD, "--witness", "seen", code=1)
        exactq("fuzz", "--graphs", 1, "--save-all", "--out", "all")
    for file in mine:
        assert file.read_text() == "mine"
        names = sorted(os.listdir(file.parent.parent))
        assert names == [file.parent.name, file.parent.name + "~2"]


def test_fuzzing_a_saved_graph_keeps_it(exactq, tmp_path):
    exactq("fuzz", "--graphs", 1, "--save-all")
    before = tree(tmp_path / "findings/graph-0-0")
    exactq("fuzz", "findings/graph-0-0/model.onnx", "--graphs", 1, "--save-all")
    assert tree(tmp_path / "findings/graph-0-0") == before


def test_a_run_replaces_none_of_its_inputs(exactq, refused, tmp_path):
    run = "run", "model.onnx", "--output-dir", ".", "--all-tensors", "--format", "npy", "--input"
    for name in "output_0.npy", "y.npy":
        np.save(tmp_path / name, X)
        refused(*run, f"x={name}")
    np.save(tmp_path / "x.npy", X)
    before = (tmp_path / "x.npy").read_bytes()
    exactq(*run, "x.npy")
    assert (tmp_path / "x.npy").read_bytes() == before


def test_all_tensors_replace_only_those_of_an_earlier_run(exactq, refused, tmp_path):
    run = "run", "model.onnx", "--all-tensors", "--format", "npy", "--output-dir"
    np.save(tmp_path / "y.npy", np.arange(3))
    refused(*run, ".", words="y.npy: is of no earlier run")
    exactq(*run, "out")
    first = (tmp_path / "out/x.npy").read_bytes()
    exactq(*run, "out", "--seed", 1)
    assert (tmp_path / "out/x.npy").read_bytes() != first


def test_of_two_vectors_into_one_folder_the_later_fails(exactq, tmp_path):
    slow = [ROOT / "examples/digits/model.onnx", "--shape", "image=30,1,8,8", "--threads", "1"]
    command = [os.environ["EXACTQ"], "vectors", *slow, "-o", "golden"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as later:
        while later.poll() is None and not list(tmp_path.glob(".exactq-*")):
            pass
        later.send_signal(signal.SIGSTOP)
        try:
            exactq("vectors", "model.onnx", "-o", "golden")
            first = tree(tmp_path / "golden")
        finally:
            later.send_signal(signal.SIGCONT)
        assert "exists already" in later.stderr.read()
    assert later.returncode == 2 and tree(tmp_path / "golden") == first


def test_a_plain_run_does_not_unguard_the_other_tensors(exactq, refused, tmp_path):
    run = "run", "model.onnx", "--format", "npy", "--output-dir", "."
    exactq(*run)
    np.save(tmp_path / "x.npy", X)
    refused(*run, "--all-tensors", words="x.npy: is of no earlier run")


def test_a_path_through_a_missing_folder_leads_nowhere(refused):
    refused(*WRONG_PAIR, "--witness", "missing/..", words="No such file")
    refused("run", "model.onnx", "--output-dir", "missing/..", words="No such file")


def test_a_witness_with_a_data_set_of_the_user_stays(exactq, tmp_path):
    exactq("audit", HAZARD, "--witness", "found", code=1)
    case = min((tmp_path / "found").iterdir())
    shutil.copytree(case / "test_data_set_0", case / "test_data_set_1")
    before = tree(case)
    exactq("audit", HAZARD, "--witness", "found", code=1)
    assert tree(case) == before
