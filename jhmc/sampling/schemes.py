"""Grid schemes. To add one, write its constants, step and recipe here, and list it in `SCHEMES`.

A step is plain arithmetic with no `if`, so that numpy can call it on a batch and numba can compile
it for one path. It takes Y, √Y, its recipe's variates and its constants, and gives the next Y and
√Y. No variate's law depends on Y, so all are drawn ahead.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.sampling.arithmetic import LEAST_Y, Real, exp
from jhmc.sampling.returns import BothEnds, LeftPoint, both_ends, left_point
from jhmc.sampling.streams import Role, Variate

NextY = tuple[Real, Real]  # Y and √Y at a step's end

_Z = Variate(Role.W, "standard_normal")
_E = Variate(Role.EXPONENTIAL, "standard_exponential")


class Recipe(NamedTuple):
    """A scheme for one model and step."""

    step: Callable[[Real, Real, Real, Any], NextY]
    constants: tuple[float, ...]
    variates: tuple[Variate, ...]  # the first is the normal that drives Y
    log_return: Callable[[Real, Real, Real, Real, Real, Any], Real]
    return_constants: LeftPoint | BothEnds


class Scheme(NamedTuple):
    recipe: Callable[[Model, float], Recipe]
    refusal: Callable[[Model, float], str | None] = lambda m, h: None  # why it is not valid here
    # Whether the first variate is ΔW/√h. If it is not, the step must have the exact `Moments`,
    # since the control variates then rest on those.
    has_dw: bool = True


class Implicit(NamedTuple):
    with_z: float
    under_root: float
    shrink: float


def implicit(y: Real, root: Real, drawn: Real, c: Implicit) -> NextY:
    """Alfonsi's drift-implicit scheme, the recursion of Section 6."""
    a = c.with_z * drawn[0] + root
    x = (a + np.sqrt(a * a + c.under_root)) * c.shrink
    return x * x, x


def _implicit(m: Model, h: float) -> Recipe:
    under_root = (1 + m.kappa * h / 2) * (2 * m.theta * m.kappa - m.sigma**2 / 2) * h
    c = Implicit(m.sigma / 2 * math.sqrt(h), under_root, 1 / (2 + m.kappa * h))
    return Recipe(implicit, c, (_Z,), left_point, LeftPoint.of(m, h))


def _needs_feller(m: Model, h: float) -> str | None:
    if m.feller_ratio >= 0.5 + 1e-12:
        return None
    return (
        f"needs a Feller ratio above 0.5, not {m.feller_ratio:.4g}; "
        "use chi2, which is exact at any ratio"
    )


class Euler(NamedTuple):
    inflow: float
    decay: float
    with_z: float


def truncated(y: Real, root: Real, drawn: Real, c: Euler) -> NextY:
    """Euler's scheme. The MLE needs 1/Y, so a path fails where truncation would begin."""
    y_next = c.inflow + c.decay * y + c.with_z * (root * drawn[0])
    return y_next, np.sqrt(y_next)


def symmetrized(y: Real, root: Real, drawn: Real, c: Euler) -> NextY:
    """Euler's scheme, reflected at 0."""
    y_next = np.abs(c.inflow + c.decay * y + c.with_z * (root * drawn[0]))
    return y_next, np.sqrt(y_next)


def _euler(step: Callable[..., NextY], m: Model, h: float) -> Recipe:
    c = Euler(m.theta * m.kappa * h, 1 - m.kappa * h, m.sigma * math.sqrt(h))
    return Recipe(step, c, (_Z,), left_point, LeftPoint.of(m, h))


def _needs_stable_step(m: Model, h: float) -> str | None:
    return None if m.kappa * h < 2 else f"explodes unless dt < 2/kappa = {2 / m.kappa:.4g}"


class Chi2(NamedTuple):
    """Y′ = s·χ²(2F, λ), where s = σ²(1 − e^−κh)/(4κ) and λ = Y·e^−κh/s."""

    root_s: float
    twice_s: float
    decay: float
    root_decay: float
    per_feller: float


def chi2(y: Real, root: Real, drawn: Real, c: Chi2) -> NextY:
    """For F ≥ 1/2: χ²(2F, λ) = (Z + √λ)² + 2G, where G is gamma with the shape F − 1/2."""
    a = c.root_s * drawn[0] + c.root_decay * root
    y_next = a * a + c.twice_s * drawn[1]
    return y_next, np.sqrt(y_next)


def chi2_low(y: Real, root: Real, drawn: Real, c: Chi2) -> NextY:
    """For any F: χ²(2F, λ) = 2G + [λ > 2E]·((Z + √(λ − 2E))² + Z′²), where G has the shape F.

    The usual recipe adds twice a Poisson number of mean λ/2 to the degrees of freedom. Here E is
    that Poisson process's first arrival, and the arrivals after it make a χ²(2, λ − 2E).
    """
    gamma = drawn[3] * exp(-c.per_feller * drawn[4])  # quicker than a shape under 1
    remains = chi2_of_no_freedom(c.decay * y, c.root_s, c.twice_s, drawn)
    y_next = np.maximum(c.twice_s * gamma + remains, LEAST_Y)
    return y_next, np.sqrt(y_next)


def chi2_of_no_freedom(mean: Real, root_s: Real, twice_s: Real, drawn: Real) -> Real:
    """s·χ²(0, mean/s), from the normals Z and Z′ and the exponential E."""
    z, other_z, arrival = drawn[0], drawn[1], drawn[2]
    left = mean - twice_s * arrival
    a, b = root_s * z + np.sqrt(np.maximum(left, 0.0)), root_s * other_z
    return (left > 0) * (a * a + b * b)


def _chi2(m: Model, h: float) -> Recipe:
    F, decay, gone = m.feller_ratio, math.exp(-m.kappa * h), -math.expm1(-m.kappa * h)
    s = m.sigma**2 * gone / (4 * m.kappa)
    c = Chi2(math.sqrt(s), 2 * s, decay, math.sqrt(decay), 1 / F)
    if F >= 0.5 - 1e-12:
        gamma = Variate(Role.CHI2, "standard_gamma", (max(F - 0.5, 0.0),))
        return Recipe(chi2, c, (_Z, gamma), both_ends, BothEnds.bridge(m, h))
    variates = (
        _Z,
        Variate(Role.OTHER_NORMAL, "standard_normal"),
        _E,
        Variate(Role.CHI2, "standard_gamma", (F + 1,)),
        Variate(Role.UNIFORM, "standard_exponential"),  # −log U
    )
    return Recipe(chi2_low, c, variates, both_ends, BothEnds.bridge(m, h))


class Moments(NamedTuple):
    """Given Y, the next Y has the mean inflow + decay·Y, and the variance least + slope·Y."""

    inflow: float
    decay: float
    least: float
    slope: float

    @classmethod
    def of(cls, m: Model, h: float) -> "Moments":
        decay, gone = math.exp(-m.kappa * h), -math.expm1(-m.kappa * h)
        spread = m.sigma**2 * gone / m.kappa
        return cls(m.theta * gone, decay, spread * m.theta * gone / 2, spread * decay)


def qe(y: Real, root: Real, drawn: Real, c: Moments) -> NextY:
    """Andersen's scheme, which matches both moments: by a squared normal up to ψ = 3/2.

    Beyond that, Y′ is exponential with probability 2/(ψ + 1), and otherwise 0.
    """
    mean = c.inflow + c.decay * y
    psi = (c.least + c.slope * y) / (mean * mean)
    # His a(b + Z)², in a form that holds as ψ tends to 0: a·b² is mean·central.
    central = np.sqrt(1.0 - 0.5 * np.minimum(psi, 1.5))
    a = np.sqrt(central) + np.sqrt(1.0 - central) * drawn[0]
    stretch = 0.5 * (psi + 1.0)
    exponential = (drawn[1] * stretch < 1.0) * stretch * drawn[2]
    y_next = mean * ((psi <= 1.5) * (a * a) + (psi > 1.5) * exponential)
    return y_next, np.sqrt(y_next)


def _qe(m: Model, h: float) -> Recipe:
    variates = _Z, Variate(Role.UNIFORM, "random"), _E
    return Recipe(qe, Moments.of(m, h), variates, both_ends, BothEnds.trapezoid(m, h))


SCHEMES = {
    "implicit": Scheme(_implicit, _needs_feller),
    "truncated": Scheme(partial(_euler, truncated), _needs_stable_step),
    "symmetrized": Scheme(partial(_euler, symmetrized), _needs_stable_step),
    "chi2": Scheme(_chi2, has_dw=False),
    "qe": Scheme(_qe, has_dw=False),
}
