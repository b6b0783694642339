"""Time a fit from prices alone, with its intervals and states, beside arch's GJR-GARCH.

Then time the whole estimate from two million intraday rows, beside only reading their file.

Run: OPENBLAS_NUM_THREADS=1 python -m benchmarks.fit_speed

Each figure is the least CPU time of three runs, taken in turn in one warm process. With more
threads, BLAS's idle ones spin, and their time would count.
"""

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


def garch(log_price: np.ndarray) -> object:
    return arch_model(100 * np.diff(log_price), p=1, o=1, q=1, dist="t").fit(disp="off").std_err


def simulated(years: int, paths: int):
    methods = {"daily": {"observe": "data", "every": DAY}}
    return jhmc.sample_paths("market", paths, overrides={"horizons": [years], "methods": methods})


def times(log_price: np.ndarray) -> dict[str, float]:
    obs = Observations(log_price, None, DAY)
    jobs = {
        "arch": partial(garch, log_price),
        "numba": partial(fit, obs, compiled=True),
        "numpy": partial(fit, obs, compiled=False),
    }
    return best(jobs, clock=time.process_time)


def show(name: str, runs: list[dict[str, float]]) -> dict[str, float]:
    mean = {job: np.mean([run[job] for run in runs]) for job in runs[0]}
    cells = (
        f"{1000 * mean[job]:.0f} ms ({mean[job] / mean['arch']:.1f}×)" for job in list(mean)[1:]
    )
    print(f"{name:<34}{1000 * mean['arch']:>6.0f} ms{''.join(f'{cell:>20}' for cell in cells)}")
    return mean


def show_file(name: str, file: Path) -> None:
    jobs = {"reading": partial(read, file), "whole": partial(jhmc.estimate_files, file)}
    reading, whole = best(jobs, clock=time.process_time).values()
    print(f"{name:<34}{reading:>7.2f} s{f'{whole:.2f} s ({whole / reading:.1f}×)':>20}")


def main() -> None:
    print(f"{'':<34}{'arch':>9}{'numba':>20}{'numpy':>20}")
    paths = simulated(20, 5)
    short = show("5040 returns, mean of 5 paths", [times(path.log_S) for path in paths])
    show("S&P 500, 5030 returns", [times(np.log(sp500.load()["Adj Close"].to_numpy()))])
    long = show("50,400 returns", [times(simulated(200, 1)[0].log_S)])
    growth = (f"{long[job] / short[job]:.1f} times as long in {job}" for job in ("numba", "numpy"))
    print("Ten times the rows take", ", and ".join(growth))
    observed = partial(fit, Observations(paths[0].log_S, paths[0].Y, DAY))
    seconds = best({"fit": observed}, clock=time.process_time)["fit"]
    print(f"5040 returns with their variance take {1000 * seconds:.0f} ms")
    print(f"\n{'2,000,000 rows':<34}{'reading':>9}{'with the fit':>20}")
    with tempfile.TemporaryDirectory() as folder:
        for name, file in write_files(Path(folder), 2_000_000).items():
            show_file(name, file)


if __name__ == "__main__":
    main()
