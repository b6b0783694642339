"""Running a study into a folder, or finishing one that is there."""

import io
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jhmc.analysis.notes import notes
from jhmc.analysis.run import RESULTS, Run
from jhmc.config.study import Overrides, Source, Study, load_study
from jhmc.errors import RESUME, InputError, RunError
from jhmc.runner import plan
from jhmc.runner.draw import Sampler, block_size, columns
from jhmc.runner.plan import Work
from jhmc.runner.workers import Pool, Task, local_pool, worker_count
from jhmc.store import folder as store
from jhmc.store.chunks import Packed, Stock, make_chunk, take_stock, write_chunk
from jhmc.store.environment import fingerprint, versions
from jhmc.store.manifest import Manifest, write_manifest

Progress = Callable[[float], None]  # is given the share of the missing work that is done

log = logging.getLogger(__name__)


def simulate(
    config: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    engine: str = "auto",
    scheduler: Any = None,
    overwrite: bool = False,
    progress: Progress = lambda share: None,
    advise: bool = True,
) -> Run:
    """Run a study into `out` (default `results/<name>`). Called again, it does what is missing.

    `config` is a path, the name of a shipped config, or a mapping. `overrides` sets dotted keys.
    `scheduler` is the address of a Dask scheduler, or a `distributed.Client`.
    Neither `workers`, `engine` nor `scheduler` changes a path. `advise` logs a warning for what
    a reader of the results must know, such as a grid near the boundary.
    """
    study = load_study(config, overrides)
    folder, workers = folder_for(study, out), worker_count(workers)
    plan.check_engine(engine)
    with ExitStack() as stack:
        # All that can be refused comes before a new folder is made or an old one is touched.
        if existed := folder.is_dir():
            store.stored_manifest(folder, overwrite=True)
            stack.enter_context(store.locked(folder))
        stored = store.stored_manifest(folder, overwrite)
        study = store.continuing(study, stored, folder)
        for note in notes(study) if advise else ():
            log.warning(f"Note: {note}")
        works = missing_work(study, folder if stored else None)
        if not any(work.paths for work in works) and stored and stored.study.cells == study.cells:
            log.info(f"{folder} already has every path.")
            return _opened(folder, works)
        plan.check_disk(works, folder, replacing=overwrite)
        if scheduler is None:
            works = plan.with_engines(works, engine)
            held = sum(work.seconds for work in works if work.holds_gil)
            pool = stack.enter_context(local_pool(workers, sum(w.seconds for w in works), held))
        else:
            from jhmc.runner.cluster import cluster_pool

            pool, has_numba = stack.enter_context(cluster_pool(scheduler, engine))
            works = plan.with_engines(works, engine, has_numba)
        if stored:
            _check_same_sampler(stored, works, pool, folder)
        if not existed:
            stack.enter_context(store.locked(folder))
            if store.stored_manifest(folder, overwrite):
                raise InputError(f"{folder}: another jhmc has just made this run; try again")
        store.tidy(folder, overwrite)
        manifest = Manifest.of(study, fingerprint(), stored.sittings if stored else [])
        try:
            _fill(folder, manifest, works, pool, progress)
        except OSError as error:
            raise RunError(f"{folder}: {error.strerror or error}. {RESUME}") from None
    return _opened(folder, works)


def folder_for(study: Study, out: str | os.PathLike[str] | None) -> Path:
    if out is None and study.name.lower() in ("reference", "reproduce", "plots", ".", ".."):
        raise InputError(f"results/{study.name} is jhmc's own folder; choose another with --out")
    return RESULTS / study.name if out is None else Path(out)


def missing_work(study: Study, folder: Path | None) -> list[Work]:
    works = []
    for key, (job, paths) in study.jobs().items():
        stock = take_stock(folder, key) if folder else Stock([], [])
        works.append(Work(job, stock, list(stock.missing(paths))))
    return works


def _fill(folder: Path, manifest: Manifest, works: list[Work], pool: Pool, tell: Progress) -> None:
    sitting = {"started": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", "versions": versions()}
    manifest.sittings.append(sitting)
    write_manifest(folder, manifest)
    for file in (file for work in works for file in work.stock.damaged):
        log.warning(f"{file} is damaged; redoing it.")
        file.unlink()
    if kept := sum(len(chunk.paths) for work in works for chunk in work.stock.chunks):
        log.info(f"Resuming: {kept:,} paths are stored, {sum(w.paths for w in works):,} to go.")
    by_key = {work.job.key: work for work in works}
    total, done, sampling = sum(work.seconds for work in works), 0.0, 0.0
    began = time.perf_counter()
    tell(0.0)
    for chunk in pool.run(_tasks(works, pool)):
        written, work = write_chunk(folder, chunk), by_key[chunk.job]
        work.stock.chunks.append(written)
        done += len(chunk.paths) * work.seconds_a_path
        sampling += chunk.seconds
        tell(done / total)
    manifest.sittings[-1] |= {
        "workers": pool.size(),
        "engines": sorted({work.engine for work in works if work.paths}),
        "seconds": round(time.perf_counter() - began, 3),
        "sampler_seconds": round(sampling, 3),
    }
    write_manifest(folder, manifest)


def _tasks(works: list[Work], pool: Pool) -> Iterator[Task[Packed]]:
    """Lazily, so that a cell's tables are built while the workers finish the one before."""
    for work in works:
        if work.paths:
            sampler = Sampler(work.job, work.engine)
            yield from (partial(make_chunk, sampler, paths) for paths in work.chunks(pool.size()))


def _opened(folder: Path, works: list[Work]) -> Run:
    """The run, told which chunks are known to be whole, so that it need not verify them again."""
    run = Run(folder)
    for work in works:
        run.stocks[work.job.key] = Stock(sorted(work.stock.chunks, key=lambda c: c.paths.start), [])
    return run


def _check_same_sampler(stored: Manifest, works: list[Work], pool: Pool, folder: Path) -> None:
    """Where any code has changed, redraw some stored paths: old and new must never mix."""
    last = stored.sittings[-1]["versions"]
    if stored.streams != fingerprint():
        raise InputError(
            f"{folder}: numpy's random streams have changed since it was made, with numpy "
            f"{last['numpy']}. Install that version to resume. {store.ELSEWHERE}"
        )
    if last == versions():
        return
    # Every unfinished job, and one finished job of each kind.
    kinds = {
        w.job.key if w.paths else (w.job.method, type(w.job.jumps)): w
        for w in works
        if w.stock.chunks
    }
    probes = {work.job.key: work for work in kinds.values()}
    tasks = (
        partial(make_chunk, Sampler(w.job, w.engine), w.stock.chunks[0].paths[: block_size(w.job)])
        for w in probes.values()
    )
    for fresh in pool.run(tasks):
        if not _matches(fresh, work := probes[fresh.job]):
            method = work.job.method
            raise InputError(
                f"{folder}: the sampler for `scheme: {method.scheme}` with `observe: "
                f"{method.observe}` has changed since jhmc {last['jhmc']} (source {last['source']})"
                f" made it, and no longer gives the stored paths. {store.ELSEWHERE}"
            )


def _matches(fresh: Packed, work: Work) -> bool:
    with np.load(io.BytesIO(fresh.content)) as new:
        for h in range(len(work.job.horizons)):
            for name, old in work.stock.chunks[0].read(h, columns(work.job)).items():
                old = old[: len(fresh.paths)]
                size = np.median(np.abs(np.nan_to_num(old)))
                if not np.allclose(new[f"{name}.{h}"], old, 1e-7, 1e-7 * size, equal_nan=True):
                    return False
    return True
