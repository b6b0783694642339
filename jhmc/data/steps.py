"""The length of a step in years, and which steps are ordinary ones.

Whichever days have rows, a week of steps must add up to a week: θ is in inverse proportion.
"""

from calendar import day_name
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jhmc.data.join import Joined
from jhmc.data.series import Rows, Times, label
from jhmc.errors import InputError
from jhmc.estimators.likelihood.records import TRADING_DAYS, Mask

MIN_STEPS = 30  # for the checks of units and roles, which need more than the fit does
MIN_ROWS = MIN_STEPS + 1
TOLERANCE = 0.3  # of a step: enough for months, rounded times and holiday weeks
MAX_HOLIDAY = 2  # weekdays in a row, as at Easter
MAX_HOLIDAY_SHARE = 0.1  # of weekdays; no exchange closes on more
PERIODS = {"week": (7, 52), "month": (30.4, 12), "quarter": (91.3, 4)}  # days; how many a year

_SECOND, _DAY = np.timedelta64(1, "s"), np.timedelta64(1, "D")
_MONDAY = np.datetime64("1969-12-29")
_SATURDAY = 5


@dataclass(frozen=True)
class Spacing:
    dt: float  # in years
    basis: str  # where dt comes from, in words
    ordinary: Mask
    clock: Rows | None = None
    breaks: int = 0  # steps that span a session's usual night, weekend or lunch
    gaps: Rows = field(default_factory=lambda: np.arange(0))  # other steps that are not ordinary
    notes: tuple[str, ...] = ()


def find_steps(joined: Joined, dt: float | None) -> tuple[Joined, Spacing]:
    """The rows that make the steps. `dt` overrides a step's length, but not the gaps."""
    source, line = joined.price.source, joined.price.timeline
    option = source.option("--dt", "dt")
    if len(line.times) <= MIN_STEPS:
        raise InputError(
            f"{source}: only {len(line.times)} usable rows; give at least {MIN_STEPS + 1}, "
            "and years of them for useful estimates"
        )
    if line.kind != "dates":
        if dt is None and line.kind == "count":
            raise InputError(
                f"{source} has no dates; give the years between rows with {option}, "
                "such as 1/252 for trading days" + source.option(", or name them with --date", "")
            )
        spacing = np.diff(line.times)
        ordinary = _near(spacing, _middle(spacing) if line.column else 1)
        step = float(f"{spacing[ordinary].mean():.12g}") if ordinary.any() else np.nan
        steps = Spacing(step, f"from column {line.column!r}", ordinary)
    elif not line.daily:
        steps = _sessions(joined)
    elif _middle(np.diff(line.times) / _DAY) >= 7 or (week := _open_days(joined, dt)).all():
        steps = _calendar_days(line.times)
    else:
        joined = _without_closed_days(joined, week)
        steps = _trading_days(joined, week)

    usable, total = int(steps.ordinary.sum()), len(steps.ordinary) - steps.breaks
    if usable < max(MIN_STEPS, total / 2):
        raise InputError(
            f"{source}: the rows are unevenly spaced, and only {usable} of {total} steps have "
            f"the usual length; give at least {MIN_STEPS}, resampled to one regular step"
        )
    if steps.clock is None:
        steps = replace(steps, gaps=np.flatnonzero(~steps.ordinary))
    if dt is None:
        return joined, steps
    if line.kind != "count" and not 0.9 < dt / steps.dt < 1.1:
        note = f"{option} is {dt:.4g} years, but the times give a step of {steps.dt:.4g}."
        steps = replace(steps, notes=(*steps.notes, note))
    return joined, replace(steps, dt=dt, basis="as given")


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


def _open_days(joined: Joined, dt: float | None) -> Mask:
    """Which days from Monday on end a step: all seven, or else five at most.

    A sixth is mostly a few hours, as on Sunday evenings, and would pass for a very calm day.
    """
    weekdays = _weekdays(joined.price.timeline.times)
    if dt and dt < 1 / _days_a_year(5.5):  # the user counts the weekend
        seen = np.bincount(weekdays, minlength=7)
        return seen >= seen.max() / 2
    # A day that only repeats the last price is closed too.
    seen = np.bincount(weekdays[1:][np.diff(joined.price.values) != 0], minlength=7)
    busy = seen >= seen.max() / 2
    full_weekends = busy.all() and seen[_SATURDAY:].mean() >= 0.75 * seen[:_SATURDAY].mean()
    if full_weekends or busy.sum() <= 5:
        return busy
    if busy[:_SATURDAY].all():
        return np.arange(7) < _SATURDAY
    return np.isin(np.arange(7), np.argsort(-seen, kind="stable")[:5])


def _without_closed_days(joined: Joined, week: Mask) -> Joined:
    weekdays = _weekdays(joined.price.timeline.times)
    keep = week[weekdays]
    names = " or ".join(day_name[day] for day in np.unique(weekdays[~keep]))
    return joined.take(keep, f"on a {names}, whose move counts in the next step")


def _calendar_days(days: Times) -> Spacing:
    spacing = np.diff(days) / _DAY
    usual = _middle(spacing)
    if usual == 1:
        return Spacing(1 / _days_a_year(7), "one calendar day, from the dates", spacing == 1)
    for name, (length, count) in PERIODS.items():
        if abs(usual / length - 1) < 0.1:
            return Spacing(1 / count, f"one {name}, from the dates", _near(spacing, length))
    ordinary = _near(spacing, usual)
    mean = spacing[ordinary].mean()
    return Spacing(mean / 365.25, f"{mean:.3g} calendar days, from the dates", ordinary)


def _trading_days(joined: Joined, week: Mask) -> Spacing:
    days, count = joined.price.timeline.times, int(week.sum())
    mask = week.tolist()
    spacing = np.busday_count(days[:-1], days[1:], weekmask=mask)
    usual = _middle(spacing) if len(spacing) else 1
    dt = usual / _days_a_year(count)
    of_week = "" if count == 5 else f" of {count} a week"
    if usual > 1:
        basis = f"{usual:g} trading days{of_week}, from the dates"
        return Spacing(dt, basis, _near(spacing, usual))

    skipped = spacing - 1
    ordinary = skipped <= MAX_HOLIDAY
    notes = []
    if skipped[ordinary].sum() > MAX_HOLIDAY_SHARE * len(days) + MAX_HOLIDAY:
        ordinary = skipped == 0
        notes.append("Too many weekdays are absent to be holidays, so each was taken as a gap.")

    def skipped_among(times: Times) -> Times:
        inside = times[(days[0] < times) & (times < days[-1]) & np.is_busday(times, weekmask=mask)]
        return np.setdiff1d(inside, days)

    # A day with a price or a variance was no holiday.
    ordinary[np.searchsorted(days, skipped_among(joined.half_seen)) - 1] = False
    empty = skipped_among(joined.empty)
    if len(holidays := empty[ordinary[np.searchsorted(days, empty) - 1]]):
        notes.append(
            f"A day with no value was taken as a holiday, so the step across it counts as one "
            f"day ({label(holidays[0])}{f' and {len(holidays) - 1:,} more' * (len(holidays) > 1)})."
        )
    return Spacing(dt, f"one trading day{of_week}, from the dates", ordinary, notes=tuple(notes))


def _sessions(joined: Joined) -> Spacing:
    """A session is a day's share of the year, split evenly among its ordinary steps."""
    line = joined.price.timeline
    spacing = np.diff(line.instants) / _SECOND
    usual = _middle(spacing)
    usual = round(usual) if usual > 10 else usual  # stamps may be late by a moment
    ordinary = _near(spacing, usual)
    days = line.times.astype("M8[D]")
    since_midnight = (line.times - days)[:-1] / _SECOND
    # Rounds to the nearest step, with no tie for hourly rows on the half hour.
    clock = ((since_midnight - since_midnight.min()) / max(usual, 0.01) + 0.6).astype(np.intp)

    # Times of day that most sessions have: half days and stray rows do not change their number.
    seen = np.bincount(clock[ordinary], minlength=1)
    count = max(1, int(np.sum(seen > seen.max() / 2)))
    new_day = days[1:] != days[:-1]
    a_week = _sessions_a_week(days[:-1][ordinary], count)
    year = _days_a_year(a_week)
    # A pause is usual if most sessions have one at that time of day.
    paused = np.bincount(clock[~ordinary], minlength=clock.max() + 1)
    regular = (paused > max(1, seen.max() / 2))[clock] | new_day & (a_week < 7)
    breaks = ~ordinary & regular & (spacing < (MAX_HOLIDAY + 4) * 86400)
    length = f"{usual / 60:g} min" if usual >= 60 else f"{usual:g} s"
    return Spacing(
        1 / (year * count),
        f"{length}, {count} to a session of 1/{year:g} year",
        ordinary,
        clock,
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
