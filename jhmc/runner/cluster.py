"""Running tasks on a Dask cluster. Workers send results back, so they need no shared disk."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from jhmc.errors import RESUME, InputError, RunError, require
from jhmc.runner.workers import Pool, WorkersDieError, receive, sending
from jhmc.store.environment import SHARED, versions

CONNECT_SECONDS = 8  # a scheduler that is still starting needs a few
ASK_SECONDS = 1  # between counts of the workers, each of which is a call to the scheduler
LOST_SECONDS = 300  # time to restart workers by hand, or for a cloud to replace a machine
# An adaptive cluster adds a worker for each 5 s of work that it sees, and a chunk takes about
# 0.5 s. So it grows only if it sees more than 10 for each worker.
_ADAPTIVE_DEPTH = 16

_LOST = f"lost the Dask scheduler. {RESUME}"
_INSTALL = "Install the same versions on both, and restart the workers"

log = logging.getLogger(__name__)


@contextmanager
def cluster_pool(scheduler: Any, engine: str) -> Iterator[tuple[Pool, bool]]:
    """A pool on an address or a `Client`, and whether all its workers have numba."""
    require("distributed", "cluster")
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    with ExitStack() as stack:
        client = (
            stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
        )
        try:
            if not client.nthreads():
                log.info("Waiting for a Dask worker to join.")
                client.submit(int, pure=False).result()  # only a task makes a cluster scale up
            has_numba = _inspect(client, engine)
            executor = client.get_executor(pure=False)
            stack.callback(executor.shutdown, wait=False)  # cancels what is under way
            submit = sending(partial(executor.submit, _entry(), versions()))
            census = _Census(client)
            depth = _ADAPTIVE_DEPTH if _adaptive(client) else Pool.depth
            yield Pool(submit, census.size, census.check, depth=depth), has_numba
        except KilledWorker:
            why = f"Dask workers kept dying; give them more memory. {RESUME}"
            raise WorkersDieError(why) from None
        except (CancelledError, CommClosedError):
            raise RunError(_LOST) from None
        except ImportError as error:
            if error.name not in ("jhmc", "jhmc.runner", __name__):
                raise
            raise InputError(
                f"this jhmc is missing on a Dask worker that joined later. {_INSTALL}"
            ) from None


def _connect(address: str) -> Any:
    from distributed import Client

    # Dask's own timeout does not cover a port that accepts the connection and then says nothing.
    outcome: SimpleQueue[Any] = SimpleQueue()

    def attempt() -> None:
        try:
            outcome.put(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except Exception as error:
            outcome.put(error)

    Thread(target=attempt, daemon=True).start()
    try:
        client = outcome.get(timeout=CONNECT_SECONDS + 2)
    except Empty:
        client = "it does not answer"
    if not isinstance(client, Client):
        raise RunError(
            f"cannot reach a Dask scheduler at {address} ({client}). "
            "Start one with `dask scheduler`, and pass the address that it prints"
        )
    return client


def _adaptive(client: Any) -> bool:
    return getattr(client.cluster, "_adaptive", None) is not None


class _Census:
    """How many tasks the cluster can run at once, and what to do when that falls to none."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.threads = sum(client.nthreads().values())
        self.asked = time.monotonic()
        self.empty_since: float | None = None

    def size(self) -> int:
        return max(self.threads, 1)

    def check(self) -> None:
        if self.client.status != "running":
            raise RunError(_LOST)
        if time.monotonic() < self.asked + ASK_SECONDS:
            return
        self.threads, self.asked = sum(self.client.nthreads().values()), time.monotonic()
        if self.threads:
            self.empty_since = None
            return
        # A cluster that has asked for workers may wait hours for them in a job queue.
        expected = _adaptive(self.client) or bool(getattr(self.client.cluster, "plan", None))
        if self.empty_since is None:
            self.empty_since = self.asked
            wait = "for the cluster to start" if expected else f"{LOST_SECONDS} seconds for"
            log.warning(
                f"No Dask worker is left. Waiting {wait} another; Ctrl-C keeps the finished paths."
            )
        elif not expected and self.asked > self.empty_since + LOST_SECONDS:
            raise RunError(f"every Dask worker was lost; start some with `dask worker`. {RESUME}")


def _inspect(client: Any, engine: str) -> bool:
    by_worker = client.run(_versions_there(), on_error="ignore")
    for address, theirs in by_worker.items():
        _same_versions(versions(), theirs, f"the Dask worker {address}")
    has_numba = all("numba" in theirs for theirs in by_worker.values())
    if engine == "numba" and not has_numba:
        raise InputError("--engine numba needs jhmc's `fast` extra on every Dask worker")
    return has_numba


def _versions_there() -> Callable[[], dict[str, str]]:
    # Nested, so that it is sent by value and can report a worker that lacks jhmc.
    def versions_there() -> dict[str, str]:
        try:
            from jhmc.store.environment import versions
        except ImportError:
            return {}
        return versions()

    return versions_there


def _same_versions(ours: dict[str, str], theirs: dict[str, str], who: str) -> None:
    for name in SHARED:
        if ours[name] != theirs.get(name):
            label = "jhmc's source" if name == "source" else name
            raise InputError(
                f"{label} is {ours[name]} here, and {theirs.get(name, 'missing')} on {who}. "
                f"{_INSTALL}"
            )


def _entry() -> Callable[[dict[str, str], bytes], object]:
    # Nested, so that it is sent by value: the scheduler loads it, and may have no jhmc.
    def jhmc_task(ours: dict[str, str], pickled: bytes) -> object:
        from jhmc.runner.cluster import _on_worker

        return _on_worker(ours, pickled)

    return jhmc_task


def _on_worker(ours: dict[str, str], pickled: bytes) -> object:
    _same_versions(ours, versions(), "a Dask worker that joined later")
    return receive(pickled)
