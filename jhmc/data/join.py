"""Checking each series, putting it oldest first, and keeping the times that all of them have."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jhmc.data.returns import compounded, with_start
from jhmc.data.series import Dropped, Reading, Series, Times, label, listing
from jhmc.errors import InputError
from jhmc.model.statistics import Array


@dataclass(frozen=True)
class Joined:
    """Series that are oldest first, with no NaN. Returns have become log prices."""

    price: Series
    variance: Series | None  # on the price's timeline
    realised: Series | None  # on its own, since a step may lack one
    dropped: list[Dropped]
    notes: list[str]
    empty: Times  # times of rows with no value
    half_seen: Times  # times with a price or a variance, but not both

    def take(self, keep: Any, reason: str) -> "Joined":
        return replace(
            self,
            price=self.price.take(keep),
            variance=self.variance and self.variance.take(keep),
            dropped=[*self.dropped, *self.price.dropped(~keep, reason)],
        )

    def realised_by_step(self) -> Array | None:
        """The sum of the readings within each step, and NaN where its last row has none."""
        if self.realised is None:
            return None
        ends, times = self.price.timeline.instants, self.realised.timeline.instants
        sums = np.bincount(np.searchsorted(ends, times), self.realised.values, len(ends))
        return np.where(_among(ends, times), sums[: len(ends)], np.nan)[1:]


def join(reading: Reading, trust: bool) -> Joined:
    inputs = [series for series in (reading.price, reading.variance) if series]
    if not _joinable(inputs[0], inputs[-1]):
        raise InputError(
            f"cannot join {inputs[0].source} with {inputs[1].source}: give both a column of dates, "
            "either of days or of times within the day"
        )
    same_rows = inputs[0].timeline is inputs[-1].timeline
    if len({series.timeline.utc_offsets is None for series in inputs}) > 1:
        raise InputError(
            f"only one of {inputs[0].source} and {inputs[1].source} has a time zone; "
            "give it to both, or write both in one local time"
        )
    clean, dropped, notes, empty = [], [], [], []
    for series in inputs:
        source = series.source
        if source.holds_returns:
            series = with_start(series)
        _check_values(series, trust)
        absent = np.isnan(series.values)
        if absent.any():
            lacking = absent & np.isfinite(series.timeline.times)
            reason = f"with no value for {source.column!r}" if source.file else "with no value"
            dropped += series.dropped(lacking, reason)
            empty.append(series.timeline.instants[lacking])
            series = series.take(~absent)
        series, order = _oldest_first(series)
        series, repeats = _without_repeats(series)
        notes += [note for note in (*order, *repeats) if note not in notes]
        clean.append(compounded(series) if source.holds_returns else series)

    price, other = clean[0], clean[-1]
    keys = [series.timeline.instants for series in clean]
    none = keys[0][:0]
    joined = Joined(price, None, None, dropped, notes, np.concatenate([none, *empty]), none)
    if len(clean) == 1:
        return joined
    same = np.array_equal(keys[0], keys[1])
    shared = [] if same else [_among(keys[0], keys[1]), _among(keys[1], keys[0])]
    if shared and not shared[0].any():
        spans = [
            f"{s.source} has {label(k[0])} to {label(k[-1])}"
            for s, k in zip(clean, keys, strict=True)
        ]
        raise InputError(f"no time has both values: {spans[0]}, and {spans[1]}; make them overlap")
    if other.source.kind == "realised variance":
        return replace(joined, realised=other)
    if same:
        return replace(joined, variance=other)
    if not same_rows:  # else they are already counted as empty
        dropped += price.dropped(~shared[0], "with no variance to match")
        dropped += other.dropped(~shared[1], "with no price to match")
    return replace(
        joined,
        price=price.take(shared[0]),
        variance=other.take(shared[1]),
        dropped=dropped,
        half_seen=np.concatenate([key[~keep] for key, keep in zip(keys, shared, strict=True)]),
    )


def _joinable(price: Series, variance: Series) -> bool:
    a, b = price.timeline, variance.timeline
    numbered = a.kind == "count" and not (a.column and b.column)
    return a is b or (a.kind == b.kind and not numbered and a.daily == b.daily)


def _check_values(series: Series, trust: bool) -> None:
    source, values = series.source, series.values
    signed = source.kind == "log price" or source.holds_returns
    wrong = np.isinf(values)
    if not signed:  # in real data 0 stands for a missing value, but a simulated variance reaches it
        wrong |= values < 0 if trust and source.kind != "price" else values <= 0
    if wrong.any():
        first = wrong.argmax()
        remedy = "mend it or leave it empty"
        if source.kind == "price" and wrong.mean() > 0.1:
            log = source.option("--log", "log=True")
            remedy = f"for returns use {source.named_as('returns')}, and for log prices add {log}"
        problem = f"a {source.unit} cannot be {values[first]:g}; {remedy}"
        raise source.refusal(series.rows[first], problem)
    present = ~np.isnan(values)
    if (untimed := present & ~np.isfinite(series.timeline.times)).any():
        lack = "date" if series.timeline.kind == "dates" else f"{series.timeline.column!r}"
        raise source.refusal(series.rows[untimed.argmax()], f"no {lack}; add it or remove the row")
    if not present.any():
        remedy = "choose another column" if source.file else "give it some"
        if not signed and source.kind != "price":
            remedy += f", or {source.option('add --price-only', 'leave it out')}"
        raise InputError(f"{source} has no values; {remedy}")


def _oldest_first(series: Series) -> tuple[Series, list[str]]:
    """With a note, if that changed anything."""
    source, times = series.source, series.timeline.instants
    if (times[1:] >= times[:-1]).all():
        return series, []
    rising = (times[1:] > times[:-1])[source.holds_returns :]  # less the row that returns start at
    fault = "are out of order" if rising.any() else "run newest first"
    note = f"The rows of {source.file or source.column} {fault}, so they were sorted."
    return series.take(np.argsort(times, kind="stable")), [note]


def _without_repeats(series: Series) -> tuple[Series, list[str]]:
    """Of a sorted series. A time that stands twice with two values is refused."""
    source, times = series.source, series.timeline.instants
    twice = times[1:] == times[:-1]
    if not twice.any():
        return series, []
    if (conflict := twice & (series.values[1:] != series.values[:-1])).any():
        i = conflict.argmax()
        raise source.refusal(
            series.rows[i + 1],
            f"{label(series.timeline.times[i])} is there twice, also at "
            f"{source.place(series.rows[i])}; keep one row for each date, of one asset",
        )
    repeated = listing(map(label, series.timeline.times[1:][twice]), twice.sum())
    note = f"Exact repeats of a row were dropped from {source.file or source.column}: {repeated}."
    return series.take(np.append(True, ~twice)), [note]


def _among(times: Times, others: Times) -> Any:
    """np.isin for sorted arrays, without its sort."""
    return others[np.searchsorted(others, times).clip(max=len(others) - 1)] == times
