"""What a worker does: draw some paths once, and make a chunk of them for each job."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jhmc.config.job import Job
from jhmc.runner.outcomes import Outcomes
from jhmc.sampling.samplers import Sampler
from jhmc.sampling.walk import Tick
from jhmc.store.chunks import Chunk


class Drawn(NamedTuple):
    chunks: list[Chunk]
    seconds: float  # that it took
    guess: float  # the planner's seconds for it, which weigh the progress


@dataclass(frozen=True)
class Draw:
    sampler: Sampler
    jobs: dict[str, Job]  # by key; their observers record the same of a path
    paths: range
    guess: float = 0.0

    def __call__(self, tick: Tick) -> Drawn:
        began = time.perf_counter()
        outcomes = self.outcomes(tick)
        seconds = time.perf_counter() - began
        chunks = [own.chunk(key, seconds / len(outcomes)) for key, own in outcomes.items()]
        return Drawn(chunks, seconds, self.guess)

    def outcomes(self, tick: Tick = lambda: None) -> dict[str, Outcomes]:
        sampler = self.sampler.usable()
        outcomes = {key: Outcomes(job, self.paths) for key, job in self.jobs.items()}
        recorder = next(iter(self.jobs.values())).observer
        with np.errstate(all="ignore"):  # a failure shows in the path's status
            for paths, kept in recorder.record(sampler, self.paths, tick):
                for own in outcomes.values():
                    for h, view in enumerate(own.job.observer.views(sampler, paths, kept)):
                        tick()
                        own.add(h, paths, view)
        return outcomes
