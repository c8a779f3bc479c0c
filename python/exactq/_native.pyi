import os
from collections.abc import Mapping, Sequence

VERSION: str = "0.1.0"

class Runtime:
    def __init__(
        self,
        name: str,
        python: str,
        settings: Sequence[str],
        timeout: float,
        function: object | None,
        call: str,
    ) -> None: ...

class Report:
    @property
    def text(self) -> str: ...
    @property
    def json(self) -> str: ...
    @property
    def html(self) -> str: ...
    @property
    def junit(self) -> str: ...

def write_file(path: str | os.PathLike, text: str) -> None: ...
def check_paths(
    models: Sequence[str | os.PathLike],
    inputs: Inputs | None,
    others: Sequence[str | os.PathLike],
    output: str | os.PathLike,
    folder: str | os.PathLike,
    witnesses: str,
    json: str | os.PathLike,
    html: str | os.PathLike,
    junit: str | os.PathLike,
) -> None: ...

class Inputs:
    def __init__(
        self,
        arrays: Mapping[str, tuple[int, object]],
        files: Sequence[str],
        directory: str | os.PathLike | None,
        shapes: Sequence[str],
        seed: int,
    ) -> None: ...

def verify(
    model: bytes | str | os.PathLike, inputs: Inputs, isa: str, strict: bool, threads: int
) -> Report: ...
def audit(
    model: bytes | str | os.PathLike,
    inputs: Inputs,
    arithmetic: str | os.PathLike | None,
    max_ulp: int,
    fix: str | os.PathLike | None,
    witness: str | os.PathLike | None,
    strict: bool,
    threads: int,
) -> Report: ...
def check_pair(
    model: bytes | str | os.PathLike,
    lowered: bytes | str | os.PathLike,
    inputs: Inputs,
    max_ulp: int,
    witness: str | os.PathLike | None,
    threads: int,
) -> Report: ...
def check_runtime(
    model: bytes | str | os.PathLike,
    runtime: Runtime,
    inputs: Inputs,
    max_ulp: int,
    witness: str | os.PathLike | None,
    threads: int,
) -> Report: ...
def check_dump(
    model: bytes | str | os.PathLike,
    dump: str | os.PathLike,
    inputs: Inputs,
    max_ulp: int,
    witness: str | os.PathLike | None,
    threads: int,
) -> Report: ...
def rewrite(
    model: bytes | str | os.PathLike,
    output: str | os.PathLike | None,
    target: str,
    only: Sequence[str],
    skip: Sequence[str],
    inputs: Inputs,
    strict: bool,
    threads: int,
) -> tuple[Report, bytes]: ...

class Judge:
    def __init__(
        self, isa: str, prove_one_in: int, export: str, runtime: Runtime, max_ulp: int
    ) -> None: ...

class Graphs:
    def __init__(
        self,
        seed: int,
        first: int,
        graphs: int | None,
        seconds: float | None,
        out: str | os.PathLike,
        save_all: bool,
        known: str | os.PathLike | None,
    ) -> None: ...

def fuzz(
    model: bytes | str | os.PathLike | None,
    inputs: Inputs,
    graphs: Graphs,
    judge: Judge,
    threads: int,
) -> Report: ...

class Campaign:
    def __init__(self, graphs: Graphs, judge: Judge, range_size: int) -> None: ...
    def next_task(self) -> str | None: ...
    def command_for(self, task: str) -> str: ...
    def add(self, result: str) -> None: ...
    def report(self, threads: int) -> Report: ...

def run_task(task: str, judge: Judge) -> str: ...

class Session:
    def __init__(
        self, model: bytes | str | os.PathLike, engine: str, isa: str, threads: int
    ) -> None: ...
    def inputs(self) -> list[tuple[str, int, list[int | str] | None]]: ...
    def outputs(self) -> list[tuple[str, int, list[int | str] | None]]: ...
    def run(
        self, wanted: Sequence[int], feeds: Sequence[tuple[str, tuple[int, object]]]
    ) -> list[tuple[int, list[int], bytearray]]: ...
