"""From returns to realised variances: find the jumps, and sum the rest over blocks of time."""

from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.records import TRADING_DAYS, Observations
from jhmc.estimators.likelihood.steps import Index, Mask, Steps, threshold, time_of_day
from jhmc.model.statistics import Array

MIN_EXPOSURE = 0.2  # the least share of a block that must be seen for it to count


class Calendar(NamedTuple):
    """The ordinary steps sorted into periods: days for intraday data, or else single steps."""

    period: Index  # of each step
    length: int  # of a full period, in steps
    nights: Array | None  # the return from each period's end to the next one's start


class Returns(NamedTuple):
    """The ordinary steps, split into jumps and diffusion."""

    jumps: Mask
    diffusion: Array  # 0 at a jump
    exposure: Array  # the variance that a step gathers, as a multiple of Y·dt; 0 at a jump
    standardised: Array
    limit: float  # the standardised size from which a return is a jump


class Blocks(NamedTuple):
    """Stretches of one length h. Those that are seen in part are scaled up to the whole."""

    h: float
    V: Array  # realised variance, a year's
    R: Array  # the return, with Itô's term put back, so that its mean is μh
    N: Array  # the overnight returns
    seen: Array  # the share of the block; V and R are 0 where this is


def calendar(obs: Observations, steps: Steps) -> Calendar:
    place = steps.numbers()
    if steps.clock is None:
        # A gap's length is not known, but it is at least two steps.
        time = 2 * place - np.arange(steps.n) if steps.gaps else place
        length = max(1, round(1 / (TRADING_DAYS * obs.dt)))
        return Calendar(time // length, length, None)
    opens = np.append(True, np.diff(steps.clock) <= 0)
    first = np.flatnonzero(opens)
    last = np.append(first[1:], steps.n) - 1
    # A full day has the times that most days have, whatever the short days and the lunch breaks.
    seen = np.bincount(steps.clock)
    length = int(np.count_nonzero(seen > seen.max() / 2))
    nights = np.append(obs.log_price[place[first[1:]]] - obs.log_price[place[last[:-1]] + 1], 0)
    closes = np.count_nonzero(nights) > len(nights) / 4  # a bar missing at midnight is no night
    return Calendar(np.cumsum(opens) - 1, length, nights if closes else None)


def _around(values: Array | Mask, reach: int) -> Array:
    """The sum of the `reach` values on each side of each value."""
    total = np.zeros(len(values) + 2 * reach + 1)
    np.cumsum(values, out=total[reach + 1 : -reach])
    total[-reach:] = total[-reach - 1]
    return total[2 * reach + 1 :] - total[: len(values)] - values


def split(r: Array, clock: Index | None, reach: int) -> Returns:
    """Call a return a jump if it is far larger than the `reach` on each side of it."""
    pattern = None if clock is None else time_of_day(r, clock)
    level = r if pattern is None else r / np.sqrt(pattern)
    size, square = np.abs(level), level * level
    limit = threshold(len(r), false_alarms=0.3, least=4)
    # Zeros say nothing of the size of a move, and one average step steadies an empty window.
    moved = size > 0
    typical = size.sum() / max(np.count_nonzero(moved), 1)
    # The mean size resists jumps, and so lets the mean square be taken without them.
    sd = np.sqrt(np.pi / 2) * (_around(size, reach) + typical) / (_around(moved, reach) + 1)
    calm = moved & (size <= limit * sd)
    sd = np.sqrt((_around(square * calm, reach) + sd * sd) / (_around(calm, reach) + 1))
    jumps = size > limit * sd
    exposure = np.where(jumps, 0.0, 1.0 if pattern is None else pattern)
    return Returns(jumps, np.where(jumps, 0, r), exposure, level / sd, limit)


class Periods:
    """The sums over each period, from which blocks of any whole number of periods are made."""

    def __init__(self, returns: Returns, days: Calendar, dt: float) -> None:
        r = returns.diffusion
        self.h = days.length * dt
        sums = [np.bincount(days.period, x) for x in (r * r, r, returns.exposure / days.length)]
        self.nights: Array = np.zeros(len(sums[0]))
        if days.nights is not None:
            self.nights = split(days.nights, None, reach=20).diffusion
        self.sums = np.array([*sums, self.nights])

    def blocks(self, h: float) -> Blocks:
        """Blocks of about that length."""
        periods = max(1, round(h / self.h))
        starts = np.arange(0, self.sums.shape[1], periods)
        squares, total, seen, nights = np.add.reduceat(self.sums, starts, axis=1)
        seen /= periods
        seen[seen < MIN_EXPOSURE] = 0
        scale = np.where(seen > 0, 1 / seen, 0)
        h = periods * self.h
        return Blocks(h, squares * scale / h, (total + squares / 2) * scale, nights, seen)


def variance_ratio(r: Array, spacing: int = 5) -> tuple[float, float]:
    """Realised variance over its value at a wider spacing, and its standard error if that is 1."""
    r = r - r.mean()
    squares, total = r * r, r @ r
    lags = range(1, spacing)
    excess = sum(2 * (1 - lag / spacing) * (r[lag:] @ r[:-lag]) for lag in lags)
    noise = sum(4 * (1 - lag / spacing) ** 2 * (squares[lag:] @ squares[:-lag]) for lag in lags)
    return total / (total + excess), np.sqrt(noise) / total
