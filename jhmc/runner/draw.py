"""What a worker does: draw some paths once, and make a chunk of them for each job."""

import time
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from jhmc.config.job import Job
from jhmc.runner.outcomes import Outcomes
from jhmc.sampling.controls import ControlCollector
from jhmc.sampling.grid import Tick
from jhmc.sampling.recording import record
from jhmc.sampling.samplers import Sampler
from jhmc.store.chunks import Chunk


class Drawn(NamedTuple):
    chunks: list[Chunk]
    seconds: float  # that it took
    guess: float  # the planner's seconds for it, which weigh the progress


@dataclass(frozen=True)
class Draw:
    sampler: Sampler
    jobs: dict[str, Job]  # by key; one pass over the paths serves all their observers
    paths: range
    guess: float = 0.0

    def __call__(self, tick: Tick) -> Drawn:
        _reuse_freed_memory()
        began = time.perf_counter()
        outcomes, controls = self._draw(tick)
        seconds = time.perf_counter() - began
        each = seconds / len(self.jobs)
        chunks = [_controls_chunk(key, own, each) for key, own in controls.items()]
        chunks += [own.chunk(key, each) for key, own in outcomes.items()]
        return Drawn(chunks, seconds, self.guess)

    def _draw(self, tick: Tick) -> tuple[dict[str, Outcomes], dict[str, ControlCollector]]:
        sampler, outcomes, controls = self.sampler.usable(), {}, {}
        for key, job in self.jobs.items():
            if job.holds_controls:
                controls[key] = ControlCollector(sampler, job.observer, self.paths)
            else:
                outcomes[key] = Outcomes(job, self.paths)
        observers = [own.job.observer for own in outcomes.values()]
        with np.errstate(all="ignore"):  # a failure shows in the path's status
            for paths, kept in record(sampler, self.paths, observers, tick, [*controls.values()]):
                for own in outcomes.values():
                    for h, view in enumerate(own.job.observer.views(sampler, paths, kept)):
                        tick()
                        own.add(h, paths, view)
        return outcomes, controls


@cache
def _reuse_freed_memory() -> None:
    """glibc keeps freed memory in proportion to the largest block that it has freed, up to 32 MB.

    Otherwise each chunk's arrays are fresh pages, which cost a grid-free path a sixth of its time.
    """
    np.empty(31_000_000, np.uint8)


def _controls_chunk(key: str, controls: ControlCollector, seconds: float) -> Chunk:
    rows = zip(*controls.columns.values(), strict=True)
    horizons = [dict(zip(controls.columns, row, strict=True)) for row in rows]
    return Chunk.of(
        key, controls.paths, horizons, {"seconds": seconds, "outputs": np.array([], str)}
    )
