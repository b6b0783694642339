"""What a fit withholds, and why. The first rule that applies to an estimate gives its reason."""

import math
from collections.abc import Callable
from typing import NamedTuple

from jhmc.estimators.likelihood.calendar.stale import OFTEN_UNCHANGED
from jhmc.estimators.likelihood.inference.analysis import Analysis, shows_jumps
from jhmc.estimators.likelihood.inference.outputs import Output, Profiled
from jhmc.estimators.likelihood.models.grid import MOST_COARSE
from jhmc.estimators.likelihood.records import (
    JUMP_PARAMETERS,
    MODEL,
    VARIANCE_JUMP_PARAMETERS,
    VARIANCE_ONLY,
)

# Twice the log likelihood that a moving variance must add. Without one κ, σ and ρ are not
# identified, so it is not χ². Under 1 in 100 series with a constant variance pass by chance.
MOVES_SHOWN = 12.0
# Returns from a variance within one step's sd of 0 are far from normal. With this share of them,
# as at a Feller ratio of 0.25 in daily rows, ρ is off by about one standard error.
MOST_NEAR_ZERO = 0.25
MOST_SMALL_JUMP_COST = 0.05  # beyond which that penalty, and not the data, sets the jumps' size

DYNAMICS = ("kappa", "sigma", "rho", "feller_ratio")
ALL_JUMPS = (*JUMP_PARAMETERS, *VARIANCE_JUMP_PARAMETERS)
NOT_CONVERGED = "the search for the likelihood's maximum did not converge"


class Rule(NamedTuple):
    key: str
    names: tuple[str, ...]  # the estimates that it bears on; any, if it names none
    applies: Callable[[Analysis, Output], bool]
    reason: str  # which may name {least_kappa}


def _kappa_at_lowest(a: Analysis, name: str) -> bool:
    kappa = a.outputs.get(name)
    return kappa is not None and kappa.room[0] < 1


def takes_moves_for_jumps(a: Analysis) -> bool:
    """Whether a search on stale prices failed, or ran to the most jumps that it may have."""
    if a.obs.variance is not None or not a.unchanged > OFTEN_UNCHANGED:
        return False
    intensity = a.outputs.get("intensity")
    return a.fit.log_likelihood is None or (intensity is not None and intensity.room[1] < 0.4)


def _forgetful_kappa(a: Analysis) -> Profiled | None:
    """The estimate of κ that shows no memory in the variance, if one does.

    If an observed variance alone puts no bound on κ, the returns' bound is not to be trusted:
    over such steps their law is far from the likelihood's. And σ² grows with κ.
    """
    own, joint = a.outputs.get("kappa" + VARIANCE_ONLY), a.outputs.get("kappa")
    if isinstance(own, Profiled) and (own.room[1] < 0.2 or own.profiled.high == math.inf):
        return own
    return joint if isinstance(joint, Profiled) and joint.room[1] < 0.2 else None


def _unusable(output: Output) -> bool:
    value, se, low, high = output.estimate
    return not (math.isfinite(value + se) and se > 0 and (low is None or low < value < high))


_NO_LEVEL = "the variance shows no pull towards a positive level; a longer series may show one"

RULES = (
    Rule(
        "stale",
        (*MODEL, *ALL_JUMPS, "mean_variance"),
        lambda a, _: takes_moves_for_jumps(a),
        "the price is unchanged on so many steps that its ordinary moves pass for jumps; leave out "
        "the rows that repeat the last price, or use rows further apart",
    ),
    Rule(
        "steady",
        (*DYNAMICS, *VARIANCE_JUMP_PARAMETERS),
        lambda a, _: not a.moves_statistic > MOVES_SHOWN,
        "the returns do not show that the variance moves; more rows, or closer ones, may",
    ),
    Rule(
        "too_slow",
        DYNAMICS,
        lambda a, _: a.coarse > MOST_COARSE,
        "the variance moves too little in a step for the filter's grid; use rows further apart",
    ),
    Rule(
        "near_zero",
        ("mu", "sigma", "rho", "feller_ratio"),
        lambda a, _: a.near_zero > MOST_NEAR_ZERO,
        "the variance spends so long near 0 that the filter's normal law for a return fails; give "
        "the variance too",
    ),
    Rule("no_level", ("theta",), lambda a, _: _kappa_at_lowest(a, "kappa"), _NO_LEVEL),
    Rule(
        "no_level",
        ("theta" + VARIANCE_ONLY,),
        lambda a, _: _kappa_at_lowest(a, "kappa" + VARIANCE_ONLY),
        _NO_LEVEL,
    ),
    Rule(
        "no_memory",
        ("kappa", "kappa" + VARIANCE_ONLY, "sigma", "rho"),
        lambda a, _: _forgetful_kappa(a) is not None,
        "the variance shows no trace of its last value from one row to the next, as when the rows "
        "are far apart or the variance is mostly noise (κ is at least {least_kappa:.3g})",
    ),
    Rule(
        "too_far_apart",
        ALL_JUMPS,
        lambda a, _: a.too_far_apart,
        "the rows are too far apart to tell jumps from the variance's own moves",
    ),
    Rule(
        "no_jumps",
        ALL_JUMPS,
        lambda a, _: not shows_jumps(a.fit.no_jumps),
        "the data show no jumps, since the model without them fits about as well",
    ),
    Rule(
        "no_variance_jumps",
        VARIANCE_JUMP_PARAMETERS,
        lambda a, _: not shows_jumps(a.fit.no_variance_jumps),
        "the data show no jumps in the variance, so the other estimates are those of the model "
        "with jumps in the price alone",
    ),
    Rule(
        "small_jumps",
        JUMP_PARAMETERS,
        lambda a, _: a.small_jump_cost > MOST_SMALL_JUMP_COST,
        "the jumps that fit best are no larger than an ordinary day's move, so that few of them "
        "cannot be told from many smaller ones",
    ),
    Rule(
        "flat",
        (),
        lambda _, output: all(output.open_ends),
        "the data fit about as well with any value",
    ),
    Rule(
        "unusable",
        (),
        lambda _, output: _unusable(output),
        "the data give it no usable standard error",
    ),
)


def withheld(a: Analysis) -> dict[str, tuple[str, str]]:
    """By name, the key of the rule that withholds it, and the reason. No held value is withheld."""
    verdicts = {}
    for name, output in a.outputs.items():
        if output is None:
            verdicts[name] = "not_converged", NOT_CONVERGED
        elif not output.held:
            bearing = (rule for rule in RULES if name in rule.names or not rule.names)
            if rule := next((rule for rule in bearing if rule.applies(a, output)), None):
                kappa = _forgetful_kappa(a)
                verdicts[name] = (
                    rule.key,
                    rule.reason.format(least_kappa=kappa and kappa.profiled.low),
                )
    return verdicts
