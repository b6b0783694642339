"""`estimator: likelihood`: the fit of `jhmc estimate`, on a study's paths."""

from jhmc.estimators.contract import Estimate, Estimator
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, MIN_STEPS, MODEL, Observations
from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import Known, Model
from jhmc.model.sample_path import Observed


def _estimates(x: Observed, known: Known) -> dict[str, Estimate | None]:
    from jhmc.estimators.likelihood.fit import fit  # with scipy, which other studies do without

    result = fit(Observations(x.log_price, x.variance, x.dt), states=False)
    return dict.fromkeys([*MODEL, *JUMP_PARAMETERS, *result.withheld]) | result.estimates


def _mean_return(model: Model, jumps: JumpLaw | None) -> float | None:
    growth = jumps.mean_growth() if jumps else 0.0
    return None if growth is None else model.mu + growth


def _intensity(model: Model, jumps: JumpLaw | None) -> float | None:
    """With no jumps only the rare false alarm gives a value, and its error would mislead."""
    return (jumps.truths().get("intensity") or None) if jumps else None


def _seconds(rows: int) -> float:
    """Between the times with and without the variance. Longer series are mostly intraday."""
    return 0.02 + 1.2e-5 * min(rows, 40_000) + 3e-7 * rows


LIKELIHOOD = Estimator(
    "likelihood",
    _estimates,
    # mean_variance has no truth among the parameters: it is the path's own average.
    truths={
        "intensity": _intensity,
        "mean_return": _mean_return,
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
    seconds=_seconds,
)
