"""A dry run: the resolved cells, and the time and disk that they need. It writes nothing."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from jhmc.config.job import Job
from jhmc.config.load import Config, Overrides
from jhmc.config.study import Cell, describe
from jhmc.runner import plan
from jhmc.runner.plan import Work
from jhmc.runner.prepare import locate, prepare
from jhmc.runner.workers import worker_count
from jhmc.text import printable, wrap

_TRIAL_STEPS = 8192  # enough to time a grid's loop, however long the real paths


@dataclass(frozen=True)
class Preview:
    cells: tuple[Cell, ...]
    jobs: int
    paths: int  # still to draw, over all the methods' jobs
    workers: int
    seconds: float
    bytes: int

    def __str__(self) -> str:
        lines = []
        for number, cell in enumerate(self.cells, 1):
            s, config = cell.setting, cell.setting.plain()
            blocks: dict[str, Any] = {
                key: config[key] for key in ("model", "jumps") if key in config
            }
            blocks |= {f"method {name}": method for name, method in config["methods"].items()}
            size = (
                f"T = {', '.join(f'{T:g}' for T in s.horizons)}; {s.paths:,} paths; "
                f"seed {'to be drawn' if s.seed is None else s.seed}; "
                f"Feller ratio {s.model.feller_ratio:.6g}"
            )
            lines.append(
                printable(f"cell {number}{': ' if cell.values else ''}{describe(cell.values)}")
            )
            details = [size, *(f"{key}: {describe(block)}" for key, block in blocks.items())]
            lines += [wrap(printable(text), "  ") for text in details]
        hours = self.seconds / 3600
        duration = f"{hours:,.1f} hours" if hours > 1 else f"{self.seconds:,.1f} seconds"
        return "\n".join(lines) + (
            f"\n\nCells: {len(self.cells):,}. Distinct jobs: {self.jobs:,}. "
            f"Paths to draw: {self.paths:,}.\nEstimated time with --workers {self.workers}: "
            f"{duration}. Disk: {self.bytes / 1e6:,.1f} MB."
        )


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
    """What `simulate` would do with these arguments, from a short trial of each kind of job.

    Print the result, or read its `cells`, `paths`, `seconds` and `bytes`.
    """
    study, folder = locate(config, out, overrides)
    workers = worker_count(workers)
    plan.check_engine(engine)
    prepared = prepare(study, folder, overwrite, redo)
    works = plan.with_trials(plan.with_engines(prepared.works, engine), every_series=True)
    trials: dict[tuple[str, str], tuple[float, float]] = {}
    seconds = 0.0
    for work in works:
        kind = plan.kind(work.job), work.sampler.engine
        if kind not in trials:
            trials[kind] = _try_sampler(work)
        setup, slowness = trials[kind]
        sampling = len(work.paths) * work.sampler_seconds
        seconds += setup + (work.seconds + (slowness - 1) * sampling) / workers
    named = {key for jobs in prepared.manifest.jobs for key in jobs.values()}
    paths = sum(len(work.paths) * len(named & work.jobs.keys()) for work in works)
    cells = prepared.manifest.cells if prepared.previous else study.cells
    return Preview(cells, len(named), paths, workers, seconds, plan.disk_needed(works))


def _try_sampler(work: Work) -> tuple[float, float]:
    """The seconds that it takes to set up, and its true time over the planner's guess."""
    job: Job = work.job
    if (step := job.method.every or job.method.dt) and job.sampler.steps > _TRIAL_STEPS:
        rows = max(round(job.horizons[-1] / step * _TRIAL_STEPS / job.sampler.steps), 1)
        job = replace(job, horizons=(rows * step,))
    began = time.perf_counter()
    sampler = job.sampler.using(work.sampler.engine).usable().ready()
    setup = time.perf_counter() - began
    paths = range(max(sampler.block, min(len(work.paths), sampler.batch // 2)))
    for trial in (range(1), paths):  # the first loads or compiles the loop
        began = time.perf_counter()
        for _ in job.observer.record(sampler, trial, lambda: None):
            continue
    guess = len(paths) * sampler.seconds(job.observer.sees_prices)
    return setup, (time.perf_counter() - began) / guess
