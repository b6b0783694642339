"""Check the grid-free sampler over a wide range of parameters. Exits with 1 if a case fails.

    python -m benchmarks.gridfree_accuracy [--paths N] [--only TEXT] [--speed]

With the default steps, at every horizon, the joint Laplace transform must be within 4.5 standard
errors of its closed form. D and each estimate must be within a Kolmogorov distance of 0.003 (at
a million paths) of a run with at least four times the steps. A grid at the boundary must fail.
"""

import argparse
import math
import sys
import time
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from benchmarks.laplace import log_laplace, worst_laplace_error
from jhmc.model.parameters import Model
from jhmc.model.statistics import Array, Statistics
from jhmc.sampling.gridfree.sampler import BLOCK, GridFree, sample_gridfree
from jhmc.sampling.gridfree.steps import choose_steps
from jhmc.sampling.integrals import from_gridfree
from jhmc.sampling.streams import Role, starts, stream
from jhmc.theory.mle import mle

MAX_STANDARD_ERRORS = 4.5
SIZES = {
    "paper": {"theta": 2, "kappa": 0.5, "mu": 1 - math.sqrt(math.e), "rho": 0.5},
    "market": {"theta": 0.04, "kappa": 3, "mu": 0.07, "rho": -0.7},
}


class Case(NamedTuple):
    size: str
    F: float
    start: float | str  # y0/θ, or "stationary"
    kappa_T: Sequence[float]  # nested horizons

    @property
    def model(self) -> Model:
        size = SIZES[self.size]
        y0 = self.start if isinstance(self.start, str) else self.start * size["theta"]
        return Model.model_validate(size | {"feller_ratio": self.F, "y0": y0})

    @property
    def horizons(self) -> list[float]:
        return [length / self.model.kappa for length in self.kappa_T]

    def __str__(self) -> str:
        lengths = [f"{length:g}" for length in self.kappa_T]
        shown = lengths if len(lengths) < 4 else [*lengths[:2], "…", lengths[-1]]
        return f"{self.size} | {self.F:g} | {self.start} | {', '.join(shown)}"


CASES = [
    Case("paper", 1, 0.5, [5, 50, 150]),
    Case("paper", 1, 0.5, [150, 150.25]),
    Case("paper", 1, 0.5, [0.5, 1, 1.5, 2, 2.5]),
    Case("paper", 1, 0.5, [15_000]),
    Case("market", 1, 0.01, [0.02]),
    Case("market", 1, 10, [0.02]),
    Case("market", 1, 0.01, [20]),
    Case("market", 1, 10, [20]),
    Case("market", 1, 0.01, [150]),
    Case("market", 1, 10, [1e5]),
    Case("paper", 1.001, 1, [2.5]),
    Case("market", 1.1, 10, [150]),
    Case("market", 2, 1, [10]),
    Case("market", 5, 0.01, [1]),
    Case("paper", 50, 0.5, [5]),
    Case("paper", 50, 0.5, [150]),
    Case("paper", 50, 0.5, [15_000]),
    Case("market", 200, 10, [0.2]),
    Case("market", 5000, 1, [0.02]),
    Case("market", 5000, 0.01, [0.5]),
    Case("paper", 5000, 0.01, [20]),
    Case("paper", 5000, 0.5, [20]),
    Case("paper", 5000, 10, [5]),
    Case("market", 5000, 10, [150]),
    Case("paper", 5000, 0.01, [1e5]),
    Case("market", 1, "stationary", [0.02]),
    Case("paper", 1, "stationary", [5, 50, 150]),
    Case("market", 2, "stationary", [150]),
    Case("paper", 50, "stationary", [5]),
    Case("market", 5000, "stationary", [1]),
]
CONTROL = Case("paper", 1, 0.5, [5])


class Verdict(NamedTuple):
    laplace: float  # in standard errors
    distance: float
    passed: bool


def first_starts(model: Model, seed: int, paths: int) -> Array:
    """Y_0 of a seed's first paths."""
    blocks = math.ceil(paths / BLOCK)
    return np.broadcast_to(starts(model, seed, range(blocks), BLOCK), blocks * BLOCK)[:paths]


def statistics(model: Model, T: float, sample: Sequence[Array], seed: int) -> Statistics:
    Y_0 = first_starts(model, seed, len(sample[0]))
    return Statistics(T, *from_gridfree(np.array([sample]), model, Y_0, [T], seed, 0)[0], Y_0)


def worst_error_given_start(model: Model, s: Statistics) -> float:
    """As `worst_laplace_error`, with each path held to the closed form for its own start."""
    p, u = 1 / s.Y_T.std(), 1 / s.I1.std()
    v = 1 / np.ptp(np.quantile(s.I2, [0.25, 0.75]))
    knots = np.geomspace(s.Y_0.min(), s.Y_0.max(), 150)
    models = [model.model_copy(update={"y0": float(y0)}) for y0 in knots]
    errors = []
    for point in [(p, 0, 0), (0, u, 0), (0, 0, v), (p, u, v)]:
        exact = CubicSpline(
            np.log(knots), [log_laplace(m, s.T, *map(float, point)) for m in models]
        )
        ratio = np.exp(-np.dot(point, [s.Y_T, s.I1, s.I2]) - exact(np.log(s.Y_0)))
        errors.append(abs(ratio.mean() - 1) / ratio.std() * np.sqrt(len(ratio)))
    return float(np.max(errors))


def kolmogorov(a: Array, b: Array) -> float:
    """Between two samples of one size. A NaN in either makes it NaN."""
    both = np.concatenate([np.sort(a), np.sort(b)])
    lead = np.where(both.argsort(kind="stable") < len(a), 1, -1).cumsum()
    return math.nan if np.isnan(both).any() else float(np.abs(lead).max() / len(a))


def judge(model: Model, T: float, sample: Sequence[Array], steps: int) -> Verdict:
    """Compare a sample, drawn in `steps` steps, with the closed form and with a finer run."""
    paths, length = len(sample[0]), model.kappa * T
    # Four steps for one would be of middling length, and so a worse reference than the sample.
    short = min(64, math.ceil(length / 2))
    finer = max(4 * steps, short, 1 + int((model.feller_ratio - 1) * length / 2e5))
    reference = sample_gridfree(model, T, paths, seed=2, steps=finer)
    ours, theirs = statistics(model, T, sample, seed=1), statistics(model, T, reference, seed=2)
    pairs = [(ours.D, theirs.D), *zip(mle(ours, model), mle(theirs, model), strict=True)]
    distance = float(np.max([kolmogorov(a, b) for a, b in pairs]))
    if model.stationary:
        laplace = worst_error_given_start(model, ours)
    else:
        laplace = worst_laplace_error(model, T, *sample)
    return Verdict(laplace, distance, laplace < MAX_STANDARD_ERRORS and distance < 3 / paths**0.5)


def check(case: Case, paths: int) -> Verdict:
    """The worst over a case's horizons."""
    model, horizons = case.model, case.horizons
    sampler = GridFree(model, horizons)
    blocks = [
        sampler.draw(stream(1, Role.W, k), starts(model, 1, range(k, k + 1), BLOCK))
        for k in range(math.ceil(paths / BLOCK))
    ]
    samples = np.concatenate(blocks, axis=-1)[..., :paths]
    so_far = np.cumsum(choose_steps(model, horizons)).tolist()
    verdicts = [judge(model, *row) for row in zip(horizons, samples, so_far, strict=True)]
    laplace, distance, passed = zip(*verdicts, strict=True)
    return Verdict(np.max(laplace), np.max(distance), all(passed))


def check_grid(case: Case, paths: int, steps: int) -> Verdict:
    """The same for a plain grid: exact transitions of Y, and the trapezoidal rule."""
    model, (T,), rng = case.model, case.horizons, stream(1, Role.W, 0)
    dt = T / steps
    decay = math.exp(-model.kappa * dt)
    scale = model.sigma**2 * (1 - decay) / (4 * model.kappa)
    Y, (I1, I2) = np.full(paths, model.y0), np.zeros((2, paths))
    for _ in range(steps):
        old, Y = Y, scale * rng.noncentral_chisquare(2 * model.feller_ratio, Y * decay / scale)
        I1 += dt / 2 * (old + Y)
        I2 += dt / 2 * (1 / old + 1 / Y)
    return judge(model, T, (Y, I1, I2), steps=8)


def _report(case: Case, steps: object, verdict: Verdict) -> bool:
    outcome = "pass" if verdict.passed else "FAIL"
    figures = f"{verdict.laplace:.1f} | {verdict.distance:.4f}"
    print(f"| {case} | {steps} | {figures} | {outcome} |", flush=True)
    return verdict.passed


def _report_speed(paths: int) -> None:
    print("| F | T | Steps | Tables, ms | A path, ns |\n" + "|---" * 5 + "|")
    rng, blocks = stream(1, Role.W, 0), math.ceil(paths / BLOCK)
    for F, T in product((1, 50), (10, 100, 300, 30_000)):
        model = CONTROL._replace(F=F).model
        start = time.process_time()
        sampler = GridFree(model, [T])
        built = time.process_time()
        for _ in range(blocks):
            sampler.draw(rng)
        each = (time.process_time() - built) / (blocks * BLOCK)
        (steps,) = choose_steps(model, [T])
        print(f"| {F} | {T} | {steps} | {(built - start) * 1e3:.0f} | {each * 1e9:.0f} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--paths", type=int, default=1_000_000)
    parser.add_argument("--only", default="", help="keep the rows that contain this text")
    parser.add_argument("--speed", action="store_true", help="time the sampler instead")
    options = parser.parse_args()
    if options.speed:
        _report_speed(options.paths)
        return 0
    print("| Size | F | y0/θ | κT | Steps | Laplace | Distance | Verdict |\n" + "|---" * 8 + "|")
    passed = [not _report(CONTROL, "grid of 200", check_grid(CONTROL, options.paths, 200))]
    for case in CASES:
        if options.only in str(case):
            steps = sum(choose_steps(case.model, case.horizons))
            passed.append(_report(case, steps, check(case, options.paths)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
