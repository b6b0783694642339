"""Time the calibrated intervals against their two yardsticks. Exits with 1 if one is missed.

    python -m benchmarks.calibrated_speed

The first path, which builds the tables, may take as long as the plain loop takes for Table 1's
job. Each further path may take as long as 50 grid-free paths of the same model and horizon.
"""

import sys
import time
from itertools import product

from benchmarks.calibrated_coverage import Case
from benchmarks.plain import best, plain_loop
from jhmc.estimators.calibrated import tables
from jhmc.estimators.calibrated.inference import boundary_p_value, calibrated_intervals
from jhmc.sampling.gridfree.sampler import BLOCK, GridFree
from jhmc.sampling.streams import Role, starts, stream

PAPER = Case(50, 5, 0.5, 0.5)
BLOCKS = 5


def first_path():
    s, model = PAPER.draw(1, seed=1), PAPER.model

    def cold(function, cache):
        cache.cache_clear()
        function(s, model)

    jobs = {
        "Plain loop, Table 1's job": lambda: plain_loop(model, 4000, 30_000),
        "First intervals": lambda: cold(calibrated_intervals, tables._interval_tables),
        "First p-value": lambda: cold(boundary_p_value, tables._boundary_table),
        "Intervals of one path, warm": lambda: calibrated_intervals(s, model),
    }
    seconds = best(jobs, clock=time.process_time)
    plain, first, *_ = seconds.values()
    for name, taken in seconds.items():
        print(f"{name}: {taken:.3f} s, {taken / plain:.2f} of the plain loop")
    return first <= plain


def further_paths(case):
    s, model = case.draw(BLOCKS * BLOCK, seed=1), case.model
    sampler, rng = GridFree(model, [s.T]), stream(1, Role.W, 0)
    Y_0 = starts(model, 1, range(1), BLOCK)
    jobs = {
        "draw": lambda: [sampler.draw(rng, Y_0) for _ in range(BLOCKS)],
        "intervals": lambda: calibrated_intervals(s, model),
        "p-value": lambda: boundary_p_value(s, model),
    }
    draw, ours, p = (1e6 * t / len(s.I1) for t in best(jobs, clock=time.process_time).values())
    figures = f"{draw:.2f} | {ours:.1f} | {ours / draw:.0f} | {p:.2f}"
    print(f"| {case.F} | {case.start} | {case.kappa_T} | {figures} |", flush=True)
    return ours <= 50 * draw


def main():
    passed = [first_path()]
    print("\n| F | y0/θ | κT | Grid-free path, µs | Intervals, µs | Ratio | p-value, µs |")
    print("|---" * 7 + "|")
    for (F, start), kappa_T in product([(1, "stationary"), (50, 0.5)], [2, 20, 150]):
        passed.append(further_paths(Case(F, kappa_T, PAPER.rho, start)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
