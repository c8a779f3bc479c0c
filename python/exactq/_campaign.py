"""Carries a campaign's ranges to Dask's workers, and their results back."""

from __future__ import annotations

import dataclasses
import fcntl
import os
import pathlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from exactq import _native
from exactq._arguments import Path
from exactq._commands import Target
from exactq._errors import BadInput
from exactq._results import Fuzzing, ReportFiles
from exactq._runtimes import Runtime, RuntimeOptions, runtime_of

if TYPE_CHECKING:
    from distributed import Client


def campaign(
    out: Path = "findings",
    *,
    scheduler: str | Client | None = None,
    workers: int | None = None,
    range_size: int | None = None,
    seconds: float | None = None,
    graphs: int | None = None,
    seed: int = 0,
    first: int = 0,
    known: Path | None = None,
    isa: str | None = None,
    prove_one_in: int = 16,
    export: Target | None = None,
    runtime: Runtime | None = None,
    runtime_options: RuntimeOptions | None = None,
    python: Path | None = None,
    timeout: float = 10,
    max_ulp: int = 1,
    json: Path | None = None,
    html: Path | None = None,
    junit: Path | None = None,
) -> Fuzzing:
    """Runs fuzz() on a Dask cluster, in ranges of `range_size` graphs.

    `scheduler` is a cluster's address or a Client. Without it, `workers` local processes are
    started, by default one for each core. The same call on the same folder `out` resumes.
    """
    from exactq import _cluster  # Dask is optional, and slow to import.

    if scheduler is not None and workers is not None:
        raise BadInput("workers is for a local cluster, so give it or a scheduler, not both")
    if workers is not None and workers < 1:
        raise BadInput("a local cluster needs at least one worker")
    if range_size is None:
        range_size = 500 if runtime else 10_000
    record = os.path.join(out, "campaign.json")
    if any(
        path and os.path.realpath(path) == os.path.realpath(record) for path in (json, html, junit)
    ):
        raise BadInput(f"{record} is the campaign's state, which a report never overwrites")
    files = ReportFiles(json, html, junit, others=[known, runtime], folder=out)
    judge = Judge(isa, prove_one_in, export, runtime, runtime_options, python, timeout, max_ulp)
    chosen = _native.Graphs(seed, first, graphs, seconds, out, False, known)
    with alone_in(out):
        state = _native.Campaign(chosen, judge.to_native(), range_size)
        with _cluster.client_of(scheduler, workers) as client:
            _cluster.run_tasks(client, state, partial(run_task, judge, adapter_source(runtime)))
            report = state.report(_cluster.count_threads(client))
    return files.write(Fuzzing(report))


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    try:
        os.makedirs(folder, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise BadInput(f"{folder} cannot hold a campaign: {error.strerror}") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"another campaign is running in {folder}") from None
        yield
    finally:
        os.close(descriptor)


@dataclasses.dataclass(frozen=True)
class Judge:
    """What is held against the oracle, in a form that can travel."""

    isa: str | None
    prove_one_in: int
    export: Target | None
    runtime: Runtime | None
    runtime_options: RuntimeOptions | None
    python: Path | None
    timeout: float
    max_ulp: int

    def to_native(self) -> _native.Judge:
        other = runtime_of(
            self.runtime, self.runtime_options, self.python, self.timeout, self.max_ulp
        )
        return _native.Judge(
            self.isa or "", self.prove_one_in, self.export or "", other, self.max_ulp
        )


def adapter_source(runtime: Runtime | None) -> bytes | None:
    """The contents of an adapter that is one Python file on this machine."""
    if runtime is None or callable(runtime):
        return None
    is_script = os.fspath(runtime).endswith(".py") and os.path.isfile(runtime)
    return pathlib.Path(runtime).read_bytes() if is_script else None


def run_task(judge: Judge, source: bytes | None, task: str) -> str:
    """On a worker. One that lacks the client's adapter runs a copy."""
    if source is None or adapter_source(judge.runtime) == source:
        return _native.run_task(task, judge.to_native())
    with tempfile.TemporaryDirectory() as folder:
        copy = pathlib.Path(folder, os.path.basename(str(judge.runtime)))
        copy.write_bytes(source)
        return _native.run_task(task, dataclasses.replace(judge, runtime=copy).to_native())
