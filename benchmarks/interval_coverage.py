"""Bias, spread and coverage of the estimators for discrete data, as a Markdown table.

python benchmarks/interval_coverage.py                     # every case but the 5-minute one
python benchmarks/interval_coverage.py price-5-minute      # 12 billion steps
"""

import argparse
import time
from collections.abc import Mapping
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.jumps import jump_law
from jhmc.model.parameters import PARAMETERS, Model
from jhmc.sampling.paths import observe
from jhmc.sampling.walk import Grid

NAMES = (*PARAMETERS, "feller_ratio")
MARKET = {"theta": 0.04, "kappa": 4, "mu": 0.08, "rho": -0.7, "feller_ratio": 2}
CRASHES = {"law": "normal", "intensity": 3, "mean": -0.04, "sd": 0.04}
OTHER = {"theta": 0.09, "kappa": 2, "mu": 0.03, "rho": -0.3, "feller_ratio": 1.5}
KOU = {"law": "kou", "intensity": 5, "p_up": 0.4, "mean_up": 0.05, "mean_down": 0.05}


class Case(NamedTuple):
    variance: bool  # whether it is observed
    model: Mapping[str, float] = MARKET
    jumps: Mapping[str, object] | None = CRASHES
    every: float = 1 / 252
    T: float = 20
    scheme: str = "implicit"


CASES = {
    "market": Case(True),
    "feller-1": Case(True, MARKET | {"feller_ratio": 1}),
    "feller-0.5": Case(True, MARKET | {"feller_ratio": 0.5}, scheme="chi2"),
    "other": Case(True, OTHER, KOU),
    "5-years": Case(True, T=5),
    "weekly": Case(True, every=1 / 52),
    "monthly-no-jumps": Case(True, jumps=None, every=1 / 12),
    "price-daily": Case(False),
    "price-feller-1": Case(False, MARKET | {"feller_ratio": 1}),
    "price-other": Case(False, OTHER, KOU),
    "price-kappa-25": Case(False, MARKET | {"kappa": 25}),
    "price-10-years": Case(False, T=10),
    "price-weekly": Case(False, every=1 / 52),
    "price-5-minute": Case(False, every=1 / (252 * 78)),
}


def row(name: str, case: Case, paths: int, seed: int) -> str:
    model = Model.model_validate(case.model)
    jumps = None if case.jumps is None else jump_law(case.jumps)
    engine = "numba" if find_spec("numba") else "numpy"
    grid = Grid(model, jumps, case.scheme, case.every / 16, seed, engine)
    series = ("Y", "log_S") if case.variance else ("log_S",)
    estimates, alarms, seconds = [], 0, 0.0
    for path in observe(grid, case.T, case.every, range(paths), series):
        start = time.process_time()
        result = fit(Observations(path["log_S"], path.get("Y"), case.every))
        seconds += time.process_time() - start
        estimates.append(result.estimates)
        alarms += bool(result.findings)
    cells = [name]
    for key in NAMES:
        given = [each[key] for each in estimates if key in each]
        if not given:
            cells.append("withheld")
            continue
        value, _, low, high = np.transpose(given)
        truth, withheld = getattr(model, key), 1 - len(given) / paths
        covered = np.mean((low < truth) & (truth < high))
        cell = f"{value.mean() - truth:+.2g} / {value.std():.2g} / {100 * covered:.1f}"
        cells.append(f"{cell} ({100 * withheld:.1f})" if withheld else cell)
    cells += [f"{100 * alarms / paths:.1f}", f"{1000 * seconds / paths:.2g}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--paths", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    print("Each cell: bias / sd / coverage % (withheld %)\n")
    print(f"| Case | {' | '.join(NAMES)} | With a finding, % | ms a fit |")
    print("|---" * (len(NAMES) + 3) + "|")
    for name in options.cases or [name for name in CASES if name != "price-5-minute"]:
        print(row(name, CASES[name], options.paths, options.seed), flush=True)


if __name__ == "__main__":
    main()
