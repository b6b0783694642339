"""Whether four times the default substeps move the bias of the estimators for discrete data.

Run: python -m benchmarks.substeps [PATHS [ROWS_A_YEAR...]]

Y is exact at any step, so both grids can share it, and the price's own noise too. Their estimates
then differ only by the coarser grid's error, which a hundred paths measure to about 0.01
sd. Each entry is the move in the bias over the estimate's sd, with its standard error.
"""

import sys

import numpy as np

import jhmc
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.parameters import PARAMETERS
from jhmc.sampling.grid import Grid
from jhmc.sampling.paths import observe
from jhmc.sampling.returns import BothEnds, both_ends
from jhmc.sampling.substeps import substeps

LIMIT = 0.03  # of an estimate's sd
HORIZONS = {252: 20, 52: 20, 12: 50, 1: 200}  # by the rows in a year
RATIOS = [0.02, 0.1, 0.5, 1, 2, 50]


def paired_paths(m, T, every, k, paths, finer=4):
    """Y at the rows, and the log price there from k substeps and from `finer` times as many."""
    h, rng = every / k / finer, np.random.default_rng(1)
    for path in observe(Grid(m, None, "chi2", h, 1, "numba"), T, h, range(paths), ["Y"]):
        Y = path["Y"]
        b, sd = rng.standard_normal(Y.size - 1), np.sqrt(Y[:-1] + Y[1:])
        shared = (b * sd).reshape(-1, finer).sum(1) / np.hypot.reduce(sd.reshape(-1, finer), 1)
        coarse = _log_price(m, Y[::finer], shared, h * finer)[::k]
        yield Y[:: k * finer], coarse, _log_price(m, Y, b, h)[:: k * finer]


def _log_price(m, Y, b, h):
    return np.append(0, both_ends(Y[:-1], None, Y[1:], None, b, BothEnds.bridge(m, h)).cumsum())


def estimates(log_price, Y, every):
    try:
        found = fit(Observations(log_price, Y, every), states=False).estimates
    except jhmc.InputError:
        found = {}
    return [found[name].value if name in found else np.nan for name in PARAMETERS]


def shifts(m, T, every, k, paths):
    """For each parameter, the move in its bias over its sd, and that move's standard error."""
    pairs = [
        [estimates(log_price, Y, every) for log_price in both]
        for Y, *both in paired_paths(m, T, every, k, paths)
    ]
    coarse, fine = np.ma.masked_invalid(pairs).transpose(1, 0, 2)
    moved = (coarse - fine) / fine.std(axis=0)
    return moved.mean(axis=0).filled(np.nan), (
        moved.std(axis=0) / moved.count(axis=0) ** 0.5
    ).filled(np.nan)


def main(paths=16, *frequencies):
    print(f"every      F  substeps {''.join(f'{name:>16}' for name in PARAMETERS)}")
    for frequency in frequencies or HORIZONS:
        every, T = 1 / frequency, HORIZONS[frequency]
        for F in RATIOS:
            kappa = 4 if every < 1 else 0.5  # yearly rows cannot show a faster one
            m = jhmc.Model(theta=0.04, kappa=kappa, mu=0.08, feller_ratio=F, rho=-0.7)
            k = substeps("chi2", m, every)
            moved, se = shifts(m, T, every, k, paths)
            cells = "".join(f"{x:+8.3f} ({e:.3f})" for x, e in zip(moved, se, strict=True))
            over = "  OVER" if (abs(moved) > LIMIT + 2 * se).any() else ""
            print(f"1/{frequency:<4}{F:6}{k:10} {cells}{over}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
