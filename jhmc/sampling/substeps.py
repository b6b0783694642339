"""How many steps a scheme takes between two observations, where a config gives no `dt`."""

import math

from jhmc.model.parameters import Model

SUBSTEPS = 16  # seeing an inexact scheme at its own step biases σ and ρ


def substeps(scheme: str, model: Model, every: float) -> int:
    """A stored run is found by its dt, so a change here orphans the runs that left it out."""
    if scheme == "chi2":
        return _for_the_area(model, every)
    if scheme == "qe":  # its Y is inexact too
        return 2 * _for_the_area(model, every) + _for_the_trapezoid(model, every)
    return SUBSTEPS


def _for_the_area(m: Model, every: float) -> int:
    return 1 + math.ceil(_steps_needed(m, every))


def _steps_needed(m: Model, every: float) -> float:
    """A price step knows ∫Y only from the step's ends.

    The numbers are about the least that pass benchmarks/schemes.py and benchmarks/substeps.py.
    """
    bends = 8 * max(m.kappa, m.sigma / 2) * every
    # Near 0, Y moves by its own size in any step. Below F = 0.01 it is there nearly all the time.
    dips = 6.5 * math.sqrt(m.kappa * every) / max(m.feller_ratio, 0.01) ** 0.75
    return bends + dips


def _for_the_trapezoid(m: Model, every: float) -> int:
    """While Y relaxes, it moves the log price by lever·(κh)²/12 sd. This holds that to 0.002."""
    y0 = m.theta if isinstance(m.y0, str) else m.y0
    lever = abs(m.rho * (y0 - m.theta)) / m.sigma * math.sqrt(m.kappa / max(y0, m.theta))
    return int(m.kappa * every * math.sqrt(lever / 12 / 0.002))


def exact_enough(model: Model, every: float, dt: float) -> bool:
    """Whether rows of `chi2` with that step are as good as those that the default step gives."""
    # The default is never under two steps, but rows that are very close together need only one.
    return round(every / dt) >= _for_the_area(model, every) or _steps_needed(model, every) <= 1 / 8
