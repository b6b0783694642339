"""The room that some work takes on the disk."""

import shutil
from pathlib import Path

from jhmc.errors import InputError
from jhmc.runner.plan import CHUNK_SECONDS, Work


def disk_needed(works: list[Work]) -> int:
    """In bytes. A file takes a 4096-byte block at least, and an array 250 bytes of headers."""
    headers = (
        (1 + w.seconds / CHUNK_SECONDS) * (4096 * len(w.jobs) + 250 * w.bytes_a_path / 8)
        for w in works
    )
    return sum(len(w.paths) * w.bytes_a_path for w in works) + int(sum(headers))


def check_disk(works: list[Work], folder: Path, freed: int) -> None:
    existing = next(p for p in (folder, *folder.resolve().parents) if p.exists())
    free = shutil.disk_usage(existing).free + freed
    if (needed := disk_needed(works)) > free:
        raise InputError(
            f"{folder}: the study needs {needed / 1e6:,.1f} MB, and the disk has {free / 1e6:,.1f}"
            " MB free. Free some, lower `paths`, or choose another disk with --out"
        )
