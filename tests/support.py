"""Models and small helpers that several test files share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import jhmc

ROOT = Path(__file__).parents[1]

PAPER = {"theta": 2, "kappa": 0.5, "mu": "1 - sqrt(e)", "sigma": 0.2, "rho": 0.5, "y0": 1}
SUBCRITICAL = jhmc.Model(**PAPER)
CRITICAL = jhmc.Model(**PAPER | {"sigma": "sqrt(2)"})
MARKET = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7}
GRID = {"scheme": "implicit", "dt": 0.01}


def config(model=SUBCRITICAL, horizons=1, paths=200, **more):
    """A small study. Keyword arguments that are no keys of a config are its methods."""
    keys = {key: more.pop(key) for key in ("jumps", "sweep", "seed") if key in more}
    return {"model": model, "horizons": horizons, "paths": paths, "seed": 1} | {
        "methods": more or {"paper": GRID},
        **keys,
    }


def statistics(study, out="run", **options):
    """Of a study that has one sample."""
    return jhmc.simulate(study, out, overwrite=True, **options).sample().statistics()


def exported(run):
    with np.load(jhmc.export(run, "export.npz")) as arrays:
        return dict(arrays)


def assert_same_export(run, other):
    a, b = exported(run), exported(other)
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_array_equal(a[name], b[name], err_msg=name)


def z_score(x, expected):
    return abs(x.mean() - expected) / (x.std() / np.sqrt(x.size))


ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}


def start(*arguments, module="jhmc", **options):
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT} | options,
        encoding="utf-8",
    )
