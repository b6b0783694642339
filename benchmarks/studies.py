"""What whole studies cost beyond their samplers: overhead, Dask's rate, memory and scaling.

Run: python -m benchmarks.studies [sweep] [plugins] [dask] [memory]
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import jhmc
from benchmarks.plain import best
from jhmc.config.load import load_study
from jhmc.sampling.recording import record

PEAK = """
import resource, sys
from jhmc.cli.app import main
try:
    main()
finally:
    peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
    workers = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(max(int(peak.split()[1]), workers), file=sys.stderr)
"""


def command(line, *more):
    """Wall seconds, and the peak memory of its largest process in MB (Linux only)."""
    began = time.perf_counter()
    arguments = [sys.executable, "-c", PEAK, *line.split(), *more]
    done = subprocess.run(arguments, check=True, capture_output=True, text=True)
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024


def sweep():
    values = json.dumps(np.linspace(0.1, 1, 200).round(4).tolist())
    line = "simulate subcritical --out sweep --set paths=12000 --workers 2 --set"
    wall, _ = command(line, f"sweep.model.sigma={values}")
    inside = jhmc.Run("sweep").manifest.sittings[-1]["sampler_seconds"]
    print(f"200 cells of {inside / 200:.2f} s on two cores: {wall:.1f} s,", end=" ")
    print(f"{1 - inside / 2 / wall:.1%} of it outside the samplers")


def plugins():
    """A study with functions that do nothing, over drawing its paths alone, on one core."""
    model = {"theta": 0.05, "kappa": 3, "mu": 0.05, "sigma": 0.35, "rho": -0.6}
    print("| Paths | One function | Five |\n|---|--:|--:|")
    for name, method, T, paths in [
        ("20 years of daily rows", {"observe": "data", "every": "1/252"}, 20, 8000),
        ("5 years of weekly rows", {"observe": "data", "every": "1/52"}, 5, 40_000),
        ("Statistics of 30,000 steps", {"dt": 0.001}, 30, 8000),
        ("Grid-free statistics", {}, 20, 200_000),
    ]:
        own = [method | {"estimator": nothing, "options": {"k": k}} for k in range(5)]
        study = {"model": model, "horizons": T, "paths": paths, "seed": 1}
        one, five = (study | {"methods": dict(zip("abcde", own[:k], strict=False))} for k in (1, 5))
        t = best({"draw": partial(draw, one), "one": partial(run, one), "five": partial(run, five)})
        print(f"| {name} | {t['one'] / t['draw']:.2f} | {t['five'] / t['draw']:.2f} |")


def nothing(x, known, k):
    return {"theta": 0.0}


def draw(config):
    study = load_study(config)
    job = study.jobs(*study.cells)["a"]
    sampler = job.sampler.using("numba").ready()
    for _ in record(sampler, range(config["paths"]), [job.observer], lambda: None):
        continue


def run(config):
    with tempfile.TemporaryDirectory() as folder:
        jhmc.simulate(config, folder, workers=1, engine="numba")


def dask():
    from distributed import LocalCluster

    line = "simulate subcritical --overwrite --set paths=400000"
    local, _ = command(line, "--workers", "2")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as c:
        remote, _ = command(line, "--scheduler", c.scheduler_address)
    print(f"Local {local:.1f} s, Dask {remote:.1f} s: {local / remote:.0%} of the local rate")


def memory():
    lines = [
        "table {}", "table {} --measures all", "plot {}", "plot {} --kind qq --scaling random",
        "export {} --out {}.npz", "export {} --out {}.csv",
    ]  # fmt: skip
    runs = {
        "1e6": ["--set", "paths=1e6"],
        "1e7": ["--set", "paths=1e7"],
        "10x1e6": ["--set", "paths=1e6", "--set", f"sweep.seed={list(range(10))}"],
    }
    free = "simulate critical --set methods= --out"
    print("| Grid-free paths | 1 million | 10 million | 10 cells of 1 million |\n|---|--:|--:|--:|")
    row("simulate", [command(free, name, *options) for name, options in runs.items()])
    for line in lines:
        title = line.replace(" {}", "", 1).replace("{}", "all")
        row(title, [command(line.replace("{}", name)) for name in runs])
    for line, values in [
        ("simulate subcritical --engine numpy --set horizons=", (300, 3000)),
        ("simulate jumps --set horizons=", (300, 3000)),
        ("simulate market --set paths=", (10, 100)),
    ]:
        peaks = [command(f"{line}{value} --overwrite")[1] for value in values]
        print(f"{line}{values}: {peaks[0]:.0f} MB and {peaks[1]:.0f} MB")


def row(name, results):
    print(f"| `{name}` | {' | '.join(f'{s:.1f} s, {mb:.0f} MB' for s, mb in results)} |")


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = str(Path(jhmc.__file__).parents[1])
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for part in (sweep, plugins, dask, memory):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part()
