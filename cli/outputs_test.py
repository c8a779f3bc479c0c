"""A command that cannot finish leaves no half-written output, and keeps what was there."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

from cli.testing.files import run_limited, tree

ROOT = Path(__file__).parent.parent
PAIR = ROOT / "corpus/pairs/wrong/bias-passed-through"
HAZARD = ROOT / "corpus/bias/int32-foreign-scale/model.textproto"
WRITE_A_FILE = [
    ["rewrite", "model.onnx", "-o"],
    ["audit", "model.onnx", "--fix"],
    ["verify", "model.onnx", "--json"],
    ["verify", "model.onnx", "--html"],
    ["verify", "model.onnx", "--junit"],
]
WRITE_A_FOLDER = [
    ["run", "model.onnx", "--all-tensors", "--output-dir"],
    ["run", "model.onnx", "--all-tensors", "--format", "npy", "--output-dir"],
    ["vectors", "model.onnx", "-o"],
    ["audit", HAZARD, "--witness"],
    ["shrink", ROOT / "corpus/bias/too-large-for-int32", "--runtime", "onnxruntime", "-o"],
    ["check", PAIR / "original.textproto", PAIR / "lowered.textproto", "--witness"],
    ["check", "model.onnx", "--dump", "wrong.npz", "--witness"],
]


@pytest.fixture(autouse=True)
def files(tmp_path):
    shutil.copy(ROOT / "examples/digits/model.onnx", tmp_path)
    output = onnx.load(tmp_path / "model.onnx").graph.output[0].name
    image = np.load(ROOT / "examples/digits/input.npy")
    np.savez(tmp_path / "wrong.npz", image=image, **{output: np.full((1, 10), 1e6, np.float32)})


def fails_to_write(folder, *arguments):
    """A limit on the size of files fails a write as a full disk does, after the smallest files."""
    before = tree(folder)
    done = run_limited(folder, *arguments, file_size=200)
    assert done.returncode == 2 and "cannot be written: File too large" in done.stderr, done.stderr
    assert done.stderr.startswith(f"exactq: {arguments[-1]}")
    assert tree(folder) == before


@pytest.mark.parametrize("command", WRITE_A_FILE)
def test_a_full_disk_keeps_the_earlier_file(tmp_path, command):
    fails_to_write(tmp_path, *command, "out")
    assert run_limited(tmp_path, *command, "out").returncode == 0
    with open(tmp_path / "out", "ab") as earlier:
        earlier.write(b"\x28\x07")  # To protobuf, a model's version.
    fails_to_write(tmp_path, *command, "out")
    done = run_limited(tmp_path, *command, "/dev/full")
    assert done.returncode == 2 and "/dev/full: cannot be written: No space" in done.stderr


@pytest.mark.parametrize("command", WRITE_A_FOLDER)
def test_a_full_disk_keeps_the_earlier_folder(tmp_path, command):
    fails_to_write(tmp_path, *command, "new/out")
    (tmp_path / "out").mkdir()
    fails_to_write(tmp_path, *command, "out")
    if command[0] not in ("vectors", "shrink"):
        assert run_limited(tmp_path, *command, "out").returncode < 2
        for file in (tmp_path / "out").rglob("*.*[by]"):
            file.write_text("earlier")
        fails_to_write(tmp_path, *command, "out")


@pytest.mark.parametrize("arguments", [["verify", "model.onnx"], ["operators"], ["--help"]])
def test_a_full_standard_output_is_an_error(tmp_path, arguments):
    with open("/dev/full", "w") as full:
        done = run_limited(tmp_path, *arguments, stdout=full)
    assert done.returncode == 2 and "standard output cannot be written" in done.stderr


def test_a_reader_that_has_left_costs_no_report(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = run_limited(tmp_path, "verify", "model.onnx", "--json", "out.json", stdout=writer)
    os.close(writer)
    assert done.returncode == 0 and "proved" in (tmp_path / "out.json").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    "command",
    [
        ["vectors", "model.onnx", "-o", "new"],
        ["run", "model.onnx", "--engine", "oracle", "--output-dir", "earlier"],
    ],
)
def test_a_signal_leaves_nothing(tmp_path, command, number):
    (tmp_path / "earlier").mkdir()
    (tmp_path / "earlier/output_0.pb").write_text("earlier")
    before = tree(tmp_path)
    words = ["env", "--default-signal", os.environ["EXACTQ"], *command]
    with subprocess.Popen([*words, "--shape", "image=100000,1,8,8"], cwd=tmp_path) as process:
        while process.poll() is None and len(list(tmp_path.rglob("*"))) == len(before):
            time.sleep(0.001)
        process.send_signal(number)
    assert process.returncode == -number
    assert tree(tmp_path) == before


def test_a_second_run_replaces_its_own_files_alone(exactq, tmp_path):
    (tmp_path / "out").mkdir()
    for name in "notes.txt", "output_0.pb":
        (tmp_path / "out" / name).write_text("earlier")
    exactq("run", "model.onnx", "--shape", "image=1,1,8,8", "--output-dir", "out/")
    assert sorted(os.listdir(tmp_path / "out")) == ["notes.txt", "output_0.pb"]
    assert onnx.load_tensor(tmp_path / "out/output_0.pb").dims == [1, 10]


def test_a_link_in_the_output_folder_is_not_followed(exactq, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "precious").write_text("earlier")
    (tmp_path / "out/output_0.pb").symlink_to("../precious")
    exactq("run", "model.onnx", "--output-dir", "out")
    assert (tmp_path / "precious").read_text() == "earlier"
