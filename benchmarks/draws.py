"""Ten million of each of the compiled loop's draws beside numpy's: their bits, and their time.

Run: python -m benchmarks.draws
"""

import time

import numba
import numpy as np

from benchmarks.plain import best
from jhmc.sampling.loops import batched, compiled
from jhmc.sampling.loops.terms import BLOCK
from jhmc.sampling.streams import Role, Variate

SHAPES = [0.0, 0.01, 0.5, 1.0, 1.02, 1.5, 49.5, 1e9]
VARIATES = [
    *(Variate(Role.W, law) for law in ("standard_normal", "standard_exponential", "random")),
    *(Variate(Role.CHI2, "standard_gamma", (shape,)) for shape in SHAPES),
]
ROWS = 1000


def differences(variate, draws):
    """How many of the compiled loop's draws differ from numpy's in any bit."""
    fills = [loop.source(variate, 1, range(1)) for loop in (compiled, batched)]
    both, count = np.empty((2, ROWS, BLOCK)), 0
    for _ in range(draws // both[0].size):
        for fill, out in zip(fills, both, strict=True):
            fill(out)
        count += np.count_nonzero(np.diff(both.view(np.int64), axis=0))
    return count


def main():
    print(
        f"numpy {np.__version__}, numba {numba.__version__}: draws that differ; ns, ours, numpy's"
    )
    out = np.empty((ROWS, BLOCK))
    for variate in VARIATES:
        fills = {loop: loop.source(variate, 1, range(1)) for loop in (compiled, batched)}
        jobs = {loop: lambda fill=fill: fill(out) for loop, fill in fills.items()}
        ns = [1e9 * t / out.size for t in best(jobs, 20, time.process_time).values()]
        name = " ".join(map(str, (variate.law, *variate.arguments)))
        note = "" if compiled.matches_numpy(variate) else "  (fell back on numpy's)"
        print(f"  {name:<30}{differences(variate, 10**7):4}{ns[0]:7.1f}{ns[1]:7.1f}{note}")


if __name__ == "__main__":
    main()
