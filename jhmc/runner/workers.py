"""Running tasks on this machine: on threads, or on processes where the GIL would hold them."""

import logging
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from multiprocessing import active_children
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from jhmc.errors import InputError, RunError
from jhmc.plugins import crashes
from jhmc.runner.threads import ONE_THREAD
from jhmc.sampling.grid import Tick

MAX_WORKERS = 1024  # more than a machine has cores, so a larger number is a slip

# Processes take about 0.4 s to start, which two of them win back on twice that much work.
_HELD_SECONDS = 0.8
# With this much work for each core their start is 2% of the run, and unlike threads they never
# take turns at the Python between compiled loops.
_LONG_SECONDS = 20
_POLL_SECONDS = 0.25  # too short for a user to notice, and too long to cost anything

T = TypeVar("T")
Task = Callable[[Tick], T]
Submit = Callable[[Task[Any]], Future[Any]]

log = logging.getLogger(__name__)


class CannotSendError(InputError):
    """A task that cannot be pickled here, or loaded on a worker."""


class WorkersDieError(RunError):
    """On a cluster, which cannot tell what they were running."""


@dataclass(frozen=True)
class Pool:
    submit: Submit
    size: Callable[[], int]  # how many tasks run at once. A cluster's may change.
    check: Callable[[], None] = lambda: None  # raises if the work can no longer finish
    fallback: Submit | None = None  # for a task that cannot be sent
    depth: int = 2  # tasks under way for each worker: one runs, and the next is at hand

    def run(self, tasks: Iterable[Task[T]]) -> Iterator[T]:
        """Results as they finish. Few tasks are under way at a time, which bounds the memory."""
        queue, running = iter(tasks), dict[Future[T], Task[T]]()
        while True:
            room = self.depth * self.size() + 1 - len(running)
            for task in islice(queue, max(room, 0)):
                running[self.submit(task)] = task
            if not running:
                return
            done, _ = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            self.check()
            while done:
                task = running.pop(future := done.pop())
                if self.fallback and isinstance(future.exception(), CannotSendError):
                    running[self.fallback(task)] = task
                else:
                    yield future.result()


def worker_count(workers: int | None) -> int:
    """By default, the cores that this process may use."""
    if workers is None:
        from loky import cpu_count  # respects affinity and container quotas

        cores = int(cpu_count())
        granted = os.environ.get("SLURM_CPUS_PER_TASK", "")  # not every cluster enforces it
        return min(cores, int(granted) or cores) if granted.isdecimal() else cores
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers takes 1 to {MAX_WORKERS}, not {workers}")
    return workers


@contextmanager
def local_pool(workers: int, seconds: float, held: float) -> Iterator[Pool]:
    """For about `seconds` of work on one core, of which `held` holds the GIL."""
    processes_pay = workers > 1 and (held > _HELD_SECONDS or seconds > _LONG_SECONDS * workers)
    # Threads that mostly wait for the GIL are slower than one.
    with _threads(1 if held > seconds / 2 else workers) as threads:
        if processes_pay and sys.stdout and sys.stderr:  # loky fails without these streams
            with _processes(workers, threads.submit) as processes:
                yield processes
        else:
            yield threads


def sending(submit: Callable[[bytes], Future[Any]]) -> Submit:
    """Tasks go as bytes for `receive`, so that nothing on the way needs their modules."""
    from jhmc.plugins.sending import Sender

    sender = Sender()

    def send(task: Task[T]) -> Future[T]:
        try:
            pickled = sender.dumps(task)
        except Exception as error:
            refused = Future[T]()
            refused.set_exception(
                CannotSendError(
                    f"the work cannot be sent to a worker: {error}. Let an estimator open its "
                    "files, locks and connections inside its function, or run without a scheduler"
                )
            )
            return refused
        return submit(pickled)

    return send


def receive(pickled: bytes) -> Any:
    """On a worker, run what `sending` sent."""
    import cloudpickle

    try:
        task = cloudpickle.loads(pickled)
    except Exception as error:
        raise CannotSendError(
            f"a worker cannot load the work: {type(error).__name__}: {error}. Install what the "
            "estimator imports on every worker, or run without a scheduler"
        ) from error
    try:
        return task(lambda: None)
    except Exception as error:
        try:
            cloudpickle.loads(cloudpickle.dumps(error))
        except Exception:  # it would break the pool on its way back, and look like a killed worker
            raise RunError(f"{type(error).__name__}: {error}") from error
        raise


@contextmanager
def _threads(workers: int) -> Iterator[Pool]:
    over = threading.Event()

    def tick() -> None:
        if over.is_set():
            raise RunError("abandoned")

    executor = ThreadPoolExecutor(workers)
    try:
        yield Pool(lambda task: executor.submit(task, tick), lambda: workers)
    finally:
        over.set()
        executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _processes(workers: int, on_a_thread: Submit) -> Iterator[Pool]:
    # loky starts fresh interpreters on every platform, and needs no `__main__` guard in a script.
    from loky import ProcessPoolExecutor

    say_once = cache(log.warning)

    def fallback(task: Task[T]) -> Future[T]:
        say_once("Some work cannot be sent to other processes, and runs more slowly in this one.")
        return on_a_thread(task)

    env = ONE_THREAD | {"PYTHONSAFEPATH": "1"}
    with TemporaryDirectory(prefix="jhmc-", ignore_cleanup_errors=True) as notes:
        others = active_children()
        with _safe_path():
            executor = ProcessPoolExecutor(
                workers, initializer=_serve, initargs=(os.getpid(), notes), env=env
            )
            executor.submit(int)  # the first task starts every process
        processes = [process for process in active_children() if process not in others]
        try:
            submit = sending(partial(executor.submit, receive))
            yield Pool(submit, lambda: workers, fallback=fallback)
        except BrokenExecutor:
            executor.shutdown(kill_workers=True)
            raise _crash(processes, notes) from None
        finally:
            executor.shutdown(kill_workers=True)


def _crash(processes: list[Any], notes: str) -> RunError:
    """Once one worker has died, loky kills the others. So any other end is that of the first."""
    for process in processes:
        if process.exitcode not in (None, crashes.KILLED):
            note = crashes.worker_note(notes, process.pid)
            return crashes.crash("a worker", process.exitcode, note)
    return crashes.crash("a worker", crashes.KILLED, crashes.IDLE)


@contextmanager
def _safe_path() -> Iterator[None]:
    """A Python started meanwhile does not take a random.py in the working folder for its own.

    loky starts two helpers beside its workers, and those get this process's environment.
    """
    before = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ["PYTHONSAFEPATH"]
        else:
            os.environ["PYTHONSAFEPATH"] = before


def _serve(parent: int, notes: str) -> None:
    """A worker leaves Ctrl-C to its parent, and dies with it, even after SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    del os.environ["PYTHONSAFEPATH"]  # an estimator may run scripts of its own
    crashes.keep_notes_in(notes)
    os.dup2(2, 1)  # what it prints stays out of the results

    def watch() -> None:
        import psutil

        try:
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        finally:
            shutil.rmtree(notes, ignore_errors=True)
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
