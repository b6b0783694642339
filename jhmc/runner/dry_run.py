"""A dry run: what a study would draw, and the time and disk that it needs. It writes nothing."""

import os
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from jhmc.config.load import Config, Overrides
from jhmc.runner import plan
from jhmc.runner.disk import disk_needed
from jhmc.runner.draw import Draw
from jhmc.runner.engines import check_engine, with_engines
from jhmc.runner.plan import Work
from jhmc.runner.prepare import Prepared, locate, prepare
from jhmc.runner.preview import Preview, Size
from jhmc.runner.targets import FEWEST_TO_GUESS
from jhmc.runner.users_code import in_use
from jhmc.runner.workers import worker_count
from jhmc.sampling.recording import record

_TRIAL_STEPS = 8192  # enough to time a grid's loop, however long the real paths
_PILOT_SECONDS = 5.0  # for all the paths that show what the targets need


def dry_run(
    config: Config,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    engine: str = "auto",
    overwrite: bool = False,
    redo: Collection[str] | str = (),
) -> Preview:
    """Say what `jhmc.simulate` would do with these arguments, and what that would cost.

    It checks the config, and times a few paths of each kind of method. Under a target `precision`,
    it also spends a few seconds on a first batch, to forecast the paths that the target needs.
    Paths that the folder already has are not counted, and nothing is written to it.

    Args:
        config: A YAML file, the name of a shipped config, or a mapping with the same keys.
        out: The run's folder; by default `results/NAME`.
        overrides: Dotted keys of the config to set, such as {"model.kappa": 2}.
        workers: How many cores the time is for; by default all.
        engine: The loop that draws paths on a grid: "auto", "numpy" or "numba".
        overwrite: Whether the run that is in the folder would be replaced.
        redo: The methods that would be drawn again.

    Returns:
        The cells and the cost. It prints as text, and a notebook shows it as a table.

    Raises:
        InputError: If the config cannot run, or is not that of the stored run.

    Example:
        >>> jhmc.dry_run("critical", overrides={"paths": 1000}).paths
        2000
    """
    study, folder = locate(config, out, overrides)
    workers = worker_count(workers)
    check_engine(engine)
    prepared = prepare(study, folder, overwrite, redo)
    manifest, clock = prepared.manifest, _Clock(engine, workers)
    with in_use(prepared):
        if prepared.targets.open:
            _pilot(prepared, clock.planned(prepared.works))
        works = clock.planned(prepared.expected())
        seconds = clock.seconds(works)
    named = {key for jobs in manifest.jobs for key in jobs.values()}
    sizes = [
        {name: Size(cell.paths(name), known=True) for name in cell.setting.methods}
        for cell in manifest.cells
    ]
    for search in prepared.targets.open:
        sizes[search.index][search.method] = Size(search.forecast, not search.is_bound)
    return Preview(
        cells=manifest.cells if prepared.previous else study.cells,
        jobs=len(named),
        paths=sum(len(work.paths) * len(named & work.jobs.keys()) for work in works),
        workers=workers,
        seconds=seconds,
        bytes=disk_needed(works),
        sizes=sizes,
    )


def _pilot(prepared: Prepared, works: list[Work]) -> None:
    """Let the targets see their first batch, or as much of it as there is time for."""
    searches = [search for search in prepared.targets.open if search.needed is None]
    own = {prepared.manifest.jobs[search.index][search.method] for search in searches}
    keys = own | {prepared.manifest.about[key].controls for key in own}
    works = [replace(w, jobs={k: job for k, job in w.jobs.items() if k in keys}) for w in works]
    works = [work for work in works if work.jobs]
    share = min(_PILOT_SECONDS / sum(work.seconds for work in works), 1) if works else 1
    deadline, drawn = time.perf_counter() + 2 * _PILOT_SECONDS, []
    with TemporaryDirectory() as folder:
        for work in works:
            paths = work.paths[: max(round(share * len(work.paths)), FEWEST_TO_GUESS)]
            if time.perf_counter() + replace(work, paths=paths).seconds < deadline:
                chunks = Draw(work.sampler.ready(), work.jobs, paths)(lambda: None).chunks
                drawn += [chunk.write(Path(folder)) for chunk in chunks]
        for file in drawn:
            prepared.stored[file.job].add(file)
        prepared.targets.advance()
        prepared.targets.guess()
    for file in drawn:
        prepared.stored[file.job].chunks.remove(file)


class _Clock:
    """The planner's guesses, corrected by a short trial of each kind of work."""

    def __init__(self, engine: str, workers: int) -> None:
        self._engine, self._workers = engine, workers
        self._trials = plan.Trials(every_series=True)

    def planned(self, works: list[Work]) -> list[Work]:
        return self._trials.timed(with_engines(works, self._engine))

    def seconds(self, works: list[Work]) -> float:
        tried: dict[tuple[str, str], tuple[float, float]] = {}
        seconds = 0.0
        for work in works:
            kind = plan.kind(work.job), work.sampler.engine
            if kind not in tried:
                tried[kind] = _try_sampler(work)
            setup, slowness = tried[kind]
            sampling = len(work.paths) * work.sampler_seconds
            seconds += setup + (work.seconds + (slowness - 1) * sampling) / self._workers
        return seconds


def _try_sampler(work: Work) -> tuple[float, float]:
    """The seconds that it takes to set up, and its true time over the planner's guess."""
    job = work.job
    if (step := job.method.every or job.method.dt) and job.sampler.steps > _TRIAL_STEPS:
        rows = max(round(job.horizons[-1] / step * _TRIAL_STEPS / job.sampler.steps), 1)
        job = replace(job, horizons=(rows * step,))
    began = time.perf_counter()
    sampler = job.sampler.using(work.sampler.engine).usable().ready()
    setup = time.perf_counter() - began
    paths = range(max(sampler.block, min(len(work.paths), sampler.batch // 2)))
    for trial in (range(1), paths):  # the first loads or compiles the loop
        began = time.perf_counter()
        for _ in record(sampler, trial, [job.observer], lambda: None):
            continue
    guess = len(paths) * sampler.seconds(job.observer.sees_prices)
    return setup, (time.perf_counter() - began) / guess
