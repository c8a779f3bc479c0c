import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import dask.config
import psutil
import pytest
from distributed import Client, LocalCluster
from support import FAULTY, python, wait_until

import exactq

# The adapter's name is relative, so a worker in another folder does not have it.
SETTINGS = {"seed": 7, "graphs": 240, "runtime": "faulty.py", "timeout": 600}


@pytest.fixture(autouse=True)
def adapter(in_an_empty_folder):
    shutil.copy(FAULTY, "faulty.py")


@pytest.fixture(scope="module")
def scheduler():
    """One with no workers."""
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    pages = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=True, scheduler_kwargs=pages, **loopback) as cluster:
        yield cluster.scheduler_address


@contextmanager
def worker_of(scheduler, folder, **environment):
    folder.mkdir()
    command = [sys.executable, "-m", "dask", "worker", scheduler, "--host=127.0.0.1", "--no-nanny"]
    command += ["--nthreads=1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment) as worker:
        try:
            yield worker
        finally:
            worker.kill()


@pytest.fixture(scope="module")
def survivor(scheduler, tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine") / "survivor"
    with worker_of(scheduler, folder):
        yield
    assert list(folder.iterdir()) == []


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_same_as_one_process(result):
    spread = files_in("findings")
    del spread[Path("findings/campaign.json")]
    os.rename("findings", "spread")
    alone = exactq.fuzz(threads=1, **SETTINGS)
    assert len(alone.findings) > 3 and max(each["count"] for each in alone.findings) > 5
    assert (result.verdict, result.graphs, result.ranges) == ("refuted", 240, [[0, 240]])
    assert (result.engines, result.reached) == (alone.engines, alone.reached)
    assert result.findings == alone.findings
    assert spread == files_in("findings")


def test_a_killed_workers_range_is_run_again(scheduler, survivor, tmp_path):
    with (
        ThreadPoolExecutor() as pool,
        Client(scheduler, set_as_default=False) as client,
        worker_of(scheduler, tmp_path / "doomed", STALL_IF=".", STALLED="stalled") as doomed,
    ):
        client.wait_for_workers(2, timeout=120)
        running = pool.submit(exactq.campaign, scheduler=scheduler, range_size=30, **SETTINGS)
        signs = tmp_path / "doomed/stalled", Path("findings/campaign.json")
        wait_until(lambda: running.done() or all(map(Path.exists, signs)), doomed)
        assert not running.done(), running.result()
        with pytest.raises(exactq.BadInput, match="another campaign is running"):
            exactq.campaign(scheduler=scheduler, **SETTINGS)
        doomed.kill()
        assert_same_as_one_process(running.result(timeout=120))


def test_a_local_cluster_stays_on_loopback_and_resumes_after_ctrl_c(scheduler, survivor, tmp_path):
    # A script with no guard on __name__.
    Path("script.py").write_text(
        "import exactq, signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"exactq.campaign(workers=1, range_size=50, **{SETTINGS})"
    )
    stall = {"STALL_IF": "findings/campaign.json", "STALLED": "stalled"}
    with subprocess.Popen([sys.executable, "script.py"], env=os.environ | stall) as script:
        try:
            wait_until(Path("stalled").exists, script)
            processes = [psutil.Process(script.pid), *psutil.Process(script.pid).children(True)]
            sockets = [socket for each in processes for socket in each.net_connections()]
        finally:
            script.send_signal(signal.SIGINT)
        assert script.wait(timeout=120) == -signal.SIGINT
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert 0 < json.loads(Path("findings/campaign.json").read_text())["graphs"] < 240
    assert_same_as_one_process(exactq.campaign(scheduler=scheduler, range_size=70, **SETTINGS))


def test_a_campaign_fills_its_gaps_and_goes_further(scheduler, survivor):
    def run(graphs):
        return exactq.campaign("out", scheduler=scheduler, graphs=graphs, first=5, range_size=16)

    assert run(40).ranges == [[5, 45]]
    saved = json.loads(Path("out/campaign.json").read_text())
    Path("out/campaign.json").write_text(json.dumps(saved | {"ranges": [[10, 30], [40, 60]]}))
    result = run(100)
    assert (result.verdict, result.graphs, result.ranges) == ("tested", 100, [[5, 105]])
    assert run(100).reached == result.reached


def test_a_folder_of_other_settings_is_refused_and_left_alone(scheduler, survivor):
    exactq.campaign("out", scheduler=scheduler, graphs=5)
    before = files_in("out")
    for other, message in [
        ({"seed": 1}, 'whose seed is "0", not "1"'),
        ({"export": "exact"}, 'not "--export exact"'),
    ]:
        with pytest.raises(exactq.BadInput, match=message):
            exactq.campaign("out", scheduler=scheduler, graphs=5, **other)
    assert files_in("out") == before

    text = Path("out/campaign.json").read_text()
    for damaged, message in [
        (text.replace('"version": 1', '"version": 2'), "its format is version 2, not 1"),
        (text[:-20], "campaign.json is no record of a campaign"),
    ]:
        Path("out/campaign.json").write_text(damaged)
        with pytest.raises(exactq.BadInput, match=message):
            exactq.campaign("out", scheduler=scheduler, graphs=5)

    # A folder of a version with another generator goes on.
    Path("out/campaign.json").write_text(text.replace('"generator": "', '"generator": "0'))
    resumed = exactq.campaign("out", scheduler=scheduler, graphs=20)
    assert (resumed.graphs, resumed.ranges) == (20, [[0, 20]])


def test_a_function_travels_and_a_workers_error_comes_back(scheduler, survivor):
    def refuse(model, feeds):
        raise ValueError("never")

    Path("known.txt").write_text("refusal: *")
    result = exactq.campaign(scheduler=scheduler, graphs=3, runtime=refuse, known="known.txt")
    assert (result.verdict, result.findings[0].known) == ("tested", True)
    with pytest.raises(exactq.BadInput, match="no-such-runtime"):
        exactq.campaign("out", scheduler=scheduler, graphs=3, runtime="no-such-runtime")
    assert os.listdir("out") == []


def test_a_range_that_ends_its_workers_is_named():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        pytest.raises(exactq.Error, match="exactq fuzz --seed 0 --first 3 --graphs 9"),
    ):
        exactq.campaign(workers=1, first=3, graphs=9, runtime=lambda model, feeds: os._exit(1))


def test_without_dask_only_a_campaign_fails():
    script = "import sys; sys.modules['distributed'] = None; import exactq; exactq.campaign()"
    assert "pip install" in subprocess.run(python(script), capture_output=True, text=True).stderr


def test_a_report_never_replaces_the_campaigns_state():
    with pytest.raises(exactq.BadInput, match="campaign's state"):
        exactq.campaign("hunt", graphs=1, json="hunt/campaign.json")


def test_a_deeply_nested_state_is_refused(tmp_path):
    (tmp_path / "campaign.json").write_text('{"version": ' + "[" * 200_000 + "]" * 200_000 + "}")
    with pytest.raises(exactq.BadInput, match="nested more than"):
        exactq.campaign(tmp_path, graphs=1)
