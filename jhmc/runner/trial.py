"""Trying a job on its first paths, here, before anything is written.

The trial times the estimator, and finds the faults of a user's code that show at once: it only
raises, it returns the wrong thing, or its numbers depend on more than the seed and the path.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import tee
from typing import Any, NamedTuple

import numpy as np

from jhmc.config.job import Job
from jhmc.errors import InputError, RunError
from jhmc.estimators.observer import NotObserved
from jhmc.estimators.outputs import SECONDS, WARNING
from jhmc.model.status import Status
from jhmc.plugins import seeds
from jhmc.plugins.code import UsersCode, summary
from jhmc.runner.outcomes import RNG_GROUP, Outcomes
from jhmc.sampling.recording import Recorded, record
from jhmc.sampling.samplers import Sampler

FIRST_PATHS = 20  # if all of these raise, the fault is in the function and not in the paths
_QUICK_SECONDS = 0.05  # a function goes on through the first paths until it has taken this long
_ROUNDING = 1e-10  # relative; a library's threads may add up in another order
_CLOCKS = ("time", "timeit", "datetime")

_USE_RNG = "Give the function a parameter `rng`, and draw from that"


class _Attempt(NamedTuple):
    """One path, or for `Statistics` one group of paths, at every horizon."""

    piece: tuple[range, Any]  # as the observer recorded it
    outcomes: Outcomes
    seconds: float
    seedings: list[seeds.Seeding]
    drew: list[bool]  # by each of the user's functions, from generators other than `rng`
    not_observed: NotObserved | None


def try_estimators(jobs: Sequence[Job], sampler: Sampler, planned: int) -> list[float]:
    """Each one's seconds for a path and horizon. If one only raises, so does this, from its error.

    Their observers have an equal `recording`, so the first paths are drawn once for all.
    """
    is_series = jobs[0].observer.gives == "series"
    size = 1 if is_series else RNG_GROUP
    paths = range(max(min(planned, FIRST_PATHS), 2) if is_series else 2 * size)
    pieces = tee(record(sampler, paths, [job.observer for job in jobs], lambda: None), len(jobs))
    return [_try(job, sampler, own, paths, size) for job, own in zip(jobs, pieces, strict=True)]


def _try(job: Job, sampler: Sampler, pieces: Iterator[Recorded], paths: range, size: int) -> float:
    attempts, usable = list[_Attempt](), list[_Attempt]()
    with np.errstate(all="ignore"):
        for piece in pieces:
            for first in range(piece[0].start, min(piece[0].stop, paths.stop), size):
                outcomes = Outcomes(job, range(first, first + size))
                if attempts:
                    outcomes.is_test = attempts[0].outcomes.is_test
                attempts.append(_attempt(outcomes, sampler, piece))
                if _reached_an_answer(attempts[-1]):
                    usable.append(attempts[-1])
            if len(usable) >= 2 and min(a.seconds for a in usable) * len(usable) > _QUICK_SECONDS:
                break
        if not usable:
            _report_failure(job, attempts)
        elif _users_code(job):
            again = _attempt(Outcomes(job, usable[0].outcomes.paths), sampler, usable[0].piece)
            _check_seeds(usable)
            _check_repeats(job, usable[0], again)
    # Not the first, which may import or compile.
    return float(np.median([a.seconds for a in usable[1:] or attempts])) / size / len(job.horizons)


def _users_code(job: Job) -> list[UsersCode]:
    observer = job.observer_function
    return [code for code in (observer and observer.code, job.estimator.code) if code]


def _attempt(outcomes: Outcomes, sampler: Sampler, piece: tuple[range, Any]) -> _Attempt:
    job, not_observed = outcomes.job, None
    codes = _users_code(job)
    with ExitStack() as stack:
        functions = [function for code in codes for function in code.reach.functions]
        seedings = stack.enter_context(seeds.watching(functions))
        draws = [stack.enter_context(code.noting_draws()) for code in codes]
        began = time.perf_counter()
        for h, view in enumerate(job.observer.views(sampler, *piece)):
            not_observed = view.x if isinstance(view.x, NotObserved) else not_observed
            outcomes.add(h, piece[0], view)
        seconds = time.perf_counter() - began
    return _Attempt(piece, outcomes, seconds, seedings, list(map(any, draws)), not_observed)


def _reached_an_answer(attempt: _Attempt) -> bool:
    unanswered = np.isin(attempt.outcomes.status, (Status.NONPOSITIVE_Y, Status.RAISED))
    return not (unanswered.all() or attempt.not_observed)


def _report_failure(job: Job, attempts: list[_Attempt]) -> None:
    """Unless it is the scheme that failed, which the table will say."""
    paths = sum(len(attempt.outcomes.paths) for attempt in attempts)
    every_path = f"on each of the first {paths} paths, so nothing was written"
    for attempt in attempts:
        culprit, error = attempt.not_observed or NotObserved(
            f"estimator {job.estimator.name}", attempt.outcomes.first_error
        )
        if error:
            raise RunError(f"{culprit} raised {every_path}. {summary(error)}") from error
        if attempt.not_observed:
            raise InputError(f"{culprit} {every_path}")


def _check_seeds(attempts: list[_Attempt]) -> None:
    earlier: set[seeds.Seeding] = set()
    for attempt in attempts:
        seeds.refuse_fixed(attempt.seedings, earlier, _USE_RNG)
        earlier.update(attempt.seedings)


def _check_repeats(job: Job, first: _Attempt, again: _Attempt) -> None:
    codes = _users_code(job)
    name = " or ".join(code.name for code in codes)
    if first.drew != again.drew:
        raise InputError(
            f"{name} keeps random draws from one path for the next, so its numbers would depend "
            "on the workers. Draw such a table from a generator with a fixed seed that is made "
            "for it, as in np.random.default_rng(1).normal(size=n)"
        )
    libraries = {library.partition(".")[0] for code in codes for library in code.reach.libraries}
    before, after = first.outcomes.columns, again.outcomes.columns
    for column in sorted((before.keys() | after.keys()) - {SECONDS, WARNING}):
        old, new = before.get(column, np.nan), after.get(column, np.nan)
        if np.allclose(old, new, _ROUNDING, 0, equal_nan=True):
            continue
        fits_the_clock = np.all((old >= 0) & (old <= first.seconds) & (new <= again.seconds))
        if not (fits_the_clock and libraries.intersection(_CLOCKS)):  # it times itself
            raise InputError(
                f"{name} gives another {column} when it is called again on the same path, so a "
                "seed would not fix its numbers. It draws from a generator that jhmc cannot seed, "
                f"or keeps something from one call to the next. {_USE_RNG}"
            )
