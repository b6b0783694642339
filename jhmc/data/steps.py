"""The length of a step in years, and which steps are ordinary ones, gaps or nights.

θ is in inverse proportion to the step, so the steps of one week must last one week between them,
whichever days have rows.
"""

from calendar import day_name
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jhmc.data.holidays import MAX_HOLIDAY, holidays_or_gaps
from jhmc.data.join import Joined
from jhmc.data.series import Rows, Timeline, Times
from jhmc.errors import InputError
from jhmc.estimators.likelihood.records import TRADING_DAYS, Mask
from jhmc.model.statistics import Array

MIN_ROWS = 31  # for the checks of units and roles, which need more than the fit does
TOLERANCE = 0.3  # of a step: enough for months, rounded times and holiday weeks
PERIODS = {"week": (7, 52), "month": (30.4, 12), "quarter": (91.3, 4)}  # days; how many a year
# A filter takes its calendar from so many opening rows, or from so many days of intraday rows.
OPENING_ROWS, OPENING_DAYS = 120, 42

_SECOND, _DAY = np.timedelta64(1, "s"), np.timedelta64(1, "D")
_MONDAY = np.datetime64("1969-12-29")
_SATURDAY = 5


@dataclass(frozen=True)
class Spacing:
    dt: float  # in years
    basis: str  # where dt comes from, in words
    ordinary: Mask
    lengths: Rows | None = None  # of each in steps of dt, unless the rows are intraday
    clock: Rows | None = None  # of intraday steps: the time of day at which each starts
    breaks: int = 0  # steps that span a session's usual night, weekend or lunch
    gaps: Rows = field(default_factory=lambda: np.arange(0))  # other steps that are not ordinary
    notes: tuple[str, ...] = ()


def find_steps(joined: Joined, dt: float | None, causal: bool = False) -> tuple[Joined, Spacing]:
    """The rows that make the steps. `dt` overrides a step's length, but not the gaps.

    If `causal`, no row after the opening ones changes what is made of an earlier step.
    """
    source, line = joined.price.source, joined.price.timeline
    option = source.option("--dt", "dt")
    if len(line.times) < MIN_ROWS:
        raise InputError(
            f"{source}: only {len(line.times)} usable rows; give at least {MIN_ROWS}, "
            "and years of them for useful estimates"
        )
    if dt is None and line.kind == "count":
        raise InputError(
            f"{source} has no dates; give the years between rows with {option}, "
            "such as 1/252 for trading days" + source.option(", or name them with --date", "")
        )
    kept, steps = _spacing(joined, dt, causal)

    usable, total = int(steps.ordinary.sum()), len(steps.ordinary) - steps.breaks
    if usable < max(MIN_ROWS - 1, total / 2):
        raise InputError(
            f"{source}: the rows are unevenly spaced, and only {usable} of {total} steps have "
            f"the usual length; give at least {MIN_ROWS - 1}, resampled to one regular step"
        )
    notes = list(steps.notes)
    if causal and abs((overall := _spacing(joined, dt, False)[1]).dt / steps.dt - 1) > 0.02:
        notes.append(
            f"With the parameters held, the step is that of the opening rows ({steps.basis}). All "
            f"the rows would give another ({overall.basis}), so filter each part by itself."
        )
    if dt is not None:
        if line.kind != "count" and not 0.9 < dt / steps.dt < 1.1:
            notes.append(
                f"{option} is {dt:.4g} years, but the times give a step of {steps.dt:.4g}."
            )
        steps = replace(steps, dt=dt, basis="as given")
    return kept, replace(steps, notes=tuple(notes))


def _spacing(joined: Joined, dt: float | None, causal: bool) -> tuple[Joined, Spacing]:
    line = joined.price.timeline
    # The rows or steps from which the calendar is read.
    sample = slice(OPENING_ROWS if causal else None)
    if line.kind != "dates":
        return joined, _undated(line, sample)
    if not line.daily:
        opening = np.searchsorted(line.instants, line.instants[0] + OPENING_DAYS * _DAY)
        return joined, _sessions(line, slice(max(opening, MIN_ROWS) - 1 if causal else None))
    days = line.times[sample]
    week = _open_days(days, joined.price.values[sample], dt)
    if week.all() or _middle(np.diff(days) / _DAY) >= 7:
        return joined, _calendar_days(line.times, sample)
    joined = _without_closed_days(joined, week)
    return joined, _trading_days(joined, week, sample, causal)


def _with_gaps(dt: float, basis: str, ordinary: Mask, multiples: Any) -> Spacing:
    """Of rows a day or more apart, whose steps last those `multiples` of the usual one."""
    lengths = np.where(ordinary, 1, np.round(multiples).clip(1, 2**31)).astype(np.intp)
    return Spacing(dt, basis, ordinary, lengths, gaps=np.flatnonzero(~ordinary))


def _undated(line: Timeline, sample: slice) -> Spacing:
    spacing = np.diff(line.times)
    usual = _middle(spacing[sample]) if line.column else 1
    ordinary = _near(spacing, usual)
    even = spacing[sample][ordinary[sample]]
    dt = float(f"{even.mean():.12g}") if len(even) else usual
    return _with_gaps(dt, f"from column {line.column!r}", ordinary, spacing / usual)


def _middle(values: Any) -> float:
    """A median that is one of the values."""
    return float(np.sort(values)[(len(values) - 1) // 2])


def _near(spacing: Any, step: float) -> Mask:
    return abs(spacing - step) <= TOLERANCE * step


def _weekdays(days: Times) -> Rows:
    """Monday is 0."""
    return (days - _MONDAY).astype(np.intp) % 7


def _days_a_year(days_a_week: float) -> float:
    return 365 if days_a_week >= 7 else TRADING_DAYS * days_a_week / 5


def _open_days(days: Times, prices: Array, dt: float | None) -> Mask:
    """Which days from Monday on end a step: all seven, or else five at most.

    A sixth is mostly a few hours, as on Sunday evenings, and would pass for a very calm day.
    """
    weekdays = _weekdays(days)
    if dt and dt < 1 / _days_a_year(5.5):  # the user counts the weekend
        counts = np.bincount(weekdays, minlength=7)
        return counts >= counts.max() / 2
    # A day that only repeats the last price is closed too.
    counts = np.bincount(weekdays[1:][np.diff(prices) != 0], minlength=7)
    busy = counts >= counts.max() / 2
    full_weekends = busy.all() and counts[_SATURDAY:].mean() >= 0.75 * counts[:_SATURDAY].mean()
    if full_weekends or busy.sum() <= 5:
        return busy
    if busy[:_SATURDAY].all():
        return np.arange(7) < _SATURDAY
    return np.isin(np.arange(7), np.argsort(-counts, kind="stable")[:5])


def _without_closed_days(joined: Joined, week: Mask) -> Joined:
    weekdays = _weekdays(joined.price.timeline.times)
    keep = week[weekdays]
    names = " or ".join(day_name[day] for day in np.unique(weekdays[~keep]))
    return joined.take(keep, f"on a {names}, whose move counts in the next step")


def _calendar_days(days: Times, sample: slice) -> Spacing:
    spacing = np.diff(days) / _DAY
    usual = _middle(spacing[sample])
    if usual == 1:
        basis = "one calendar day, from the dates"
        return _with_gaps(1 / _days_a_year(7), basis, spacing == 1, spacing)
    for name, (length, count) in PERIODS.items():
        if abs(usual / length - 1) < 0.1:
            basis = f"one {name}, from the dates"
            return _with_gaps(1 / count, basis, _near(spacing, length), spacing / length)
    ordinary = _near(spacing, usual)
    mean = spacing[sample][ordinary[sample]].mean()
    basis = f"{mean:.3g} calendar days, from the dates"
    return _with_gaps(mean / 365.25, basis, ordinary, spacing / mean)


def _trading_days(joined: Joined, week: Mask, sample: slice, causal: bool) -> Spacing:
    days, count = joined.price.timeline.times, int(week.sum())
    spacing = np.busday_count(days[:-1], days[1:], weekmask=week.tolist())
    usual = _middle(spacing[sample]) if len(spacing) else 1
    dt = usual / _days_a_year(count)
    of_week = "" if count == 5 else f" of {count} a week"
    if usual > 1:
        basis = f"{usual:g} trading days{of_week}, from the dates"
        return _with_gaps(dt, basis, _near(spacing, usual), spacing / usual)
    ordinary, notes = holidays_or_gaps(joined, week, spacing - 1, causal)
    steps = _with_gaps(dt, f"one trading day{of_week}, from the dates", ordinary, spacing)
    return replace(steps, notes=tuple(notes))


def _sessions(line: Timeline, sample: slice) -> Spacing:
    """A session is a day's share of the year, split evenly among its ordinary steps."""
    spacing = np.diff(line.instants) / _SECOND
    usual = _middle(spacing[sample])
    usual = round(usual) if usual > 10 else usual  # stamps may be late by a moment
    ordinary = _near(spacing, usual)
    days = line.times.astype("M8[D]")
    since_midnight = (line.times - days)[:-1] / _SECOND
    # Rounds to the nearest step, with no tie for hourly rows on the half hour.
    clock = np.floor((since_midnight - since_midnight[sample].min()) / max(usual, 0.01) + 0.6)
    clock = (clock - clock.min()).astype(np.intp)

    # Times of day that most sessions have: half days and stray rows do not change their number.
    is_bar, times = ordinary[sample], clock[sample]
    bars = np.bincount(times[is_bar], minlength=1)
    count = max(1, int(np.sum(bars > bars.max() / 2)))
    new_day = days[1:] != days[:-1]
    a_week = _sessions_a_week(days[:-1][sample][is_bar], count)
    year = _days_a_year(a_week)
    # A pause is usual if most sessions have one at that time of day.
    pauses = np.bincount(times[~is_bar], minlength=clock.max() + 1)
    regular = (pauses > max(1, bars.max() / 2))[clock] | new_day & (a_week < 7)
    breaks = ~ordinary & regular & (spacing < (MAX_HOLIDAY + 4) * 86400)
    length = f"{usual / 60:g} min" if usual >= 60 else f"{usual:g} s"
    return Spacing(
        1 / (year * count),
        f"{length}, {count} to a session of 1/{year:g} year",
        ordinary,
        clock=clock,
        breaks=int(breaks.sum()),
        gaps=np.flatnonzero(~ordinary & ~breaks),
    )


def _sessions_a_week(days: Times, count: int) -> float:
    """To the nearest half, from the day of each ordinary step and a session's number of them."""
    if not len(days):
        return 5
    since = (days - _MONDAY).astype(np.intp)
    steps = np.bincount(since - since.min() // 7 * 7)
    by_week = np.add.reduceat(steps, np.arange(0, len(steps), 7))[1:-1]  # the ends may be cut
    by_week = by_week[by_week > 0]
    if len(by_week) < 3:  # too few to tell a holiday from the rule
        return 7 if steps[_SATURDAY::7].any() and steps[_SATURDAY + 1 :: 7].any() else 5
    return max(1, round(2 * float(np.quantile(by_week, 0.75)) / count) / 2)
