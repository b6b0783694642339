"""`precision` and a method's own `paths`: how many paths a run takes."""

import json
import signal
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import jhmc
from jhmc.runner.targets import FIRST_SIZE, next_size
from tests.support import GRID, MARKET, PAPER, assert_same_export, config, start

METHODS = {"free": {}, "grid": {"scheme": "chi2", "dt": 0.1}}
TARGET = {"bias": {"kappa": 0.02}, "coverage": 0.01}
STUDY = config(MARKET, [10, 20], 10**6, sweep={"model.kappa": [3, 5]}, **METHODS)
STUDY |= {"precision": TARGET}


def sizes(run):
    return [sample.done for sample in jhmc.Run(run.folder).samples()]


def chunks(folder="run"):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("chunks/*/[0-9]*.npz")}


def schedule(most):
    looks = [FIRST_SIZE]
    while looks[-1] < most:
        looks.append(next_size(looks[-1]))
    return looks


def test_each_method_stops_at_the_first_size_that_meets_the_target():
    """The MCSEs are worked out here, from a run with no target."""
    run = jhmc.simulate(STUDY, "run", workers=1)
    plain = jhmc.simulate(STUDY | {"paths": 30_000, "precision": None}, "plain", workers=1)

    def is_met(sample, n):
        covered = [
            ((low <= truth) & (truth <= high))[:n].mean()
            for name in ("theta", "kappa", "mu")
            for low, high, truth in [(*sample.interval(name), getattr(sample.model, name))]
        ]
        spread = sample.estimates["kappa"][:n].std(ddof=1)
        return spread / n**0.5 <= 0.02 and max(p * (1 - p) for p in covered) / n <= 0.01**2

    for sample in run.samples({"T": 10}):
        where = {"kappa": sample.model.kappa, "method": sample.name}
        first = next(n for n in schedule(30_000) if all(is_met(s, n) for s in plain.samples(where)))
        assert sample.done == sample.planned == first > FIRST_SIZE
        whole = plain.sample(where, T=10).estimates["kappa"]
        np.testing.assert_array_equal(sample.estimates["kappa"], whole[:first])
    assert len(set(sizes(run))) > 1
    assert not any("imprecise" in row.codes for row in jhmc.table("run", "bias,coverage").rows)


def test_a_target_takes_at_most_1_6_times_the_paths_that_it_needs():
    """What it needs is (sd / target)², with the sd of a long run. Seeds and targets vary."""
    long = jhmc.simulate(config(MARKET, 20, 10**6, seed=0, free={}), "long", workers=1)
    sd = long.sample().estimates["mu"].std()
    needs = np.geomspace(150, 20_000, 15)
    sweep = {"seed": list(range(1, 9)), "precision.bias.mu": (sd / needs**0.5).tolist()}
    run = jhmc.simulate(config(MARKET, 20, 10**6, sweep=sweep, free={}), "run", workers=1)
    ratios = np.reshape(sizes(run), (8, -1)) / needs
    assert ratios.max() <= 1.6
    assert ratios.min() > 0.7


def test_tightening_a_target_draws_only_the_new_paths_and_loosening_none():
    loose = STUDY | {"precision": {"bias": {"kappa": 0.05}}}
    jhmc.simulate(loose, "run", workers=1)
    before = chunks()
    assert_same_export(jhmc.simulate(STUDY, "run"), jhmc.simulate(STUDY, "clean"))
    after = chunks()
    assert before.items() < after.items()
    for job in Path("run/chunks").iterdir():
        ends = [name.stem.split("-")[:2] for name in sorted(job.iterdir())]
        assert all(first[1] == second[0] for first, second in pairwise(ends))
    jhmc.simulate(loose, "run")
    assert_same_export("run", jhmc.simulate(loose, "loose"))
    assert chunks() == after


def test_a_target_out_of_reach_takes_the_most_paths_and_is_flagged():
    methods = {"free": {}, "few": {"scheme": "chi2", "dt": 0.1, "paths": 333}}
    study = config(MARKET, 10, 10_000, **methods) | {"precision": {"bias": {"kappa": 0.02}}}
    run = jhmc.simulate(study, "run", workers=1)
    assert sizes(run)[0] < 10_000
    assert sizes(run)[1] == 333
    flagged = [row for row in jhmc.table("run", "bias").rows if "imprecise" in row.codes]
    assert [(row.keys["method"], row.parameter) for row in flagged] == [("few", "kappa")]


def test_a_methods_own_paths_may_be_more_or_fewer_and_may_only_grow():
    study = config(paths=200, same=GRID, few=GRID | {"paths": 50}, many=GRID | {"paths": 300})
    run = jhmc.simulate(study, "run", workers=1)
    same, few, many = (sample.estimates["kappa"] for sample in run.samples())
    assert (len(same), len(few), len(many)) == (200, 50, 300)
    np.testing.assert_array_equal(few, many[:50])
    assert len({sample.job for sample in run.samples()}) == 1
    assert not any("partial" in row.codes for row in jhmc.table("run").rows)
    assert sizes(jhmc.simulate(study, "run", overrides={"methods.few.paths": 90})) == [200, 90, 300]
    with pytest.raises(jhmc.InputError, match="paths was 90 and is now 50"):
        jhmc.simulate(study, "run")


@pytest.mark.parametrize(
    ("precision", "said"),
    [
        ("0.01", r"5: precision: give each measure its MCSE"),
        ("{bais: 0.01}", r"5: precision.bais: unknown measure 'bais'; did you mean 'bias'"),
        ("{bias: 0}", r"5: precision.bias: a target MCSE is a positive number"),
        ("{bias: {kappa: 1%}}", r"5: precision.bias.kappa: '1%' is not a number"),
        ("{bias: {kapa: 0.01}}", r"bias.kapa applies to no method; .* theta, kappa, mu"),
        ("{seconds: 0.01}", r"5: precision.seconds: seconds can have no target"),
    ],
)
def test_a_bad_target_is_refused_before_anything_is_written(precision, said):
    lines = [f"model: {json.dumps(MARKET)}", "horizons: 10", "paths: 1000", "seed: 1"]
    Path("study.yaml").write_text("\n".join([*lines, f"precision: {precision}"]))
    with pytest.raises(jhmc.InputError, match=said):
        jhmc.simulate("study.yaml", "run")
    assert not Path("run").exists()


def test_a_misspelt_output_of_a_users_estimator_stops_after_the_first_batch():
    study = config(MARKET, 1, 10**6, mine={"estimator": lambda x, known: {"level": x.I1}})
    with pytest.raises(jhmc.InputError, match=r"mean.levle applies to no method; .* level"):
        jhmc.simulate(study | {"precision": {"mean": {"levle": 1e-3}}}, "run")
    run = jhmc.simulate(study | {"precision": {"mean": {"level": 1e-3}}}, "run")
    assert FIRST_SIZE < run.sample().done < 1000


def test_a_target_may_name_an_output_that_only_a_short_method_gives():
    methods = {
        "short": {"estimator": lambda x, known: {"level": x.I1}, "paths": 50},
        "long": {"estimator": lambda x, known: {"end": x.Y_T}},
    }
    study = config(MARKET, 1, 10**6, **methods)
    run = jhmc.simulate(study | {"precision": {"mean": {"level": 1e-3, "end": 1e-3}}}, "run")
    assert sizes(run)[0] == 50 < FIRST_SIZE < sizes(run)[1]
    with pytest.raises(jhmc.InputError, match=r"mean\.levle applies to no method"):
        jhmc.simulate(study | {"paths": 50, "precision": {"mean": {"levle": 1e-3}}}, "other")


def realised(x, known):
    return {"integrated_variance": np.square(np.diff(x.log_price)).sum()}


def bounce(path, rng, spread=0.001):
    sides = rng.choice([-0.5, 0.5], path.log_price.size)
    return jhmc.Observed(path.log_price + spread * sides, None, path.dt)


SERIES = config(
    MARKET,
    [0.5, 1],
    10**5,
    jumps={"law": "normal", "intensity": 10, "sd": 0.02, "variance_mean": 0.01},
    sweep={"methods.bounced.observer_options.spread": [0.001, 0.01]},
    daily={"observe": "price_only", "every": 1 / 252, "noise": 0.001, "estimator": realised},
    bounced={"observe": bounce, "every": 1 / 12, "estimator": realised, "paths": 400},
) | {"controls": True, "precision": {"bias": 1e-4}}


def assert_same_numbers(run, other):
    assert_same_export(run, other)
    a, b = (jhmc.table(folder, "bias,rmse").rows for folder in (run, other))
    assert [(r.value, r.mcse, r.codes) for r in a] == [(r.value, r.mcse, r.codes) for r in b]


def test_a_study_of_series_grows_into_a_target_with_a_users_observer():
    jhmc.simulate(SERIES | {"paths": 70, "controls": False, "precision": None}, "run")
    run = jhmc.simulate(SERIES, "run")
    assert FIRST_SIZE < run.sample(method="daily", T=1, spread=0.01).done < 10**4
    assert_same_numbers("run", jhmc.simulate(SERIES, "clean", workers=1))
    with pytest.raises(jhmc.InputError, match=r"bounced\.every was"):
        jhmc.simulate(SERIES, "run", overrides={"methods.bounced.every": 1 / 6})


def test_progress_never_falls_and_the_cost_is_forecast(caplog):
    shares = []
    preview = jhmc.dry_run(STUDY, "run", workers=1)
    assert not Path("run").exists()
    with caplog.at_level("INFO", "jhmc"):
        run = jhmc.simulate(STUDY, "run", workers=1, progress=shares.append)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert any(0.2 < share < 0.8 for share in shares)
    assert "The target should take about" in caplog.text
    forecast = [size.paths for cell in preview.sizes for size in cell.values()]
    np.testing.assert_allclose(np.log(forecast), np.log(sizes(run)[::2]), atol=np.log(1.6))
    assert f"method grid takes about {forecast[1]:,} paths" in str(preview)
    assert f"about {forecast[1]:,} paths</td>" in preview._repr_html_()
    assert jhmc.dry_run(STUDY, "run").paths == 0


def test_a_dry_run_forecasts_a_slow_estimator_from_a_few_paths(monkeypatch):
    calls = []

    def slow(x, known):
        calls.append(time.sleep(0.002))
        return {"theta": x.variance.mean()}

    monkeypatch.setattr("jhmc.runner.dry_run._PILOT_SECONDS", 0.2)
    method = {"observe": "data", "every": 0.1, "estimator": slow}
    study = config(MARKET, 10, 10**6, slow=method) | {"precision": {"bias": 1e-4}}
    (size,) = jhmc.dry_run(study, "run", workers=1).sizes[0].values()
    needed = 0.04 * 0.4**2 / 4**2 / 10 / 1e-4**2  # the variance of Y's mean is θσ²/(κ²T)
    assert size.known
    assert needed / 2 < size.paths < 3 * needed
    assert len(calls) < FIRST_SIZE


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_workers_dask_and_kills_change_neither_the_paths_nor_the_numbers():
    from distributed import Client

    methods = {"free": {}, "grid": GRID, "prices": GRID | {"observe": "prices", "paths": 900}}
    study = config(PAPER, [5, 10], 10**6, sweep={"controls": [False, True]}, **methods)
    study |= {"precision": {"bias": {"kappa": 0.005}}}
    one = jhmc.simulate(study, "one", workers=1, engine="numpy")
    assert FIRST_SIZE < max(sizes(one)) < 10**6
    jhmc.simulate(study, "two", workers=2, engine="numba")
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        jhmc.simulate(study, "dask", scheduler=client)
        jhmc.simulate(SERIES, "series", scheduler=client)
    assert_same_numbers("series", jhmc.simulate(SERIES, "series-here", workers=1))
    Path("study.yaml").write_text(json.dumps(study))
    for _ in range(3):
        had = len(chunks("killed"))
        process = start("simulate", "study.yaml", "--out", "killed", "--engine", "numpy")
        while len(chunks("killed")) < had + 17 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
    assert sizes(jhmc.Run("killed")) != sizes(one)
    jhmc.simulate(study, "killed")
    for other in ("two", "dask", "killed"):
        assert_same_numbers("one", other)
