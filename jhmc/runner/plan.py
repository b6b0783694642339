"""What is left to do, in which loop, and in chunks of what size. No choice here moves a path."""

import math
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from jhmc.errors import InputError, require, unknown
from jhmc.runner.draw import block_size, columns
from jhmc.sampling.walk import BATCH, Engine
from jhmc.store.chunks import Stock
from jhmc.store.jobs import Job

ENGINES = ("auto", "numpy", "numba")

_CHUNK_SECONDS = 0.5  # about the most that a crash loses on each core
_CHUNK_BYTES = 12_000_000


@dataclass(frozen=True)
class Work:
    job: Job
    stock: Stock
    missing: list[range]
    engine: Engine = "numpy"

    @cached_property
    def paths(self) -> int:
        return sum(map(len, self.missing))

    @cached_property
    def seconds_a_path(self) -> float:
        """A rough guess, for sizing chunks and weighing progress."""
        job, method = self.job, self.job.method
        if not method.on_grid:
            return 1e-9 * (80 * job.steps + 80 * len(job.horizons))
        ns = 3.0 if self.engine == "numba" else 12 + 8000 / min(self.paths or 1, BATCH["numpy"])
        ns *= 1 if method.observe == "brownian" else 2.2
        ns += 15 * (method.scheme == "chi2")
        ns += 40 * job.jumps.rate() * job.grid().dt if job.jumps else 0
        fits = sum(5e-4 + 1.5e-7 * T / method.every for T in job.horizons) if method.every else 0
        return 1e-9 * ns * job.steps + fits + 1e-6

    @property
    def seconds(self) -> float:
        return self.paths * self.seconds_a_path

    @property
    def holds_gil(self) -> bool:
        """Whether threads would only take turns at it."""
        return self.job.method.discrete or (self.job.method.on_grid and self.engine == "numpy")

    @property
    def bytes_a_path(self) -> int:
        return len(self.job.horizons) * (8 * len(columns(self.job)) + 1)

    def chunks(self, workers: int) -> Iterator[range]:
        """Equal chunks that end on whole blocks, in a number that `workers` can share evenly."""
        size = _CHUNK_SECONDS / self.seconds_a_path
        if self.job.method.on_grid:
            size = max(size, BATCH[self.engine] / 2)  # smaller batches waste numpy's calls
        size = min(size, _CHUNK_BYTES / self.bytes_a_path)
        count = workers * math.ceil(self.paths / size / workers)
        block = block_size(self.job)
        size = block * math.ceil(self.paths / max(count, 1) / block)
        for gap in self.missing:
            for start in range(gap.start - gap.start % block, gap.stop, size):
                yield range(max(start, gap.start), min(start + size, gap.stop))


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise InputError(unknown("engine", engine, ENGINES))


def with_engines(works: list[Work], engine: str, has_numba: bool | None = None) -> list[Work]:
    """`auto` takes numba where it saves more than its start-up, and paths are long enough."""
    if engine == "numba" and has_numba is None:
        require("numba", "fast")
    compiled = [replace(w, engine="numba") if w.job.method.on_grid else w for w in works]
    if engine != "auto":
        return compiled if engine == "numba" else works
    # On short paths, entering the compiled loop for each block costs more than it saves.
    compiled = [
        new if new.job.steps >= 100 else old for old, new in zip(works, compiled, strict=True)
    ]
    saved = sum(old.seconds - new.seconds for old, new in zip(works, compiled, strict=True))
    available = find_spec("numba") is not None if has_numba is None else has_numba
    return compiled if available and saved > (0.03 if "numba" in sys.modules else 0.5) else works


def disk_needed(works: list[Work]) -> int:
    """In bytes. Each array in a chunk has about 250 bytes of headers."""
    headers = (
        (1 + w.seconds / _CHUNK_SECONDS) * (4096 + 250 * w.bytes_a_path / 8)
        for w in works
        if w.paths
    )
    return sum(w.paths * w.bytes_a_path for w in works) + int(sum(headers))


def check_disk(works: list[Work], folder: Path, replacing: bool) -> None:
    free = shutil.disk_usage(
        next(p for p in (folder, *folder.resolve().parents) if p.exists())
    ).free
    if replacing:
        free += sum(file.stat().st_size for file in folder.glob("chunks/*/*"))
    if (needed := disk_needed(works)) > free:
        raise InputError(
            f"{folder}: the study needs {needed / 1e6:,.1f} MB, and the disk has {free / 1e6:,.1f}"
            " MB free. Free some, lower `paths`, or choose another disk with --out"
        )
