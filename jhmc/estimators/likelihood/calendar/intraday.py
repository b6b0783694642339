"""From intraday prices to one period a day, with its return, realised variance and night."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood.calendar.days import Calendar
from jhmc.estimators.likelihood.calendar.periods import FilterInput, Periods, ratio_diagnostics
from jhmc.estimators.likelihood.calendar.steps import NOISE_SHOWN, Steps, past_mean, time_of_day
from jhmc.estimators.likelihood.records import MIN_STEPS, Index
from jhmc.model.statistics import Array

FEWEST_PERIODS = 60  # fewer days are cut into so many shorter periods
FEWEST_RETURNS = 6  # for a realised variance; with fewer it is far from normal, and adds little
MOST_BARS = 100  # in a day: closer rows add more microstructure than information


class Bars(NamedTuple):
    """Runs of a few steps within a day."""

    returns: Array
    pattern: Array  # each one's usual variance, as a multiple of a full bar's average
    first: Index  # of each, among the ordinary steps
    day: Index
    h: float  # the length of a full one
    daily: float  # their number in a full day


def summed(dt: float, steps: Steps, days: Calendar) -> FilterInput:
    """Days of a few steps each: only their returns."""
    share = np.bincount(days.period, time_of_day(steps.returns, days.position)) / days.length
    returns = np.bincount(days.period, steps.returns) / np.sqrt(share)
    periods = Periods(days.length * dt, returns, coverage=float(np.sqrt(share).mean()))
    return _by_day(periods, steps, days, returns**2, ratio_diagnostics(returns))


def make_bars(dt: float, steps: Steps, days: Calendar) -> Bars:
    merged = -(-days.length // MOST_BARS)
    first = np.flatnonzero(days.opens | (np.diff(days.position // merged, prepend=-1) != 0))
    returns = np.add.reduceat(steps.returns, first)
    pattern = np.diff(first, append=steps.n) / merged
    if steps.clock is not None:
        pattern *= time_of_day(returns / np.sqrt(pattern), steps.clock[first] // merged)
    pattern *= steps.n / merged / pattern.sum()
    return Bars(returns, pattern, first, days.period[first], merged * dt, days.length / merged)


def with_readings(
    bars: Bars, calm: Array, steps: Steps, days: Calendar
) -> tuple[FilterInput, float, float]:
    """Each day's return without its jumps, and its realised variance.

    Each bar counts as far as it is likely to be `calm`, or diffusion alone. Also returns the mean
    variance, and its standard error.
    """
    day, daily, count = bars.day, bars.daily, np.diff(bars.first, append=steps.n)
    r, share = calm * bars.returns, calm * bars.pattern / daily
    covered, total, kept = (np.bincount(day, each) for each in (share, r, calm))
    # The day's own return is taken out of its realised variance, which leaves them independent.
    rest = bars.returns - (total / covered)[day] * bars.pattern / daily
    exposure = covered - np.bincount(day, share * share) / covered
    realised = np.bincount(day, calm * rest * rest) / exposure

    follows = np.append(False, np.diff(steps.numbers[bars.first]) == count[:-1])
    products = np.where(follows, r * np.roll(r, 1), 0)
    noise, inflation, noise_error = _noise(products, follows, day, realised, daily)
    realised /= inflation
    whole = np.bincount(day, count) / days.length
    runs = np.bincount(day, ~follows | (np.diff(day, prepend=-1) > 0))
    returns = np.where((whole >= 0.5) & (kept > 0), total / np.sqrt(covered), np.nan)
    read = (whole >= 0.25) & (kept > 2) & (realised > 0)
    if np.count_nonzero(read) < MIN_STEPS:
        raise InputError("the price hardly ever moves within a day; use daily rows")
    periods = Periods(
        h := daily * bars.h,
        returns,
        np.where(read, realised, np.nan),
        noise=noise,
        return_noise=noise * float(runs.mean()) / daily,
        coverage=float(np.sqrt(covered[~np.isnan(returns)]).mean()),
    )
    raw = r @ bars.returns / covered.sum()
    level = raw / inflation - noise
    error = np.hypot(np.sqrt(2 / 3 * (calm * bars.returns**4).sum()) / covered.sum(), noise_error)
    diagnostics = ratio_diagnostics(r) | {"noise_share": 1 - level / raw}
    return _by_day(periods, steps, days, realised, diagnostics), level / h, error / h


def _noise(
    products: Array, follows: Array, day: Index, realised: Array, daily: float
) -> tuple[float, float, float]:
    """(a, b, error), where microstructure makes a day's realised variance b·(∫Y dt + a).

    Noise in a price adds to each return's variance twice what it takes from the product of two
    neighbours. Part of it may be constant, and part in proportion to the variance.
    """
    pairs = np.bincount(day, follows)
    added = -2 * daily * np.bincount(day, products)
    mean, error = added.sum() / pairs.sum(), 2 * daily * np.sqrt(products @ products) / pairs.sum()
    if not abs(mean) > NOISE_SHOWN * error:
        return 0.0, 1.0, 0.0
    realised = np.nan_to_num(realised)
    level = pairs @ realised / pairs.sum()
    # The days before are the instrument, since the day's own noise is in both sums.
    weights = 1 / (past_mean(realised, 0.5) + level / 5) ** 2
    slope = weights @ (added - mean * pairs) / (weights @ (pairs * (realised - level)))
    highest = min(mean / level, 0.9)
    slope = np.clip(np.nan_to_num(slope), 0, highest) if mean > 0 else highest
    constant = min(mean, 0.9 * level) - slope * level
    return float(constant / (1 - slope)), float(1 / (1 - slope)), float(error)


def _by_day(
    periods: Periods, steps: Steps, days: Calendar, sizes: Array, diagnostics: dict[str, float]
) -> FilterInput:
    """Add the missing days, and the nights given each day's `sizes`, which go with its variance."""
    first = np.flatnonzero(days.opens)
    if days.nights is not None:
        usual = past_mean(sizes, 0.7 if periods.realised is not None else 0.95)
        nights, night_variance = _standardised(days.nights, np.maximum(usual, 0) / usual.mean())
        periods = replace(periods, nights=nights)
        day_variance = np.nanmean(sizes) - periods.noise
        diagnostics["overnight_share"] = night_variance / (night_variance + day_variance)
    rows = np.append(0, steps.numbers[np.append(first[1:], steps.n) - 1] + 1)
    missing = np.zeros_like(first) if days.missing is None else days.missing
    spread, ends = periods.with_gaps(1 + missing)
    return FilterInput(spread, rows, ends, first[~np.isnan(periods.returns)], diagnostics)


def _standardised(nights: Array, usual: Array) -> tuple[Array, float]:
    """Nights over their sd, which is partly constant and partly follows `usual`; their variance.

    One beyond 5 sd is news, or a gap, and is left out.
    """
    kept = ~np.isnan(nights)
    variance = np.full(len(nights), np.mean(nights[kept] ** 2))
    for _ in range(3):
        squares, design = nights[kept] ** 2, np.column_stack([np.ones(len(usual)), usual])
        weighted = design[kept] / variance[kept, None]
        line = np.linalg.lstsq(weighted, squares / variance[kept])[0]
        variance = design @ np.maximum(line, 0) + 0.01 * squares.mean()
        variance *= np.mean(squares / variance[kept])
        kept = nights**2 < 25 * variance
    return np.where(kept, nights / np.sqrt(variance), np.nan), float(np.mean(nights[kept] ** 2))
