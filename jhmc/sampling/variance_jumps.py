"""Jumps in the variance, drawn exactly and apart from the path.

The model is affine. So a jump of size ξ starts an independent copy of it, with θ = μ = 0 and
Y_0 = ξ, whose variance and log return add to the path's. The copy is drawn up to the end of the
jump's step, and from there on the scheme carries the sum.
"""

from typing import NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling.arithmetic import Real
from jhmc.sampling.returns import BothEnds, both_ends
from jhmc.sampling.schemes import chi2_of_no_freedom


class VarianceJumps(NamedTuple):
    """At each of the price's jumps Y rises by an exponential ξ, and J gains slope·ξ."""

    intensity: float
    mean: float  # of ξ
    slope: float


class Leaps(NamedTuple):
    """Some jumps of the variance, and what each has added by the end of its step."""

    size: Array  # ξ
    variance: Array
    log_return: Array  # without the price's own jump
    area: Array  # to ∫Y du


def leaps(rng: np.random.Generator, m: Model, mean: float, h: float, count: int) -> Leaps:
    """So many jumps with that mean size, each at a uniform time within a step of length h."""
    size = mean * rng.standard_exponential(count)
    u = h * (1 - rng.random(count))  # from the jump to the step's end
    twice_s = m.sigma**2 * -np.expm1(-m.kappa * u) / (2 * m.kappa)
    variance = _remains(rng, size * np.exp(-m.kappa * u), twice_s)
    x = m.kappa * u / 2
    c = BothEnds.weighted(m.model_copy(update={"theta": 0.0, "mu": 0.0}), u, np.tanh(x) / x)
    log_return = both_ends(size, None, variance, None, rng.standard_normal(count), c)
    return Leaps(size, variance, log_return, c.area(1, size, variance))


def past_leaps(rng: np.random.Generator, m: Model, law: VarianceJumps, paths: int) -> Array:
    """What is left at time 0 of all earlier jumps. With the gamma law, it is Y's stationary law.

    Let a < b be the mean jump and σ²/(2κ), in either order. Its transform E e^wY is
    ((1 − aw)/(1 − bw))^r, with r = λ·mean/(κ(b − a)). That is the transform of (a/2)·χ²(0, 2X/a),
    where X is gamma with the shape r and the scale b − a.
    """
    a, b = sorted((law.mean, m.sigma**2 / (2 * m.kappa)))
    gap = max(b - a, 1e-12 * b)  # where they meet, X is constant
    shape = law.intensity * law.mean / (m.kappa * gap)
    return _remains(rng, rng.gamma(shape, gap, paths), a)


def _remains(rng: np.random.Generator, mean: Array, twice_s: Real) -> Array:
    drawn = *rng.standard_normal((2, mean.size)), rng.standard_exponential(mean.size)
    return chi2_of_no_freedom(mean, np.sqrt(twice_s / 2), twice_s, drawn)
