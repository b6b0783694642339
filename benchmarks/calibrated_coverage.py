"""Check the calibrated intervals, estimates and test against Wald's. Exits with 1 on a miss.

    python -m benchmarks.calibrated_coverage [--grid range|random|corner|beyond] [--paths N]
                                             [--level L] [--rho R ...] [--every]

`range` crosses the values below, and `random` draws 200 models from between them. `corner` looks
closely at the hardest part, a short horizon with ρ = 0. `beyond` leaves the range in every
direction, to show where the calibration stops holding. A row gives the least and the most over
its models, in percent. `--every` adds a row for each model.
"""

import argparse
import sys
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

import jhmc
from jhmc.estimators.calibrated.inference import boundary_p_value, ends_and_estimates
from jhmc.model.statistics import Statistics
from jhmc.sampling.gridfree.sampler import BLOCK, GridFree
from jhmc.sampling.integrals import from_gridfree
from jhmc.sampling.streams import Role, starts, stream
from jhmc.theory.intervals import wald_intervals
from jhmc.theory.mle import mle

THETA, KAPPA = 2.0, 0.5
RHOS = (-0.9, 0.0, 0.5)
RATIOS = (1, 1.3, 2, 8, 50)
LENGTHS = (2, 5, 20, 150)
STARTS = (0.1, 0.5, 1, 1.2, 2, 5, "stationary")
# The targets at the level 0.95, in percent.
BOUNDS = {"cover": (94, 96), "tail": (1.7, 3.3), "below": (48, 52), "size": (4.3, 5.7)}
COLUMNS = [f"{name} {kind}" for name in "θκ" for kind in ("cover", "tail", "below")]


class Case(NamedTuple):
    F: float
    kappa_T: float
    rho: float
    start: float | str  # y0/θ

    def __str__(self):
        start = self.start if isinstance(self.start, str) else f"{self.start:.3g}"
        return f"F = {self.F:.3g}, κT = {self.kappa_T:.3g}, ρ = {self.rho:g}, y0/θ = {start}"

    @property
    def model(self):
        y0 = self.start if isinstance(self.start, str) else self.start * THETA
        return jhmc.Model(
            theta=THETA, kappa=KAPPA, mu=0.1, feller_ratio=self.F, rho=self.rho, y0=y0
        )

    def draw(self, paths, seed):
        """With the sampler's default steps and independent draws, unlike the tables."""
        model, T = self.model, self.kappa_T / KAPPA
        sampler, blocks = GridFree(model, [T]), []
        for k in range(-(-paths // BLOCK)):
            Y_0 = starts(model, seed, range(k, k + 1), BLOCK)
            drawn = sampler.draw(stream(seed, Role.W, k), Y_0)
            rows = from_gridfree(drawn, model, Y_0, [T], seed, k)[0]
            blocks.append([*rows, np.broadcast_to(Y_0, BLOCK)])
        return Statistics(T, *np.concatenate(blocks, axis=1)[:, :paths])


def rates(low, estimate, high):
    """Percentages by column. A tail has two: of intervals below the truth, and above it."""
    found = {}
    for k, (name, truth) in enumerate([("θ", THETA), ("κ", KAPPA)]):
        found[f"{name} cover"] = [100 * np.mean((low[k] <= truth) & (truth <= high[k]))]
        found[f"{name} tail"] = [100 * np.mean(high[k] < truth), 100 * np.mean(low[k] > truth)]
        found[f"{name} below"] = [100 * np.mean(estimate[k] < truth)]
    return found


def measure(case, paths, seed, level=0.95):
    """The calibrated rates, and Wald's on the same paths."""
    s, model = case.draw(paths, seed), case.model
    ours = rates(*ends_and_estimates(s, model, level))
    if case.F == 1:
        ours["size"] = [100 * np.mean(boundary_p_value(s, model) < 1 - level)]
    low, high = wald_intervals(s, model, level)
    return ours, rates(low, mle(s, model), high)


def misses(found):
    """The columns that are out of bounds."""
    bounds = {column: BOUNDS[column.split()[-1]] for column in found}
    return [c for c, (a, b) in bounds.items() if not all(a <= x <= b for x in found[c])]


def grid(name, rhos):
    """Each row's label and models."""
    if name == "range":
        return {
            f"κT = {length}": [Case(F, length, *rest) for F, *rest in product(RATIOS, rhos, STARTS)]
            for length in LENGTHS
        }
    if name == "random":
        rng, rows = np.random.default_rng(1), defaultdict(list)
        for k in range(200):
            F, length, start = np.exp(rng.uniform(np.log([1, 2, 0.1]), np.log([50, 150, 5])))
            rho = float(rng.choice([-0.9, -0.7, -0.4, 0.1, 0.25, 0.9]))
            case = Case(1 if k % 4 == 0 else F, length, rho, "stationary" if k % 5 == 0 else start)
            rows["κT < 5" if length < 5 else "κT ≥ 5"].append(case)
        return dict(sorted(rows.items()))

    def cases(F=(1, 2, 50), kappa_T=(2, 5, 150), rho=(0.0,), start=(0.1, 1, 2, "stationary")):
        return [Case(*values) for values in product(F, kappa_T, rho, start)]

    if name == "corner":
        close = {"F": (1.5, 3, 6, 12, 25, 50), "start": (0.3, 0.5, 0.7, 1, 1.4, 2, 3)}
        return {f"κT = {length}": cases(kappa_T=[length], **close) for length in (2, 2.5, 3)}
    return {
        **{f"κT = {length:g}": cases(kappa_T=[length]) for length in (0.05, 0.3, 1, 1.5, 1e3, 1e6)},
        "F = 1,000 and 100,000": cases(F=(1e3, 1e5)),
        "y0/θ = 0.001 and 50": cases(start=(1e-3, 50)),
        "ρ = −0.99": cases(rho=[-0.99]),
        **{f"y0/θ = {start}": cases(kappa_T=(2, 5, 20), start=[start]) for start in (8, 15)},
    }


def _row(label, results):
    def span(side, column):
        values = [x for result in results for x in result[side].get(column, [])]
        return f"{min(values):.1f}–{max(values):.1f}" if values else ""

    cells = [span(0, c) for c in [*COLUMNS, "size"]] + [span(1, "θ cover"), span(1, "κ cover")]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--grid", choices=["range", "random", "corner", "beyond"], default="range")
    parser.add_argument("--paths", type=int, default=40_000)
    parser.add_argument("--level", type=float, default=0.95)
    parser.add_argument("--rho", type=float, nargs="+", default=RHOS, help="for `range`")
    parser.add_argument("--every", action="store_true")
    options = parser.parse_args()
    heads = ["Models", *COLUMNS, "Size", "θ, Wald", "κ, Wald"]
    print(f"| {' | '.join(heads)} |\n|---{'|--:' * (len(heads) - 1)}|")
    missed, wald_missed, count = [], 0, 0
    for label, cases in grid(options.grid, options.rho).items():
        results = []
        for case in cases:
            count += 1  # and each model has its own seed
            ours, wald = measure(case, options.paths, count, options.level)
            results.append((ours, wald))
            missed += [f"{case}: {column} {np.round(ours[column], 2)}" for column in misses(ours)]
            wald_missed += bool(misses(wald))
            if options.every:
                _row(case, results[-1:])
        _row(label, results)
    if options.grid == "beyond" or options.level != 0.95:
        return 0
    print(f"\nOf {count} models, Wald misses a bound in {wald_missed}.")
    print(f"Calibrated figures out of bounds: {len(missed)}", *missed, sep="\n")
    return 1 if missed or not wald_missed else 0


if __name__ == "__main__":
    sys.exit(main())
