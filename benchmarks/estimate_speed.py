"""Time the reading of a price file against `pandas.read_csv` alone.

Run: python -m benchmarks.estimate_speed [ROWS]

Each figure is the least CPU time of three runs, taken in turn in one warm process. Reading is all
that comes before the fit: the columns, the dates, the steps and the checks.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.plain import best
from jhmc.data.prepare import PriceData, prepare
from jhmc.data.reading.files import read_files
from jhmc.data.reading.options import ReadingOptions

SESSION = 390  # minutes


def sample(rows: int, dt: float) -> tuple[np.ndarray, np.ndarray]:
    """A market-sized variance and log price, by Euler steps: only the size matters here."""
    rng = np.random.default_rng(1)
    dW, dB = rng.normal(0, dt**0.5, (2, rows))
    y, variance = 0.04, []
    for shock in dW.tolist():
        variance.append(y)
        y = abs(y + 4 * (0.04 - y) * dt + 0.4 * y**0.5 * shock)
    Y = np.array(variance)
    moves = (0.08 - Y / 2) * dt + np.sqrt(Y) * (-0.7 * dW + 0.51**0.5 * dB)
    return Y, np.log(100) + np.cumsum(moves) - moves


def write_files(folder: Path, rows: int) -> dict[str, Path]:
    dt = 1 / (252 * SESSION)
    Y, log_S = sample(rows, dt)
    day, minute = np.divmod(np.arange(rows), SESSION + 1)
    times = np.busday_offset("2000-01-03", day) + (570 + minute).astype("m8[m]")
    price = np.exp(log_S).round(4)
    frames = {
        "dated minutes, price and variance": {"date": times, "close": price, "variance": Y},
        "dated minutes, price alone": {"date": times, "close": price},
        "as `jhmc paths` writes": {
            "path": 0,
            "t": np.arange(rows) * dt,
            "Y": Y,
            "log_S": log_S,
            "L": 0.0,
            "jump": 0.0,
        },
    }
    files = {name: folder / f"{i}.csv" for i, name in enumerate(frames)}
    for name, columns in frames.items():
        pd.DataFrame(columns).to_csv(files[name], index=False)
    return files


def read(file: Path) -> PriceData:
    return prepare(read_files([file], ReadingOptions()))


def main(rows: int = 2_000_000) -> None:
    print(f"{f'{rows:,} rows':<36}{'read_csv':>10}{'reading':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, file in write_files(Path(folder), rows).items():
            jobs = {"read_csv": partial(pd.read_csv, file), "reading": partial(read, file)}
            plain, ours = best(jobs, clock=time.process_time).values()
            print(f"{name:<36}{plain:>8.2f} s{ours:>8.2f} s{ours / plain:>8.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
