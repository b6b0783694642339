"""Running chunks on a Dask cluster. Workers send them back, so they need no shared disk."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from jhmc.errors import RESUME, InputError, RunError, require
from jhmc.runner.draw import Sampler
from jhmc.runner.workers import Pool
from jhmc.store.chunks import Packed, make_chunk
from jhmc.store.environment import SHARED, versions

CONNECT_SECONDS = 8
_LOST = f"lost the Dask scheduler. {RESUME}"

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
            threads = _Threads(client)
            if not threads.count:
                log.info("Waiting for a Dask worker to join.")
                client.wait_for_workers(1)
            has_numba = _inspect(client, engine)
            executor = client.get_executor(pure=False)
            stack.callback(executor.shutdown, wait=False)  # cancels what is under way
            ours = versions()
            pool = Pool(lambda *task: executor.submit(_run, ours, *task), threads, threads.check)
            yield pool, has_numba
        except KilledWorker:
            raise RunError(f"Dask workers kept dying; give them more memory. {RESUME}") from None
        except (CancelledError, CommClosedError):
            raise RunError(_LOST) from None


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


class _Threads:
    """How many chunks the cluster can run at once, asked at most once a second."""

    def __init__(self, client: Any) -> None:
        self.client, self.count, self.asked = client, 0, -1.0
        self.check()

    def __call__(self) -> int:
        return max(self.count, 1)

    def check(self) -> None:
        if self.client.status != "running":
            raise RunError(_LOST)
        if time.monotonic() > self.asked + 1:
            self.count, self.asked = sum(self.client.nthreads().values()), time.monotonic()


def _inspect(client: Any, engine: str) -> bool:
    found = client.run(_probe(), on_error="ignore")
    for address, theirs in found.items():
        _same_versions(versions(), theirs, f"the Dask worker {address}")
    has_numba = all("numba" in theirs for theirs in found.values())
    if engine == "numba" and not has_numba:
        raise InputError("--engine numba needs jhmc's `fast` extra on every Dask worker")
    return has_numba


def _probe() -> Callable[[], dict[str, str]]:
    # Nested, so that it is sent by value and can report a worker that lacks jhmc.
    def probe() -> dict[str, str]:
        try:
            from jhmc.store.environment import versions
        except ImportError:
            return {}
        return versions()

    return probe


def _same_versions(ours: dict[str, str], theirs: dict[str, str], who: str) -> None:
    for name in SHARED:
        if ours[name] != theirs.get(name):
            label = "jhmc's source" if name == "source" else name
            raise InputError(
                f"{label} is {ours[name]} here, and {theirs.get(name, 'missing')} on {who}. "
                "Install the same versions on both, and restart the workers"
            )


def _run(ours: dict[str, str], sampler: Sampler, paths: range) -> Packed:
    _same_versions(ours, versions(), "a Dask worker that joined later")
    if "numba" not in versions():
        sampler.engine = "numpy"
    return make_chunk(sampler, paths)
