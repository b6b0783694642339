"""The day to which a daily row belongs, whatever hour it is stamped with.

A stamp such as Sunday 23:00 UTC is either a moment of that Sunday, or the midnight that begins
Monday in Berlin. The rows of the other series, or else the weekends, show which.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from jhmc.data.series import Timeline, Times, label
from jhmc.errors import InputError

_HOUR, _NO_TIME = np.timedelta64(60, "m"), np.timedelta64(0, "m")
FURTHEST_EAST = 14 * _HOUR  # of any zone from UTC
CLOCK_CHANGE = 3 * _HOUR  # the most by which a zone's offset varies
# The share of rows by which one reading must beat another. A wrong day costs weekdays a fifth.
CLEAR = 0.1


class _Days(NamedTuple):
    """One reading of a timeline's stamps."""

    days: Times
    moved: bool  # to the next day
    last_resort: bool = False  # taken only if the other series' rows demand it

    @property
    def known(self) -> Times:
        return np.unique(self.days[~np.isnat(self.days)])


def is_intraday(timeline: Timeline) -> bool:
    if timeline.kind != "dates":
        return False
    known = timeline.times[~np.isnat(timeline.times)]
    spacing = np.diff(np.unique(known[-2000:]))
    return bool(np.sum(spacing < 20 * _HOUR) > len(spacing) / 3)


def by_day(timelines: Sequence[Timeline], names: Sequence[str]) -> tuple[list[Timeline], list[str]]:
    """One or two timelines, with whole days in those that are daily, and notes on moved days."""
    daily = [i for i, line in enumerate(timelines) if _has_days(line)]
    lines, notes = list(timelines), []
    chosen = _choose([lines[i] for i in daily], [names[i] for i in daily])
    for i, reading in zip(daily, chosen, strict=True):
        if reading.moved:
            row = np.argmax(reading.days > lines[i].times)
            notes.append(
                f"The times of {names[i]} were taken as midnights of a zone further east, so "
                f"{label(lines[i].times[row])} is {label(reading.days[row])}. If they are not, "
                "write the dates without a time."
            )
        lines[i] = replace(lines[i], times=reading.days, utc_offsets=None)
    return lines, notes


def _has_days(timeline: Timeline) -> bool:
    dated = timeline.kind == "dates" and not np.isnat(timeline.times).all()
    return dated and not is_intraday(timeline)


def _choose(timelines: list[Timeline], names: list[str]) -> tuple[_Days, ...]:
    choices = list(product(*map(_readings, timelines)))
    if len(choices) == 1:
        return choices[0]
    if len(timelines) == 1:
        return _most_weekdays(_without_last_resorts(choices))[0]
    if len(choices) == 4 and abs(_usual_wait(timelines[0]) - _usual_wait(timelines[1])) <= _HOUR:
        choices = [(a, b) for a, b in choices if a.moved == b.moved]  # they are stamped alike
    shared = [len(np.intersect1d(a.known, b.known)) for a, b in choices]
    enough = (1 - CLEAR) * max(shared)
    choices = [choice for choice, n in zip(choices, shared, strict=True) if n >= enough]
    choices = _most_weekdays(_without_last_resorts(choices))
    choices = [(a, b) for a, b in choices if np.array_equal(a.known, b.known)] or choices
    if max(shared) and len({a.moved - b.moved for a, b in choices}) > 1:
        i = 0 if len({a.moved for a, _ in choices}) > 1 else 1
        stamp = timelines[i].times[~np.isnat(timelines[i].times)][0]
        day = stamp.astype("M8[D]")
        raise InputError(
            f"{names[i]}: {label(stamp)} may be a close on {label(day)}, or the local midnight "
            f"that begins {label(day + 1)} written in UTC, and the rows of {names[1 - i]} fit "
            "both; write its dates without a time"
        )
    return choices[0]


def _without_last_resorts(choices: list[tuple[_Days, ...]]) -> list[tuple[_Days, ...]]:
    return [c for c in choices if not any(reading.last_resort for reading in c)] or choices


def _most_weekdays(choices: list[tuple[_Days, ...]]) -> list[tuple[_Days, ...]]:
    shares = [sum(np.is_busday(reading.known).mean() for reading in choice) for choice in choices]
    return [c for c, share in zip(choices, shares, strict=True) if share >= max(shares) - CLEAR]


def _readings(timeline: Timeline) -> list[_Days]:
    """The days as written and, if the stamps could be midnights east of UTC, the days after."""
    as_written = _Days(timeline.times.astype("M8[D]"), moved=False)
    waits, usual = _waits(timeline.times), _usual_wait(timeline)
    # Times with an offset are mostly the market's own, but a database may have converted them.
    local = timeline.utc_offsets is not None and (abs(timeline.utc_offsets) > _NO_TIME).any()
    if not local and usual > FURTHEST_EAST:
        return [as_written]
    midnights = (abs(waits - usual) <= CLOCK_CHANGE) & (waits % (_HOUR // 4) == _NO_TIME)
    early = midnights & (waits > _NO_TIME)
    if midnights.mean() < 0.5 or not early.any():
        return [as_written]
    moved = _Days(as_written.days + early.astype("m8[D]"), moved=True)
    # London's midnight is UTC's own in winter, so its summer rows can only be of the next day.
    return (
        [moved]
        if (midnights & ~early).any()
        else [as_written, moved._replace(last_resort=bool(local))]
    )


def _waits(times: Times) -> Times:
    """From each stamp to the next midnight: the zone's offset, if the stamp is a midnight."""
    return (times.astype("M8[D]") - times) % (24 * _HOUR)


def _usual_wait(timeline: Timeline) -> np.timedelta64:
    waits = np.sort(_waits(timeline.times[~np.isnat(timeline.times)]))
    return waits[len(waits) // 2]
