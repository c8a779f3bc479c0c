import ast
from pathlib import Path

from nanobind.stubgen import StubGen

import exactq


def declarations(text):
    return [
        ast.dump(node)
        for node in ast.parse(text).body
        if not isinstance(node, ast.Import | ast.ImportFrom)
    ]


def test_the_stub_is_that_of_the_module():
    """To renew it: python -m nanobind.stubgen -m exactq._native -o python/exactq/_native.pyi"""
    generator = StubGen(exactq._native)
    generator.put(exactq._native)
    package = Path(exactq.__file__).parent
    assert declarations((package / "_native.pyi").read_text()) == declarations(generator.get())
    assert (package / "py.typed").exists()
