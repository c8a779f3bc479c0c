"""Runs the manual's commands, and the example of each --help.

A page's `sh` blocks run in order, in one shell's folder. A line must end with exit code 0 unless
its comment names another. A `text` block right after is the last line's output, with ... for any.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The other pages install, build or time.
TRIED = ["verify", "audit", "device", "fuzz-your-compiler", "ci", "adding-an-operator"]
TRIED += ["check", "rewrite", "vectors", "files", "../README"]
EXAMPLE = re.compile(r"^```sh\n(.*?)^```\n(?:```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def shell(line, folder):
    tools = [Path(os.environ["EXACTQ"]).parent, Path(sys.executable).parent, os.environ["PATH"]]
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", line.replace("./dev run", "exactq")],
        cwd=folder,
        env={**os.environ, "PATH": os.pathsep.join(map(str, tools))},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )


def on_any_cpu(text):
    return re.sub("avx512vnni|avx2|neon|scalar", "ISA", text)


@pytest.mark.parametrize("page", TRIED)
def test_a_pages_commands(tmp_path, page):
    examples = EXAMPLE.findall((ROOT / f"docs/{page}.md").read_text())
    assert examples
    for name in "examples", "corpus":
        shutil.copytree(ROOT / name, tmp_path / name)
    folder = tmp_path
    for commands, shown in examples:
        for line in commands.splitlines():
            if line.startswith("cd "):
                folder /= line.removeprefix("cd ")
                continue
            done = shell(line, folder)
            code = re.search(r"# exit code (\d)$", line)
            assert done.returncode == (int(code[1]) if code else 0), line + "\n" + done.stdout
        texts = on_any_cpu(shown), on_any_cpu(done.stdout)
        assert not shown or doctest.OutputChecker().check_output(*texts, doctest.ELLIPSIS), texts[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_and_quoted_code(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall("^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
    for file, code in re.findall(r"in `([\w/]+\.cpp)`:\n\n```cpp\n(.*?)```", text, re.DOTALL):
        assert code in (ROOT / file).read_text()


def test_each_help_has_an_example_that_runs(exactq, tmp_path):
    for name in "model.onnx", "input.npy":
        shutil.copy(ROOT / "examples/digits" / name, tmp_path)
    shutil.copytree(ROOT / "corpus/bias/too-large-for-int32", tmp_path / "my-case")
    overview = exactq("--help").stdout
    commands = re.findall(r"^  (\w+) ", overview.partition("Subcommands:")[2], re.MULTILINE)
    assert {"verify", "shrink", "operators"} <= set(commands)
    for command in ["", *commands]:
        text = exactq(command, "--help").stdout if command else overview
        [example] = re.findall(f"^Example: (exactq {command}.*)", text, re.MULTILINE)
        done = shell(example, tmp_path)
        assert done.returncode == (1 if command == "shrink" else 0), example + "\n" + done.stdout
