import json
import re
import subprocess
import xml.etree.ElementTree as ElementTree
from html import unescape
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parent.parent
DIGITS = ROOT / "examples/digits/model.onnx"
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
HOSTILE = (
    "</td></script><img src=x onerror=\"document.title='run'\">&amp;]]>{{verdict}}\x1b[2J\uffff"
)


def save_chain(path, layers, name="layer", wrong=()):
    """Dense layers. The bias of each that is `wrong` is on a grid that many times too coarse."""
    rng = np.random.default_rng(0)
    constants = {"s": np.float32(0.1), "z": np.int8(0), "ws": np.float32(0.005)}
    nodes = []
    for i in range(layers):
        constants[f"w{i}"] = rng.integers(-127, 128, (4, 4), np.int8)
        constants[f"b{i}"] = rng.integers(400, 500, 4, np.int32)
        constants[f"bs{i}"] = constants["s"] * constants["ws"] * (i if i in wrong else 1)
        nodes += [
            helper.make_node("DequantizeLinear", [f"q{i}", "s", "z"], [f"x{i}"]),
            helper.make_node("DequantizeLinear", [f"w{i}", "ws"], [f"wr{i}"]),
            helper.make_node("DequantizeLinear", [f"b{i}", f"bs{i}"], [f"br{i}"]),
            helper.make_node("Gemm", [f"x{i}", f"wr{i}", f"br{i}"], [f"y{i}"], f"{name}{i}"),
            helper.make_node("QuantizeLinear", [f"y{i}", "s", "z"], [f"q{i + 1}"]),
        ]
    ports = [
        [helper.make_tensor_value_info(f"q{i}", TensorProto.INT8, [1, 4])] for i in (0, layers)
    ]
    tensors = [numpy_helper.from_array(np.asarray(value), key) for key, value in constants.items()]
    graph = helper.make_graph(nodes, "chain", *ports, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


def in_browser(page, script):
    """Opens the page in headless Chromium, and returns what the script returns there."""
    probe = page.with_name("probe.html")
    report = f"document.documentElement.dataset.result = JSON.stringify((() => {{ {script} }})())"
    probe.write_text(page.read_text().replace("</body>", f"<script>{report}</script></body>"))
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
    command += ["--disable-background-networking", f"--user-data-dir={page.parent / 'profile'}"]
    dom = subprocess.run([*command, probe.as_uri()], capture_output=True, text=True, timeout=120)
    return json.loads(unescape(re.search('data-result="([^"]*)"', dom.stdout)[1]))


def layer(label):
    return re.match(r"layer\d+", label)[0]


def test_a_page_of_1000_layers_sorts_filters_and_plots(exactq, tmp_path):
    save_chain(tmp_path / "model.onnx", 1000, wrong=(7, 20))
    exactq("audit", "model.onnx", "--html", "page.html", code=1)
    seen = in_browser(
        tmp_path / "page.html",
        """
        const texts = (query) => [...document.querySelectorAll(query)].map((e) => e.textContent);
        const shown = () => texts("tbody tr:not([hidden]) th");
        const seen = {verdict: texts(".verdict"), findings: texts("li h3"), rows: shown().length};
        [...document.querySelectorAll("button")].find((b) => /^bound/.test(b.textContent)).click();
        seen.worst = shown().slice(0, 2);
        const filter = document.querySelector("input");
        filter.value = "layer999";
        filter.dispatchEvent(new Event("input"));
        seen.filtered = shown();
        seen.painted = [...document.querySelectorAll("canvas")].map((c) => {
          const pixels = c.getContext("2d").getImageData(0, 0, c.width, c.height).data;
          return pixels.some((red, i) => i % 4 == 0 && red == 9 && pixels[i + 2] == 218);
        });
        seen.requests = performance.getEntriesByType("resource").length;
        return seen;
        """,
    )
    assert seen["verdict"] == ["refuted"] and seen["rows"] == 1000 and seen["requests"] == 0
    assert list(map(layer, seen["findings"])) == ["layer20", "layer7"]
    assert list(map(layer, seen["worst"])) == ["layer20", "layer7"]
    assert list(map(layer, seen["filtered"])) == ["layer999"]
    assert seen["painted"] == [True] * 3


def test_a_name_stays_text_in_every_report(exactq, tmp_path):
    save_chain(tmp_path / "model.onnx", 10, name=HOSTILE, wrong=(9,))
    done = exactq("audit", "model.onnx", "--html", "page.html", "--junit", "junit.xml", code=1)
    shown = HOSTILE.replace("\x1b", "\\x1b").replace("\uffff", "\ufffd")
    assert shown in done.stdout and "\x1b" not in done.stdout

    script = "return [document.images.length, document.querySelector('tbody th').textContent]"
    images, name = in_browser(tmp_path / "page.html", script)
    assert images == 0 and name.startswith(shown)

    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert any(case.get("name").startswith(shown) for case in suite)
    assert int(suite.get("tests")) == len(suite)
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure")) > 0


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["verify", DIGITS], 0),
        (["verify", "chain.onnx"], 0),
        (["audit", "chain.onnx"], 1),
        (["audit", DIGITS, "--arithmetic", "tflite-double"], 0),
        (["check", DIGITS, DIGITS], 0),
        (["replay", ROOT / "corpus/bias"], 0),
        (["fuzz", "--graphs", 50], 0),
    ],
)
def test_every_judging_command_writes_all_reports(exactq, tmp_path, arguments, code):
    save_chain(tmp_path / "chain.onnx", 10, wrong=(9,))
    exactq(*arguments, "--json", "r.json", "--html", "r.html", "--junit", "r.xml", code=code)
    report = json.loads((tmp_path / "r.json").read_text())
    jsonschema.validate(report, SCHEMA)
    assert f'<span class="verdict {report["verdict"]}">' in (tmp_path / "r.html").read_text()
    assert (ElementTree.parse(tmp_path / "r.xml").find(".//failure") is not None) == (code == 1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", DIGITS, "--output-dir", "out"],
        ["bench", DIGITS, "--seconds", 0],
        ["rewrite", DIGITS, "-o", "out.onnx"],
        ["audit", DIGITS, "--fix", "out.onnx"],
        ["vectors", DIGITS, "-o", "out"],
        ["shrink", ROOT / "corpus/bias/plain-float", "-o", "out"],
        ["operators"],
    ],
)
def test_every_other_command_keeps_to_the_schema(exactq, arguments):
    jsonschema.validate(json.loads(exactq(*arguments, "--json", "-").stdout), SCHEMA)
