"""Pools on this machine, given plain functions."""

import os
import threading
from functools import partial

import pytest

from jhmc.errors import RunError
from jhmc.runner.workers import local_pool, worker_count


def test_tasks_are_taken_lazily_and_a_pool_can_be_used_again():
    taken = []

    def tasks():
        for i in range(50):
            taken.append(i)
            yield lambda tick, i=i: i

    with local_pool(2, seconds=1, held=0) as pool:
        results = pool.run(tasks())
        first = next(results)
        assert len(taken) <= 2 * pool.size() + 1
        assert sorted([first, *results]) == list(range(50))
        assert list(pool.run([lambda tick: os.getpid()])) == [os.getpid()]


def test_processes_run_a_users_code_and_threads_what_cannot_travel(caplog):
    class Local:
        def __call__(self, tick):
            return os.getpid()

    class Unloadable(Local):
        def __reduce__(self):
            return __import__, ("a_module_that_is_absent",)

    class AwkwardError(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} {second}")

    def fail(kind, arguments, tick):
        raise kind(*arguments)

    lock = threading.Lock()
    with local_pool(2, seconds=10, held=10) as pool:
        assert os.getpid() not in pool.run([Local(), Local()])
        assert not caplog.text
        stuck = [Unloadable(), lambda tick: lock and os.getpid()]
        assert list(pool.run(stuck)) == [os.getpid()] * 2
        assert caplog.text.count("cannot be sent") == 1
        with pytest.raises(KeyError, match="plain"):
            list(pool.run([partial(fail, KeyError, ["plain"])]))
        with pytest.raises(RunError, match="AwkwardError: two words"):
            list(pool.run([partial(fail, AwkwardError, ["two", "words"])]))
    assert "PYTHONSAFEPATH" not in os.environ


def test_a_killed_worker_is_a_clear_error():
    with pytest.raises(RunError, match="a worker was killed"), local_pool(2, 10, 10) as pool:
        list(pool.run([lambda tick: os.kill(os.getpid(), 9)]))


@pytest.mark.parametrize(("granted", "used"), [("1", 1), ("4", 4), ("64", 8), ("0", 8), ("x", 8)])
def test_slurms_grant_limits_the_cores(monkeypatch, granted, used):
    monkeypatch.setattr("loky.cpu_count", lambda: 8)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
    assert (worker_count(None), worker_count(3)) == (used, 3)
