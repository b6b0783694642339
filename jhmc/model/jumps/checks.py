"""Checking that a user's jump law keeps to what the simulator assumes of it.

The simulator asks a law for the jumps of many paths and steps at once, and scatters them uniformly.
That gives each path the law's own jumps only if their number is Poisson. The checks have a fixed
seed, so a law always gets the same verdict.
"""

import math
from typing import Protocol

import numpy as np

from jhmc.errors import InputError
from jhmc.model.statistics import Array

_DRAWS = 400  # at each duration
_MEAN_COUNTS = (3.0, 100.0)  # of jumps in a draw, which set the two durations
_LIMIT = 6.0  # standard errors; a Poisson process passes with probability over 1 − 1e-6

_WHY = (
    "Jumps must arrive as a Poisson process, since jhmc draws those of many paths at once and "
    "scatters them over the steps. Draw their number with rng.poisson(rate * duration), or "
    "subclass CompoundPoisson. For jumps at set times, add them in an observer of your own"
)


class Law(Protocol):
    def draw(self, rng: np.random.Generator, duration: float) -> Array: ...
    def rate(self) -> float: ...


def why_unusable(law: Law, counts_are_poisson: bool = False) -> str | None:
    """What is wrong with the jumps that `law` draws, or None."""
    name = type(law).__name__
    try:
        if not 0 <= law.rate() < math.inf:
            return f"{name}.rate must be finite and not negative, and is {law.rate()}"
        durations = [count / (law.rate() or 1.0) for count in _MEAN_COUNTS]
        why = _why_not_from_rng(law, durations[-1])
        return why if why or counts_are_poisson else _why_not_poisson(law, durations)
    except InputError as error:
        return str(error)
    except Exception as error:
        return f"{name} raised {type(error).__name__} as it drew its jumps: {error}"


def _why_not_from_rng(law: Law, duration: float) -> str | None:
    name = type(law).__name__
    first, again = (np.asarray(law.draw(np.random.default_rng(0), duration)) for _ in range(2))
    if first.ndim != 1 or first.dtype.kind not in "fiu" or np.isnan(first).any():
        return f"{name} must give its jumps as an array of numbers, with one axis and no NaN"
    if not np.array_equal(first, again):
        return (
            f"{name} gives other jumps from the same `rng`, so a seed would not decide its paths. "
            "Draw from that argument alone, as in rng.normal(...) or law.rvs(random_state=rng)"
        )
    return None


def _why_not_poisson(law: Law, durations: list[float]) -> str | None:
    name, rng = type(law).__name__, np.random.default_rng(0)
    totals = []
    for duration in durations:
        counts = np.array([np.size(law.draw(rng, duration)) for _ in range(_DRAWS)])
        mean, variance = counts.mean(), counts.var(ddof=1)
        totals.append(int(counts.sum()))
        # Given their sum, Poisson counts have a variance over mean of 1, with this standard error.
        # It is nearly normal only if there are enough jumps.
        if mean >= 0.5 and abs(variance / mean - 1) > _LIMIT * math.sqrt(2 / (_DRAWS - 1)):
            return (
                f"in a time of {duration:.3g}, {name}.draw gives a number of jumps with the mean "
                f"{mean:.3g} and the variance {variance:.3g}, which should be equal. {_WHY}"
            )
    # Given the sum of both totals, the first is binomial.
    share, both = durations[0] / sum(durations), sum(totals)
    if abs(totals[0] - share * both) > _LIMIT * (1 + math.sqrt(both * share * (1 - share))):
        return f"the number of jumps from {name}.draw is not in proportion to `duration`. {_WHY}"
    return None
