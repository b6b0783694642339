"""Regression on saved outputs: run their configs again, and name each quantity that moved."""

import csv
import json
import math
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jhmc.analysis.run import REFERENCE, Run
from jhmc.errors import InputError
from jhmc.files import write_text
from jhmc.paper.reproduce import EXPERIMENTS, reproduce
from jhmc.report.tables import table
from jhmc.runner.simulate import Progress
from jhmc.store.environment import fingerprint
from jhmc.text import decode

SUMMARY = "summary.csv"
SAME_SEED = 1e-6  # in MCSEs: far above rounding, and far below any change of substance
STATISTICAL = 4.5  # combined MCSEs


@dataclass(frozen=True)
class Check:
    compared: int
    moved: list[str]

    @property
    def passed(self) -> bool:
        return not self.moved

    def __str__(self) -> str:
        if self.passed:
            return f"All {self.compared} saved quantities agree."
        return "\n".join(
            [*self.moved, "The check failed. If that is intended, save anew with --update."]
        )


def check(
    saved: str | os.PathLike[str] = REFERENCE,
    *,
    statistical: bool = False,
    progress: Progress = lambda share: None,
    **options: Any,
) -> Check:
    """Rerun the paper's experiments, and compare every saved number with the new one.

    With `statistical`, in MCSE units, for when numpy's streams have changed.
    `options` go to `simulate`.
    """
    saved = Path(saved)
    if not (saved / SUMMARY).is_file():
        raise InputError(f"{saved}: has no {SUMMARY}; `jhmc check {saved} --update` saves one")
    old = _quantities(saved)
    manifest = Run(saved / EXPERIMENTS[0]).manifest
    if manifest.streams != fingerprint() and not statistical:
        version = manifest.sittings[-1]["versions"]["numpy"]
        changed = (
            f"numpy's random streams have changed since these outputs were saved with numpy "
            f"{version}, so the same seed gives other paths. Compare with --statistical."
        )
        return Check(0, [changed])
    with TemporaryDirectory() as folder:
        _write(Path(folder), progress, figures=False, **options)
        new = _quantities(Path(folder))
        reworded = [] if statistical else list(_reworded(saved, Path(folder)))
    moves = (_move(name, old.get(name), new.get(name), statistical) for name in old | new)
    return Check(len(old), [*filter(None, moves), *reworded, *_lost(saved)])


def save_reference(
    saved: str | os.PathLike[str] = REFERENCE,
    *,
    progress: Progress = lambda share: None,
    **options: Any,
) -> Path:
    """Save the outputs that `check` compares with. The old ones stay until the new are whole."""
    saved = Path(saved)
    if saved.exists() and any(saved.iterdir()) and not (saved / "table1.csv").exists():
        raise InputError(f"{saved}: exists, and holds no saved outputs; name another folder")
    with TemporaryDirectory() as folder:
        _write(Path(folder), progress, figures=True, **options)
        for name in EXPERIMENTS:
            shutil.rmtree(saved / name / "chunks", ignore_errors=True)
        shutil.copytree(folder, saved, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    saved.chmod(saved.parent.stat().st_mode & 0o777)  # a temporary folder is private
    return saved


def _write(folder: Path, progress: Progress, figures: bool, **options: Any) -> None:
    reproduce(folder, progress=progress, figures=figures, **options)
    write_text(
        folder / SUMMARY, table([folder / name for name in EXPERIMENTS], "all").render("csv")
    )


Quantity = dict[str, str]


def _quantities(folder: Path) -> dict[str, Quantity]:
    """By name, the rows of the summary, and of Table 1, whose `ours` is its value."""
    named = {}
    for path in (folder / SUMMARY, folder / "table1.csv", folder / "table1.json"):
        try:
            text = decode(path.read_bytes())
            rows = json.loads(text) if path.suffix == ".json" else csv.DictReader(text.splitlines())
            for cells in rows:
                row = {"run": path.name, "method": "paper", "measure": "relative_error"}
                row |= {"value" if k == "ours" else k: str(v) for k, v in cells.items()}
                float(row["value"]), float(row["mcse"])
                sample = f"{row['run']}, {row['method']}, T = {float(row['T']):g}"
                named[f"{sample}, {row['measure']} of {row['parameter']}"] = row
        except (AttributeError, KeyError, TypeError, ValueError, csv.Error):
            raise InputError(f"{path}: not as jhmc saved it; restore it, or use --update") from None
    return named


def _reworded(saved: Path, fresh: Path) -> Iterator[str]:
    """The rounded tables must agree word for word."""
    for name in ("table1.txt", "table1.md", "table1.tex"):
        old, new = (decode((folder / name).read_bytes()).split() for folder in (saved, fresh))
        if change := next(((a, b) for a, b in zip_longest(old, new) if a != b), None):
            yield f"{name}: {change[0]} is now {change[1]}"


def _lost(saved: Path) -> Iterator[str]:
    for name in EXPERIMENTS:
        if any(sample.done < sample.planned for sample in Run(saved / name).samples()):
            yield f"{saved / name}: a chunk is missing or damaged"


def _move(name: str, old: Quantity | None, new: Quantity | None, statistical: bool) -> str | None:
    if old is None or new is None:
        return f"{name}: {'is new' if old is None else 'is gone'}"
    mcse = math.hypot(float(old["mcse"]), float(new["mcse"]))
    if statistical:
        if any(
            "dominated" in q.get("flags", "") or q.get("verdict") == "inconclusive"
            for q in (old, new)
        ):
            return None  # its MCSE is no yardstick
        change = abs(float(new["value"]) - float(old["value"]))
        if change <= STATISTICAL * mcse + 1e-12:
            return None
        away = f"{change / mcse:.1f} MCSEs away" if mcse else "and has no Monte Carlo error"
        return f"{name}: {old['value']} is now {new['value']}, {away}"
    changed = (key for key in new if not _same(old.get(key), new[key], mcse, key))
    return "\n".join(f"{name}: {key} {old.get(key)} is now {new[key]}" for key in changed) or None


def _same(old: str | None, new: str, mcse: float, key: str) -> bool:
    try:
        slack = SAME_SEED * (1 if key == "z" else mcse)
        return math.isclose(float(old or ""), float(new), rel_tol=1e-9, abs_tol=slack)
    except ValueError:
        return old == new
