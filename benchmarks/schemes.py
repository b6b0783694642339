"""The schemes against the model's closed forms.

Run: python -m benchmarks.schemes defaults [SCHEME...]   each one's own substeps, at 200,000 paths
     python -m benchmarks.schemes steps                  the error in a call's price as dt falls
"""

import sys

import numpy as np

from benchmarks.closed_forms import call, characteristic, law_of_y
from jhmc.model.parameters import Model
from jhmc.sampling.grid import Grid
from jhmc.sampling.paths import observe
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.substeps import substeps

ANDERSEN = Model(theta=0.04, kappa=0.5, mu=0, sigma=1, rho=-0.9)
MARKET = Model(theta=0.04, kappa=4, mu=0, sigma=0.5, rho=-0.7)
RATIOS = [0.02, 0.1, 0.5, 1, 2, 10, 50]
SPACINGS = [
    (1 / 252, 10),
    (1 / 52, 4),
    (1 / 12, 3),
    (1, 2),
]  # few rows, so that no error averages out


def ends(m, scheme, T, dt, paths, seed=1, engine="numba"):
    """Y_T and log(S_T/S_0)."""
    seen = observe(Grid(m, None, scheme, dt, seed, engine), T, T, range(paths))
    Y, log_S = np.array([(path["Y"][1], path["log_S"][1]) for path in seen]).T
    return Y, log_S - np.log(m.s0)


def price_error(m, T, Y, X):
    """The worst error of the characteristic function, in standard errors.

    At a low Feller ratio the law has a sharp peak and long tails, so u is scaled to each.
    """
    scales = (m.theta * T) ** 0.5, np.ptp(np.quantile(X, [0.25, 0.75]))
    points = [(k / scale, 0) for scale in scales for k in (0.5, 1, 2, 4)]
    errors = []
    for u, v in [*points, (1 / scales[0], 1 / m.theta), (1 / scales[0], -1 / m.theta)]:
        gap = np.exp(1j * (u * X + v * Y)) - characteristic(m, T, u, v)
        errors += [abs(part.mean()) / part.std() for part in (gap.real, gap.imag)]
    return np.max(errors) * len(X) ** 0.5


def variance_error(m, T, Y):
    """The worst error of the distribution function of Y_T, in standard errors."""
    p = np.array([0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99])
    gaps = law_of_y(m, T).cdf(np.quantile(Y, p)) - p
    return np.max(abs(gaps) / np.sqrt(p * (1 - p) / len(Y)))


def call_error(m, scheme, T, dt, paths):
    """The error of E(S_T − S_0)⁺ and its standard error."""
    _, X = ends(m, scheme, T, dt, paths)
    payoff = m.s0 * np.maximum(np.expm1(X), 0)
    return payoff.mean() - call(m, T), payoff.std() / paths**0.5


def defaults(*schemes, paths=200_000):
    for scheme in schemes or ("chi2", "symmetrized"):
        print(f"{scheme}: substeps, and the worst errors of log S_T and Y_T in standard errors")
        print("F       " + "".join(f"{F:>19}" for F in RATIOS))
        for row, (every, rows) in enumerate(SPACINGS):
            cells, T = [], every * rows
            for column, F in enumerate(RATIOS):
                m = Model(theta=0.04, kappa=4, mu=0.08, feller_ratio=F, rho=-0.7)
                k = substeps(scheme, m, every)
                Y, X = ends(m, scheme, T, every / k, paths, seed=10 * row + column)
                cells.append(f"{k:6}{price_error(m, T, Y, X):6.1f}{variance_error(m, T, Y):7.1f}")
            print(f"1/{1 / every:<6.0f}" + "".join(cells), flush=True)
        dt = 1 / substeps(scheme, ANDERSEN, 1)
        error, se = call_error(ANDERSEN, scheme, 10, dt, paths)
        print(f"Andersen's case, {call(ANDERSEN, 10):.4f}: off by {error:+.3f} ({se:.3f})")


def steps(paths=1_000_000):
    for m, T, counts in [(MARKET, 1, (4, 8, 16, 32, 64)), (ANDERSEN, 10, (1, 2, 4, 8, 16))]:
        print(f"F = {m.feller_ratio:.3g}: the error in {call(m, T):.4f}, at dt = 1/{counts}")
        for scheme in SCHEMES:  # `truncated` loses paths, so it has no price
            if scheme != "truncated" and not SCHEMES[scheme].refusal(m, 1 / counts[0]):
                errors = (call_error(m, scheme, T, 1 / n, paths) for n in counts)
                print(f"  {scheme:<12}", *(f"{e:+8.3f} ({se:.3f})" for e, se in errors), flush=True)


if __name__ == "__main__":
    {"defaults": defaults, "steps": steps}[sys.argv[1]](*sys.argv[2:])
