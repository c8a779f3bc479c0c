import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper, parser

DIGITS = Path(__file__).parent.parent / "examples/digits"
MODEL, IMAGE = DIGITS / "model.onnx", DIGITS / "input.npy"


def save(folder, graph, name="model.onnx"):
    model = parser.parse_model('<ir_version: 10, opset_import: ["": 21]>' + graph)
    onnx.save(model, folder / name)
    return model


HALVE = """halve (int8[n] x) => (int8[n] y) <float one = {1}, float two = {2}, int8 z = {0}> {
  real = DequantizeLinear(x, one)
  y = QuantizeLinear(real, two, z)
}"""

FLOAT8 = """narrow (int8[4] x) => (float[4] y, float[4] real) <float s = {0.5}> {
  real = DequantizeLinear(x, s)
  codes = QuantizeLinear<output_dtype = 17>(real, s)
  y = DequantizeLinear(codes, s)
}"""


def save_case(folder, outputs):
    (folder / "test_data_set_0").mkdir(parents=True)
    save(folder, HALVE)
    for name, values in ("input_0", [1, 3, 5, -1]), ("output_0", outputs):
        tensor = numpy_helper.from_array(np.array(values, np.int8))
        onnx.save_tensor(tensor, folder / f"test_data_set_0/{name}.pb")


def test_verify_proves_the_example(exactq, tmp_path):
    done = exactq("verify", MODEL, "--input", f"image={IMAGE}", "--strict", "--json", "r.json")
    assert done.stdout.startswith("proved")
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["verdict"] == "proved"
    assert {"stem", "join", "head"} <= {node for r in report["regions"] for node in r["nodes"]}
    assert all(r["lowered"] and r["bound_ulp"] == 0 for r in report["regions"])


def test_run_recognizes_the_digit_as_onnxruntime_does(exactq, tmp_path):
    exactq("run", MODEL, "--input", IMAGE, "--output-dir", "o", "--format", "npy")
    logits = np.load(tmp_path / "o/output_0.npy")
    peer = onnxruntime.InferenceSession(MODEL).run(None, {"image": np.load(IMAGE)})[0]
    assert logits.argmax() == peer.argmax() == 6


def test_engines_and_thread_counts_give_the_same_bytes(exactq, tmp_path):
    variants = [("--engine", "oracle"), ("--isa", "scalar"), ("--threads", 1), ("--threads", 3)]
    for i, variant in enumerate(variants):
        exactq("run", MODEL, "--shape", "image=300,1,8,8", "--output-dir", i, *variant)
    assert len({(tmp_path / f"{i}/output_0.pb").read_bytes() for i in range(len(variants))}) == 1
    assert onnx.load_tensor(tmp_path / "0/output_0.pb").dims == [300, 10]


def test_tensor_names_stay_inside_the_output_folder(exactq, tmp_path):
    model = save(tmp_path, HALVE)
    model.graph.node[1].output[0] = model.graph.output[0].name = "../../y\x1b[2J"
    onnx.save(model, tmp_path / "model.onnx")
    exactq("run", "model.onnx", "--output-dir", "a/b/c", "--all-tensors")
    written = {path.relative_to(tmp_path / "a") for path in (tmp_path / "a").rglob("*.pb")}
    assert written == {Path("b/c", name) for name in ("output_0.pb", "x.pb", "_.._.._y__2J.pb")}


def test_an_unlowered_region_fails_only_with_strict(exactq, tmp_path):
    save(tmp_path, FLOAT8)
    done = exactq("verify", "model.onnx")
    assert done.stdout.startswith("tested") and "not lowered: codes" in done.stdout
    report = json.loads(exactq("verify", "model.onnx", "--strict", "--json", "-", code=3).stdout)
    assert report["verdict"] == "undecided"
    assert "float8" in report["regions"][0]["reason"]


def test_made_up_inputs_have_a_meaning(exactq, tmp_path):
    save(
        tmp_path,
        """g (int8[7, 9] x, int64[50] ids, float s) => (float[50, 9] y) {
          real = DequantizeLinear(x, s)
          logs = Log(real)
          y = Gather(logs, ids)
        }""",
    )
    assert exactq("verify", "model.onnx", "--strict").stdout.startswith("proved")


def test_replay_is_bit_for_bit_unless_told(exactq, tmp_path):
    save_case(tmp_path / "cases/even", [0, 2, 2, 0])
    exactq("replay", "cases", "--strict", "--isa", "all")
    save_case(tmp_path / "cases/away", [1, 2, 3, -1])
    assert "3 of 4 elements differ" in exactq("replay", "cases", code=1).stdout
    exactq("replay", "cases", "--rtol", 1, "--atol", 1, code=1)
    exactq("replay", "cases", "--max-ulp", 1)


def test_replay_passes_nothing_that_it_could_not_read(exactq, tmp_path):
    (tmp_path / "cases").mkdir()
    assert "no case" in exactq("replay", "cases", code=2).stderr
    save_case(tmp_path / "cases/cut", [0, 2, 2, 0])
    (tmp_path / "cases/cut/test_data_set_0/output_0.pb").unlink()
    assert "output_0.pb" in exactq("replay", "cases", code=2).stderr


def test_bench_gives_a_median(exactq):
    report = json.loads(exactq("bench", MODEL, "--seconds", 0, "--json", "-").stdout)
    assert report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert report["runs"] == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.onnx"], "missing.onnx"),
        (["digits.onnx", "--input", "picture=doubles.npy"], "image"),
        (["digits.onnx", "--input", "image=doubles.npy"], "float64"),
        (["digits.onnx", "--input", "image=flat.npy"], "[batch, 1, 8, 8]"),
        (["digits.onnx", "--shape", "image=1,one"], "no shape"),
        (["digits.onnx", "--shape", "image=99999999999,1,8,8"], "elements"),
        (["digits.onnx", "--isa", "mmx"], "--isa"),
        (["digits.onnx", "--json", "no/folder.json"], "no/folder.json"),
    ],
)
def test_bad_usage_names_the_cause(exactq, tmp_path, arguments, cause):
    shutil.copy(MODEL, tmp_path / "digits.onnx")
    np.save(tmp_path / "doubles.npy", np.zeros((1, 1, 8, 8)))
    np.save(tmp_path / "flat.npy", np.zeros(64, np.float32))
    assert cause in exactq("verify", *arguments, code=2).stderr


@pytest.mark.parametrize(
    ("node", "name"), [("Sinh(x)", "Sinh"), ('Gelu<approximate = "cubic">(x)', "cubic")]
)
def test_what_is_unsupported_is_named(exactq, tmp_path, node, name):
    save(tmp_path, f"g (float[2] x) => (float[2] y) {{ y = {node} }}")
    assert name in exactq("verify", "model.onnx", code=3).stderr
