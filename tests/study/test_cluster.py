"""A real scheduler and real workers, in processes of their own, on loopback."""

import json
import socket
import subprocess
import time
from pathlib import Path

import pytest
from distributed import Client

import jhmc
from jhmc.runner import cluster
from tests.support import GRID, PAPER, assert_same_export, config, start

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
STUDY = config(
    PAPER,
    [2, 20],
    1000,
    sweep={"methods.paper.dt": [0.1, 0.01], "seed": range(6)},
    paper=GRID,
    free={},
)


@pytest.fixture
def dask(tmp_path):
    """A client, the scheduler's process, and two workers' processes with a folder of their own."""
    file, elsewhere = tmp_path / "scheduler.json", tmp_path / "workers"
    elsewhere.mkdir()
    processes = [
        start("scheduler", *LOCAL, "--port", 0, "--scheduler-file", file, module="dask", **QUIET)
    ]
    worker = ["worker", *LOCAL, "--scheduler-file", file, "--nthreads", 1, "--no-nanny"]
    processes += [start(*worker, module="dask", cwd=elsewhere, **QUIET) for _ in range(2)]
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
