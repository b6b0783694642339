"""How many steps a scheme takes between two observations, where a config gives no `dt`."""

import math

from jhmc.model.parameters import Model

SUBSTEPS = 16  # seeing an inexact scheme at its own step biases σ and ρ


def substeps(scheme: str, model: Model, every: float) -> int:
    """A stored run is found by its dt, so a change here orphans the runs that left it out."""
    if scheme not in ("chi2", "qe"):
        return SUBSTEPS
    m, F = model, max(model.feller_ratio, 0.01)
    # What is inexact is ∫Y within a step. The factors come from benchmarks/schemes.py.
    bends = 8 * max(m.kappa, m.sigma / 2) * every
    dips = 2 * math.sqrt(m.kappa * every) / F  # near 0, Y moves by its own size in any step
    if scheme == "chi2":
        return 1 + math.ceil(bends + dips)
    # qe's Y is inexact too. And while Y relaxes, its trapezoid moves the log price by
    # lever·(κh)²/12 standard deviations, which this holds under 0.002.
    y0 = m.theta if isinstance(m.y0, str) else m.y0
    lever = abs(m.rho * (y0 - m.theta)) / m.sigma * math.sqrt(m.kappa / max(y0, m.theta))
    return 2 * (1 + math.ceil(bends + dips)) + int(m.kappa * every * math.sqrt(lever / 0.024))
