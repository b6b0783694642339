"""One tail of a law, from its transform along the line Re u = tilt.

With a tilt below 0, and u = tilt + it,

    P(R < x) = −∫ Re(exp(K(u) − ux)/u) dt/π,    E(x − R)⁺ = ∫ Re(exp(K(u) − ux)/u²) dt/π

over t > 0. With a tilt above 0 they give −P(R > x) and E(R − x)⁺. A tilt that suits x makes the
integrand about as small as the answer, so a far tail keeps its digits.

Where the variance may be near 0, exp(K) fades only after thousands of turns of exp(−itx). So
exp(K) alone is approximated, by polynomials on panels, and those are integrated against the
oscillation exactly (Filon's method).
"""

import math

import numpy as np
from numpy.polynomial import legendre
from scipy.special import spherical_jn

from jhmc.errors import RunError
from jhmc.estimators.forecast.transform import Complex, Transform
from jhmc.model.statistics import Array

ORDERS = np.arange(20)
POINTS, _ = legendre.leggauss(len(ORDERS))
TO_COEFFICIENTS = np.linalg.inv(legendre.legvander(POINTS, ORDERS[-1])).T
TOLERANCE = 1e-11  # of each panel's integral, over Chernoff's bound on the tail
DOUBLINGS = 60  # of t, within which exp(K) has faded
MOST_PANELS = 5000


class Tail:
    def __init__(self, K: Transform, tilt: float) -> None:
        self.tilt = tilt
        self._log_height = float(K(np.array(tilt + 0j)).real)
        edges = abs(tilt) * np.append(0, 2.0 ** np.arange(-1, DOUBLINGS))
        # exp(K) may dip and recover, but without the jumps its size only falls.
        calm = K._replace(dynamics=K.dynamics._replace(intensity=0.0))
        log_size = calm(tilt + 1j * edges).real
        count = np.count_nonzero(log_size - log_size[0] > math.log(TOLERANCE))
        low, high = edges[:-1][:count], edges[1:][:count]

        panels: list[tuple[Array, Array, Complex]] = []
        while 0 < len(low) <= MOST_PANELS:
            centre, half = (low + high) / 2, (high - low) / 2
            u = tilt + 1j * (centre[:, None] + half[:, None] * POINTS)
            values = np.exp(K(u) - self._log_height) / u
            coefficients = np.stack([-values, values / u]) @ TO_COEFFICIENTS
            done = half * np.abs(coefficients[0, :, -2:]).sum(axis=1) < TOLERANCE
            panels.append((centre[done], half[done], coefficients[:, done].swapaxes(0, 1)))
            low, high = np.append(low[~done], centre[~done]), np.append(centre[~done], high[~done])
        if len(low):
            raise RunError("this model's forecast cannot be computed accurately; use `scenarios`")
        self._centre, self._half, self._coefficients = map(
            np.concatenate, zip(*panels, strict=True)
        )

    def at(self, x: float) -> tuple[float, float]:
        """The probability beyond x, and the mean of the distance by which R is beyond it."""
        # The integral of P_n(s)·exp(−iωs) over (−1, 1) is 2(−i)ⁿ·j_n(ω).
        direction = -1j if x > 0 else 1j
        moments = 2 * direction**ORDERS * spherical_jn(ORDERS, abs(x) * self._half[:, None])
        moments *= (self._half * np.exp(-1j * x * self._centre))[:, None]
        signed, excess = np.einsum("pkn,pn->k", self._coefficients, moments).real
        bound = math.exp(self._log_height - self.tilt * x) / math.pi
        return bound * (signed if self.tilt < 0 else -signed), bound * excess
