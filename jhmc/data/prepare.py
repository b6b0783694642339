"""From what the user gave to what the estimator takes, with a record of each choice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jhmc.data import checks, units
from jhmc.data.join import Joined, join
from jhmc.data.series import Dropped, Reading, Rows, Series, Source, Timeline
from jhmc.data.skip import Skip, skipped_steps
from jhmc.data.steps import MIN_ROWS, Spacing, find_steps
from jhmc.errors import InputError
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.statistics import Array

CHECKED = 20_000  # steps: more would not change a check's verdict


@dataclass(frozen=True, repr=False, eq=False)
class PriceData:
    observations: Observations  # the rows used, oldest first, in the model's units
    timeline: Timeline  # their dates
    price: Source
    variance: Source | None
    steps: Spacing
    dropped: list[Dropped]
    notes: list[str]  # on the data; a fit's findings are on the model
    files: tuple[Path, ...]

    @property
    def sources(self) -> str:
        """The files and columns that were used, in words."""
        return " and ".join(str(source) for source in (self.price, self.variance) if source)

    @property
    def usable_steps(self) -> int:
        """The ordinary steps that were not skipped."""
        return int(self.steps.ordinary.sum() - self.steps.ordinary[self.skipped_steps].sum())

    @property
    def skipped_steps(self) -> Rows:
        """The steps that `skip` left out. Step i ends at `timeline.times[i + 1]`."""
        skipped = self.observations.skipped
        return np.arange(0) if skipped is None else np.flatnonzero(skipped)

    @property
    def years(self) -> float:
        """The time that the usable steps cover."""
        return self.usable_steps * self.steps.dt


def prepare(
    reading: Reading,
    dt: float | None = None,
    trust_units: bool = False,
    skip: Skip = None,
    causal: bool = False,
) -> PriceData:
    """If `causal`, as for a filter, later rows do not change what is made of earlier ones."""
    trust = trust_units or (reading.simulated and dt is None)
    if isinstance(skip, Iterator):  # each meaning goes through it
        skip = list(skip)
    refusals = []
    for meaning in _meanings(reading):
        try:
            return _prepare(meaning, dt, trust, skip, causal)
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def _meanings(reading: Reading) -> Iterator[Reading]:
    """`percent` may describe the returns, the variance or both. The checks pass only one."""

    def in_decimals(series: Series) -> Series:
        return replace(series, source=replace(series.source, percent=False))

    yield reading
    if reading.variance and reading.variance.source.percent and reading.price.source.percent:
        yield replace(reading, variance=in_decimals(reading.variance))
        yield replace(reading, price=in_decimals(reading.price))


def _prepare(
    reading: Reading, dt: float | None, trust: bool, skip: Skip, causal: bool
) -> PriceData:
    joined = join(reading, trust)
    if not trust:
        _check_price(reading.price, joined.price)
    joined, steps = find_steps(joined, dt, causal)
    price, variance, realised = joined.price, joined.variance, joined.realised
    log_price = np.log(price.values) if price.source.kind == "price" else price.values
    readings = joined.realised_by_step()
    skipped = skipped_steps(skip, price)
    if (used := np.sum(steps.ordinary & ~skipped)) < MIN_ROWS - 1:
        raise InputError(f"only {used} steps are not skipped; leave at least {MIN_ROWS - 1}")
    if not trust:
        _check_units(reading, joined, log_price, readings, steps)
    doubts = checks.check_moves(log_price, price, steps.ordinary, skipped, trust)
    observations = Observations(
        log_price,
        units.as_variance(variance.values, variance.source) if variance else None,
        steps.dt,
        steps.ordinary,
        steps.clock,
        units.as_variance(readings, realised.source) if realised and readings is not None else None,
        dates=price.timeline.times if price.timeline.kind == "dates" else None,
        lengths=steps.lengths,
        skipped=skipped if skipped.any() else None,
    )
    return PriceData(
        observations,
        price.timeline,
        price.source,
        reading.variance.source if reading.variance else None,
        steps,
        [*joined.dropped, *reading.dropped],
        [*reading.notes, *joined.notes, *steps.notes, *doubts],
        reading.files,
    )


def _check_price(written: Series, ordered: Series) -> None:
    """Returns are judged as they were written, since their sums always wander."""
    values = (
        written.values[~np.isnan(written.values)] if written.source.per_step else ordered.values
    )
    if len(values) >= MIN_ROWS - 1:
        if not written.source.per_step:
            checks.check_order(written, ordered)
        checks.check_role(values[:: 1 + len(values) // CHECKED], written.source)


def _check_units(
    reading: Reading, joined: Joined, log_price: Array, readings: Array | None, steps: Spacing
) -> None:
    used = np.flatnonzero(steps.ordinary if readings is None else steps.ordinary & (readings > 0))
    if joined.realised and len(used) < MIN_ROWS - 1:
        raise InputError(
            f"{joined.realised.source} has a value for only {len(used)} steps; "
            f"give at least {MIN_ROWS - 1}, or leave it out"
        )
    spread, latest = used[:: 1 + len(used) // CHECKED], used[-CHECKED:]
    returns = np.diff(log_price)
    if not returns[spread].any():
        return  # check_moves says so
    if joined.price.source.holds_returns:
        units.check_returns(returns[spread], steps.dt, joined.price.source, reading.guessed)
    if joined.variance:
        source, values = joined.variance.source, joined.variance.values
        means = values[spread] / 2 + values[spread + 1] / 2
        units.check_variance(returns[spread], means, steps.dt, source)
        start, end = (units.as_variance(values[rows], source) for rows in (latest, latest + 1))
        checks.check_independent(returns[latest], start, end, source)
    elif joined.realised and readings is not None:
        source, values = joined.realised.source, readings[latest]
        units.check_variance(returns[spread], readings[spread], steps.dt, source)
        checks.check_independent(returns[latest[1:]], values[:-1], values[1:], source)
