"""A fit's `fix` and `jumps`, checked against the parameters that the parts declare."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from jhmc.errors import InputError, unknown
from jhmc.estimators.likelihood.maximiser.space import Coordinate
from jhmc.estimators.likelihood.models.observed import ScaledReturns
from jhmc.estimators.likelihood.parts import channels
from jhmc.estimators.likelihood.parts.jumps import NO_JUMPS, NormalJumps
from jhmc.estimators.likelihood.parts.variance import SquareRoot
from jhmc.estimators.likelihood.parts.variance_jumps import NO_VARIANCE_JUMPS, VarianceJumps
from jhmc.estimators.likelihood.records import JUMP_MODELS, TRADING_DAYS, JumpModel

JUMP_LAW = NormalJumps
_PARTS = (
    SquareRoot,
    channels.ReturnsAndNights,
    JUMP_LAW,
    VarianceJumps,
    channels.RealisedFromFile,
    ScaledReturns,
)
DECLARED = {c.name: c for part in _PARTS for c in part.declared}
# What each model of the jumps holds at 0.
ABSENT = {"none": NO_JUMPS | NO_VARIANCE_JUMPS, "price": NO_VARIANCE_JUMPS, "both": {}}
MOST_HIDDEN_RHO = 0.99
LARGEST = 1e12  # of a held value, and the inverse of the least positive one


def check(fix: Any, jumps: Any) -> tuple[dict[str, float], JumpModel]:
    """The values to hold, and the model of the jumps: `jumps`, or else what `fix` implies."""
    if jumps is not None and jumps not in JUMP_MODELS:
        raise InputError(f"`jumps` must be none, price or both, not {jumps!r}")
    if not isinstance(fix := {} if fix is None else fix, Mapping):
        raise InputError(f"`fix` must map names to numbers, as in {{'rho': -0.7}}, not {fix!r}")
    fixed = {name: _value(name, value) for name, value in fix.items()}

    def at_zero(names: Mapping[str, float]) -> bool:
        return all(fixed.get(name) == 0 for name in names)

    implied = "both" if any(fixed.get(name) for name in NO_VARIANCE_JUMPS) else "price"
    model: Any = "none" if at_zero(NO_JUMPS) else jumps or implied
    if model == "both" and at_zero(NO_VARIANCE_JUMPS):
        model = "price"
    if jumps not in (None, model):
        zero = next(name for name in ABSENT[model] if fixed.get(name) == 0)
        raise InputError(f"jumps is {jumps!r}, but {zero} is held at 0; leave out one of the two")
    for name, value in fixed.items():
        if value and (name in ABSENT[model] or DECLARED[name].needs in ABSENT[model]):
            raise InputError(
                f"{name} is held, but the model with jumps={model!r} has no such parameter; leave "
                "it out, or choose other jumps"
            )
    return fixed, model


def check_data(
    fixed: Mapping[str, float], jumps: JumpModel, dt: float, variance: bool, realised: bool = False
) -> None:
    """Refuse what rows `dt` apart cannot serve, with or without a variance or its reading."""
    if not variance and fixed.get("scale", 1) != 1:
        raise InputError(
            "scale is held, but it belongs to a fit with an observed variance, whose θ and σ are "
            "in that variance's units. Give the variance too, or hold θ·scale² and σ·scale in "
            "their place"
        )
    if not variance and abs(fixed.get("rho", 0)) > MOST_HIDDEN_RHO:
        raise InputError(
            f"without the variance, rho must be held between -{MOST_HIDDEN_RHO} and "
            f"{MOST_HIDDEN_RHO}: beyond that the filter would need too fine a grid"
        )
    if jumps != "both":
        return
    refusal = "jumps in the variance are fitted from prices alone, in rows a day or more apart"
    if variance or realised:
        column = "variance" if variance else "realised variance"
        raise InputError(f"{refusal}; leave out the {column}, or fit jumps in the price alone")
    if round(1 / (TRADING_DAYS * dt)) > 1:
        raise InputError(f"{refusal}; use daily rows, or fit jumps in the price alone")


def _value(name: Any, value: Any) -> float:
    if name == "feller_ratio":
        raise InputError("feller_ratio cannot be held; hold theta, kappa and sigma, which give it")
    if name not in DECLARED:
        raise InputError(unknown("parameter", str(name), list(DECLARED)))
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be held at a finite number, not {value!r}")
    if (wanted := _breach(DECLARED[name], float(value))) is not None:
        raise InputError(f"{name} must be held at a number {wanted}, not {value}")
    return float(value)


def _breach(c: Coordinate, value: float) -> str | None:
    if c.link == "tanh":
        return None if abs(value) < 1 else "strictly between -1 and 1"
    if c.link == "exp" and not (value > 0 or (value == 0 and c.may_be_zero)):
        return "that is not negative" if c.may_be_zero else "above 0"
    if abs(value) > LARGEST or (c.link == "exp" and 0 < value < 1 / LARGEST):
        return f"whose size is between {1 / LARGEST:g} and {LARGEST:g}"
    return None
