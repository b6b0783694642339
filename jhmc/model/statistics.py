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
    """The integrals over [0, T] that the MLE needs of a path, from Section 6 of the paper.

    This is what an estimator sees with `observe: brownian` or `prices`. Each array has an entry for
    each of many paths. On a grid, the integrals are sums.

    Attributes:
        T: The horizon.
        Y_T: The variance at the horizon.
        I1: ∫Y du.
        I2: ∫du/Y.
        I3: ∫dY/Y.
        I4: ∫(dS − S dL)/S, which is the sum of the returns less their jumps.
        I5: ∫(dS − S dL)/(YS).
        Y_0: Each path's first variance, from a stationary start. Otherwise None.
    """

    T: float
    Y_T: Array
    I1: Array
    I2: Array
    I3: Array
    I4: Array
    I5: Array
    Y_0: Array | None = None

    def start(self, known: Model | Known) -> Array | float:
        """The variance at time 0.

        Args:
            known: What gives `y0`, unless the paths have their own.

        Returns:
            One number, or an array of each path's own.
        """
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
