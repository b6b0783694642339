"""A real scheduler and real workers, in processes of their own, on loopback."""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import jhmc
from jhmc.runner import cluster
from tests.support import GRID, PAPER, assert_same_export, config, start

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
NO_JHMC = ["--preload", "import sys; sys.modules['jhmc'] = None"]
STUDY = config(
    PAPER,
    [2, 20],
    1000,
    sweep={"methods.paper.dt": [0.1, 0.01], "seed": range(6)},
    paper=GRID,
    free={},
)


def worker(*options):
    """It has a folder of its own."""
    file = Path("scheduler.json").absolute()
    command = ["worker", *LOCAL, "--scheduler-file", file, "--nthreads", 1, "--no-nanny", *options]
    return start(*command, module="dask", cwd="workers", **QUIET)


@pytest.fixture
def dask(tmp_path):
    """A client, the process of a scheduler that lacks jhmc, and those of two workers."""
    Path("workers").mkdir()
    file = tmp_path / "scheduler.json"
    scheduler = ["scheduler", *LOCAL, *NO_JHMC, "--port", 0, "--scheduler-file", file]
    processes = [start(*scheduler, module="dask", **QUIET), worker(), worker()]
    try:
        with Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_numbers_though_a_worker_dies(dask, jhmc_cli, monkeypatch):
    client, _, victim, _ = dask
    shares = []

    def progress(share):
        shares.append(share)
        if len(shares) == 4:
            victim.kill()

    run = jhmc.simulate(STUDY, "run", scheduler=client, progress=progress)
    assert victim.wait(5) != 0
    assert_same_export(run, jhmc.simulate(STUDY, "clean"))
    assert client.status == "running"
    assert not list(Path("workers").rglob("*.npz"))

    Path("small.yaml").write_text(json.dumps(config(PAPER)))
    assert jhmc_cli("simulate", "small.yaml", "--scheduler", client.scheduler.address)[0] == 0
    assert_same_export("results/small", jhmc.simulate(config(), "local"))

    with monkeypatch.context() as patch:
        older = cluster.versions() | {"numpy": "1.0"}
        patch.setattr(cluster, "versions", lambda: older)
        with pytest.raises(jhmc.InputError, match=r"numpy is 1\.0 here, and .* on the Dask worker"):
            jhmc.simulate(STUDY, "mismatched", scheduler=client)
    assert not Path("mismatched").exists()


def test_a_lost_scheduler_ends_the_run_and_keeps_its_chunks(dask):
    client, scheduler, *_ = dask
    with pytest.raises(jhmc.RunError, match="lost the Dask scheduler"):
        jhmc.simulate(
            STUDY,
            "run",
            scheduler=client.scheduler.address,
            progress=lambda share: share and (scheduler.kill(), time.sleep(0.2)),
        )
    assert_same_export(jhmc.simulate(STUDY, "run"), jhmc.simulate(STUDY, "clean"))


def test_a_users_code_travels_or_is_refused_and_lost_workers_are_named(dask, caplog, monkeypatch):
    client, _, *workers = dask
    monkeypatch.setattr(cluster, "ASK_SECONDS", 0)

    class Mine:
        def __call__(self, tick):
            return self

    class Unloadable:
        def __reduce__(self):
            return __import__, ("a_module_that_is_absent",)

    lock = threading.Lock()
    with cluster.cluster_pool(client, "auto") as (pool, _):
        assert [type(result).__name__ for result in pool.run([Mine()])] == ["Mine"]
        for task, kind, said in [
            (lambda tick: lock, jhmc.InputError, "cannot be sent"),
            (Unloadable(), jhmc.InputError, "cannot load .*a_module_that_is_absent"),
            (lambda tick: __import__("another_one"), ImportError, "another_one"),
        ]:
            with pytest.raises(kind, match=said):
                list(pool.run([task]))

        for process in workers:
            process.kill()
            process.wait()
        with monkeypatch.context() as patch, pytest.raises(jhmc.RunError, match="was lost"):
            patch.setattr(cluster, "LOST_SECONDS", 0)
            list(pool.run([Mine()]))
        assert caplog.text.count("No Dask worker is left") == 1


@pytest.mark.parametrize("options", [[], NO_JHMC], ids=["with jhmc", "without"])
def test_a_worker_that_joins_later_takes_over_or_is_refused(dask, options):
    client, _, *workers = dask
    refusal = pytest.raises(jhmc.InputError, match="missing on a Dask worker that joined later")
    with refusal if options else nullcontext(), cluster.cluster_pool(client, "auto") as (pool, _):
        for process in workers:
            process.kill()
            process.wait()
        late = worker(*options)
        try:
            assert list(pool.run([lambda tick: os.getpid()])) == [late.pid]
        finally:
            late.kill()
            late.wait()


def test_an_adaptive_cluster_starts_from_no_workers_and_grows():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    with (
        LocalCluster(n_workers=0, threads_per_worker=1, protocol="tcp://", **local) as adaptive,
        Client(adaptive, set_as_default=False) as client,
    ):
        # A tenth of the usual times: chunks of 0.5 s, and a worker for each 5 s of work.
        adaptive.adapt(minimum=0, maximum=3, interval="50ms", target_duration="0.5s")
        assert jhmc.simulate(config(), "run", scheduler=client).sample().done == 200
        with cluster.cluster_pool(client, "auto") as (pool, _):
            naps = pool.run([lambda tick: time.sleep(0.05)] * 200)
            assert any(len(client.nthreads()) > 1 for _ in naps)


@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_scheduler_is_a_clear_error(jhmc_cli, monkeypatch, silent):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if silent:
            closed.listen()
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, error = jhmc_cli("simulate", "subcritical", "--scheduler", address)
    assert status == 1
    assert f"cannot reach a Dask scheduler at {address}" in error
    assert not Path("results").exists()
