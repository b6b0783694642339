"""Running a study into a folder, or finishing one that is there."""

import logging
import os
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from jhmc.analysis.run import Run
from jhmc.config.load import Config, Overrides
from jhmc.errors import RESUME, InputError, RunError
from jhmc.runner import plan
from jhmc.runner.disk import check_disk
from jhmc.runner.engines import check_engine, with_engines
from jhmc.runner.plan import Work
from jhmc.runner.prepare import Prepared, locate, prepare
from jhmc.runner.preview import duration
from jhmc.runner.probe import check_same_numbers
from jhmc.runner.users_code import in_use
from jhmc.runner.workers import Pool, local_pool, worker_count
from jhmc.runner.writer import Progress, Writer
from jhmc.store.folder import remove_unfinished, stored_manifest
from jhmc.store.lock import locked
from jhmc.store.manifest import content, write_manifest

log = logging.getLogger(__name__)


def simulate(
    config: Config,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    engine: str = "auto",
    scheduler: Any = None,
    overwrite: bool = False,
    redo: Collection[str] | str = (),
    progress: Progress = lambda share: None,
) -> Run:
    """Run a Monte Carlo study, and store the result of every path in a folder.

    Called again, it draws only the paths that the folder lacks. So it finishes a run that was
    interrupted, and adds more paths, methods, sweep values, `controls` or a tighter `precision`.

    Args:
        config: A YAML file, the name of a shipped config, or a mapping with the same keys. In a
            mapping, a method's "estimator" and "observe" may be functions of your own; see
            `jhmc.estimator` and `jhmc.observer`.
        out: The run's folder. By default it is `results/NAME`, where NAME is the file's name, or
            "study" for a mapping.
        overrides: Dotted keys of the config to set, such as {"model.kappa": 2}.
        workers: How many cores to use; by default all. No number depends on it.
        engine: The loop that draws paths on a grid: "numpy", "numba", or "auto" for whichever
            finishes sooner. Both give the same paths.
        scheduler: The address of a Dask scheduler, or a `distributed.Client`, to do the work.
        overwrite: Whether to replace the run that is in the folder.
        redo: The methods to draw again, as after a change to their estimator. The rest is kept.
        progress: A function that is called with the share of the work that is done.

    Returns:
        The run, for `jhmc.table`, `jhmc.plot` and `jhmc.export`.

    Raises:
        InputError: If the config cannot run, or is not that of the stored run.
        RunError: If the work cannot be finished. The paths that were stored are kept.

    Example:
        >>> model = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7}
        >>> study = {"model": model, "horizons": 20, "paths": 1000, "seed": 1}
        >>> run = jhmc.simulate(study, "first")
        >>> run.sample().estimates["kappa"].shape
        (1000,)

        Take as many paths as the bias of κ needs for a Monte Carlo standard error of 0.005:

        >>> target = {"paths": 1_000_000, "precision": {"bias": {"kappa": 0.005}}}
        >>> run = jhmc.simulate(study | target, "first")
        >>> 10_000 < run.sample().done < 50_000
        True
    """
    study, folder = locate(config, out, overrides)
    workers = worker_count(workers)
    check_engine(engine)
    with ExitStack() as stack:
        # All that can be refused comes before a new folder is made or an old one is touched.
        if existed := folder.is_dir():
            stored_manifest(folder, overwrite=True)
            stack.enter_context(locked(folder))
        prepared = prepare(study, folder, overwrite, redo)
        stack.enter_context(in_use(prepared))
        crew = _Crew(stack, workers, engine, scheduler if prepared.works else None)
        prepared = replace(prepared, works=crew.start(prepared.works))
        check_same_numbers(prepared, crew.pool, folder)
        if not existed:
            stack.enter_context(locked(folder))
            if stored_manifest(folder, overwrite=False):
                raise InputError(f"{folder}: another jhmc has just made this run; try again")
        try:
            _fill(folder, prepared, crew, progress)
        except OSError as error:
            raise RunError(f"{folder}: {error.strerror or error}. {RESUME}") from None
    return Run.being_written(folder, prepared.manifest, prepared.stored)


class _Crew:
    """Who does the work, and in which loop: a cluster, or this machine's threads or processes."""

    pool: Pool

    def __init__(self, stack: ExitStack, workers: int, engine: str, scheduler: Any) -> None:
        self._workers, self._engine, self._trials = workers, engine, plan.Trials()
        self._local = stack.enter_context(ExitStack()) if scheduler is None else None
        self._has_numba: bool | None = None
        if scheduler is not None:
            from jhmc.runner.cluster import cluster_pool

            self.pool, self._has_numba = stack.enter_context(cluster_pool(scheduler, engine))

    def start(self, works: list[Work]) -> list[Work]:
        """Take the pool that suits these works, and return them as `planned` does."""
        works = self.planned(works, works)
        if self._local is not None:
            self._local.close()
            seconds, held = sum(w.seconds for w in works), sum(w.held for w in works)
            self.pool = self._local.enter_context(local_pool(self._workers, seconds, held))
        return works

    def planned(self, works: list[Work], expected: list[Work]) -> list[Work]:
        """With their estimators timed, and in the loop that suits all the `expected` work."""
        return self._trials.timed(with_engines(works, self._engine, self._has_numba, expected))


def _fill(folder: Path, prepared: Prepared, crew: _Crew, progress: Progress) -> None:
    remove_unfinished(folder)
    if not prepared.works and not prepared.outgoing:
        previous, manifest = prepared.previous, prepared.manifest
        if previous and content(previous) != content(manifest):
            write_manifest(folder, manifest._replace(streams=previous.streams))
        log.info(f"{folder} already has every path.")
        return
    writer = Writer(folder, prepared, progress)
    expected = prepared.expected() if prepared.targets.open else []
    writer.store(prepared.works, crew.pool, crew.planned(expected, expected) or prepared.works)
    if prepared.targets.searches:
        _reach_targets(folder, prepared, crew, writer)
    writer.finish(crew.pool.size())


def _reach_targets(folder: Path, prepared: Prepared, crew: _Crew, writer: Writer) -> None:
    """Batch after batch, until every target is met or has had its most paths."""
    for batch in count():
        prepared.targets.advance()
        if not (works := prepared.missing()):
            return
        check_disk(works, folder, freed=0)
        expected = prepared.expected()
        if batch == 0:  # only now is it known how much work there is
            timed = crew.start(expected)
            _say_cost(timed, writer.seconds_for(timed) / crew.pool.size())
        unprobed = prepared.only_controls  # so far, no estimator had to be called
        prepared = replace(prepared, works=crew.planned(works, expected))
        if unprobed:
            check_same_numbers(prepared, crew.pool, folder)
        writer.store(prepared.works, crew.pool, crew.planned(expected, expected))


def _say_cost(works: list[Work], seconds: float) -> None:
    if paths := sum(len(work.paths) * len(work.estimating) for work in works):
        log.info(f"The target should take about {paths:,} more paths and {duration(seconds)}.")
