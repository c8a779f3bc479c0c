"""All that touches Dask, which does the scheduling and runs a lost worker's tasks again."""

import sys
import types
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from exactq import _native
from exactq._errors import Error

try:
    import dask.config
    from distributed import Client, Future, KilledWorker, LocalCluster, as_completed
except ImportError as error:
    raise ImportError('a campaign needs Dask: pip install "distributed>=2024.1"') from error

LOOPBACK = "127.0.0.1"
# Dask's processes open an HTTP port even without a dashboard. This leaves it nothing to serve.
NO_PAGES: dict[str, list[str]] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def client_of(scheduler: str | Client | None, workers: int | None) -> Iterator[Client]:
    if isinstance(scheduler, Client):
        yield scheduler
    elif scheduler is not None:
        with Client(scheduler, set_as_default=False) as client:
            yield client
    else:
        with local_cluster(workers) as cluster, Client(cluster, set_as_default=False) as client:
            yield client


@contextmanager
def local_cluster(workers: int | None) -> Iterator[LocalCluster]:
    with (
        dask.config.set(NO_PAGES),
        main_module_hidden(),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
        ) as cluster,
    ):
        yield cluster


@contextmanager
def main_module_hidden() -> Iterator[None]:
    """multiprocessing would run the caller's script again in every worker that it starts."""
    main = sys.modules["__main__"]
    stand_in = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(stand_in).update(vars(main), __spec__=None, __file__=None)
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def count_threads(client: Client) -> int:
    return sum(client.nthreads().values())


def run_tasks(client: Client, state: _native.Campaign, run_task: Callable[[str], str]) -> None:
    """Keeps the workers supplied. Tasks are made late, so that they know the causes seen so far."""
    if count_threads(client) == 0:
        warnings.warn("the cluster has no workers yet, so the campaign waits", stacklevel=3)
        client.wait_for_workers(1)
    running: dict[Future[str], str] = {}
    finished = as_completed(loop=client.loop)
    try:
        while True:
            most = count_threads(client) + 1
            while len(running) < most and (task := state.next_task()):
                future = client.submit(run_task, task, pure=False)
                running[future] = task
                finished.add(future)
            if not running:
                return
            future = next(finished)
            state.add(result_of(future, running.pop(future), state))
    finally:
        for future in running:
            future.release()


def result_of(future: "Future[str]", task: str, state: _native.Campaign) -> str:
    try:
        return future.result()
    except KilledWorker as error:
        command = state.command_for(task)
        raise Error(f"a range ends every worker that takes it; run it alone: {command}") from error
