"""Refusing a column that is not what it was given as, and noting moves that look like faults."""

import math
from shlex import quote

import numpy as np

from jhmc.data.series import Series, Source, label, listing
from jhmc.errors import on_command_line
from jhmc.estimators.likelihood.records import Mask
from jhmc.model.statistics import Array

SPLIT, ABSURD = 1.45, 500  # factors by which a price moves in one step
MAX_SPLITS = 5  # that get a note each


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


def check_order(unsorted: Series, ordered: Series) -> None:
    """Rows that are mostly in order were written as the price moved, so sorting cannot roughen it.

    It does where a spreadsheet has swapped day and month up to the 12th, as it may in any file.
    """
    known = ~np.isnan(unsorted.values)
    times = unsorted.timeline.instants[known]
    rising = np.mean(times[1:] > times[:-1])
    if 0 < min(rising, 1 - rising) < 0.25:  # shuffled rows, or those sorted by price, give ½
        written, sorted_ = (abs(np.diff(v)).sum() for v in (unsorted.values[known], ordered.values))
        if sorted_ > 1.25 * written:
            turn = np.argmax((times[1:] > times[:-1]) != (rising > 0.5))
            place = unsorted.source.place(unsorted.rows[known][turn + 1])
            raise unsorted.source.doubt(
                f", {place}: the dates go out of order, "
                f"and once sorted the price moves {sorted_ / written:.2g} times as much. Check "
                "for days swapped with months, or for rows of another asset"
            )


def check_moves(
    log_price: Array, price: Series, ordinary: Mask, skipped: Mask, trust: bool
) -> list[str]:
    """Notes on moves that look like faults of the data. Simulated paths may move any amount."""
    returns = np.diff(log_price)
    return [
        *_unchanged_prices(price, ordinary & ~skipped),
        *_large_moves(np.where(skipped, 0, returns), price, trust),
    ]


def _unchanged_prices(price: Series, used: Mask) -> list[str]:
    changes = abs(np.diff(price.values))
    unchanged = used & (changes == 0)
    share = unchanged.sum() / used.sum()
    if share > 0.8:
        raise price.source.refusal(
            price.rows[unchanged.argmax() + 1],
            f"the price stands still here and in {share:.0%} of steps; "
            "check the column, sample it less often, or leave out the rows in which it does",
        )
    if share > 0.1:
        return [
            f"The price stands still in {share:.0%} of steps. Closed days filled with the last "
            "price, or a coarse tick, bias the estimates: remove them or sample less often."
        ]
    times = price.timeline.times
    if not price.timeline.daily or share < 0.01:
        return []
    # A file without its holidays has fewer rows than weekdays. And rounding gives a change of 0
    # about as often as each of the ten nearest numbers of ticks.
    lacks_holidays = len(changes) < 0.99 * np.busday_count(times[0], times[-1])
    moved = changes[changes > 0]
    by_rounding = np.sum(moved < 5.5 * moved.min()) / 10
    if lacks_holidays or unchanged.sum() < 2 * by_rounding + 5:
        return []
    days = times[1:][unchanged]
    return [
        f"The price is that of the row before on {len(days):,} days, more than its rounding "
        f"explains ({listing(map(label, days), len(days), most=3)}). If those are holidays filled "
        "with the last price, remove them: they bias the estimates."
    ]


def _large_moves(returns: Array, price: Series, trust: bool) -> list[str]:
    source, times = price.source, price.timeline.times
    dated, typed = price.timeline.kind == "dates", source.file and source.kind == "price"

    def move(i: int) -> str:
        if source.holds_returns:
            return f"the log price moves by {returns[i]:+.3g}"
        return f"the {source.unit} goes from {price.values[i]:g} to {price.values[i + 1]:g}"

    largest = int(abs(returns).argmax())
    if (dated or typed) and abs(returns[largest]) > math.log(ABSURD) and not trust:
        remedy = "check its decimal mark and units"
        if typed:
            remedy += ": --decimal , reads 1.008 as 1008, and --decimal . reads 1,008 so"
        raise source.doubt(f", {source.place(price.rows[largest + 1])}: {move(largest)}; {remedy}")
    if not dated:
        return []
    notes, large = [], np.flatnonzero(abs(returns) > math.log(SPLIT))
    for i in large[:MAX_SPLITS]:
        when = label(times[i + 1])
        skip = f"--skip {quote(when)}" if on_command_line() else f"skip={when!r}"
        notes.append(
            f"On {when} ({source.place(price.rows[i + 1])}) {move(i)}. If that is a split or a "
            f"typing error, mend it, or leave the step out with {skip}."
        )
    if len(rest := large[MAX_SPLITS:]):
        dates = listing(map(label, times[rest + 1]), len(rest), most=20)
        notes.append(f"The price also moves by a factor over {SPLIT} on {dates}.")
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
