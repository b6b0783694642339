"""Trying an estimator on its first paths, here, before anything is written."""

import time

import numpy as np

from jhmc.config.job import Job
from jhmc.errors import RunError
from jhmc.estimators.registry import summary
from jhmc.model.status import Status
from jhmc.runner.outcomes import Outcomes
from jhmc.sampling.samplers import Sampler

FIRST_PATHS = 20  # if all of these raise, the fault is in the function and not in the paths
_MANY_PATHS = 80  # for a function of many at once, whose time is else all overhead


def try_estimator(job: Job, sampler: Sampler, planned: int) -> float:
    """Its seconds for a path and horizon. If it only raises, so does this, from its error."""
    many = job.observer.gives == "statistics"
    outcomes = Outcomes(job, range(min(planned, _MANY_PATHS if many else FIRST_PATHS)))
    seconds, usable = [], 0
    with np.errstate(all="ignore"):
        for paths, kept in job.observer.record(sampler, outcomes.paths, lambda: None):
            # Twice where there is one piece, since a first call may import or compile.
            for _ in range(1 + many):
                began = time.perf_counter()
                for h, view in enumerate(job.observer.views(sampler, paths, kept)):
                    outcomes.add(h, paths, view)
                calls = len(job.horizons) * min(len(paths), len(outcomes.paths))
                seconds.append((time.perf_counter() - began) / calls)
            usable += bool((outcomes.status[:, paths.start : paths.stop] != Status.RAISED).any())
            if usable == 2:
                break
    reached = ~np.isin(outcomes.status, (Status.NONPOSITIVE_Y, Status.RAISED))
    if (error := outcomes.first_error) and not reached.any():
        raise RunError(
            f"estimator {job.estimator.name} raised on each of the first "
            f"{len(outcomes.paths)} paths, so nothing was written. {summary(error)}"
        ) from error
    return seconds[-1]
