"""Grid schemes for Y. To add one, write its step and constants here and list it in `SCHEMES`.

A step is plain arithmetic, so that numpy can call it on a batch and numba can compile it for
one path. It takes Y, √Y, a standard normal z, a gamma variate g and the scheme's constants c.
It returns the next Y, its root, and u = √Y·ΔW/√h.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from jhmc.model.parameters import Model

Real = Any  # a float, or an array of them
Constants = tuple[float, ...]
Move = tuple[Real, Real, Real]


@dataclass(frozen=True)
class Scheme:
    step: Callable[[Real, Real, Real, Real, Constants], Move]
    constants: Callable[[Model, float], Constants]
    refusal: Callable[[Model, float], str | None]  # why it is not valid here
    gamma_shape: Callable[[Model], float] | None = None  # of g, if the step uses it
    has_dw: bool = True  # False where u is only inferred from the move of Y


def implicit(y: Real, root: Real, z: Real, g: Real, c: Constants) -> Move:
    """Alfonsi's drift-implicit scheme, the recursion of Section 6."""
    a = c[0] * z + root
    x = (a + np.sqrt(a * a + c[1])) * c[2]
    return x * x, x, root * z


def _implicit_constants(m: Model, h: float) -> Constants:
    under_root = (1 + m.kappa * h / 2) * (2 * m.theta * m.kappa - m.sigma**2 / 2) * h
    return m.sigma / 2 * math.sqrt(h), under_root, 1 / (2 + m.kappa * h)


def truncated(y: Real, root: Real, z: Real, g: Real, c: Constants) -> Move:
    """Euler's scheme. The MLE needs 1/Y, so a path fails where truncation would begin."""
    u = root * z
    y_next = c[0] + c[1] * y + c[2] * u
    return y_next, np.sqrt(y_next), u


def symmetrized(y: Real, root: Real, z: Real, g: Real, c: Constants) -> Move:
    """Euler's scheme, reflected at 0."""
    u = root * z
    y_next = np.abs(c[0] + c[1] * y + c[2] * u)
    return y_next, np.sqrt(y_next), u


def _euler_constants(m: Model, h: float) -> Constants:
    return m.theta * m.kappa * h, 1 - m.kappa * h, m.sigma * math.sqrt(h)


def chi2(y: Real, root: Real, z: Real, g: Real, c: Constants) -> Move:
    """The exact transition: a noncentral χ² with 2F degrees of freedom, of which z has one."""
    a = c[0] * z + c[1] * root
    y_next = a * a + c[2] * g
    return y_next, np.sqrt(y_next), (y_next - c[3] - c[4] * y) * c[5]


def _chi2_constants(m: Model, h: float) -> Constants:
    decay, gone = math.exp(-m.kappa * h), -math.expm1(-m.kappa * h)
    s = m.sigma**2 * gone / (4 * m.kappa)
    # The surprise in Y, scaled so that u has variance Y to second order in h.
    to_u = (1 + m.kappa * h / 2) / (m.sigma * math.sqrt(h))
    return math.sqrt(s), math.sqrt(decay), 2 * s, m.theta * gone, decay, to_u


def _needs_feller(least: float, wording: str) -> Callable[[Model, float], str | None]:
    def refusal(m: Model, h: float) -> str | None:
        if m.feller_ratio >= least:
            return None
        return f"needs a Feller ratio {wording}, not {m.feller_ratio:.4g}; use symmetrized"

    return refusal


def _needs_stable_step(m: Model, h: float) -> str | None:
    return None if m.kappa * h < 2 else f"explodes unless dt < 2/kappa = {2 / m.kappa:.4g}"


SCHEMES = {
    "implicit": Scheme(implicit, _implicit_constants, _needs_feller(0.5 + 1e-12, "above 0.5")),
    "truncated": Scheme(truncated, _euler_constants, _needs_stable_step),
    "symmetrized": Scheme(symmetrized, _euler_constants, _needs_stable_step),
    "chi2": Scheme(
        chi2,
        _chi2_constants,
        _needs_feller(0.5 - 1e-12, "of at least 0.5"),
        gamma_shape=lambda m: max(m.feller_ratio - 0.5, 0.0),
        has_dw=False,
    ),
}


def closest_to_exact(m: Model) -> str:
    """The scheme to take where a user names none and Y may come near 0."""
    return "chi2" if m.feller_ratio >= 0.5 else "symmetrized"
