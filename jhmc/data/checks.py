"""Refusing a column that is not what it was given as, and noting moves that look like faults."""

import math

import numpy as np

from jhmc.data.series import Series, Source, label
from jhmc.estimators.likelihood.records import Mask
from jhmc.model.statistics import Array

SPLIT, ABSURD = 1.45, 500  # factors by which a price moves in one step


def check_role(values: Array, source: Source) -> None:
    """A price wanders off, and returns scatter around 0."""
    tame = _tamed(values)
    # The variance of the values over that of their changes is ½ for independent ones, and about
    # n/6 for a random walk, which falls under the limit 3 times in 1000 at 31 rows, and less later.
    spread, changes = np.var(tame), np.mean(np.diff(tame) ** 2)
    if not source.holds_returns:
        if spread < np.clip(len(values) / 60, 0.75, 2) * changes:
            raise source.doubt(
                f" scatters as returns do, and does not wander as a {source.unit} would. "
                f"For returns, use {source.named_as('returns')}"
            )
    elif spread > 2 * changes or abs(np.mean(tame)) > 2 * math.sqrt(spread):
        raise source.doubt(
            f" (typically {np.median(values):.3g}) does not scatter around 0 as returns do. For "
            f"prices, use {source.named_as('price')}; from gross returns, subtract 1"
        )


def check_order(given: Series, ordered: Series) -> None:
    """Rows that are mostly in order were written as the price moved, so sorting cannot roughen it.

    It does where a spreadsheet has swapped day and month up to the 12th, as it may in any file.
    """
    known = ~np.isnan(given.values)
    times = given.timeline.instants[known]
    rising = np.mean(times[1:] > times[:-1])
    if 0 < min(rising, 1 - rising) < 0.25:  # shuffled rows, or those sorted by price, give ½
        written, sorted_ = (abs(np.diff(v)).sum() for v in (given.values[known], ordered.values))
        if sorted_ > 1.25 * written:
            turn = np.argmax((times[1:] > times[:-1]) != (rising > 0.5))
            raise given.source.doubt(
                f", {given.source.place(given.rows[known][turn + 1])}: the dates go out of order, "
                f"and once sorted the price moves {sorted_ / written:.2g} times as much. Check "
                "for days swapped with months, or for rows of another asset"
            )


def check_moves(log_price: Array, price: Series, ordinary: Mask, trust: bool) -> list[str]:
    """Notes on moves that look like faults of the data. Simulated paths may move any amount."""
    source, returns = price.source, np.diff(log_price)
    still = float(np.mean(returns[ordinary] == 0))
    if still > 0.8:
        raise source.refusal(
            price.rows[np.argmax(returns == 0) + 1],
            f"the price stands still here and in {still:.0%} of steps; "
            "check the column, or sample it less often",
        )
    notes = []
    if still > 0.1:
        notes.append(
            f"The price stands still in {still:.0%} of steps. Closed days filled with the last "
            "price, or a coarse tick, bias the estimates: remove them or sample less often."
        )
    i = int(abs(returns).argmax())
    dated, place = price.timeline.kind == "dates", source.place(price.rows[i + 1])
    move = f"the {source.unit} goes from {price.values[i]:g} to {price.values[i + 1]:g}"
    if source.holds_returns:
        move = f"the log price moves by {returns[i]:+.3g}"
    typed = source.file and source.kind == "price"
    if (dated or typed) and abs(returns[i]) > math.log(ABSURD) and not trust:
        marks = ": --decimal , reads 1.008 as 1008, and --decimal . reads 1,008 so" * bool(typed)
        raise source.doubt(f", {place}: {move}; check its decimal mark and units{marks}")
    if dated and abs(returns[i]) > math.log(SPLIT):
        notes.append(
            f"On {label(price.timeline.times[i + 1])} ({place}) {move}. "
            "If that is a split or a typing error, mend it."
        )
    return notes


def check_independent(returns: Array, start: Array, end: Array, source: Source) -> None:
    """Refuse a variance, given at each step's start and end, that was made from these returns.

    It would add nothing to them, and its changes would pass for the variance's own noise.
    """
    shocks = (returns - np.median(returns)) / np.sqrt(start / 2 + end / 2)
    if _follows_sizes(np.sqrt(end) - np.sqrt(start), shocks) or _fits_too_well(shocks):
        remedy = source.option("Leave it out with --price-only", "Leave it out")
        raise source.doubt(
            " is made from the prices, as a rolling, smoothed or GARCH variance is, and would "
            f"give a wrong σ and ρ. {remedy}: the fit then filters the variance itself"
        )


def _follows_sizes(changes: Array, shocks: Array) -> bool:
    """Whether the sizes of the shocks, at whatever lags, explain the changes of √Y.

    In the model they explain nothing, once the signed shock is taken out. They explain 0.08 of the
    VIX's changes, and 0.5 to 1 of those of rolling, exponentially weighted and GARCH variances.
    """
    moved = changes != 0
    n = int(moved.sum())
    if n < 30:
        return False
    signed = np.column_stack([np.ones(n), _tamed(shocks)[moved]])
    rest, sizes = np.zeros(len(changes)), _tamed(abs(shocks))
    rest[moved] = _tamed(changes[moved])
    rest[moved] -= signed @ np.linalg.lstsq(signed, rest[moved])[0]
    lags = min(n // 8, 300)  # past a window of a year
    products = np.correlate(np.pad(sizes - sizes.mean(), lags), rest)
    whole = n * (rest @ rest) * sizes.var()
    by_chance, noise = len(products) / n, math.sqrt(2 * len(products)) / n
    return bool(products @ products > (0.25 + by_chance + 5 * noise) * whole)


def _fits_too_well(shocks: Array) -> bool:
    """Whether the squared shocks average out better than chance allows.

    A smoother that looks both ways does that. In the model their spectrum is flat, so its ten
    lowest frequencies have χ²(20)/20 of the usual power: under 0.18 once in 50,000 times.
    """
    squares = shocks**2
    power = abs(np.fft.rfft(squares)[1:11]) ** 2
    return bool(power.mean() < 0.18 * len(squares) * squares.var())


def _tamed(values: Array) -> Array:
    """So that no jump or typing error decides a check."""
    return values.clip(*np.quantile(values, [0.02, 0.98]))
