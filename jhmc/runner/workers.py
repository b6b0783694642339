"""Where chunks run on this machine: on threads, or on processes where the GIL would hold them."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from jhmc.errors import RESUME, InputError, RunError
from jhmc.runner.draw import Sampler
from jhmc.runner.plan import Work
from jhmc.store.chunks import Packed, make_chunk

MAX_WORKERS = 1024

Task = tuple[Sampler, range]


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Sampler, range], Future[Packed]]
    size: Callable[[], int]  # asked again and again, since a cluster may grow
    check: Callable[[], None] = lambda: None  # raises if the work can no longer finish

    def run(self, tasks: Iterable[Task]) -> Iterator[Packed]:
        """Chunks as they finish. Few are under way at a time, which bounds the memory."""
        queue, running = iter(tasks), set[Future[Packed]]()
        while True:
            while len(running) < 2 * self.size() + 1 and (task := next(queue, None)):
                running.add(self.submit(*task))
            if not running:
                return
            done, running = wait(running, timeout=0.25, return_when=FIRST_COMPLETED)
            self.check()
            while done:
                yield done.pop().result()


def worker_count(workers: int | None) -> int:
    if workers is None:
        from loky import cpu_count  # respects affinity and container quotas

        return int(cpu_count())
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers takes 1 to {MAX_WORKERS}, not {workers}")
    return workers


@contextmanager
def local_pool(works: list[Work], workers: int) -> Iterator[Pool]:
    """Processes take some tenths of a second to start, so they are used only where that pays."""
    held = sum(work.seconds for work in works if work.holds_gil)
    if workers > 1 and (held > 0.8 or sum(work.seconds for work in works) > 20 * workers):
        pool = _processes(workers)
    else:
        pool = _threads(1 if 2 * held > sum(work.seconds for work in works) else workers)
    with pool as running:
        yield running


@contextmanager
def _threads(workers: int) -> Iterator[Pool]:
    over = threading.Event()

    def tick() -> None:
        if over.is_set():
            raise RunError("abandoned")

    executor = ThreadPoolExecutor(workers)
    try:
        yield Pool(
            lambda job, paths: executor.submit(make_chunk, job, paths, tick), lambda: workers
        )
    finally:
        over.set()
        executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _processes(workers: int) -> Iterator[Pool]:
    # loky starts fresh interpreters on every platform, and needs no `__main__` guard in a script.
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        workers, initializer=_serve, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield Pool(partial(executor.submit, make_chunk), lambda: workers)
    except BrokenExecutor:
        raise RunError(f"a worker was killed, perhaps for lack of memory. {RESUME}") from None
    finally:
        executor.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and dies with it, even after SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        import psutil

        try:
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
