"""One x86 binary must run on any x86-64 CPU."""

import json
import os
import subprocess
from pathlib import Path

import pytest

CORPUS = Path(__file__).parent.parent / "corpus"
# A CPU that qemu emulates, the best ISA that it has, and the next one up.
CPUS = [("qemu64", "scalar", "avx2"), ("Haswell", "avx2", "avx512vnni")]


def exactq_on(cpu, *arguments):
    command = ["qemu-x86_64", "-cpu", cpu, os.environ["EXACTQ"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("cpu", "best", "missing"), CPUS)
def test_the_corpus_replays_on_the_best_isa_and_the_next_is_refused(cpu, best, missing, tmp_path):
    report = tmp_path / "replay.json"
    replayed = exactq_on(cpu, "replay", CORPUS, "--strict", "--json", report)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert json.loads(report.read_text())["engines"] == [best]

    refused = exactq_on(cpu, "replay", CORPUS, "--isa", missing)
    assert refused.returncode == 2
    assert f"cannot run the {missing} kernels" in refused.stderr


@pytest.mark.parametrize("cpu", [cpu for cpu, _, _ in CPUS])
def test_generated_graphs_give_the_oracles_bits(cpu, tmp_path):
    fuzzed = exactq_on(cpu, "fuzz", "--graphs", "300", "--seed", "1", "--out", tmp_path)
    assert fuzzed.returncode == 0, fuzzed.stdout + fuzzed.stderr


@pytest.mark.parametrize(
    ("isa", "mark"), [("avx2", "avx2"), ("avxvnni", "avxvnni"), ("avx512vnni", "avx512")]
)
def test_objects_with_wide_flags_share_no_symbol(isa, mark):
    """The linker keeps one copy of a shared symbol, and might give it to a CPU without the ISA."""
    command = ["nm", "--print-file-name", "--extern-only", "--defined-only", "--demangle"]
    listing = subprocess.check_output([*command, os.environ["EXACTQ_KERNELS"]], text=True)
    lines = [line.split(maxsplit=2) for line in listing.splitlines() if f"_{isa}.cpp.o:" in line]
    symbols = [symbol for _, _, symbol in lines]
    assert symbols
    # The compiler's hooks for exceptions are the same in every object.
    hooks = {"DW.ref.__gxx_personality_v0", "__clang_call_terminate"}
    assert [each for each in symbols if mark not in each.lower() and each not in hooks] == []
