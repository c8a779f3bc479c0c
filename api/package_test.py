"""Installs the build, and uses it as another project would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DIGITS = ROOT / "examples" / "digits"
LGPL_LIBRARIES = ["gmp", "mpfr", "mpfi"]


def run(*command, cwd=None, succeeds=True, **environment):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def configure(source, build, prefix, succeeds=True):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Werror -Wall"]
    return run("cmake", "-GNinja", "-S", source, "-B", build, *options, succeeds=succeeds)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards."""
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", os.environ["EXACTQ_BUILD"], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def library(prefix):
    return next(prefix.rglob("libexactq.so"))


@pytest.fixture(scope="module")
def example(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(ROOT / "examples" / "cpp", folder / "source")
    configure(folder / "source", folder / "build", prefix)
    run("cmake", "--build", folder / "build")
    return folder / "build"


@pytest.fixture
def fuzz_target(example):
    if "clang" not in run(os.environ["CXX"], "--version"):
        pytest.skip("libFuzzer comes with Clang")
    return [
        example / "fuzz_relu_folding",
        "-seed=1",
        "-len_control=0",
        "-verbosity=0",
        "-timeout=60",
    ]


def test_headers_include_no_other_library(prefix):
    text = "".join(header.read_text() for header in prefix.rglob("*.hpp"))
    # The standard library's headers have no extension.
    assert set(re.findall(r"#include <(.*[./].*)>", text)) == {"gmock/gmock-matchers.h"}


def test_cmake_package_names_no_path_of_the_build(prefix):
    files = list(prefix.rglob("*.cmake"))
    assert len(files) == 3
    assert not [file for file in files if str(ROOT) in file.read_text()]


def test_library_exports_only_its_own_symbols(library):
    names = run("nm", "--dynamic", "--defined-only", "-j", library).splitlines()
    assert any(name.startswith("_ZN6exactq6verify") for name in names)
    assert [name for name in names if not re.match(r"_Z[A-Z]+6exactq", name)] == []


def test_lgpl_libraries_are_linked_dynamically(prefix, library):
    for binary in [library, prefix / "bin" / "exactq"]:
        needed = re.findall(r"NEEDED.*\[lib(\w+)\.so", run("readelf", "--dynamic", binary))
        assert set(LGPL_LIBRARIES) <= set(needed)


def test_another_version_is_refused(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\nproject(user CXX)\nfind_package(exactq 9 REQUIRED)"
    )
    output = configure(tmp_path, tmp_path / "build", prefix, succeeds=False)
    assert "considered but not accepted" in output


def test_tour(example, tmp_path):
    output = run(example / "tour", DIGITS / "model.onnx", DIGITS / "input.npy", cwd=tmp_path)
    verdicts = re.findall(r"^(proved|tested|no findings|refuted|undecided):", output, re.MULTILINE)
    assert verdicts == ["tested", "proved", "no findings", "proved", "tested", "tested"]
    assert "<html" in (tmp_path / "verify.html").read_text()


def test_errors_are_caught_outside_the_library(example):
    output = run(example / "tour", "missing.onnx", DIGITS / "input.npy", succeeds=False)
    assert "missing.onnx" in output
    assert "terminate" not in output


def test_right_kernel_passes_and_wrong_one_fails(example):
    assert "PASSED  ] 2 tests" in run(example / "kernel_test")
    output = run(example / "kernel_test", "--gtest_also_run_disabled_tests", succeeds=False)
    # Code -126 is the first tie whose even neighbour is below it, and one code in 8 is such a tie.
    assert "[2] is -31 where -32 is exact" in output
    assert "32 of 256 elements differ (12.5%), by up to 1 ULP; mean signed error +0.125" in output


def test_fuzz_target_passes_a_right_rewriter(fuzz_target, tmp_path):
    run(*fuzz_target, "-runs=2000", cwd=tmp_path)


def test_fuzz_target_finds_the_planted_fault(fuzz_target, prefix, tmp_path):
    output = run(*fuzz_target, "-runs=200000", cwd=tmp_path, succeeds=False, PLANT_FAULT="1")
    assert "wrong rewrite" in output
    assert "= Relu(" in output
    replay = re.search(r"replay: exactq (.*)", output)[1].split()
    assert "refuted" in run(prefix / "bin" / "exactq", *replay, cwd=tmp_path, succeeds=False)


def test_program_has_its_own_protobuf_and_onnx(prefix, tmp_path):
    source = shutil.copytree(ROOT / "api" / "testing", tmp_path / "source")
    # A field of its own gives the class another layout, as another version of ONNX would.
    schema = Path(os.environ["ONNX_SCHEMA"]).read_text()
    field = "message ModelProto { optional string mine = 900;"
    (source / "onnx.proto").write_text(schema.replace("message ModelProto {", field))
    configure(source, tmp_path / "build", prefix)
    run("cmake", "--build", tmp_path / "build")
    program = tmp_path / "build" / "own_onnx"
    assert run(program, DIGITS / "model.onnx").startswith("proved")
    # Inline functions aside, its protobuf must not be there for the library to bind to.
    assert not re.search(r" T _ZNK?6google8protobuf", run("nm", "--dynamic", program))


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="this needs dpkg-dev")
def test_debian_package(tmp_path):
    run("cpack", "--config", Path(os.environ["EXACTQ_BUILD"], "CPackConfig.cmake"), "-B", tmp_path)
    (package,) = tmp_path.glob("exactq_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    for name in [*LGPL_LIBRARIES, "protobuf", "tbb", "fmt"]:
        assert f"lib{name}" in depends
    assert "-dev" not in depends

    run("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root" / "usr"
    assert (usr / "include" / "exactq" / "exactq.hpp").exists()
    assert list(usr.glob("lib/**/libexactq.so"))
    assert list(usr.glob("lib/**/cmake/exactq/exactq-config.cmake"))
    assert "proved" in run(usr / "bin" / "exactq", "verify", DIGITS / "model.onnx")
