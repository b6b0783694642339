"""From what the user gave to what the estimator takes, with a record of each choice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jhmc.data import checks, units
from jhmc.data.join import Joined, join
from jhmc.data.series import Dropped, Reading, Series, Source, Timeline
from jhmc.data.steps import MIN_STEPS, Spacing, find_steps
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
        return " and ".join(str(source) for source in (self.price, self.variance) if source)

    @property
    def usable_steps(self) -> int:
        return int(self.steps.ordinary.sum())

    @property
    def years(self) -> float:
        """The time that the ordinary steps cover."""
        return self.usable_steps * self.steps.dt


def prepare(reading: Reading, dt: float | None = None, trust_units: bool = False) -> PriceData:
    trust = trust_units or (reading.simulated and dt is None)
    refusals = []
    for meaning in _meanings(reading):
        try:
            return _prepare(meaning, dt, trust)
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


def _prepare(reading: Reading, dt: float | None, trust: bool) -> PriceData:
    joined = join(reading, trust)
    if not trust:
        _check_price(reading.price, joined.price)
    joined, steps = find_steps(joined, dt)
    price, variance, realised = joined.price, joined.variance, joined.realised
    log_price = np.log(price.values) if price.source.kind == "price" else price.values
    readings = joined.realised_by_step()
    if not trust:
        _check_units(reading, joined, log_price, readings, steps)
    doubts = checks.check_moves(log_price, price, steps.ordinary, trust)
    observations = Observations(
        log_price,
        units.as_variance(variance.values, variance.source) if variance else None,
        steps.dt,
        steps.ordinary,
        steps.clock,
        units.as_variance(readings, realised.source) if realised and readings is not None else None,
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


def _check_price(given: Series, ordered: Series) -> None:
    """Returns are judged as they were given, since their sums always wander."""
    values = given.values[~np.isnan(given.values)] if given.source.per_step else ordered.values
    if len(values) >= MIN_STEPS:
        if not given.source.per_step:
            checks.check_order(given, ordered)
        checks.check_role(values[:: 1 + len(values) // CHECKED], given.source)


def _check_units(
    reading: Reading, joined: Joined, log_price: Array, readings: Array | None, steps: Spacing
) -> None:
    used = np.flatnonzero(steps.ordinary if readings is None else steps.ordinary & (readings > 0))
    if joined.realised and len(used) < MIN_STEPS:
        raise InputError(
            f"{joined.realised.source} has a value for only {len(used)} steps; "
            f"give at least {MIN_STEPS}, or leave it out"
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
