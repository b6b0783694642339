"""From prices without their variance to the `Periods` that the filter reads."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood import calendar
from jhmc.estimators.likelihood.hidden.intraday_jumps import Jumps, find_jumps
from jhmc.estimators.likelihood.hidden.likelihood import Periods
from jhmc.estimators.likelihood.maximum.solve import Fitting
from jhmc.estimators.likelihood.records import Index, Observations
from jhmc.estimators.likelihood.steps import Steps, past_mean, time_of_day, variance_ratio
from jhmc.model.statistics import Array

FEWEST_PERIODS = 60
FEWEST_RETURNS = 6  # for a realised variance; with fewer it is far from normal, and adds little
MOST_BARS = 100  # in a day: closer rows add more microstructure than information
FEWEST_READINGS = 20
NOISE_SHOWN = 3.0  # standard errors of the returns' autocorrelation


class WithinDays(NamedTuple):
    """What intraday returns tell by themselves."""

    jumps: Jumps
    bars: Array  # the returns that `jumps` speaks of
    first: Index  # of each bar, among the ordinary steps
    period: Index  # of each bar
    mean_variance: tuple[float, float]  # a year's, and its standard error


class FilterInput(NamedTuple):
    periods: Periods
    rows: Index  # that have a state
    ends: Index  # for each of those rows, how many periods have passed
    first: Index  # of each period that has a return, among the ordinary steps
    diagnostics: dict[str, float]
    within: WithinDays | None = None


def prepare(obs: Observations, steps: Steps, fitting: Fitting) -> FilterInput:
    if obs.realised is None:
        days = calendar.days(obs, steps, FEWEST_PERIODS)
        if days.length >= FEWEST_RETURNS:
            return _with_readings(obs, steps, days, fitting)
        if days.length > 1 and days.position is steps.clock:
            return _summed(obs, steps, days)
    return _row_by_row(obs, steps)


def _row_by_row(obs: Observations, steps: Steps) -> FilterInput:
    # A gap's length is not known, but it is at least two steps.
    lengths = np.full(steps.total, 2)
    lengths[steps.numbers] = 1
    ends = np.append(0, np.cumsum(lengths))

    def laid_out(values: Array) -> Array:
        result = np.full(ends[-1], np.nan)
        result[ends[steps.numbers]] = values
        return result

    periods = Periods(obs.dt, laid_out(steps.returns))
    if obs.realised is not None:
        realised = laid_out(steps.of(obs.realised))
        realised[realised == 0] = np.nan  # the market was shut
        readings = realised[~np.isnan(realised)]
        if len(readings) < FEWEST_READINGS or np.ptp(readings) <= 1e-12 * readings.max():
            raise InputError(
                f"the realised variance needs at least {FEWEST_READINGS} positive values that "
                "differ; check its column, or leave it out to estimate from the price alone"
            )
        usual = np.exp(past_mean(np.log(realised), 0.7))
        periods = replace(periods, realised=realised, excess=np.log1p(periods.returns**2 / usual))
    return FilterInput(
        periods, np.arange(steps.total + 1), ends, np.arange(steps.n), _ratio(steps.returns)
    )


def _ratio(returns: Array) -> dict[str, float]:
    return dict(zip(("variance_ratio", "variance_ratio_se"), variance_ratio(returns), strict=True))


def _summed(obs: Observations, steps: Steps, days: calendar.Calendar) -> FilterInput:
    """Days of a few steps each: only their returns."""
    share = np.bincount(days.period, time_of_day(steps.returns, days.position)) / days.length
    returns = np.bincount(days.period, steps.returns) / np.sqrt(share)
    periods = Periods(days.length * obs.dt, returns, seen=float(np.sqrt(share).mean()))
    return _by_day(periods, steps, days, returns**2, _ratio(returns))


def _with_readings(
    obs: Observations, steps: Steps, days: calendar.Calendar, fitting: Fitting
) -> FilterInput:
    """Each day's return without its jumps, and its realised variance."""
    merged = -(-days.length // MOST_BARS)
    first = np.flatnonzero(days.opens | (np.diff(days.position // merged, prepend=-1) != 0))
    bars, day = np.add.reduceat(steps.returns, first), days.period[first]
    count = np.diff(first, append=steps.n)
    pattern = count / merged
    if steps.clock is not None:
        pattern *= time_of_day(bars / np.sqrt(pattern), steps.clock[first] // merged)
    pattern *= steps.n / merged / pattern.sum()
    h, daily = days.length * obs.dt, days.length / merged
    jumps = find_jumps(bars, pattern, merged * obs.dt, round(daily), fitting)

    # Each bar counts as far as it is likely to be diffusion.
    calm = 1 - jumps.probability
    r, share = calm * bars, calm * pattern / daily
    seen, total = np.bincount(day, share), np.bincount(day, r)
    kept = np.bincount(day, calm)
    # The day's own return is taken out of its realised variance, which leaves them independent.
    rest = bars - (total / seen)[day] * pattern / daily
    exposure = seen - np.bincount(day, share * share) / seen
    realised = np.bincount(day, calm * rest * rest) / exposure

    follows = np.append(False, np.diff(steps.numbers[first]) == count[:-1])
    products = np.where(follows, r * np.roll(r, 1), 0)
    noise, inflation, noise_error = _noise(products, follows, day, realised, daily)
    realised /= inflation
    whole = np.bincount(day, count) / days.length
    runs = np.bincount(day, ~follows | (np.diff(day, prepend=-1) > 0))
    returns = np.where((whole >= 0.5) & (kept > 0), total / np.sqrt(seen), np.nan)
    read = (whole >= 0.25) & (kept > 2) & (realised > 0)
    periods = Periods(
        h,
        returns,
        np.where(read, realised, np.nan),
        power=1 / 3,  # Wilson and Hilferty's, for a χ²
        noise=noise,
        return_noise=noise * float(runs.mean()) / daily,
        seen=float(np.sqrt(seen[~np.isnan(returns)]).mean()),
    )
    if np.count_nonzero(read) < FEWEST_READINGS:
        raise InputError("the price hardly ever moves within a day; use daily rows")
    level = (r @ bars / seen.sum()) / inflation - noise
    error = np.hypot(np.sqrt(2 / 3 * (calm * bars**4).sum()) / seen.sum(), noise_error)
    diagnostics = _ratio(r) | {"noise_share": 1 - level * seen.sum() / (r @ bars)}
    given = _by_day(periods, steps, days, realised, diagnostics)
    return given._replace(within=WithinDays(jumps, bars, first, day, (level / h, error / h)))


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
    periods: Periods,
    steps: Steps,
    days: calendar.Calendar,
    sizes: Array,
    diagnostics: dict[str, float],
) -> FilterInput:
    """Add the nights, given each day's `sizes`, which go with its variance."""
    first = np.flatnonzero(days.opens)
    if days.nights is not None:
        usual = past_mean(sizes, 0.7 if periods.realised is not None else 0.95)
        nights, night_variance = _standardised(days.nights, np.maximum(usual, 0) / usual.mean())
        periods = replace(periods, nights=nights)
        day_variance = np.nanmean(sizes) - periods.noise
        diagnostics["overnight_share"] = night_variance / (night_variance + day_variance)
    rows = np.append(0, steps.numbers[np.append(first[1:], steps.n) - 1] + 1)
    return FilterInput(
        periods, rows, np.arange(len(rows)), first[~np.isnan(periods.returns)], diagnostics
    )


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
