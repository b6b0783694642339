"""Running a study into a folder, or finishing one that is there."""

import logging
import os
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from jhmc.analysis.run import Run
from jhmc.config.load import Config, Overrides
from jhmc.errors import RESUME, InputError, RunError
from jhmc.estimators.registry import send_by_value
from jhmc.runner import plan
from jhmc.runner.draw import Draw
from jhmc.runner.plan import Work
from jhmc.runner.prepare import Prepared, locate, prepare
from jhmc.runner.probe import check_same_numbers
from jhmc.runner.workers import Pool, local_pool, worker_count
from jhmc.store.environment import versions
from jhmc.store.folder import remove_unfinished, replace_chunks, stored_manifest
from jhmc.store.identity import users_code
from jhmc.store.lock import locked
from jhmc.store.manifest import content, write_manifest

Progress = Callable[[float], None]  # is given the share of the missing work that is done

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
    """Run a study, and return it for `table`, `plot` and `export`. Called again, it resumes.

        run = jhmc.simulate("critical", overrides={"paths": 1000})

    Args:
        config: A YAML file, the name of a shipped config, or a mapping with the same keys. In a
            mapping, a method's "estimator" may be a function; see `jhmc.estimator`.
        out: The run's folder; by default `results/<name>`.
        overrides: Dotted keys to set, such as {"model.kappa": 2}.
        workers: Cores to use; by default all. Neither it nor the next two changes a number.
        engine: The loop for grids: "auto", "numpy" or "numba".
        scheduler: The address of a Dask scheduler, or a `distributed.Client`.
        overwrite: Replace the run that is there.
        redo: Methods to draw again, as after a change to their estimator. The rest is kept.
        progress: Is called with the share of the work that is done.

    Raises:
        InputError: For a config that cannot run, or that is not the stored run's.
        RunError: If the work cannot be finished. What was stored is kept.
    """
    study, folder = locate(config, out, overrides)
    workers = worker_count(workers)
    plan.check_engine(engine)
    with ExitStack() as stack:
        # All that can be refused comes before a new folder is made or an old one is touched.
        if existed := folder.is_dir():
            stored_manifest(folder, overwrite=True)
            stack.enter_context(locked(folder))
        prepared = prepare(study, folder, overwrite, redo)
        works, pool = _start(prepared, stack, workers, engine, scheduler)
        prepared = replace(prepared, works=works)
        check_same_numbers(prepared, pool, folder)
        if not existed:
            stack.enter_context(locked(folder))
            if stored_manifest(folder, overwrite=False):
                raise InputError(f"{folder}: another jhmc has just made this run; try again")
        try:
            _fill(folder, prepared, pool, progress)
        except OSError as error:
            raise RunError(f"{folder}: {error.strerror or error}. {RESUME}") from None
    return Run(folder)


def _start(
    prepared: Prepared, stack: ExitStack, workers: int, engine: str, scheduler: Any
) -> tuple[list[Work], Pool]:
    for job in prepared.jobs.values():
        for code in users_code(job).values():
            send_by_value(code)
    if scheduler is not None and prepared.works:
        from jhmc.runner.cluster import cluster_pool

        pool, has_numba = stack.enter_context(cluster_pool(scheduler, engine))
        return plan.with_trials(plan.with_engines(prepared.works, engine, has_numba)), pool
    works = plan.with_trials(plan.with_engines(prepared.works, engine))
    seconds, held = sum(work.seconds for work in works), sum(work.held for work in works)
    return works, stack.enter_context(local_pool(workers, seconds, held))


def _fill(folder: Path, prepared: Prepared, pool: Pool, tell: Progress) -> None:
    manifest, works = prepared.manifest, prepared.works
    remove_unfinished(folder)
    if not works and not prepared.outgoing:
        if prepared.previous and content(prepared.previous) != content(manifest):
            write_manifest(folder, manifest._replace(streams=prepared.previous.streams))
        log.info(f"{folder} already has every path.")
        return
    sitting = {"started": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", "versions": versions()}
    manifest.sittings.append(sitting)
    began, total, done, working = time.perf_counter(), sum(w.seconds for w in works), 0.0, 0.0
    tell(0.0)
    if prepared.outgoing:
        first, works = _first_of_each_kind(works, pool.size())
        chunks = (chunk for drawn in pool.run(first) for chunk in drawn.chunks)
        replace_chunks(folder, prepared.outgoing, chunks, manifest)
        total = sum(work.seconds for work in works)
    else:
        write_manifest(folder, manifest)
    _clear_damage(prepared)
    # Lazily, so that a cell's tables are built while the workers finish the one before.
    for drawn in pool.run(draw for work in works for draw in work.draws(pool.size())):
        for chunk in drawn.chunks:
            chunk.write(folder)
        done, working = done + drawn.guess, working + drawn.seconds
        tell(min(done / total, 1.0))
    tell(1.0)
    manifest.sittings[-1] |= {
        "workers": pool.size(),
        "engines": sorted({work.sampler.engine for work in prepared.works}),
        "seconds": round(time.perf_counter() - began, 3),
        "sampler_seconds": round(working, 3),
    }
    write_manifest(folder, manifest)


def _first_of_each_kind(works: list[Work], workers: int) -> tuple[list[Draw], list[Work]]:
    """A chunk of each kind of job, which shows that the new run works; and the rest."""
    first, rest, seen = list[Draw](), list[Work](), set[str]()
    for work in works:
        paths = work.paths
        if not (kinds := set(map(plan.kind, work.jobs.values()))) <= seen:
            seen |= kinds
            first += islice(work.draws(workers), workers)
            paths = range(first[-1].paths.stop, paths.stop)
        rest += [replace(work, paths=paths)] if paths else []
    return first, rest


def _clear_damage(prepared: Prepared) -> None:
    for stored in prepared.stored.values():
        for file in stored.damaged:
            log.warning(f"{file} is damaged; redoing it.")
            file.unlink()
    if kept := sum(len(c.paths) for stored in prepared.stored.values() for c in stored.chunks):
        missing = sum(len(work.paths) * len(work.jobs) for work in prepared.works)
        log.info(f"Resuming: {kept:,} paths are stored, {missing:,} to go.")
