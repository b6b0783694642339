"""Default paths with jumps in the variance, against the model's transform and a published price.

Run: python -m benchmarks.variance_jumps
"""

import math

import numpy as np
from scipy import integrate

from jhmc.model.jumps import Normal
from jhmc.model.parameters import Model
from jhmc.sampling.grid import Grid
from jhmc.sampling.paths import batches_of_paths
from jhmc.sampling.substeps import substeps

JUMPS = Normal(intensity=3, mean=-0.03, sd=0.04, variance_mean=0.05, variance_slope=-0.4)
SPACINGS = [(1 / 252, 10), (1 / 12, 3), (1, 2)]  # and the number of rows

# Broadie and Kaya (2006): a call at the money, over one year.
RATE, CALL = 0.0319, 6.8619
BROADIE_KAYA = Model(theta=0.008, kappa=3.46, mu=RATE + 0.047, sigma=0.14, rho=-0.82, y0=0.007569)
THEIR_JUMPS = Normal(
    intensity=0.47, mean=math.log(0.9 * 1.019), sd=0.0001, variance_mean=0.05, variance_slope=-0.38
)


def transform(m, law, T, u, w):
    """E exp(u·log(S_T/S_0) + w·Y_T) for arrays u and w, by solving the Riccati equations.

    A stationary start is reached by solving them on, with u = 0, until B has died away.
    """

    def slopes(_, state, u):
        B = state[len(u) :]
        mean_shift = law.variance_mean * (B + u * (law.variance_slope or 0))
        jump = np.exp(u * law.mean + (u * law.sd) ** 2 / 2) / (1 - mean_shift) - 1
        of_A = m.mu * u + m.kappa * m.theta * B + law.intensity * jump
        of_B = (u * u - u) / 2 + (m.rho * m.sigma * u - m.kappa) * B + (m.sigma * B) ** 2 / 2
        return np.concatenate([of_A, of_B])

    def solved(state, duration, u):
        options = {"args": (u,), "rtol": 1e-10, "atol": 1e-12, "method": "DOP853"}
        return integrate.solve_ivp(slopes, (0, duration), state, **options).y[:, -1]

    u, w = np.broadcast_arrays(np.atleast_1d(u) + 0j, w + 0j)
    state = solved(np.concatenate([0 * u, w]), T, u)
    if m.stationary:
        return np.exp(solved(state, 40 / m.kappa, 0 * u)[: len(u)])
    return np.exp(state[: len(u)] + state[len(u) :] * m.y0)


def ends(m, law, T, dt, paths, scheme="chi2", seed=1):
    """Y_T and log(S_T/S_0)."""
    drawn = batches_of_paths(Grid(m, law, scheme, dt, seed, "numba"), T, T, range(paths))
    Y, log_S = np.concatenate([[b.variance[:, 1], b.log_price[:, 1]] for b in drawn], axis=1)
    return Y, log_S - math.log(m.s0)


def worst_error(m, law, T, Y, X):
    """Of the joint characteristic function at 12 points, in standard errors."""
    of_X, of_Y = np.array([0.5, 1, 2, 4]) / X.std(), np.array([0.3, 1, 3, 10]) / Y.mean()
    u = 1j * np.concatenate([of_X, 0 * of_Y, of_X[[1, 1, 2, 2]]])
    w = 1j * np.concatenate([0 * of_X, of_Y, of_Y[[0, 0, 1, 1]] * [1, -1, 1, -1]])
    errors = []
    for one_u, one_w, exact in zip(u, w, transform(m, law, T, u, w), strict=True):
        gap = np.exp(one_u * X + one_w * Y) - exact
        errors += [abs(part.mean()) / part.std() for part in (gap.real, gap.imag)]
    return max(errors) * len(X) ** 0.5


def market(F, y0):
    return Model(theta=0.04, kappa=4, mu=0.08, feller_ratio=F, rho=-0.7, y0=y0)


def default_error(m, every, rows, paths, law=JUMPS, seed=1):
    dt = every / substeps("chi2", m, every)
    return worst_error(m, law, every * rows, *ends(m, law, every * rows, dt, paths, seed=seed))


def call_by_transform():
    """By Lewis's integral, with the trapezoid rule, which converges geometrically here."""
    u = np.arange(0, 300, 0.1)
    heights = transform(BROADIE_KAYA, THEIR_JUMPS, 1, 0.5 + 1j * u, 0).real / (u * u + 0.25)
    return 100 * (1 - math.exp(-RATE) * np.trapezoid(heights, u) / math.pi)


def call_by_simulation(paths):
    """The price and its standard error, with the discounted share as a control variate."""
    _, X = ends(BROADIE_KAYA, THEIR_JUMPS, 1, 1 / substeps("chi2", BROADIE_KAYA, 1), paths)
    share = 100 * np.exp(X - RATE)
    payoff = np.maximum(share - 100 * math.exp(-RATE), 0) - 0.5 * (share - 100)
    return payoff.mean(), payoff.std() / paths**0.5


def main(paths=400_000):
    print(
        f"The worst error of 24, in standard errors at {paths:,} paths; rows a day, a month, a year"
    )
    for seed, (F, y0) in enumerate((F, y0) for F in (0.3, 3) for y0 in (0.04, "stationary")):
        errors = (default_error(market(F, y0), *rows, paths, seed=seed) for rows in SPACINGS)
        print(f"  F = {F:<4} y0 = {y0:<11}", *(f"{error:5.1f}" for error in errors), flush=True)
    price, se = call_by_simulation(10 * paths)
    print(f"Broadie and Kaya's call is {CALL}. The transform gives {call_by_transform():.4f},")
    print(f"and {10 * paths:,} paths give {price:.4f} ({se:.4f}).")


if __name__ == "__main__":
    main()
