"""`estimator: likelihood`: the fit of `jhmc estimate`, on a study's paths.

The fit is imported only when it is used, since other studies do without scipy.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from jhmc import compiling
from jhmc.errors import InputError
from jhmc.estimators.contract import Caveat, Estimate, Estimator, Setup
from jhmc.estimators.likelihood.records import (
    MIN_STEPS,
    TRADING_DAYS,
    JumpModel,
    Observations,
)
from jhmc.estimators.options import read_options
from jhmc.model.fields import KeyProblem
from jhmc.model.jumps import JumpLaw, Normal
from jhmc.model.parameters import Known, Model
from jhmc.model.sample_path import Observed


def _estimates(
    x: Observed,
    known: Known,
    fix: Mapping[str, float] | None = None,
    jumps: JumpModel | None = None,
    intervals: bool = True,
) -> dict[str, Estimate | None]:
    from jhmc.estimators.likelihood.fit import fit

    obs = Observations(x.log_price, x.variance, x.dt)
    result = fit(obs, fix=fix, jumps=jumps, intervals=intervals, states=False)
    return {name: result.estimates.get(name) for name in result.names if name not in result.held}


def _check(setup: Setup) -> None:
    from jhmc.estimators.likelihood import options

    chosen: dict[str, Any] = read_options(LIKELIHOOD, setup.options)
    if not isinstance(chosen.get("intervals", True), bool):
        raise KeyProblem(("options", "intervals"), "must be true or false")
    key = "jumps"
    try:
        options.check(None, chosen.get("jumps"))
        key = "fix" if "fix" in chosen else key
        fixed, jumps = options.check(chosen.get("fix"), chosen.get("jumps"))
        if setup.every is not None and setup.observe in ("data", "price_only"):
            key = "jumps" if chosen.get("jumps") == "both" else key
            options.check_data(fixed, jumps, setup.every, setup.observe == "data")
    except InputError as error:
        raise KeyProblem(("options", key), error.args[0]) from None


def _caveats(setup: Setup) -> Iterator[Caveat]:
    law, chosen = setup.jumps, setup.options
    if law is None or law.truths().get("intensity") == 0:
        return
    fix = chosen.get("fix") or {}
    if chosen.get("jumps") == "none" or str(fix.get("intensity")) in ("0", "0.0"):
        yield Caveat("other_jump_law", _misspecified("no jumps", "jumps"))
    elif not isinstance(law, Normal) or law.variance_slope:
        yield Caveat(
            "other_jump_law", _misspecified("normal jumps at a finite rate", "another law")
        )
    elif law.moves_variance and chosen.get("jumps") != "both" and "variance_jump_mean" not in fix:
        yield Caveat(
            "other_jump_law", _misspecified("that only the price jumps", "jumps in the variance")
        )


def _misspecified(assumed: str, simulated: str) -> str:
    return (
        f"The likelihood assumes {assumed}, and these paths have {simulated}, so its intervals may "
        "not hold."
    )


def _mean_return(model: Model, jumps: JumpLaw | None) -> float | None:
    growth = jumps.mean_growth() if jumps else 0.0
    return None if growth is None else model.mu + growth


def _if_present(name: str) -> Any:
    """With no such jumps only the rare false alarm gives a value, and its error would mislead."""
    return lambda model, jumps: (jumps.truths().get(name) or None) if jumps else None


def seconds(
    rows: int, dt: float = 1 / TRADING_DAYS, variance: bool = False, jumps: str = "price"
) -> float:
    """A guess at one fit's time, from the size of its data. It was measured on an AMD EPYC."""
    if variance:
        return 0.027 + 1e-5 * min(rows, 40_000) + 3e-7 * rows
    a_fit, a_step = (0.05, 1e-5) if compiling.installed() else (0.2, 9e-5)
    # Rows within a day make one step, and its reading costs about as much as variance jumps do.
    steps = min(rows, round(365 * rows * dt))
    factor = 3 if steps < rows / 2 or jumps == "both" else 1
    return factor * (a_fit + a_step * steps) + 3e-7 * rows


LIKELIHOOD = Estimator(
    "likelihood",
    _estimates,
    truths={
        "intensity": _if_present("intensity"),
        "variance_jump_mean": _if_present("variance_jump_mean"),
        "mean_return": _mean_return,
        "mean_variance": lambda path: path.integrated_variance / path.T,
        "theta_variance_only": lambda model: model.theta,
        "kappa_variance_only": lambda model: model.kappa,
    },
    labels={
        "mean_return": "m",
        "mean_variance": r"\bar{Y}",
        "theta_variance_only": r"\theta_Y",
        "kappa_variance_only": r"\kappa_Y",
    },
    sees="series",
    uses_known=False,
    least_steps=MIN_STEPS,
    needs_regular_rows=True,
    check=_check,
    caveats=_caveats,
    revision=1,
    seconds=lambda rows: seconds(rows, variance=True),  # it cannot tell, and this is the least
)
