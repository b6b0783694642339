"""Truths that vary by path, oracles, tests, users' observers, and what is kept of each call."""

import json
import time
import warnings
from pathlib import Path

import numpy as np
import pytest

import jhmc
from jhmc.estimators.outputs import INTEGRATED_VARIANCE, JUMP_COUNT, SECONDS
from tests.plugins.support import WEEKLY, nothing_loaded, study  # noqa: F401
from tests.support import ROOT, exported, z_score

pytestmark = pytest.mark.usefixtures("nothing_loaded")

JUMPS = {"law": "normal", "intensity": 0.3, "sd": 0.1}


def run_of(estimator, method=WEEKLY, paths=60, **more):
    config = study(paths, m=method | {"estimator": estimator}, **more)
    return jhmc.simulate(config, "run", overwrite=True, workers=1)


def rows_of(run, measures, **options):
    return {
        (r["parameter"], r["measure"]): r for r in jhmc.table(run, measures, **options).records()
    }


def last(x, known):
    return {"last": x.log_price[-1], "rows": len(x.log_price)}


def test_a_truth_takes_any_of_the_model_the_jumps_and_the_path():
    truths = {
        "theta": lambda path: path.variance[-1],
        "a": lambda m, path: m.kappa * path.T,
        "b": lambda path, jumps, model, k=2: k * jumps.sd * model.kappa * path.T,
        "c": lambda jumps: jumps.sd,
    }

    @jhmc.estimator(truths=truths)
    def mine(x, known):
        return {"theta": x.variance[-1] + 1, "a": 0, "b": 0, "c": 0}

    run = run_of("mine", jumps=JUMPS)
    biases = {name: row["value"] for (name, _), row in rows_of(run, "bias").items()}
    assert biases == pytest.approx({"theta": 1, "a": -20, "b": -4, "c": -0.1})
    data = exported(run)
    np.testing.assert_allclose(data["theta_truth"], data["theta"] - 1)
    assert "c_truth" not in data


def test_an_oracle_is_flagged_and_changes_no_truth():
    @jhmc.estimator(truths={"total": lambda path: path.jumps.sum()})
    def oracle(x, known, path):
        total = path.jumps.sum()
        path.jumps[:] = 1
        return {"total": total, "jump_count": np.count_nonzero(path.jumps) * 0 + path.jump_count}

    rows = rows_of(run_of("oracle", jumps=JUMPS), "rmse,mean")
    assert rows["total", "rmse"]["value"] == rows["jump_count", "rmse"]["value"] == 0
    assert rows["jump_count", "mean"]["value"] > 1
    assert all("oracle" in row["flags"] for row in rows.values())


def test_an_option_named_path_is_no_oracle():
    run = run_of(
        lambda x, known, path="a.csv": {"n": len(path)}, WEEKLY | {"options": {"path": "x"}}
    )
    (row,) = rows_of(run, "mean").values()
    assert (row["value"], row["flags"]) == (1, "")


def test_a_path_with_no_truth_has_no_value():
    @jhmc.estimator(truths={"a": lambda path: path.jumps.sum() if path.jump_count else None})
    def mine(x, known):
        return {"a": jhmc.Estimate(0.0, se=1), "b": 1}

    run = run_of("mine", jumps=JUMPS)
    jumped = np.count_nonzero(run.sample().columns([JUMP_COUNT])[JUMP_COUNT])
    rows = rows_of(run, "mean,coverage")
    assert 0 < rows["a", "mean"]["n"] == rows["a", "coverage"]["n"] == jumped < 60
    assert rows["b", "mean"]["n"] == 60


def test_failed_paths_keep_their_jump_count_and_integrated_variance():
    def fussy(x, known):
        return {"a": 1 if x.variance[-1] > 0.04 else np.nan}

    sample = run_of(fussy, jumps=JUMPS, paths=300).sample()
    counts, variances = sample.columns([JUMP_COUNT, INTEGRATED_VARIANCE]).values()
    assert sample.failed > 50
    assert max(z_score(counts, 1.5), z_score(variances, 0.2)) < 4.5


@pytest.mark.parametrize("method", [WEEKLY, {}], ids=["series", "statistics"])
def test_a_test_is_rejected_at_any_level(method):
    def uniform(x, known, rng):
        return {"t": jhmc.Test(rng.random(np.shape(getattr(x, "Y_T", 0)))), "u": jhmc.Test(None)}

    run = run_of(uniform, method, paths=200)
    p = run.sample().estimates["t"]
    for alpha in (0.05, 0.3):
        assert rows_of(run, "rejection_rate", alpha=alpha)["t", "rejection_rate"][
            "value"
        ] == np.mean(p <= alpha)


@pytest.mark.parametrize(
    ("outputs", "said"),
    [
        (lambda y: {"t": jhmc.Test(1.5)}, "p-value of 1.5; expected a number from 0 to 1"),
        (lambda y: {"t": jhmc.Test(-1 if y < 0.02 else 1)}, "p-value of -1.0"),
        (lambda y: {"t": jhmc.Test(y < 0.05)}, "p-value of true or false"),
        (lambda y: {"t": jhmc.Test((2.1, 0.03))}, "expected one real number"),
        (lambda y: {"t": jhmc.Test(0.5) if y < 0.04 else 0.5}, "on some paths only"),
        (lambda y: {"a": 1, "a_truth": 1}, "the other output's truth"),
    ],
)
def test_a_wrong_test_or_name_is_refused_before_anything_is_written(outputs, said):
    with pytest.raises(jhmc.InputError, match=said):
        run_of(lambda x, known: outputs(x.variance[-1]))
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("truth", "method", "said"),
    [
        (lambda path: path.variance, WEEKLY, "function from the path to a number"),
        (lambda path: path.iv, WEEKLY, "no attribute 'iv'"),
        (lambda path: 1, {}, "needs `observe: data`"),
        (0.04, WEEKLY, "function from the model to a number"),
    ],
)
def test_so_is_a_wrong_truth(truth, method, said):
    with pytest.raises(jhmc.InputError, match=said):
        run_of(jhmc.estimator(truths={"a": truth})(lambda x, known: {"a": 1}), method)
    assert not Path("run").exists()


@pytest.mark.filterwarnings("error")
def test_each_path_keeps_its_first_warning_and_its_seconds():
    def uneasy(x, known):
        if x.variance[-1] > 0.06:
            warnings.warn("no convergence", stacklevel=1)
        warnings.warn("old", DeprecationWarning, stacklevel=1)
        np.log(x.variance[-1] - 0.02)
        until = time.thread_time() + 0.002 * (x.variance[-1] > 0.06)
        while time.thread_time() < until:
            continue
        return {"Y": x.variance[-1]}

    run = run_of(uneasy)
    Y, seconds = run.sample().columns(["Y", SECONDS]).values()
    (row,) = jhmc.table(run, "warned").rows
    assert row.warnings == {
        "UserWarning: no convergence": np.sum(Y > 0.06),
        "RuntimeWarning: invalid value encountered in log": np.sum(Y < 0.02),
    }
    assert (seconds[Y > 0.06] >= 0.002).all()
    assert np.median(seconds[Y <= 0.06]) < 0.002


OBSERVER = """
import numpy as np
import jhmc

@jhmc.observer
def cents(path, rng, tick=0.01):
    return jhmc.Observed(np.log(tick * np.round(np.exp(path.log_price) / tick)), None, path.dt)

@jhmc.estimator
def last(x, known):
    return {"price": np.exp(x.log_price[-1])}
"""


def test_an_observer_is_one_function_that_loads_and_hashes_as_an_estimator_does(jhmc_cli):
    clean = {"observe": "price_only", "every": "1/52", "estimator": "last"}
    rounded = clean | {"observe": "cents", "observer_options": {"tick": "0.05"}}
    Path("study.yaml").write_text(json.dumps(study(30, clean=clean, rounded=rounded)))
    Path("mine.py").write_text(OBSERVER)
    command = "simulate", "study.yaml", "--plugin", "mine.py", "--out", "run"
    assert jhmc_cli(*command)[0] == 0
    exact, seen = (sample.estimates["price"] for sample in jhmc.Run("run").samples())
    np.testing.assert_allclose(seen, 0.05 * np.round(exact / 0.05))
    Path("mine.py").write_text(OBSERVER.replace("np.round", "np.ceil"))
    status, _, error = jhmc_cli(*command)
    assert (status, "source of the observer cents, in method rounded" in error) == (2, True)
    assert "add --redo rounded." in error


def test_an_observer_changes_no_truth_and_fails_only_its_own_path():
    def vandal(path):
        if path.variance[-1] > 0.07:
            raise ValueError("too high")
        path.log_price[:] += 1 if path.variance[-1] > 0.02 else np.inf
        return jhmc.Observed(path.log_price, None, path.dt)

    estimator = jhmc.estimator(truths={"last": lambda path: path.log_price[-1]})(last)
    run = run_of(estimator, WEEKLY | {"observe": vandal})
    assert rows_of(run, "bias")["last", "bias"]["value"] == pytest.approx(1)
    assert {why for _, why in run.sample().failures} == {
        "observer vandal: ValueError: too high",
        "observer vandal gave a log_price that is not finite",
    }


def trades(path, rng):
    rows = np.flatnonzero(rng.random(len(path.log_price)) < 0.5)
    return jhmc.Observed(path.log_price[rows], None, path.dt, times=rows * path.dt)


def test_irregular_rows_reach_a_users_estimator_but_not_the_likelihood():
    with pytest.raises(jhmc.InputError, match="likelihood needs regular rows, and observer trades"):
        run_of("likelihood", WEEKLY | {"observe": trades})
    assert not Path("run").exists()
    run = run_of(lambda x, known: {"n": len(x.times)}, WEEKLY | {"observe": trades})
    assert z_score(run.sample().estimates["n"], 261 / 2) < 4.5


@pytest.mark.parametrize(
    ("observe", "said"),
    [
        (lambda p: p.log_price, r"shape \(261,\); expected jhmc.Observed"),
        (lambda p: (p.log_price, None, p.dt), "returned tuple"),
        (lambda p: jhmc.Observed(p.log_price[:, None], None, p.dt), r"\(261, 1\) for log_price"),
        (lambda p: jhmc.Observed(p.log_price, p.variance[1:], p.dt), "each of the 261 rows"),
        (
            lambda p: jhmc.Observed(p.log_price[::5], None, p.dt),
            "53 rows, but dt = 0.0192308 has 261",
        ),
        (lambda p: jhmc.Observed(p.log_price, None, 0), "for dt"),
        (lambda p: jhmc.Observed(p.log_price[:2], None, p.dt, [1, 0]), "ascending order"),
        (lambda p: jhmc.Observed(p.log_price[:2], None, p.dt, [0, 260]), "from 0 to T = 5"),
        (
            lambda p: jhmc.Observed(p.log_price * np.nan, None, p.dt),
            "not finite on each of the first",
        ),
        (lambda p, tick: None, "missing a required argument: 'tick'"),
    ],
)
def test_a_wrong_observation_is_refused_before_anything_is_written(observe, said):
    with pytest.raises(jhmc.InputError, match=said):
        run_of(last, WEEKLY | {"observe": observe})
    assert not Path("run").exists()


def test_an_observer_may_thin_the_rows_and_one_that_only_raises_stops_the_study():
    thin = WEEKLY | {"observe": lambda p: jhmc.Observed(list(p.log_price[::7]), None, 7 * p.dt)}
    assert set(run_of(last, thin).sample().estimates["rows"]) == {38}
    with pytest.raises(jhmc.RunError, match="observer lambda raised on each") as stop:
        run_of(last, WEEKLY | {"observe": lambda path: path.price})
    assert isinstance(stop.value.__cause__, AttributeError)


def example(name, paths):
    files = [ROOT / "configs" / f"{name}{suffix}" for suffix in (".py", ".yaml")]
    assert all(len(file.read_text(encoding="utf-8").splitlines()) < 30 for file in files)
    jhmc.load_plugin(files[0])
    return jhmc.simulate(name, overrides={"paths": paths}, workers=1)


def test_two_scales_remove_the_bias_that_noise_gives_realised_variance():
    rows = {row["method"]: row for row in jhmc.table(example("two_scale", 160), "bias").records()}
    for method, n in [("1 minute", 390), ("5 minutes", 78), ("two-scale", 0)]:
        assert abs(rows[method]["value"] - 2 * n * 0.0005**2) < 4.5 * rows[method]["mcse"]
    assert rows["5 minutes"]["value"] > 9 * rows["5 minutes"]["mcse"]


def test_the_jump_test_has_its_size_and_some_power():
    run = example("jump_test", 400)
    size, *powers = jhmc.table(run, "rejection_rate", where={"method": "1 minute"}).rows
    assert abs(size.value - 0.05) < 4.5 * size.mcse
    assert all(power.value > 0.05 + 4.5 * power.mcse for power in powers)
