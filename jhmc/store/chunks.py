"""A chunk: some paths of one job, in an .npz file whose name holds their range and a checksum."""

import bisect
import hashlib
import io
import os
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from jhmc.files import atomically
from jhmc.model.parameters import PARAMETERS

FOLDER = "chunks"
EVENT = "event:"  # starts the name of a column that is true or false of each path

Columns = dict[str, Any]  # arrays with an entry for each path, at one horizon

_ZIP_HEADER = 30  # bytes before a member's name; the last four are its length and the extras'
_NAME = re.compile(r"(\d{10})-(\d{10})-([0-9a-f]{16})\.npz")


class Chunk(NamedTuple):
    """As it travels from a worker, which needs no disk, to the run's one writer."""

    job: str
    paths: range
    name: str
    content: bytes

    @classmethod
    def of(
        cls, job: str, paths: range, horizons: list[Columns], shared: Mapping[str, Any]
    ) -> "Chunk":
        arrays = dict(shared)
        for h, columns in enumerate(horizons):
            arrays |= {f"{name}.{h}": values for name, values in columns.items()}
        content = _as_npz(arrays)
        checksum = hashlib.sha256(content).hexdigest()[:16]
        return cls(job, paths, f"{paths.start:010}-{paths.stop:010}-{checksum}.npz", content)

    def write(self, folder: Path) -> "ChunkFile":
        file = folder / FOLDER / self.job / self.name
        with atomically(file) as temporary:
            temporary.write_bytes(self.content)
        return ChunkFile(file, self.paths)


def _as_npz(arrays: Mapping[str, Any]) -> bytes:
    """What np.savez writes, with one copy less of each array."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, values in arrays.items():
            array = np.asarray(values, order="C")
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                member.write(array.data)
    return buffer.getvalue()


class Contents(NamedTuple):
    """What a chunk says of itself."""

    columns: list[str]  # which are the same at every horizon
    outputs: list[str]
    reasons: list[str]  # that the column `reason` counts from 1
    tests: list[str]  # the outputs that are p-values
    warnings: list[str]  # that the column `warning` counts from 1


@dataclass(frozen=True)
class ChunkFile:
    file: Path
    paths: range

    @property
    def job(self) -> str:
        return self.file.parent.name

    def whole(self) -> bool:
        with self.file.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest().startswith(self.file.stem[-16:])

    def read(self, horizon: int, names: Iterable[str]) -> Columns:
        """Those of `names` that it has."""
        keys = {name: f"{name}.{horizon}" for name in names}
        return {name: self.array(key) for name, key in keys.items() if key in self.members}

    def array(self, key: str) -> Any:
        """Straight from the file. np.load would copy it twice more, and check it a second time."""
        with self.file.open("rb") as file:
            file.seek(self.members[key] + _ZIP_HEADER - 4)
            file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)  # its name and extras
            return npy.read_array(file, allow_pickle=False)

    @cached_property
    def members(self) -> dict[str, int]:
        """Where in the file each array is."""
        with zipfile.ZipFile(self.file) as archive:
            return {m.filename.removesuffix(".npy"): m.header_offset for m in archive.infolist()}

    @cached_property
    def contents(self) -> Contents:
        columns = [name[:-2] for name in self.members if name.endswith(".0")]
        if "outputs" not in self.members:  # format 1 stored all five parameters, or none
            return Contents(columns, [name for name in PARAMETERS if name in columns], [], [], [])
        return Contents(columns, *map(self._texts, ("outputs", "reasons", "tests", "warnings")))

    def _texts(self, key: str) -> list[str]:
        return self.array(key).tolist() if key in self.members else []


class Stored(NamedTuple):
    """What the disk has of a job."""

    chunks: list[ChunkFile]  # whole, in order, and without overlap
    damaged: list[Path]

    def add(self, chunk: ChunkFile) -> None:
        bisect.insort(self.chunks, chunk, key=lambda stored: stored.paths.start)

    def missing(self, paths: int) -> Iterator[range]:
        start = 0
        for have in (*(chunk.paths for chunk in self.chunks), range(paths, paths)):
            if gap := range(start, min(have.start, paths)):
                yield gap
            start = have.stop


def chunk_files(folder: Path, job: str = "*") -> Iterator[ChunkFile]:
    """By their names alone, which no file of a user's has."""
    for file in sorted(folder.glob(f"{FOLDER}/{job}/*.npz")):
        if match := _NAME.fullmatch(file.name):
            yield ChunkFile(file, range(int(match[1]), int(match[2])))


def find_stored(folder: Path, job: str) -> Stored:
    stored = Stored([], [])
    for chunk in chunk_files(folder, job):
        if not chunk.whole():
            stored.damaged.append(chunk.file)
        # Merging two copies of a run can leave a path in two chunks; it must count once.
        elif not stored.chunks or chunk.paths.start >= stored.chunks[-1].paths.stop:
            stored.chunks.append(chunk)
    return stored
