"""Taking a folder for a study: one writer, nothing foreign replaced, and no two configs mixed."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from jhmc.config.study import Cell, Study, describe
from jhmc.errors import InputError
from jhmc.files import UNFINISHED
from jhmc.store.manifest import FILE, Manifest, made_by_jhmc, read_manifest

ELSEWHERE = "Choose another folder with --out, or replace the run with --overwrite"
_DERIVED = ("table.txt", "table.csv", "plot-*.png", "plot-*.pdf", "plot-*.svg")


def stored_manifest(folder: Path, overwrite: bool) -> Manifest | None:
    """What a run in `folder` would resume from. Refuses a folder that jhmc did not make."""
    if made_by_jhmc(folder):
        return None if overwrite else read_manifest(folder)
    if folder.exists() and not (
        folder.is_dir() and all(p.name[0] == "." for p in folder.iterdir())
    ):
        raise InputError(f"{folder}: exists, and is not a run; choose another folder with --out")
    return None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, however it dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder}: another jhmc is writing this run; wait for it, or choose another --out"
        ) from None
    try:
        yield
    finally:
        lock.release()


def tidy(folder: Path, overwrite: bool) -> None:
    """Remove half-written files, and with `overwrite` the results. A user's own files stay."""
    if overwrite:
        if (folder / "chunks").exists():
            shutil.rmtree(folder / "chunks")
        for file in (file for pattern in _DERIVED for file in folder.glob(pattern)):
            file.unlink()
    for pattern in (f"{UNFINISHED}*", f"chunks/*/{UNFINISHED}*"):
        for file in folder.glob(pattern):
            file.unlink(missing_ok=True)


def continuing(study: Study, stored: Manifest | None, folder: Path) -> Study:
    """`study` with its seed settled, once it is known to do no more than add to what is stored."""
    if stored is None:
        return study.seeded(secrets.randbits(48))
    old = stored.study.cells
    study = study.seeded(old[0].setting.seed or 0)
    shared = [key for key in old[0].values if key in study.cells[0].values]
    heirs: dict[tuple[Any, ...], list[Cell]] = {}
    for cell in study.cells:
        heirs.setdefault(tuple(cell.values[key] for key in shared), []).append(cell)
    for cell in old:
        candidates = heirs.get(tuple(cell.values[key] for key in shared), [])
        lost = [f"the sweep no longer has {describe({key: cell.values[key] for key in shared})}"]
        if changes := min((_changes(cell, new) for new in candidates), key=len, default=lost):
            raise InputError(
                f"{folder / FILE} is of another config: {'; '.join(changes[:6])}. "
                f"A run can only gain paths, methods and sweep values. {ELSEWHERE}"
            )
    return study


def _changes(old: Cell, new: Cell) -> list[str]:
    before, after = (cell.setting.model_dump(exclude_none=True) for cell in (old, new))
    after["paths"] = min(before["paths"], after["paths"])
    after["methods"] = {k: v for k, v in after["methods"].items() if k in before["methods"]}
    return list(_differences(before, after, ""))


def _differences(before: dict[str, Any], after: dict[str, Any], prefix: str) -> Iterator[str]:
    for key in before | after:
        if key not in before or key not in after:
            yield f"{prefix}{key} {'is gone' if key in before else 'is new'}"
        elif isinstance(before[key], dict):
            yield from _differences(before[key], after[key], f"{prefix}{key}.")
        elif before[key] != after[key]:
            yield f"{prefix}{key} was {before[key]} and is now {after[key]}"
