"""A user's estimator or jump law, from each place that it can come from."""

import json
import math
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

import jhmc
from jhmc.runner import draw
from tests.plugins.support import WEEKLY, nothing_loaded, study  # noqa: F401
from tests.support import ENVIRONMENT, assert_same_export, exported, start

PLUGIN = """
import numpy as np
import jhmc

SCALE = 1

def mean_of(y):
    return y.mean()

@jhmc.estimator(truths={"half_life": lambda model: np.log(2) / model.kappa})
def least_squares(x, known, skip=0):
    y = x.variance[skip:]
    slope, level = np.polyfit(y[:-1], y[1:], 1)
    kappa = -np.log(slope) / x.dt
    return {"kappa": kappa, "theta": SCALE * mean_of(y), "half_life": np.log(2) / kappa}
"""
MINE = WEEKLY | {"estimator": "least_squares", "options": {"skip": 4}}


pytestmark = pytest.mark.usefixtures("nothing_loaded")


def run_of(function, method=WEEKLY, out="run", **more):
    return jhmc.simulate(study(m=method | {"estimator": function}, **more), out, overwrite=True)


def files(plugin=PLUGIN, **methods):
    Path("mine.py").write_text(plugin)
    Path("study.yaml").write_text(json.dumps(study(**methods or {"mine": MINE, "free": {}})))
    return "simulate", "study.yaml", "--plugin", "mine.py", "--out", "run"


def test_a_plugin_gets_every_measure_and_opens_without_its_file(jhmc_cli):
    status, out, _ = jhmc_cli(*files())
    assert (status, "mine" in out) == (0, True)
    Path("mine.py").unlink()
    shown = start("table", "run", "--measures", "all", "--format", "json").communicate()[0]
    rows = {(r["parameter"], r["measure"]): r for r in json.loads(shown) if r["method"] == "mine"}
    data = exported("run")
    half_life = data["half_life"][data["method"] == "mine"]
    assert rows["half_life", "bias"]["value"] == pytest.approx(half_life.mean() - math.log(2) / 4)
    assert ("kappa", "ks") in rows
    assert ("kappa", "coverage") not in rows


def test_it_sees_the_studys_own_paths_and_only_what_is_known():
    def last(x, known):
        seen = {"Y": x.variance[-1], "price": x.log_price[-1], "rows": len(x.log_price)}
        return seen | {"step": x.dt} | {f"known {k}": v for k, v in known._asdict().items()}

    method = WEEKLY | {"assume": {"rho": 0.1}}
    got = run_of(last, method, paths=3).sample().estimates
    paths = jhmc.sample_paths(study(m=WEEKLY), 3)
    np.testing.assert_allclose(got["Y"], [p.Y[-1] for p in paths])
    np.testing.assert_allclose(got["price"], [p.log_S[-1] for p in paths])
    rest = {name: got[name][0] for name in list(got)[2:]}
    assert rest == {
        "rows": 261,
        "step": 1 / 52,
        "known sigma": 0.4,
        "known rho": 0.1,
        "known y0": 0.04,
    }
    assert {row.measure for row in jhmc.table("run", "bias,mean,sd").rows} == {"mean", "sd"}


@pytest.mark.parametrize("method", [{}, {"dt": 0.01, "observe": "prices"}])
def test_a_function_of_the_statistics_can_be_the_mle(method):
    def again(x, known):
        pairs = zip(jhmc.mle(x, known), jhmc.standard_errors(x, known), strict=True)
        return {n: jhmc.Estimate(*p) for n, p in zip(["theta", "kappa", "mu"], pairs, strict=True)}

    run = jhmc.simulate(study(mle=method, mine=method | {"estimator": again}), "run")
    rows = jhmc.table(run, "bias,rmse,coverage,model_se", versus="mle").rows
    assert [(row.value, row.mcse) for row in rows] == [(0, 0)] * 12


def test_options_are_typed_checked_and_swept():
    def echo(x, known, k=1, flag=False, name="a", step=0.0):
        assert isinstance(k, int) and isinstance(flag, bool)
        return {"k": k, "flag": flag, "letters": len(name), "step": step}

    options = {"flag": "true", "name": "123", "step": "1/4"}
    sweep = {"methods.m.options.k": ["2", "3"]}
    run = run_of(echo, WEEKLY | {"options": options}, paths=2, sweep=sweep)
    firsts = [[x[0] for x in run.sample(k=k).estimates.values()] for k in (2, 3)]
    assert firsts == [[2, 1, 3, 0.25], [3, 1, 3, 0.25]]
    with pytest.raises(jhmc.InputError, match=r"options\.flog: .*did you mean 'flag'"):
        run_of(echo, WEEKLY | {"options": {"flog": 1}})


def test_five_estimators_share_one_draw_and_cannot_change_it(monkeypatch):
    drawn, record = [], draw.record
    monkeypatch.setattr(draw, "record", lambda *a, **k: drawn.extend(a[1]) or record(*a, **k))

    def vandal(x, known, k):
        total = x.log_price.sum()
        x.log_price[:] = 0
        return {"total": total}

    methods = {f"m{k}": WEEKLY | {"estimator": vandal, "options": {"k": k}} for k in range(4)}
    methods["alone"] = methods["m0"] | {"observe": "price_only"}
    run = jhmc.simulate(study(300, **methods), "run", workers=1)
    assert drawn.count(299) == 1
    totals = [sample.estimates["total"] for sample in run.samples()]
    assert totals[0].all() and all((total == totals[0]).all() for total in totals)


def test_two_lambdas_are_two_estimators():
    methods = {f"m{k}": {"estimator": lambda x, known, k=[k]: {"a": k[0]}} for k in (1, 2)}
    run = jhmc.simulate(study(**methods), "run")
    assert [sample.estimates["a"][0] for sample in run.samples()] == [1, 2]


@pytest.mark.parametrize("method", [WEEKLY, {}, {"dt": 0.1}])
def test_random_numbers_are_keyed_to_the_path(method):
    def noise(x, known, rng):
        return {"z": rng.normal(size=x.Y_T.shape if hasattr(x, "Y_T") else None)}

    whole = run_of(noise, method, "whole", paths=250).sample().estimates["z"]
    for paths in (50, 130, 250):
        grown = jhmc.simulate(study(paths, m=method | {"estimator": noise}), "grown", workers=2)
    np.testing.assert_array_equal(grown.sample().estimates["z"], whole)
    assert len(set(whole)) == 250


@pytest.mark.parametrize("method", [WEEKLY, {}])
def test_an_exception_or_a_nan_fails_its_own_path_alone(method):
    def final(x):
        return x.Y_T if hasattr(x, "Y_T") else x.variance[-1]

    def fussy(x, known):
        if np.any(final(x) > 0.07):
            raise ValueError("too high")
        return {"theta": final(x), "other": np.where(final(x) < 0.02, np.nan, 1)}

    Y = run_of(lambda x, known: {"Y": final(x)}, method, "plain").sample().estimates["Y"]
    run = run_of(fussy, method)
    expected = np.select([Y > 0.07, Y < 0.02], ["raised", "not_finite"], "ok")
    np.testing.assert_array_equal(exported(run)["status"], expected)
    np.testing.assert_array_equal(
        run.sample().estimates["theta"], np.where(expected == "ok", Y, np.nan)
    )
    counts = {why: n for (_, why), n in run.sample().failures.items()}
    assert counts == {"ValueError: too high": (Y > 0.07).sum(), "other was nan": (Y < 0.02).sum()}
    (row,) = jhmc.table(run, "bias").records()
    assert (row["n"], row["flags"]) == ((expected == "ok").sum(), "survivors not_finite raised")


def test_a_masked_value_fails_its_path_and_the_mle_can_be_returned_as_it_is():
    masked = run_of(lambda x, known: {"Y": np.ma.masked_less(x.Y_T, 0.04)}, {}).sample()
    assert masked.failed == (masked.statistics().Y_T < 0.04).sum() > 0
    assert run_of(lambda x, known: jhmc.mle(x, known), {}).sample().outputs == [
        "theta",
        "kappa",
        "mu",
    ]


def test_none_withholds_one_output_and_keeps_the_path():
    run = run_of(lambda x, known: {"theta": 1, "kappa": 2 if x.variance[-1] > 0.04 else None})
    theta, kappa = (row.n for row in jhmc.table(run, "bias").rows)
    assert 0 < kappa < theta == 100
    assert set(exported(run)["status"]) == {"ok", "withheld"}


def test_if_the_first_paths_all_raise_it_stops_with_the_users_traceback(jhmc_cli):
    status, _, error = jhmc_cli(*files(PLUGIN.replace("x.variance", "x.varience")))
    assert status == 1
    assert 'mine.py", line 12, in least_squares' in error
    assert "x.varience[skip:]" in error
    assert "outcomes.py" not in error
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        (None, "returned None; expected a dict"),
        (3.0, "expected a dict"),
        ({}, "expected a dict"),
        ({"kappa": "4"}, "expected one real number"),
        ({"kappa": (4, 0.1)}, "jhmc.Estimate"),
        ({"kappa": np.ones(3)}, r"shape \(3,\)"),
        ({"kappa": 1j}, "expected one real number"),
        ({"kappa": jhmc.Estimate(1, low=0)}, "both `low` and `high`"),
        ({"kappa": jhmc.Estimate(1, low=2, high=0)}, "`low` above `high`"),
        ({"status": 1}, "a column of that name"),
        ({1: 1}, "a name is text"),
    ],
)
def test_a_wrong_return_value_says_what_was_expected(returned, said):
    with pytest.raises(jhmc.InputError, match=said):
        run_of(lambda x, known: returned)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [("y[:-1], y[1:]", "y[:-2], y[2:]"), ("y.mean()", "y.max()"), ("= 1\n", "= 2\n")],
)
def test_changed_source_is_refused_by_name_and_one_method_can_be_redone(jhmc_cli, old, new):
    jhmc_cli(*files())
    kept = {
        p: p.stat().st_mtime_ns
        for p in Path("run/chunks", jhmc.Run("run").sample(method="free").job).iterdir()
    }
    assert jhmc_cli(*files(f"# a comment moves every line\n{PLUGIN}"))[0] == 0
    command = files(PLUGIN.replace(old, new))
    status, _, error = jhmc_cli(*command)
    assert status == 2
    assert "source of the estimator least_squares, in method mine, has changed" in error
    assert "--redo mine" in error
    assert jhmc_cli(*command, "--redo", "mine")[0] == 0
    assert_same_export("run", jhmc.simulate("study.yaml", "clean"))
    assert all(path.stat().st_mtime_ns == made for path, made in kept.items())
    assert len(list(Path("run/chunks").iterdir())) == 2


def test_a_change_that_no_hash_sees_is_found_by_redrawing_but_a_timing_is_no_change():
    def scaled(x, known):
        began = time.perf_counter()
        theta = float(Path("scale.txt").read_text()) * x.variance.mean()
        return {"theta": theta, "seconds": time.perf_counter() - began}

    method = WEEKLY | {"estimator": scaled}
    Path("scale.txt").write_text("1")
    jhmc.simulate(study(10, m=method), "run")
    jhmc.simulate(study(20, m=method), "run")
    Path("scale.txt").write_text("2")
    with pytest.raises(jhmc.InputError, match="method m no longer gives its stored numbers"):
        jhmc.simulate(study(20, m=method), "run")


def test_a_config_cannot_load_code_and_says_what_can(jhmc_cli):
    files(mine=MINE | {"estimator": "mine.py:least_squares"})
    status, _, error = jhmc_cli("simulate", "study.yaml")
    assert (status, "--plugin FILE" in error) == (2, True)
    status, _, error = jhmc_cli(*files("import jhmc\n1 / 0\n"))
    assert (status, 'mine.py", line 2' in error) == (2, True)


LAW = """
from typing import Literal
import numpy as np
import jhmc

class Fixed(jhmc.CompoundPoisson):
    law: Literal["fixed"] = "fixed"
    size: float

    def sizes(self, rng, n):
        return np.full(n, self.size)

@jhmc.estimator
def largest(x, known):
    return {"intensity": (np.diff(x.log_price) > 0.5).sum() / 5}
"""
FIXED = {
    "jumps": {"law": "fixed", "intensity": 0.5, "size": 1},
    "m": WEEKLY | {"estimator": "largest"},
}


def test_a_jump_law_loads_the_same_way(jhmc_cli):
    assert jhmc_cli(*files(LAW, **FIXED))[0] == 0
    (row,) = json.loads(
        start("table", "run", "--measures", "bias", "--format", "json").communicate()[0]
    )
    assert abs(row["value"]) < 4.5 * row["mcse"] < 0.2
    status, _, error = jhmc_cli(*files(LAW.replace("self.size", "-self.size"), **FIXED))
    assert (status, "source of the jump law fixed" in error) == (2, True)


def test_an_installed_package_is_found_by_its_entry_points():
    info = Path("site/mine-1.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    points = "[jhmc.estimators]\nlargest = theirs:largest\n[jhmc.laws]\nfixed = theirs:Fixed\n"
    (info / "entry_points.txt").write_text(points)
    Path("site/theirs.py").write_text(LAW)
    files(**FIXED)
    environment = ENVIRONMENT | {"PYTHONPATH": f"{ENVIRONMENT['PYTHONPATH']}:site"}
    process = start("simulate", "study.yaml", env=environment)
    assert process.wait() == 0, process.communicate()


def test_a_scripts_function_and_law_reach_other_processes():
    slow = LAW.replace("    return {", "    time.sleep(0.01)\n    return {'pid': os.getpid(), ")
    script = f"""import os, time{slow}
run = jhmc.simulate({study(120, **FIXED)}, "run", workers=2)
print(len(set(run.sample().estimates["pid"]) - {{os.getpid()}}))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT)) >= 1
    local = jhmc.load_plugin(files(LAW, **FIXED)[3]) and jhmc.simulate(study(120, **FIXED), "local")
    np.testing.assert_array_equal(exported("run")["intensity"], exported(local)["intensity"])


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_plugin_gives_the_same_numbers_on_one_core_on_two_on_dask_and_after_a_kill():
    slow = PLUGIN.replace("    y = x", "    __import__('time').sleep(0.01)\n    y = x")
    command = files(slow, mine=MINE, wrong_rho={"assume": {"rho": 0}})
    command = *command, "--set", "paths=200", "--set", "model.y0=stationary"
    killed = start(*command, "--workers", 1)
    while not list(Path().glob("run/chunks/*/0*.npz")):
        assert killed.poll() is None
        time.sleep(0.01)
    killed.kill()
    killed.communicate()
    assert jhmc.Run("run").sample(method="mine").done < 200
    assert start(*command, "--workers", 1).wait() == 0
    assert start(*command, "--workers", 2, "--out", "two").wait() == 0
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=1, **options) as cluster:
        sent = start(*command, "--scheduler", cluster.scheduler_address, "--out", "dask")
        assert sent.wait() == 0, sent.communicate()
    assert_same_export("run", "two")
    assert_same_export("run", "dask")


def test_a_dry_run_times_the_function_and_writes_nothing(jhmc_cli):
    status, out, _ = jhmc_cli(*files(), "--dry-run")
    assert (status, "estimator = least_squares" in " ".join(out.split())) == (0, True)
    assert not Path("run").exists()
