"""Checking each series, putting it oldest first, and keeping the times that all of them have."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jhmc.data.series import Rows, Series, Timeline, Times, label
from jhmc.errors import InputError


@dataclass(frozen=True)
class Dropped:
    """Rows of one file or argument that were left out for one reason."""

    source: str
    reason: str
    rows: Rows  # lines of the file, or positions in the array


@dataclass(frozen=True)
class Joined:
    price: Series  # on the same timeline as the variance, with no NaN
    variance: Series | None
    dropped: list[Dropped]
    half_seen: Times  # times with a price or a variance, but not both


def join(price: Series, variance: Series | None) -> Joined:
    given = [price] if variance is None else [price, variance]
    if variance and not _joinable(price, variance):
        raise InputError(
            f"cannot join {price.source} with {variance.source}: give both a column of dates, "
            "either of days or of times within the day"
        )
    given = [_by_day(series) for series in given]
    if len({series.timeline.utc_offsets is None for series in given}) > 1:
        raise InputError(
            f"only one of {price.source} and {given[1].source} has a time zone; "
            "give it to both, or write both in one local time"
        )
    clean, dropped = [], []
    for series in given:
        series, empty = _clean(series)
        clean.append(series)
        if len(empty):
            source = series.source
            reason = f"with no value for {source.column!r}" if source.file else "with no value"
            dropped.append(Dropped(source.file or source.column, reason, empty))

    keys = [instants(series.timeline) for series in clean]
    if variance is None or np.array_equal(keys[0], keys[1]):
        return Joined(clean[0], clean[1] if variance else None, dropped, keys[0][:0])
    shared = [_among(keys[0], keys[1]), _among(keys[1], keys[0])]
    if not shared[0].any():
        spans = [
            f"{s.source} has {label(k[0])} to {label(k[-1])}"
            for s, k in zip(clean, keys, strict=True)
        ]
        raise InputError(f"no time has both values: {spans[0]}, and {spans[1]}; make them overlap")
    if price.timeline is not variance.timeline:  # else the rows are already counted as empty
        for series, keep, lack in zip(clean, shared, ("variance", "price"), strict=True):
            if not keep.all():
                name = series.source.file or series.source.column
                dropped.append(Dropped(name, f"with no {lack} to match", series.rows[~keep]))
    half_seen = np.concatenate([key[~keep] for key, keep in zip(keys, shared, strict=True)])
    return Joined(_take(clean[0], shared[0]), _take(clean[1], shared[1]), dropped, half_seen)


def instants(timeline: Timeline) -> Times:
    """Times that a change of the clocks does not disturb, where the offsets are known."""
    offsets = timeline.utc_offsets
    return timeline.times if offsets is None else timeline.times - offsets


def _joinable(price: Series, variance: Series) -> bool:
    a, b = price.timeline, variance.timeline
    numbered = a.kind == "count" and not (a.column and b.column)
    return a is b or (a.kind == b.kind and not numbered and _intraday(a) == _intraday(b))


def _intraday(timeline: Timeline) -> bool:
    if timeline.kind != "dates":
        return False
    known = timeline.times[~np.isnat(timeline.times)]
    spacing = np.diff(np.unique(known[-2000:]))
    return bool(np.sum(spacing < np.timedelta64(20, "h")) > len(spacing) / 3)


def _by_day(series: Series) -> Series:
    """Daily closes are matched by the day, whatever hour each source stamps them with."""
    line = series.timeline
    if line.kind != "dates" or _intraday(line):
        return series
    return replace(
        series, timeline=replace(line, times=line.times.astype("M8[D]"), utc_offsets=None)
    )


def _clean(series: Series) -> tuple[Series, Rows]:
    """The rows that have a value, oldest first, and the numbers of those that have none."""
    source, values = series.source, series.values
    present, timed = ~np.isnan(values), np.isfinite(series.timeline.times)
    wrong = np.isinf(values) if source.unit == "log price" else np.isinf(values) | (values <= 0)
    if wrong.any():
        first = wrong.argmax()
        remedy = "mend it or leave it empty"
        if source.unit == "price" and wrong.mean() > 0.1:
            remedy = (
                f"give prices, not returns; for log prices add {source.option('--log', 'log=True')}"
            )
        problem = f"a {source.unit} cannot be {values[first]:g}; {remedy}"
        raise source.refusal(series.rows[first], problem)
    if (untimed := present & ~timed).any():
        lack = "date" if series.timeline.kind == "dates" else f"{series.timeline.column!r}"
        raise source.refusal(series.rows[untimed.argmax()], f"no {lack}; add it or remove the row")
    if not present.any():
        remedy = "choose another column" if source.file else "give it some"
        if "price" not in source.unit:
            remedy += f", or {source.option('add --price-only', 'leave it out')}"
        raise InputError(f"{source} has no values; {remedy}")

    empty = series.rows[timed & ~present]
    if not present.all():
        series = _take(series, present)
    key = instants(series.timeline)
    if not (key[1:] > key[:-1]).all():
        order = np.argsort(key, kind="stable")
        series, key = _take(series, order), key[order]
        if (twice := key[1:] == key[:-1]).any():
            i = twice.argmax()
            raise source.refusal(
                series.rows[i + 1],
                f"{label(series.timeline.times[i])} is there twice, also at "
                f"{source.place(series.rows[i])}; keep one row for each date, of one asset",
            )
    return series, empty


def _among(times: Times, others: Times) -> Any:
    """np.isin for sorted arrays, without its sort."""
    return others[np.searchsorted(others, times).clip(max=len(others) - 1)] == times


def _take(series: Series, index: Any) -> Series:
    line = series.timeline
    offsets = None if line.utc_offsets is None else line.utc_offsets[index]
    timeline = replace(line, times=line.times[index], utc_offsets=offsets)
    return Series(series.source, series.values[index], series.rows[index], timeline)
