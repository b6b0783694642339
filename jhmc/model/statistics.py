"""The sufficient statistics of a path: what samplers return and estimators read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jhmc.errors import InputError
from jhmc.model.parameters import Known, Model

Array = NDArray[np.floating[Any]]

STATISTICS = ("Y_T", "I1", "I2", "I3", "I4", "I5")


@dataclass(frozen=True)
class Statistics:
    """Section 6's integrals over [0, T], with one entry for each path."""

    T: float
    Y_T: Array
    I1: Array  # ∫Y du
    I2: Array  # ∫du/Y
    I3: Array  # ∫dY/Y
    I4: Array  # ∫(dS − S dL)/S
    I5: Array  # ∫(dS − S dL)/(YS)
    Y_0: Array | None = None  # only from a stationary start

    def start(self, known: Model | Known) -> Array | float:
        """Y at time 0."""
        if self.Y_0 is not None:
            return self.Y_0
        if isinstance(known.y0, str):
            raise InputError("from a stationary start, give each path's Y_0 in its Statistics")
        return known.y0

    @property
    def D(self) -> Array:
        """I1 − T²/I2, which is positive unless Y is constant (Cauchy–Schwarz)."""
        return self.I1 - self.T**2 / self.I2


def ito_i3(sigma: float, Y_0: Array | float, Y_T: Array, I2: Array) -> Array:
    """∫dY/Y by Itô's formula (3.13)."""
    return np.log(Y_T / Y_0) + sigma**2 / 2 * I2
