"""What is left to draw, how long it takes, and in chunks of what size. None of it moves a path."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from jhmc.config.job import Job
from jhmc.model.statistics import STATISTICS
from jhmc.runner.draw import Draw
from jhmc.runner.trial import try_estimators
from jhmc.sampling.controls import control_names
from jhmc.sampling.samplers import Sampler
from jhmc.store.identity import digest

CHUNK_SECONDS = 0.5  # about the most that a crash loses on each core
_CHUNK_BYTES = 12_000_000  # so that the few chunks under way take little memory
_ENTRIES = 3  # a chunk takes at least this many times its fixed cost
_CALL_SECONDS = 1e-5  # jhmc's own time around one call of an estimator
_OUTPUT_COLUMNS = 40  # a guess, since a function shows its outputs only when it is called


@dataclass(frozen=True)
class Work:
    """A range of paths, and the jobs that lack it and see the same of it."""

    sampler: Sampler
    jobs: dict[str, Job]
    paths: range
    timed: Mapping[str, float] = field(default_factory=dict)  # by key: a trial's seconds a path

    @property
    def job(self) -> Job:
        return next(iter(self.jobs.values()))

    @cached_property
    def estimating(self) -> dict[str, Job]:
        """Its jobs but for those of control variates."""
        return {key: job for key, job in self.jobs.items() if not job.holds_controls}

    @cached_property
    def sampler_seconds(self) -> float:
        """For a path. Like all the seconds here, it is a rough guess."""
        controls = len(self.estimating) < len(self.jobs)
        return self.sampler.seconds(self.job.observer.sees_prices, controls)

    def estimator_seconds(self, key: str) -> float:
        job = self.jobs[key]
        if key in self.timed or not job.estimator.seconds:
            return self.timed.get(key, 0.0)
        overhead = _CALL_SECONDS if job.observer.gives == "series" else 0.0
        return sum(overhead + job.estimator.seconds(job.observer.rows(T)) for T in job.horizons)

    @cached_property
    def seconds_a_path(self) -> float:
        return self.sampler_seconds + sum(map(self.estimator_seconds, self.estimating))

    @property
    def seconds(self) -> float:
        return self.sampler.entry_seconds + len(self.paths) * self.seconds_a_path

    @property
    def held(self) -> float:
        """The seconds in which threads would only take turns."""
        sampler = self.sampler.entry_seconds + len(self.paths) * self.sampler_seconds
        holding = (key for key, job in self.estimating.items() if job.estimator.holds_gil)
        estimators = len(self.paths) * sum(map(self.estimator_seconds, holding))
        return sampler * self.sampler.holds_gil + estimators

    @cached_property
    def bytes_a_path(self) -> int:
        return len(self.job.horizons) * sum(map(_bytes_a_horizon, self.jobs.values()))

    def draws(self, workers: int) -> Iterator[Draw]:
        """Equal chunks, in a number that `workers` can share evenly."""
        sampler, paths = self.sampler.ready(), self.paths
        seconds = max(CHUNK_SECONDS, _ENTRIES * sampler.entry_seconds)
        size = min(seconds / self.seconds_a_path, _CHUNK_BYTES / self.bytes_a_path)
        # A chunk that ends inside a block draws all of it, which only a slow estimator can afford:
        # from this many paths on, that wastes at most a tenth of the time.
        least = 10 * sampler.block * self.sampler_seconds / self.seconds_a_path
        very_slow = least < sampler.block / 2
        if very_slow:
            size = max(size, least)
        count = workers * math.ceil(len(paths) / size / workers)
        slow = very_slow or least < len(paths) / count
        # With a few blocks in a chunk, rounding up to whole ones costs less than drawing one twice.
        unit = 1 if slow and len(paths) / count < 4 * sampler.block else sampler.block
        size = unit * math.ceil(len(paths) / count / unit)
        for start in range(paths.start - paths.start % unit, paths.stop, size):
            own = range(max(start, paths.start), min(start + size, paths.stop))
            yield Draw(sampler, self.jobs, own, self.seconds * len(own) / len(paths))


def _bytes_a_horizon(job: Job) -> int:
    if job.holds_controls:
        return 4 * len(control_names(job.sampler, job.observer))
    columns = 0 if job.estimator.recomputed else _OUTPUT_COLUMNS
    if job.observer.gives == "statistics":
        columns += len(STATISTICS)
    return 8 * columns + 1  # and the status


def group(jobs: Mapping[str, Job], missing: Mapping[str, list[range]]) -> list[Work]:
    """So that paths which several jobs lack are drawn once."""
    alike: dict[Any, list[str]] = {}
    for key, job in jobs.items():
        if missing[key]:
            # A sampler's repr holds all of it, and unlike a jump law it can be hashed.
            alike.setdefault((repr(job.sampler), job.observer.recording), []).append(key)
    works = []
    for keys in alike.values():
        ends = sorted(
            {end for key in keys for gap in missing[key] for end in (gap.start, gap.stop)}
        )
        for start, stop in pairwise(ends):
            if lacking := {k: jobs[k] for k in keys if any(start in gap for gap in missing[k])}:
                works.append(Work(jobs[keys[0]].sampler, lacking, range(start, stop)))
    return works


def kind(job: Job) -> str:
    """Equal for jobs that run the same code, so that one of them can stand for all."""
    method = job.method
    code = method.scheme, method.observe, method.estimator
    options = method.options, method.observer_options
    return digest([*code, *options, job.jumps and job.jumps.law])


class Trials:
    """Tries, and times, each kind of job whose estimator does not say what it costs.

    `every_series` times an estimator of series even so, since its cost depends on the model.
    """

    def __init__(self, every_series: bool = False) -> None:
        self._every_series = every_series
        self._seconds_a_row: dict[str, float] = {}  # by kind

    def timed(self, works: list[Work]) -> list[Work]:
        return [replace(work, timed=dict(self._seconds(work))) for work in works]

    def _seconds(self, work: Work) -> Iterator[tuple[str, float]]:
        jobs = {key: job for key, job in work.estimating.items() if self._needs_trial(job)}
        # Of one kind, the longest series is tried, since it takes most of the time.
        by_kind = {kind(job): job for job in sorted(jobs.values(), key=_rows)}
        untried = {own: job for own, job in by_kind.items() if own not in self._seconds_a_row}
        if untried:
            sampler = work.sampler.usable().ready()
            timed = try_estimators([*untried.values()], sampler, work.paths.stop)
            for (own, job), seconds in zip(untried.items(), timed, strict=True):
                self._seconds_a_row[own] = seconds * len(job.horizons) / _rows(job)
        for key, job in jobs.items():
            yield key, self._seconds_a_row[kind(job)] * _rows(job)

    def _needs_trial(self, job: Job) -> bool:
        if job.observer_function or (self._every_series and job.observer.gives == "series"):
            return True
        return not (job.estimator.recomputed or job.estimator.seconds)


def _rows(job: Job) -> int:
    return sum(map(job.observer.rows, job.horizons))
