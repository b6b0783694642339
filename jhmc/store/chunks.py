"""A chunk: some paths of one job, in an .npz file whose name holds their range and a checksum."""

import hashlib
import io
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jhmc.files import atomically
from jhmc.runner.draw import Sampler, columns
from jhmc.sampling.walk import Tick

_NAME = re.compile(r"(\d{10})-(\d{10})-([0-9a-f]{16})\.npz")


class Packed(NamedTuple):
    """A chunk on its way from a worker, which needs no disk, to the run's one writer."""

    job: str
    paths: range
    checksum: str
    content: bytes
    seconds: float


def make_chunk(sampler: Sampler, paths: range, tick: Tick = lambda: None) -> Packed:
    began = time.perf_counter()
    drawn = sampler.draw(paths, tick)
    seconds = time.perf_counter() - began
    arrays: dict[str, Any] = {"seconds": seconds}
    for h, (values, status) in enumerate(zip(*drawn, strict=True)):
        arrays[f"status.{h}"] = status
        arrays |= {f"{name}.{h}": v for name, v in zip(columns(sampler.job), values, strict=True)}
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    content = buffer.getvalue()
    checksum = hashlib.sha256(content).hexdigest()[:16]
    return Packed(sampler.job.key, paths, checksum, content, seconds)


@dataclass(frozen=True)
class Chunk:
    file: Path
    paths: range
    checksum: str

    def whole(self) -> bool:
        with self.file.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest().startswith(self.checksum)

    def read(self, horizon: int, names: tuple[str, ...]) -> dict[str, Any]:
        with np.load(self.file, allow_pickle=False) as arrays:
            return {name: arrays[f"{name}.{horizon}"] for name in names}


def write_chunk(folder: Path, chunk: Packed) -> Chunk:
    name = f"{chunk.paths.start:010}-{chunk.paths.stop:010}-{chunk.checksum}.npz"
    file = folder / "chunks" / chunk.job / name
    with atomically(file) as temporary:
        temporary.write_bytes(chunk.content)
    return Chunk(file, chunk.paths, chunk.checksum)


class Stock(NamedTuple):
    """What the disk has of a job."""

    chunks: list[Chunk]  # whole, in order, and without overlap
    damaged: list[Path]

    def missing(self, paths: int) -> Iterator[range]:
        start = 0
        for have in (*(chunk.paths for chunk in self.chunks), range(paths, paths)):
            if gap := range(start, min(have.start, paths)):
                yield gap
            start = have.stop


def take_stock(folder: Path, job: str) -> Stock:
    stock = Stock([], [])
    for file in sorted((folder / "chunks" / job).glob("*.npz")):
        if match := _NAME.fullmatch(file.name):
            chunk = Chunk(file, range(int(match[1]), int(match[2])), match[3])
            if not chunk.whole():
                stock.damaged.append(file)
            # Merging two copies of a run can leave a path in two chunks; it must count once.
            elif not stock.chunks or chunk.paths.start >= stock.chunks[-1].paths.stop:
                stock.chunks.append(chunk)
    return stock
