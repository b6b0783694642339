"""`controls: true`: the job that holds the control variates, beside those that estimate."""

import json
from pathlib import Path

import numpy as np
import pytest

import jhmc
from jhmc.runner import draw
from tests.support import GRID, MARKET, assert_same_export, config

JUMPS = {"law": "normal", "intensity": 3, "sd": 0.04}
WEEKLY = {"observe": "data", "every": "1/52"}


def time_average(x, known):
    with Path("calls").open("a") as calls:
        calls.write(".")
    return {"theta": x.variance.mean()}


METHODS = {
    "free": {},
    "paper": GRID,
    "summed": GRID | {"i3": "sum"},
    "prices": GRID | {"observe": "prices"},
    "weekly": WEEKLY | {"estimator": time_average},
    "noisy": WEEKLY | {"estimator": time_average, "noise": 0.01},
}
STUDY = config(MARKET, [5, 10], 400, jumps=JUMPS, **METHODS)


def chunks(folder="run"):
    return {path: path.read_bytes() for path in Path(folder).glob("chunks/*/*.npz")}


def controls(folder, method):
    """Read with numpy alone, as the page on stored runs describes them."""
    manifest = json.loads(Path(folder, "run.json").read_text())
    job = manifest["jobs"][manifest["cells"][0]["jobs"][method]]["controls"]
    files = [dict(np.load(file)) for file in sorted(Path(folder, "chunks", job).iterdir())]
    return {name: np.concatenate([f[name] for f in files]) for name in files[0] if "." in name}


def test_adding_them_to_a_finished_run_calls_no_estimator_and_moves_no_estimate():
    jhmc.simulate(STUDY, "run", workers=1)
    before, plain = chunks(), jhmc.table("run", "bias").records()
    Path("calls").unlink()
    jhmc.simulate(STUDY | {"controls": True}, "run", workers=1)
    assert not Path("calls").exists()
    assert before.items() < chunks().items()
    assert jhmc.table("run", "bias", controls=False).records() == plain

    jhmc.simulate(STUDY | {"controls": True}, "clean", workers=2)
    assert_same_export("run", "clean")
    for method in METHODS:
        np.testing.assert_equal(controls("run", method), controls("clean", method))
    for row, before in zip(jhmc.table("run", "bias").records(), plain, strict=True):
        if row["parameter"] == "theta":
            assert "controls" in row["flags"]
            assert row["mcse"] < before["mcse"] / 2

    stored = chunks()
    jhmc.simulate(STUDY, "run")
    assert jhmc.table("run", "bias").records() == plain
    jhmc.simulate(STUDY | {"controls": True}, "run")
    assert chunks() == stored


def test_no_digit_of_a_table_depends_on_the_chunks():
    study = config(MARKET, 10, 30_000, free={}) | {"controls": True}
    for paths in (777, 13_000):
        jhmc.simulate(study | {"paths": paths}, "grown")
    grown, whole = (jhmc.simulate(study, folder, workers=1) for folder in ("grown", "whole"))
    a, b = (jhmc.table(run, "bias,sd,rmse").rows for run in (grown, whole))
    assert [(row.value, row.mcse) for row in a] == [(row.value, row.mcse) for row in b]


def test_methods_that_see_the_same_paths_share_them_and_one_pass(monkeypatch):
    passes, record = [], draw.record
    monkeypatch.setattr(draw, "record", lambda *a: passes.append(len(a[1])) or record(*a))
    run = jhmc.simulate(STUDY | {"controls": True}, "run", workers=1)
    keys = {s.name: s.about.controls for s in run.samples()}
    assert keys["paper"] == keys["summed"]
    assert keys["weekly"] == keys["noisy"]
    assert len(set(keys.values())) == 4
    assert sum(passes) == 4 * 400


def test_they_follow_the_paths_of_the_cells_that_ask_for_them():
    sweep = {"controls": [False, True], "paths": [300, 500]}
    run = jhmc.simulate(config(MARKET, 10, sweep=sweep, free={}), "run")
    assert len(controls("run", "free")["M1.0"]) == 500
    rows = [row for row in jhmc.table(run, "bias").rows if row.parameter == "mu"]
    assert ["controls" in row.codes for row in rows] == [False, False, True, True]


def test_a_target_takes_fewer_paths_with_them():
    study = config(MARKET, 20, 10**6, grid=GRID) | {"precision": {"bias": {"mu": 0.0005}}}
    plain = jhmc.simulate(study, "run").sample().done
    run = jhmc.simulate(study | {"controls": True}, "run")
    assert run.sample().done < plain / 10
    (row,) = [row for row in jhmc.table("run", "bias").rows if row.parameter == "mu"]
    assert row.mcse <= 0.0005


def test_redo_keeps_the_controls_that_another_method_needs():
    jhmc.simulate(STUDY | {"controls": True}, "run")
    shared = Path("run/chunks", jhmc.Run("run").sample(method="noisy", T=5).about.controls)
    times = [file.stat().st_mtime_ns for file in shared.iterdir()]
    jhmc.simulate(STUDY | {"controls": True}, "run", redo="weekly")
    assert times == [file.stat().st_mtime_ns for file in shared.iterdir()]


def test_the_key_takes_true_or_false():
    with pytest.raises(jhmc.InputError, match="controls: expected true or false"):
        jhmc.simulate(config() | {"controls": "all"}, "run")
    run = jhmc.simulate(config() | {"controls": "false"}, "run")
    assert run.sample().about.controls is None
