"""A law with infinitely many small jumps."""

import math
from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from jhmc.model.fields import Number
from jhmc.model.jumps.law import JumpLaw
from jhmc.model.statistics import Array


class TemperedStable(JumpLaw):
    """J has the Lévy density c·exp(−decay·|x|)/|x|^(1+index), with a c and a decay for each side.

    Index 0 is variance gamma; from 1 on, the variation is infinite. Jumps with
    |e^J − 1| ≤ `cutoff`, less their compensator, are nearly a Brownian motion (Asmussen and
    Rosiński, 2001), and L has one of their variance in their place. `gamma` is γ of (1.4).
    """

    law: Literal["tempered_stable"] = "tempered_stable"
    index: Annotated[Number, Field(ge=0, lt=2)]
    c_up: Annotated[Number, Field(ge=0)]
    c_down: Annotated[Number, Field(ge=0)]
    decay_up: Annotated[Number, Field(ge=1e-3, le=1e6)]
    decay_down: Annotated[Number, Field(ge=1e-3, le=1e6)]
    cutoff: Annotated[Number, Field(ge=1e-12, lt=1)] = 1e-3
    gamma: Number = 0.0

    def _sides(self) -> list["_Side"]:
        return [
            _Side(1, self.c_up, self.decay_up, self.index, self.cutoff),
            _Side(-1, self.c_down, self.decay_down, self.index, self.cutoff),
        ]

    def draw(self, rng: np.random.Generator, duration: float) -> Array:
        return np.concatenate([side.draw(rng, duration) for side in self._sides()])

    def rate(self) -> float:
        return sum(side.near + side.far for side in self._sides())

    @cache  # noqa: B019
    def power_rates(self) -> tuple[float, ...]:
        powers: list[Callable[[Array], Array]] = [np.ones_like, np.positive, np.square]
        return tuple(
            sum(side.integral(power, side.least, side.most) for side in self._sides())
            for power in powers
        )

    @cache  # noqa: B019  (laws are small and frozen)
    def drift(self) -> float:
        """γ − ∫z m(dz) over cutoff < |z| ≤ 1. Upward, z = 1 is J = log 2."""
        up, down = self._sides()
        upward = up.integral(np.expm1, up.least, math.log(2))
        return self.gamma - upward - down.integral(np.expm1, down.least, down.most)

    @cache  # noqa: B019
    def brownian_variance(self) -> float:
        total = 0.0
        for side in self._sides():
            tiny = side.least * 1e-9  # below it, z² times the density is c·x^(1−index)
            total += side.c * tiny ** (2 - self.index) / (2 - self.index)
            total += side.integral(lambda J: np.expm1(J) ** 2, tiny, side.least)
        return total

    def mean_growth(self) -> float | None:
        """γ + ∫z m(dz) over z > 1, since the smaller jumps are compensated."""
        if not self.c_up:
            return self.gamma
        if self.decay_up <= 1:
            return None
        # z = e^J(1 − e^−J), and e^J only lowers the decay by 1. So nothing overflows.
        tilted = _Side(1, self.c_up, self.decay_up - 1, self.index, self.cutoff)
        low, high = math.log(2), math.log(2) + tilted.most
        return self.gamma + tilted.integral(lambda J: -np.expm1(-J), low, high)


class _Side:
    """The upward or downward half of a tempered stable law, drawn by thinning.

    The density lies under a power law up to the knee, and under an exponential beyond it.
    """

    def __init__(self, sign: int, c: float, decay: float, index: float, cutoff: float) -> None:
        self.sign, self.c, self.decay, self.index = sign, c, decay, index
        self.least = a = abs(math.log1p(sign * cutoff))
        self.most = a + 50 / decay  # beyond it, the density is under e^−50 of that at the cutoff
        self.knee = b = max(a, 1 / decay)
        span = math.log(b / a)
        self.power_mass = -math.expm1(-index * span) / index if index else span
        self.near = c * math.exp(-decay * a) * a**-index * self.power_mass
        self.far = c * math.exp(-decay * b) * b ** (-1 - index) / decay

    def draw(self, rng: np.random.Generator, duration: float) -> Array:
        u = self.power_mass * rng.random(rng.poisson(self.near * duration))
        x = self.least * np.exp(-np.log1p(-self.index * u) / self.index if self.index else u)
        x = x[rng.random(x.size) < np.exp(-self.decay * (x - self.least))]
        y = self.knee + rng.standard_exponential(rng.poisson(self.far * duration)) / self.decay
        y = y[rng.random(y.size) < (self.knee / y) ** (1 + self.index)]
        return self.sign * np.concatenate([x, y])

    def integral(self, f: Callable[[Array], Array], low: float, high: float) -> float:
        """f(J) times the Lévy density, over low < |J| < high, by Gauss–Legendre in log|J|."""
        nodes, weights = np.polynomial.legendre.leggauss(200)
        half = math.log(high / low) / 2
        x = low * np.exp(half * (nodes + 1))
        density = self.c * np.exp(-self.decay * x) * x**-self.index
        return float(half * weights @ (f(self.sign * x) * density))
