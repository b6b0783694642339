"""A dry run: the resolved cells, and the time and disk that they need. It writes nothing."""

import os
import time
from dataclasses import dataclass
from typing import Any

from jhmc.config.study import Overrides, Source, Study, describe, load_study
from jhmc.runner import plan
from jhmc.runner.draw import Sampler, block_size
from jhmc.runner.plan import Work
from jhmc.runner.simulate import folder_for, missing_work
from jhmc.runner.workers import worker_count
from jhmc.sampling.walk import BATCH
from jhmc.store import folder as store
from jhmc.store.jobs import Job

_TRIAL_STEPS = 8192


@dataclass(frozen=True)
class Preview:
    study: Study
    jobs: int
    paths: int  # still to draw, over all jobs
    workers: int
    seconds: float
    bytes: int

    def __str__(self) -> str:
        lines = []
        for number, cell in enumerate(self.study.cells, 1):
            s = cell.setting
            blocks = {"model": s.model, "jumps": s.jumps} | {
                f"method {k}": m for k, m in s.methods.items()
            }
            lines += [
                f"cell {number}{': ' if cell.values else ''}{describe(cell.values)}",
                f"  T = {', '.join(f'{T:g}' for T in s.horizons)}; {s.paths:,} paths; "
                f"seed {'to be drawn' if s.seed is None else s.seed}; "
                f"Feller ratio {s.model.feller_ratio:.6g}",
                *(
                    f"  {k}: {describe(b.model_dump(exclude_none=True))}"
                    for k, b in blocks.items()
                    if b
                ),
            ]
        hours = self.seconds / 3600
        duration = f"{hours:,.1f} hours" if hours > 1 else f"{self.seconds:,.1f} seconds"
        return "\n".join(lines) + (
            f"\n\nCells: {len(self.study.cells):,}. Distinct jobs: {self.jobs:,}. "
            f"Paths to draw: {self.paths:,}.\nEstimated time with --workers {self.workers}: "
            f"{duration}. Disk: {self.bytes / 1e6:,.1f} MB."
        )


def dry_run(
    config: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    engine: str = "auto",
    overwrite: bool = False,
) -> Preview:
    """What `simulate` would do with these arguments. It times a short trial of each kind of job."""
    study = load_study(config, overrides)
    folder, workers = folder_for(study, out), worker_count(workers)
    plan.check_engine(engine)
    stored = store.stored_manifest(folder, overwrite)
    seeded = store.continuing(study, stored, folder)
    works = plan.with_engines(missing_work(seeded, folder if stored else None), engine)
    plan.check_disk(works, folder, replacing=overwrite)
    trials: dict[Any, tuple[float, float]] = {}
    seconds = 0.0
    for work in (work for work in works if work.paths):
        kind = work.job.method.scheme, work.job.method.observe, work.engine, type(work.job.jumps)
        if kind not in trials:
            trials[kind] = _trial(work)
        setup, slowness = trials[kind]
        seconds += setup + slowness * work.seconds / workers
    paths, size = sum(work.paths for work in works), plan.disk_needed(works)
    return Preview(seeded if stored else study, len(works), paths, workers, seconds, size)


def _trial(work: Work) -> tuple[float, float]:
    """The seconds that a job takes to set up, and its true time over the planner's guess."""
    job, method = work.job, work.job.method
    if method.dt and job.steps > _TRIAL_STEPS:
        T = max(_TRIAL_STEPS * method.dt, 1000 * (method.every or 0))
        job = Job(job.model, job.jumps, (min(T, job.horizons[-1]),), method, job.seed)
    paths = range(max(block_size(job), min(work.paths, BATCH[work.engine] // 2)))
    began = time.perf_counter()
    sampler = Sampler(job, work.engine)
    setup = time.perf_counter() - began
    sampler.draw(range(1))  # loads or compiles the loop
    began = time.perf_counter()
    sampler.draw(paths)
    guess = Work(job, work.stock, [paths], work.engine).seconds
    return setup, (time.perf_counter() - began) / guess
