"""Every command and its Python function, on a usual input and on one ten times the size.

Run: python -m benchmarks.commands

"Cold" is the command with numba's cache empty, "warm" is the command again, and "Python" is the
function in a running process. Each is timed once.
The parameters are not the paper's, and nothing was tuned to them.
"""

import contextlib
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jhmc
from benchmarks.plain import best, plain_loop
from jhmc.config.load import load_study

ROOT = Path(__file__).parents[1]
MODEL = {"theta": 0.09, "kappa": 1.7, "mu": 0.03, "sigma": 0.31, "rho": -0.45}
JUMPS = {"law": "kou", "intensity": 4, "p_up": 0.35, "mean_up": 0.05, "mean_down": 0.08}
METHODS = {
    "grid": (5000, {"dt": 0.002}),
    "gridfree": (100_000, {}),
    "calibrated": (20_000, {"estimator": "calibrated"}),
    "data": (20, {"observe": "data", "every": "1/250"}),
    "price_only": (10, {"observe": "price_only", "every": "1/250"}),
    "plugin": (500, {"observe": "data", "every": "1/250", "estimator": "least_squares"}),
}
PLUGIN = ROOT / "configs" / "least_squares.py"


def command(line, cold=False):
    def run():
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            arguments = [sys.executable, "-m", "jhmc", *line.split()]
            subprocess.run(arguments, check=True, capture_output=True, env=environment)

    return run


def forecasts(result):
    return [result.forecast(steps).shortfall([0.01, 0.05]) for steps in (1, 10)]


def cases(scale):
    for name, (paths, method) in METHODS.items():
        config = {"model": MODEL, "jumps": JUMPS, "horizons": [12, 40], "paths": paths * scale}
        Path(f"{name}.yaml").write_text(json.dumps(config | {"seed": 3, "methods": {name: method}}))
        plugin = f" --plugin {PLUGIN}" if name == "plugin" else ""
        yield (
            f"`simulate`, {name}, {paths:,} paths",
            f"simulate {name}.yaml --overwrite{plugin}",
            lambda name=name: jhmc.write_outputs(jhmc.simulate(f"{name}.yaml", overwrite=True)),
        )
    yield (
        "`simulate`, grid, with controls",
        "simulate grid.yaml --overwrite --set controls=true",
        lambda: jhmc.write_outputs(
            jhmc.simulate("grid.yaml", overrides={"controls": True}, overwrite=True)
        ),
    )
    yield "`table`, with controls", "table grid", lambda: str(jhmc.table("grid"))
    run, T = "results/gridfree", 40 * scale
    yield (
        "`simulate --dry-run`",
        "simulate grid.yaml --dry-run --out new",
        lambda: jhmc.dry_run("grid.yaml", "new"),
    )
    yield "`table`, 200,000 rows", f"table {run}", lambda: str(jhmc.table(run))
    yield (
        "`table --measures all`",
        f"table {run} --measures all",
        lambda: str(jhmc.table(run, "all")),
    )
    pair = {"methods.other.assume.rho": 0}
    jhmc.simulate("gridfree.yaml", "pair", overrides=pair, overwrite=True)
    yield (
        "`table --versus`",
        "table pair --measures bias,rmse --versus other",
        lambda: str(jhmc.table("pair", "bias,rmse", versus="other")),
    )
    yield "`plot`", f"plot {run}", lambda: jhmc.plot(run)
    for out in ("all.csv", "all.npz"):
        yield (
            f"`export`, {out[3:]}",
            f"export {run} --out {out}",
            lambda out=out: jhmc.export(run, out),
        )
    yield (
        "`paths`, 10,000 rows",
        f"paths data.yaml --out p.csv --set horizons={T}",
        lambda: jhmc.write_paths(
            jhmc.sample_paths("data.yaml", overrides={"horizons": T}), "p.csv"
        ),
    )
    yield "`estimate`, 10,000 rows", "estimate p.csv", lambda: str(jhmc.estimate_files("p.csv"))
    yield (
        "`estimate --price-only`",
        "estimate p.csv --price-only",
        lambda: str(jhmc.estimate_files("p.csv", price_only=True)),
    )
    yield (
        "The same, with `--forecast 1,10`",
        "estimate p.csv --price-only --forecast 1,10",
        lambda: forecasts(jhmc.estimate_files("p.csv", price_only=True)),
    )
    yield (
        "The same, with `--jumps both`",
        "estimate p.csv --price-only --jumps both",
        lambda: str(jhmc.estimate_files("p.csv", price_only=True, jumps="both")),
    )
    if scale == 1:
        shutil.copytree(ROOT / "results" / "reference", "results/reference")
        yield "`reproduce`", "reproduce --overwrite", lambda: jhmc.reproduce(overwrite=True)
        yield "`check`", "check", jhmc.check
        yield "`init`", "init", jhmc.init


def main():
    logging.disable(logging.WARNING)
    jhmc.load_plugin(PLUGIN)
    rows = {}
    for scale in (1, 10):
        for name, line, function in cases(scale):
            ways = {"cold": command(line, cold=True), "warm": command(line), "python": function}
            seconds = best(ways, repeats=1)
            print(f"×{scale}", name, *(f"{t:.2f}" for t in seconds.values()), file=sys.stderr)
            rows.setdefault(name, []).extend(f"{t:.2f}" for t in seconds.values())
    print("| Seconds | Cold | Warm | Python | ×10: cold | warm | Python |\n|---|" + "--:|" * 6)
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join([*cells, '', '', ''][:6])} |")

    def plain():
        for name, paths in (("subcritical", 4000), ("critical", 4000), ("jumps", 2000)):
            plain_loop(
                load_study(name).cells[0].setting.model, paths, 30_000, jumps=name == "jumps"
            )

    t = best({"plain": plain, "jhmc": command("reproduce --overwrite")})
    ours, theirs = t["jhmc"], t["plain"]
    print(f"\nreproduce {ours:.2f} s, plain loops {theirs:.2f} s: {ours / theirs:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main()
