"""A stored run, opened for reading."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jhmc.analysis.overview import run_html
from jhmc.analysis.sample import Sample
from jhmc.analysis.selection import Where, conditions, same
from jhmc.config.study import show
from jhmc.errors import InputError, unknown
from jhmc.store.chunks import Stored, find_stored
from jhmc.store.manifest import FILE, read_manifest

RESULTS = Path("results")
REFERENCE = RESULTS / "reference"

log = logging.getLogger(__name__)


class Run:
    """A run's folder, opened for reading. It may be partial, and needs no plug-in.

        run = jhmc.Run("results/critical")
        sample = run.sample(method="paper", T=300)  # one method, at one horizon, in one cell
        sample.estimates["kappa"], sample.interval("kappa"), sample.statistics()

    `cells` has each cell's swept `values` and resolved `setting`. `jhmc.table`, `jhmc.plot` and
    `jhmc.export` take a run as they take its folder.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.manifest = read_manifest(Path(folder))
        self._absolute = Path(folder).absolute()
        self.name = self._absolute.resolve().name
        self.cells = self.manifest.cells
        self.swept = tuple(self.cells[0].values)
        self.keys = (*self.swept, "method", "T")  # which tell its samples apart
        self._stored: dict[str, Stored] = {}

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        return run_html(self)

    @property
    def folder(self) -> Path:
        """As seen from the working folder, wherever that is now."""
        inside = self._absolute.is_relative_to(here := Path.cwd())
        return self._absolute.relative_to(here) if inside else self._absolute

    def stored(self, job: str) -> Stored:
        """Checksums are verified the first time that a job is read."""
        if job not in self._stored:
            self._stored[job] = find_stored(self._absolute, job)
            for file in self._stored[job].damaged:
                log.warning(f"{file} is damaged, and is left out.")
        return self._stored[job]

    def samples(self, where: Where = ()) -> Iterator[Sample]:
        """By cell, then method, then horizon. `where` picks by swept key, `method` and `T`."""
        wanted: dict[str, list[Any]] = {}
        for name, values in conditions(where).items():
            wanted.setdefault(self.known_key(name), []).extend(values)
        for cell, jobs in zip(self.cells, self.manifest.jobs, strict=True):
            for name, job in jobs.items():
                for T in cell.setting.horizons:
                    sample = Sample(self, cell, name, cell.setting.methods[name], T, job, jobs)
                    if all(any(same(sample.keys[k], v) for v in vs) for k, vs in wanted.items()):
                        yield sample

    def sample(self, where: Where = (), **more: Any) -> Sample:
        """The one sample that matches, as in `run.sample(method="paper", T=300)`."""
        found = list(self.samples(conditions(where) | conditions(more)))
        if len(found) != 1:
            keys = ", ".join(self.keys)
            raise InputError(f"{len(found)} samples match, not one; choose by {keys}")
        return found[0]

    def key(self, name: str) -> str | None:
        """A swept key, `method` or `T` in full, from its name or its last parts."""
        found = [name] if name in self.keys else [k for k in self.keys if k.endswith(f".{name}")]
        if len(found) > 1:
            raise InputError(f"{name} could be {' or '.join(found)}; write it in full")
        return found[0] if found else None

    def known_key(self, name: str) -> str:
        """As `key`, but a name that this run does not have is an error."""
        if (key := self.key(name)) is None:
            raise InputError(f"{self.name}: {unknown('key', name, self.keys)}")
        return key


Runs = Run | str | os.PathLike[str] | Iterable[Run | str | os.PathLike[str]] | None


def open_runs(runs: Runs = None) -> list[Run]:
    """Open runs, or folders of runs. With none: all under `results/`, or else the reference."""
    given = [runs] if isinstance(runs, Run | str | os.PathLike) else list(runs or ())
    if not given:
        found = [p for p in _runs_in(RESULTS) if REFERENCE not in p.parents] or _runs_in(REFERENCE)
        if not found:
            raise InputError("no runs under results/; make one with `jhmc simulate CONFIG`")
        given = list(found)
    opened: list[Run] = []
    for run in given:
        if isinstance(run, Run):
            opened.append(run)
            continue
        folder = RESULTS / run if not Path(run).exists() and (RESULTS / run).exists() else Path(run)
        opened += map(Run, [folder] if (folder / FILE).exists() else _runs_in(folder) or [folder])
    names = [run.name for run in opened]
    for run in opened:
        if names.count(run.name) > 1:
            run.name = run.folder.as_posix()
    return opened


def _runs_in(folder: Path) -> list[Path]:
    return sorted(path.parent for depth in ("*", "*/*") for path in folder.glob(f"{depth}/{FILE}"))


def selected(runs: list[Run], where: Where) -> list[Run]:
    """The runs that have a sample matching `where`. It is an error if there is none."""
    where = conditions(where)
    able = [r for r in runs if all(map(r.key, where))] or runs[:1]
    if found := [run for run in able if next(run.samples(where), None)]:
        return found
    run = able[0]
    has: dict[str, dict[str, None]] = {}
    for sample in run.samples():
        for key, value in sample.keys.items():
            has.setdefault(key, {})[show(value)] = None
    choices = "; ".join(f"{key} = {', '.join(list(values)[:12])}" for key, values in has.items())
    asked = " and ".join(f"{key}={value}" for key, values in where.items() for value in values)
    raise InputError(f"nothing matches {asked}. {run.name} has {choices}")
