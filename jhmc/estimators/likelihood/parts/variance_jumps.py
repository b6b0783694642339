"""Jumps in the variance, at the times of the price's (Duffie, Pan and Singleton, 2000)."""

from typing import Any

import numpy as np

from jhmc.estimators.likelihood.maximiser.space import Coordinate, Parameters
from jhmc.estimators.likelihood.parts.jumps import Mixture
from jhmc.estimators.likelihood.parts.part import Part
from jhmc.model.statistics import Array

RISE = Coordinate("variance_jump_mean", "exp", 1.0, 1.5, -7, 6, may_be_zero=True, needs="intensity")
NO_VARIANCE_JUMPS = {RISE.name: 0.0}


class VarianceJumps(Part):
    """At each jump Y rises by an exponential amount with mean m. With m held at 0, it does not."""

    declared = (RISE,)

    def __init__(self, variance: float) -> None:
        self.coordinates = [RISE._replace(unit=2 * variance)]

    @staticmethod
    def size(p: Parameters) -> Any:
        return p.get(RISE.name, 0.0)

    def inflow(self, p: Parameters) -> Any:
        """What the jumps add to Y in a year."""
        return p.intensity * self.size(p)

    def widened(self, p: Parameters, h: float, jumps: Mixture, counts: Array) -> Mixture:
        """A jump comes halfway through its step, on average, and the rest of that is wilder."""
        added = counts * np.reshape(self.size(p), (-1, 1, 1)) * h / 2
        return jumps._replace(variance=jumps.variance + added)

    def leap(self, p: Parameters, h: float, x: Array) -> Array | None:
        """`Chain.leap` for each row, on the nodes x = √Y.

        An exponential has no memory, so what is in flight passes a cell with a chance of its own.
        What stops is shared between the cell's two nodes, so as to keep its mean.
        """
        if not np.all(self.size(p)):
            return None
        # A step with jumps may hold several, and they have faded a little by its end.
        rate, fading = p.intensity * h, p.kappa * h
        mean = self.size(p) * rate / np.expm1(-rate) * np.expm1(-fading) / fading
        spacing = x[:, 1:2] - x[:, :1]
        cells = spacing * (2 * x + spacing) / mean
        passing, stopping = np.exp(-cells), -np.expm1(-cells)
        rising = stopping / cells - passing
        return np.stack([stopping - rising, rising, passing], axis=1)
