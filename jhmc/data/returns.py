"""From returns to the log prices that they add up to."""

from dataclasses import replace

import numpy as np

from jhmc.data.series import Series, Times


def with_start(returns: Series) -> Series:
    """Add a return of 0 where the first step starts, so that the first return counts too."""
    times = returns.timeline.instants
    timed = np.isfinite(times)
    known = np.flatnonzero(timed & ~np.isnan(returns.values))
    if len(known) < 2 or times[known].min() == times[known].max():
        return returns
    first = known[times[known].argmin()]
    if len(empty := np.flatnonzero(timed & (times < times[first]))):  # as pct_change leaves one
        values = returns.values.copy()
        values[empty[times[empty].argmax()]] = 0
        return replace(returns, values=values)
    longer = returns.take(np.append(first, np.arange(len(times))))
    longer.values[0] = 0
    longer.timeline.times[0] -= _step_before(np.unique(times[known]))
    return longer


def _step_before(times: Times) -> Times:
    """The usual spacing up to a row like the first: longer for a Monday, or a session's start."""
    spacing = np.diff(times)
    if times.dtype.kind == "M":
        period = np.timedelta64(7 if times.dtype == "M8[D]" else 1, "D")
        alike = (times[1:] - times[0]) % period == np.timedelta64(0)
        spacing = spacing[alike] if alike.any() else spacing
    spacing = spacing[:5]  # the next few, so that later rows do not change it
    return np.sort(spacing)[(len(spacing) - 1) // 2]


def compounded(returns: Series) -> Series:
    """Returns that are oldest first, as log prices. Their source still says what they were."""
    source = returns.source
    values = returns.values / (100 if source.percent else 1)
    if source.kind == "simple return":
        if (ruin := values <= -1).any():
            remedy = "mend it"
            if not source.percent:
                remedy += (
                    f", or for returns in percent add {source.option('--percent', 'percent=True')}"
                )
            problem = f"a {source.unit} cannot be {returns.values[ruin.argmax()]:g}; {remedy}"
            raise source.refusal(returns.rows[ruin.argmax()], problem)
        values = np.log1p(values)
    return replace(returns, values=np.cumsum(values))
