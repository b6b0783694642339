"""A stored run, opened for reading."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jhmc.analysis.jobs import StoredJobs
from jhmc.analysis.overview import run_html
from jhmc.analysis.sample import Sample
from jhmc.analysis.selection import Where, conditions, same
from jhmc.config.study import show
from jhmc.errors import InputError, unknown
from jhmc.store.chunks import Stored
from jhmc.store.manifest import FILE, Manifest, read_manifest

RESULTS = Path("results")
REFERENCE = RESULTS / "reference"


class Run:
    """A run's folder, opened for reading. It may be partial, and needs no plug-in.

    `jhmc.simulate` returns one. `jhmc.table`, `jhmc.plot` and `jhmc.export` take a run as they
    take its folder.

    Args:
        folder: The folder that holds its `run.json`.

    Attributes:
        name: The folder's name, by which tables call the run.
        cells: Each cell of the sweep, with its swept `values` and its resolved `setting`.
        swept: The swept keys.
        keys: The keys that tell its samples apart: the swept ones, `method` and `T`.

    Raises:
        InputError: If the folder holds no run, or its manifest is damaged.

    Example:
        >>> model = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7}
        >>> _ = jhmc.simulate({"model": model, "horizons": [10, 40], "paths": 100}, "study")
        >>> sample = jhmc.Run("study").sample(T=40)
        >>> sample.estimates["kappa"].shape
        (100,)
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._open(folder, read_manifest(Path(folder)), {})

    @classmethod
    def being_written(cls, folder: Path, manifest: Manifest, stored: dict[str, Stored]) -> "Run":
        """Open a run as its writer knows it, with no file read.

        Args:
            folder: Its folder.
            manifest: What its `run.json` holds, or will.
            stored: The chunks that are known to be whole, by job. The writer may add to these.

        Returns:
            The run.
        """
        run = cls.__new__(cls)
        run._open(folder, manifest, stored)
        return run

    def _open(
        self, folder: str | os.PathLike[str], manifest: Manifest, stored: dict[str, Stored]
    ) -> None:
        self.manifest = manifest
        self._absolute = Path(folder).absolute()
        self.name = self._absolute.resolve().name
        self.cells = self.manifest.cells
        self.swept = tuple(self.cells[0].values)
        self.keys = (*self.swept, "method", "T")
        self._jobs = StoredJobs(self._absolute, manifest.about, stored)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        return run_html(self.folder, self.cells)

    @property
    def folder(self) -> Path:
        """Its folder, as seen from the working folder wherever that is now."""
        inside = self._absolute.is_relative_to(here := Path.cwd())
        return self._absolute.relative_to(here) if inside else self._absolute

    def samples(self, where: Where = ()) -> Iterator[Sample]:
        """Go through its samples.

        Args:
            where: Keeps these values of `T`, `method` or a swept key, as in {"T": [10, 40]}.

        Returns:
            The samples, by cell, then method, then horizon.
        """
        wanted: dict[str, list[Any]] = {}
        for name, values in conditions(where).items():
            wanted.setdefault(self.known_key(name), []).extend(values)
        for cell, methods in enumerate(self.manifest.jobs):
            for sample in (s for method in methods for s in self.samples_of(cell, method)):
                if all(any(same(sample.keys[k], v) for v in vs) for k, vs in wanted.items()):
                    yield sample

    def sample(self, where: Where = (), **more: Any) -> Sample:
        """Pick one sample, as in `run.sample(method="paper", T=300)`.

        Args:
            where: Values of `T`, `method` or swept keys.
            **more: The same, as keywords.

        Returns:
            The one sample that has those values.

        Raises:
            InputError: If none or several do.
        """
        matches = list(self.samples(conditions(where) | conditions(more)))
        if len(matches) != 1:
            keys = ", ".join(self.keys)
            raise InputError(f"{len(matches)} samples match, not one; choose by {keys}")
        return matches[0]

    def samples_of(self, cell: int, method: str) -> Iterator[Sample]:
        """Take a method's samples in one cell, with no search.

        Args:
            cell: Its position in `cells`.
            method: The method's name.

        Returns:
            A sample for each horizon.
        """
        own, jobs = self.cells[cell], self.manifest.jobs[cell]
        keys, planned = own.setting.methods[method], own.paths(method)
        for T in own.setting.horizons:
            yield Sample(self.name, own, method, keys, T, planned, jobs[method], jobs, self._jobs)

    def key(self, name: str) -> str | None:
        """Write out one of its `keys`.

        Args:
            name: The key or its last parts, such as "rho" for "model.rho".

        Returns:
            The key in full, or None if the run has no such key.
        """
        matches = [name] if name in self.keys else [k for k in self.keys if k.endswith(f".{name}")]
        if len(matches) > 1:
            raise InputError(f"{name} could be {' or '.join(matches)}; write it in full")
        return matches[0] if matches else None

    def known_key(self, name: str) -> str:
        """Write out one of its `keys`, which it must have.

        Args:
            name: The key or its last parts.

        Returns:
            The key in full.

        Raises:
            InputError: If the run has no such key.
        """
        if (key := self.key(name)) is None:
            raise InputError(f"{self.name}: {unknown('key', name, self.keys)}")
        return key


Runs = Run | str | os.PathLike[str] | Iterable[Run | str | os.PathLike[str]] | None


def open_runs(runs: Runs = None) -> list[Run]:
    """Open runs, or folders of runs. With none: all under `results/`, or else the reference."""
    named = [runs] if isinstance(runs, Run | str | os.PathLike) else list(runs or ())
    opened: list[Run] = []
    for run in named or _default_runs():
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


def _default_runs() -> list[Path]:
    own = [folder for folder in _runs_in(RESULTS) if REFERENCE not in folder.parents]
    if not (folders := own or _runs_in(REFERENCE)):
        raise InputError("no runs under results/; make one with `jhmc simulate CONFIG`")
    return folders


def _runs_in(folder: Path) -> list[Path]:
    return sorted(path.parent for depth in ("*", "*/*") for path in folder.glob(f"{depth}/{FILE}"))


def selected(runs: list[Run], where: Where) -> list[Run]:
    """The runs that have a sample matching `where`. It is an error if there is none."""
    where = conditions(where)
    able = [r for r in runs if all(map(r.key, where))] or runs[:1]
    if matching := [run for run in able if next(run.samples(where), None)]:
        return matching
    run = able[0]
    has: dict[str, dict[str, None]] = {}
    for sample in run.samples():
        for key, value in sample.keys.items():
            has.setdefault(key, {})[show(value)] = None
    choices = "; ".join(f"{key} = {', '.join(list(values)[:12])}" for key, values in has.items())
    asked = " and ".join(f"{key}={value}" for key, values in where.items() for value in values)
    raise InputError(f"nothing matches {asked}. {run.name} has {choices}")
