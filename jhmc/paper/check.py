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
from jhmc.config.shipped import shipped
from jhmc.errors import InputError, advice
from jhmc.files import atomically, check_output, copy_file, remove_written, write_text
from jhmc.paper.reproduce import EXPERIMENTS, TABLE_1, check_folder, reproduce
from jhmc.report.tables import table
from jhmc.runner.simulate import simulate
from jhmc.runner.writer import Progress
from jhmc.store.chunks import chunk_files
from jhmc.store.environment import fingerprint
from jhmc.store.manifest import FILE
from jhmc.text import decode

SUMMARY = "summary.csv"
SAME_SEED = 1e-6  # in MCSEs: far above rounding, and far below any change of substance
STATISTICAL = 4.5  # combined MCSEs


@dataclass(frozen=True)
class Check:
    """What `jhmc.check` found. It prints as a short report.

    Attributes:
        compared: How many saved quantities were compared.
        moved: A line for each quantity that is not as it was saved.
        unsaved: How many quantities jhmc has gained since the outputs were saved.
    """

    compared: int
    moved: list[str]
    unsaved: int = 0

    @property
    def passed(self) -> bool:
        """Whether nothing moved."""
        return not self.moved

    def __str__(self) -> str:
        update = advice("--update")
        if self.passed:
            more = (
                f" {self.unsaved} more are not saved; {update} adds them." if self.unsaved else ""
            )
            return f"All {self.compared} saved quantities agree.{more}"
        verdict = f"The check failed. If that is intended, save anew with {update}."
        return "\n".join([*self.moved, verdict])


def check(
    saved: str | os.PathLike[str] = REFERENCE,
    *,
    statistical: bool = False,
    progress: Progress = lambda share: None,
    **options: Any,
) -> Check:
    """Run the paper's experiments again, and compare every saved number with the new one.

    This is a regression test of jhmc and of the libraries under it. It writes nothing.

    Args:
        saved: The folder that `save_reference` wrote. A checkout has one in `results/reference`.
        statistical: Allows each number 4.5 combined MCSEs, and not just rounding. Use it when
            numpy's random streams have changed, so that a seed gives other paths.
        progress: A function that is called with the share of the work that is done.
        **options: `workers`, `engine` and `scheduler`, as for `simulate`.

    Returns:
        A `Check`, whose `passed` says whether every number agrees.

    Raises:
        InputError: The folder holds no saved outputs, or they are not as jhmc saved them.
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
        return Check(0, [advice(changed)])
    with TemporaryDirectory() as folder:
        _write(Path(folder), progress, figures=False, **options)
        new = _quantities(Path(folder))
        reworded = [] if statistical else list(_reworded(saved, Path(folder)))
    moves = (_move(name, old[name], new.get(name), statistical) for name in old)
    moved = [*filter(None, moves), *reworded, *_lost(saved)]
    return Check(len(old), moved, len(new.keys() - old.keys()))


def save_reference(
    saved: str | os.PathLike[str] = REFERENCE,
    *,
    overwrite: bool = False,
    progress: Progress = lambda share: None,
    **options: Any,
) -> Path:
    """Run the paper's experiments, and save the outputs that `check` compares with.

    The old outputs stay until the new ones are whole.

    Args:
        saved: The folder to save to.
        overwrite: Allows a folder that holds other things, and replaces files in it that jhmc did
            not write.
        progress: A function that is called with the share of the work that is done.
        **options: `workers`, `engine` and `scheduler`, as for `simulate`.

    Returns:
        The folder.

    Raises:
        InputError: Something in the folder is not jhmc's to replace.
    """
    saved = Path(saved)
    # Without saved outputs beside it, a run named like one of the paper's is a user's own.
    if not overwrite and any(saved.glob("[!.]*")) and not (saved / "table1.csv").exists():
        raise InputError(
            f"{saved}: exists, and holds no saved outputs; name another folder, or add --overwrite"
        )
    check_folder(saved, overwrite)
    check_output(saved / SUMMARY, overwrite)
    with TemporaryDirectory() as temporary:
        fresh = Path(temporary)
        _write(fresh, progress, figures=True, **options)
        # Table 1's control variates would more than double the size, so its run is saved without.
        simulate(shipped()[TABLE_1], fresh / "plain", **options)
        for picture in fresh.glob("*.png"):
            _shrink(picture)
        for name in EXPERIMENTS:
            _replace_run(fresh / ("plain" if name == TABLE_1 else name), saved / name)
        for file in sorted(fresh.glob("[!.]*.*")):
            copy_file(file, saved / file.name, overwrite)
    return saved


def _shrink(picture: Path) -> None:
    """The saved outputs live in a repository, where a picture need only be fit for a screen."""
    from PIL import Image  # late, since only an update needs it

    with Image.open(picture) as full:
        small = full.convert("RGB").reduce(2).quantize(32, Image.Quantize.MAXCOVERAGE)
    small.save(picture, optimize=True)


def _replace_run(fresh: Path, folder: Path) -> None:
    remove_written(folder)
    for chunk in chunk_files(folder):
        chunk.file.unlink()
    for file in (fresh / FILE, *(chunk.file for chunk in chunk_files(fresh))):
        with atomically(folder / file.relative_to(fresh)) as temporary:
            shutil.copyfile(file, temporary)


def _write(folder: Path, progress: Progress, figures: bool, **options: Any) -> None:
    reproduce(folder, progress=progress, figures=figures, **options)
    summary = table([folder / name for name in EXPERIMENTS], "all", controls=False)
    write_text(folder / SUMMARY, summary.render("csv"))


Quantity = dict[str, str]


def _quantities(folder: Path) -> dict[str, Quantity]:
    """By name, the rows of the summary, and of Table 1, whose `ours` is its value."""
    named = {}
    for path in (folder / SUMMARY, folder / "table1.csv", folder / "table1.json"):
        try:
            text = decode(path.read_bytes())
            rows = json.loads(text) if path.suffix == ".json" else csv.DictReader(text.splitlines())
            first, *others = rows  # a file with no rows would agree with anything
            for cells in (first, *others):
                row = {"run": path.name, "method": "paper", "measure": "relative_error"}
                row |= {"value" if k == "ours" else k: str(v) for k, v in cells.items()}
                _number(row["value"]), _number(row["mcse"])
                sample = f"{row['run']}, {row['method']}, T = {float(row['T']):g}"
                named[f"{sample}, {row['measure']} of {row['parameter']}"] = row
        except (AttributeError, KeyError, TypeError, ValueError, csv.Error):
            raise InputError(f"{path}: not as jhmc saved it; restore it, or use --update") from None
    return named


def _number(cell: str) -> float:
    """A measure that is not defined is saved as an empty cell."""
    return float(cell or "nan")


def _reworded(saved: Path, fresh: Path) -> Iterator[str]:
    """The rounded tables must agree word for word. More may have come to follow them."""
    for name in ("table1.txt", "table1.md", "table1.tex"):
        old, new = (decode((folder / name).read_bytes()).split() for folder in (saved, fresh))
        pairs = zip_longest(old, new[: max(len(old), 1)])
        if change := next(((a, b) for a, b in pairs if a != b), None):
            yield f"{name}: {change[0]} is now {change[1]}"


def _lost(saved: Path) -> Iterator[str]:
    for name in EXPERIMENTS:
        samples = (s for own in Run(saved / name).samples() for s in (own, own.without_grid()))
        if any(sample and sample.done < sample.planned for sample in samples):
            yield f"{saved / name}: a chunk is missing or damaged"


def _move(name: str, old: Quantity, new: Quantity | None, statistical: bool) -> str | None:
    if new is None:
        return f"{name}: is gone"
    mcse = math.hypot(_number(old["mcse"]), _number(new["mcse"]))
    mcse = mcse if math.isfinite(mcse) else 0
    if statistical:
        if any(
            "dominated" in q.get("flags", "") or q.get("verdict") == "inconclusive"
            for q in (old, new)
        ):
            return None  # its MCSE is no yardstick
        change = abs(_number(new["value"]) - _number(old["value"]))
        if old["value"] == new["value"] or change <= STATISTICAL * mcse + 1e-12:
            return None
        away = f"{change / mcse:.1f} MCSEs away" if mcse else "and has no Monte Carlo error"
        return f"{name}: {old['value']} is now {new['value']}, {away}"
    changed = (key for key in old if not _same(old[key], new.get(key), mcse, key))
    return "\n".join(f"{name}: {key} {old[key]} is now {new.get(key)}" for key in changed) or None


def _same(old: str, new: str | None, mcse: float, key: str) -> bool:
    try:
        slack = SAME_SEED * (1 if key == "z" else mcse)
        # A gain is from residuals a thousand times smaller than the errors, so it rounds worse.
        digits = SAME_SEED if key == "gain" else 1e-9
        return math.isclose(float(old), float(new or ""), rel_tol=digits, abs_tol=slack)
    except ValueError:
        return old == new
