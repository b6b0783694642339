"""Time fits from prices beside arch's GJR-GARCH with t errors, and beside one another.

Run: OPENBLAS_NUM_THREADS=1 python -m benchmarks.fit_speed [daily | others | files]

Each figure is the least CPU time of three runs, taken in turn in one warm process. With more
threads, BLAS's idle ones spin, and their time would count. Each part takes under a minute.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from arch import arch_model
from arch.data import sp500

import jhmc
from benchmarks.estimate_speed import read, write_files
from benchmarks.plain import best
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations

DAY = 1 / 252
BARS = 78  # in a day, behind a realised variance


def garch(log_price):
    return arch_model(100 * np.diff(log_price), p=1, o=1, q=1, dist="t").fit(disp="off").std_err


def simulated(years, paths, every=DAY):
    methods = {"rows": {"observe": "data", "every": every}}
    return jhmc.sample_paths("market", paths, overrides={"horizons": [years], "methods": methods})


def sp500_closes():
    return np.log(sp500.load()["Adj Close"].to_numpy())


def show(name, jobs_by_series):
    """Each job's mean time over the series, and its ratio to the first job's."""
    runs = [best(jobs, clock=time.process_time) for jobs in jobs_by_series]
    means = {job: np.mean([run[job] for run in runs]) for job in runs[0]}
    first = next(iter(means.values()))
    cells = (f"{job} {1000 * mean:.0f} ms ({mean / first:.1f}×)" for job, mean in means.items())
    print(f"{name}: {', '.join(cells)}", flush=True)


def beside_arch(log_price, numpy=False):
    obs = Observations(log_price, None, DAY)
    jobs = {
        "arch": partial(garch, log_price),
        "whole": partial(fit, obs),
        "no intervals": partial(fit, obs, intervals=False),
    }
    return jobs | ({"numpy": partial(fit, obs, compiled=False)} if numpy else {})


def daily():
    show("5040 returns, 8 paths", [beside_arch(path.log_S) for path in simulated(20, 8)])
    show("S&P 500, 5030 returns", [beside_arch(sp500_closes(), numpy=True)])
    show("50,400 returns", [beside_arch(simulated(200, 1)[0].log_S)])


def beside_closes(path):
    closes = Observations(path.log_S[::BARS], None, DAY)
    realised = (np.diff(path.log_S) ** 2).reshape(-1, BARS).sum(axis=1)
    return {
        "closes": partial(fit, closes),
        "realised": partial(fit, Observations(closes.log_price, None, DAY, realised=realised)),
        "variance": partial(fit, Observations(closes.log_price, path.Y[::BARS], DAY)),
    }


def others():
    show("5040 returns, 3 paths", [beside_closes(path) for path in simulated(20, 3, DAY / BARS)])
    obs = Observations(sp500_closes(), None, DAY)
    for name, intervals in (("S&P 500", True), ("S&P 500, no intervals", False)):
        fits = {j: partial(fit, obs, jumps=j, intervals=intervals) for j in ("price", "both")}
        show(name, [fits])


def files():
    with tempfile.TemporaryDirectory() as folder:
        for name, file in write_files(Path(folder), 2_000_000).items():
            jobs = {"reading": partial(read, file), "whole": partial(jhmc.estimate_files, file)}
            show(f"2,000,000 rows, {name}", [jobs])


if __name__ == "__main__":
    for part in (daily, others, files):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
