"""Turning a variance or volatility into a year's variance, and refusing units that are wrong."""

import math

import numpy as np

from jhmc.data.series import Series, Source, Unit, label
from jhmc.data.steps import Steps
from jhmc.errors import InputError
from jhmc.model.statistics import Array

# The year's variance is (value / scale) ** power.
_UNITS: dict[Unit, tuple[float, int]] = {
    "variance": (1, 1),
    "variance in percent squared": (1e4, 1),
    "volatility": (1, 2),
    "volatility in percent": (100, 2),
}
# Factors between the price's own volatility and the one given. A volatility index may be twice
# that of the trading hours, so short of FAR it takes a unit that fits much better to refuse.
NEAR, FITS, FAR = 1.3, 2.0, 3.0
SPLIT, ABSURD = 1.45, 500  # factors by which a dated price moves in one step
_NORMAL_80 = 1.2816  # the 80th percentile of |Z|


def unit_of(volatility: bool, percent: bool) -> Unit:
    return list(_UNITS)[2 * volatility + percent]


def as_variance(values: Array, unit: Unit) -> Array:
    scale, power = _UNITS[unit]
    with np.errstate(over="ignore", under="ignore"):
        return (values / scale) ** power


def check_variance(log_price: Array, variance: Series, steps: Steps) -> None:
    """Compare the variance with the price's moves. No size is wrong alone: the paper's θ is 2."""
    used = np.flatnonzero(steps.ordinary)
    used = used[:: 1 + len(used) // 50_000]
    returns = log_price[used + 1] - log_price[used]
    moves = abs(returns - np.median(returns)) / math.sqrt(steps.dt)
    source, values = variance.source, variance.values[used] / 2 + variance.values[used + 1] / 2

    def ratio(unit: Unit) -> float:
        # A high quantile: jumps do not reach it, nor do steps where a coarse price stands still.
        scaled = moves / np.sqrt(as_variance(values, unit).clip(1e-200, 1e200))
        return max(float(np.quantile(scaled, 0.8)) / _NORMAL_80, 1e-200)

    miss = {unit: abs(math.log(ratio(unit))) for unit in _UNITS}
    best, noise = min(miss, key=miss.__getitem__), 3 / math.sqrt(len(used))
    mends = miss[best] < min(miss[source.unit] / 2, math.log(FITS))
    if miss[source.unit] < math.log(NEAR if mends else FAR) + noise:
        return
    typical = float(np.median(values))
    factor = ratio(source.unit)
    remedy = (
        f"It fits as a {best}: use {_options(source, best)}"
        if mends
        else "No other unit fits: check the step, and that it is a year's variance of the price "
        "(of two files, give the prices first)"
    )
    raise InputError(
        f"{source} (typically {typical:.3g}) cannot be a {source.unit}: with a step of "
        f"{steps.dt:.3g} years, the price moves {factor:.2g} times as much as that implies. "
        f"{remedy}. If it is right as it is, add "
        f"{source.option('--trust-units', 'trust_units=True')}"
    )


def _options(source: Source, unit: Unit) -> str:
    kind, percent = unit.split()[0], "percent" in unit
    name = source.column if source.column.isidentifier() else f'"{source.column}"'
    options = source.option(
        f"--{kind} {name}{' --percent' * percent}", f"{kind}=...{', percent=True' * percent}"
    )
    if "percent" in source.unit and not percent:
        options += f" without {source.option('--percent', 'percent')}"
    return options


def check_price(log_price: Array, price: Series, steps: Steps, trust: bool) -> list[str]:
    """Notes on moves that look like faults of the data. Simulated paths may move any amount."""
    source, returns = price.source, np.diff(log_price)
    still = float(np.mean(returns[steps.ordinary] == 0))
    if still > 0.8:
        raise InputError(
            f"{source}: the price stands still in {still:.0%} of steps; "
            "check the column, or sample it less often"
        )
    notes = []
    if still > 0.1:
        notes.append(
            f"The price stands still in {still:.0%} of steps. Closed days filled with the last "
            "price, or a coarse tick, bias the estimates: remove them or sample less often."
        )
    i = int(abs(returns).argmax())
    if price.timeline.kind == "dates" and abs(returns[i]) > math.log(SPLIT):
        move = f"goes from {price.values[i]:g} to {price.values[i + 1]:g}"
        if abs(returns[i]) > math.log(ABSURD) and not trust:
            raise source.refusal(
                price.rows[i + 1],
                f"the {source.unit} {move}; check its decimal mark and units. If it is right, "
                f"add {source.option('--trust-units', 'trust_units=True')}",
            )
        notes.append(
            f"The {source.unit} {move} on {label(price.timeline.times[i + 1])} "
            f"({source.place(price.rows[i + 1])}). If that is a split or a typing error, mend it."
        )
    return notes
