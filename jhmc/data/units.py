"""Turning a variance or volatility into a year's variance, and refusing units that are wrong."""

import math
from dataclasses import replace

import numpy as np

from jhmc.data.series import Kind, Source
from jhmc.model.statistics import Array

# Factors between the price's own volatility and the one given. A volatility index may be twice
# that of the trading hours, so short of FAR it takes a unit that fits much better to refuse.
NEAR, FITS, FAR = 1.3, 2.0, 3.0
# A year's volatility of real returns: from that of short bonds to twice that of Bitcoin.
CALMEST, WILDEST = 0.01, 2.0
_NORMAL_80 = 1.2816  # the 80th percentile of |Z|


def as_variance(values: Array, source: Source) -> Array:
    """A year's variance, or a step's if it is a realised one."""
    with np.errstate(over="ignore", under="ignore"):
        if source.kind == "volatility":
            return (values / (100 if source.percent else 1)) ** 2
        return values / (1e4 if source.percent else 1)


def _size(moves: Array) -> float:
    """The sd of normal moves, by a quantile past a coarse price's zeros and short of the jumps."""
    return max(float(np.quantile(abs(moves), 0.8)) / _NORMAL_80, 1e-200)


def check_returns(returns: Array, dt: float, source: Source, guessed: bool) -> None:
    """Tell decimals from percent by the volatility. Without an option, only one of them may fit."""
    volatility = _size(returns - np.median(returns)) / math.sqrt(dt)
    if source.percent and volatility < CALMEST:
        said = source.option("--percent, and any % in the column's name", "percent")
        remedy = f"If they are decimals, leave out {said}"
    elif not source.percent and volatility > (100 * CALMEST if guessed else WILDEST):
        remedy = f"If they are in percent, use {source.named_as('returns', percent=True)}"
    else:
        return
    raise source.doubt(f": as a {source.unit}, its volatility is {volatility:.1%} a year. {remedy}")


def check_variance(returns: Array, values: Array, dt: float, source: Source) -> None:
    """Compare each step's variance with its move. No size is wrong alone: the paper's θ is 2."""
    moves = returns - np.median(returns)

    def factor(unit: Source) -> float:
        of_step = as_variance(values, unit) * (1 if unit.per_step else dt)
        return _size(moves / np.sqrt(of_step.clip(1e-200, 1e200)))

    def miss(unit: Source) -> float:
        return abs(math.log(factor(unit)))

    misfit, noise = miss(source), 3 / math.sqrt(len(moves))
    kinds: list[Kind] = [] if source.per_step else ["variance", "volatility"]
    if source.per_step or misfit > math.log(FAR):
        kinds.append("realised variance")
    best = min((replace(source, kind=k, percent=p) for k in kinds for p in (False, True)), key=miss)
    mends = miss(best) < min(misfit / 2, math.log(FITS))
    if misfit < math.log(NEAR if mends else FAR) + noise:
        return
    if mends:
        options = source.named_as(best.kind.split()[0], best.percent)
        remedy = f"It fits as a {best.unit}: use {options}"
        if source.percent and not best.percent:
            remedy += f" without {source.option('--percent', 'percent')}"
    elif source.per_step:
        remedy = "Give each step's sum of squared returns: not its root, and not annualised"
    else:
        remedy = (
            "No other unit fits: check the step, and that it is a year's variance of the price "
            "(of two files, give the prices first)"
        )
    raise source.doubt(
        f" (typically {np.median(values):.3g}) cannot be a {source.unit}: with a step of "
        f"{dt:.3g} years, the price moves {factor(source):.2g} times as much as that implies. "
        f"{remedy}"
    )
