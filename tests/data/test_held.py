"""Held parameters, the choice of jumps, skipped steps and forecasts, as users give them."""

import json
import pickle
import re
from datetime import date
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import jhmc
from jhmc.config.load import load_study
from jhmc.data import held
from jhmc.data.estimate import estimate, estimate_files
from jhmc.data.steps import OPENING_ROWS
from jhmc.report.estimate import as_json, as_text
from jhmc.report.next_study import study_config
from tests.data.market import DAYS, csv, frame, refusal, sessions
from tests.support import MARKET

LONG = frame(pd.bdate_range("2000-01-03", periods=1500), jumps=tuple(range(100, 1500, 200)))
CLOSE = LONG.Close
MODEL = MARKET | {"intensity": 2.0, "jump_mean": -0.05, "jump_sd": 0.05}
FILTERED = ["variance", "variance_low", "variance_high", "log_density", "residual"]


@cache
def fitted():
    return estimate(CLOSE)


def answer(jhmc_cli, *arguments):
    status, out, err = jhmc_cli("estimate", *arguments, "--format", "json")
    assert status == 0, err
    return json.loads(out, parse_constant=pytest.fail)


def words(text):
    return " ".join(text.split())


def test_a_held_parameter_is_shown_as_held_and_goes_into_the_study(write, jhmc_cli):
    file = write(csv(CLOSE))
    text = jhmc_cli("estimate", file, "--fix", "rho=-1/2", "--config", "a.yaml")[1]
    assert ["rho", "-0.5", "held"] in [line.split() for line in text.splitlines()]
    document = answer(jhmc_cli, file, "--fix", "rho = −0.5", "--fix", "mu=0")
    assert sorted(document["model"]["held"]) == ["mu", "rho"]
    assert document["estimates"]["rho"] == dict.fromkeys(("se", "low", "high", "reason")) | {
        "value": -0.5
    }
    assert document["log_likelihood"] < fitted().log_likelihood
    (cell,) = load_study("a.yaml").cells
    assert cell.setting.model.rho == -0.5
    assert cell.setting.methods["price_only"].options == {"fix": {"rho": -0.5}}


@pytest.mark.parametrize(
    "options", [[], ["--price-only"], ["--price-only", "--jumps", "none"], ["--realised", "rv"]]
)
def test_an_answers_parameters_filter_its_rows_as_the_fit_did(write, jhmc_cli, options):
    noise = np.random.default_rng(1).gamma(39, 1 / 39, len(LONG))
    file = write(csv(LONG.assign(rv=LONG.Variance / 252 * noise)[:700]))
    first = answer(jhmc_cli, file, *options, "--forecast", "10", "--no-intervals")
    write(json.dumps(first).encode("utf-16"), "fit.json")  # as PowerShell redirects it
    columns = [option for option in options if option not in ("--jumps", "none")]
    again = answer(jhmc_cli, file, *columns, "--parameters", "fit.json", "--forecast", "10")
    assert again["parameters"] == first["parameters"]
    assert again["model"]["jumps"] == first["model"]["jumps"]
    assert all(again["estimates"][name]["se"] is None for name in MARKET)
    assert again["log_likelihood"] == pytest.approx(first["log_likelihood"], abs=0.05)
    quantiles = [each["forecasts"][0]["quantile"] for each in (first, again)]
    assert quantiles[1] == pytest.approx(quantiles[0], rel=2e-3)
    other = answer(jhmc_cli, file, *columns, "--parameters", "fit.json", "--fix", "mu=0.5")
    assert other["parameters"] == first["parameters"] | {"mu": 0.5}


def lose_rows(later, rng):
    return later[rng.random(len(later)) > 0.25]


def add_weekends(later, rng):
    daily = later.asfreq("D", "ffill")
    return daily * np.exp(rng.normal(0, 0.01, (len(daily), 1)))


FUTURES = {
    "the same": lambda later, rng: later,
    "a crash": lambda later, rng: later.assign(Close=(later.Close / 1000) ** 6),
    "lost rows": lose_rows,
    "weekends": add_weekends,
    "no Fridays": lambda later, rng: later[later.index.day_of_week != 4],
    "a closed month": lambda later, rng: later.drop(later.index[5:27]),
}


def with_future(future, split, seed):
    """Rows with holidays and a gap up to `split`, and those with other rows after them."""
    rng = np.random.default_rng(seed)
    past = LONG[:split].drop(LONG.index[[*rng.integers(1, split - 1, split // 18), *range(60, 66)]])
    return past, pd.concat([past, FUTURES[future](LONG[split:], rng)])


@pytest.mark.parametrize("future", FUTURES)
def test_with_every_parameter_held_no_later_row_changes_a_state(write, future):
    past, whole = with_future(future, 300, seed=1)
    before = estimate(past.Close, fix=MODEL).states
    for result in (
        estimate(whole.Close, fix=MODEL, trust_units=True),
        estimate_files(write(csv(whole.Close)), fix=MODEL, trust_units=True),
    ):
        np.testing.assert_array_equal(result.states["date"][: len(past)], past.index)
        for name in FILTERED:
            np.testing.assert_allclose(result.states[name][: len(past)], before[name], 1e-6, 1e-7)


@settings(max_examples=60)
@given(
    future=st.sampled_from(list(FUTURES)),
    split=st.integers(OPENING_ROWS + 30, 1400),
    seed=st.integers(0, 99),
    role=st.sampled_from(["price", "returns", "variance"]),
)
def test_nor_does_it_change_what_the_filter_is_given(future, split, seed, role):
    def observations(table):
        series = {
            "price": {"price": table.Close},
            "returns": {"returns": table.Close.pct_change()[1:]},
            "variance": {"price": table.Close, "variance": table.Variance},
        }
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("jhmc.data.estimate._fitted", lambda prepared, *_: prepared)
            return estimate(**series[role], fix=MODEL, trust_units=True).observations

    before, after = map(observations, with_future(future, split, seed))
    assert after.dt == before.dt
    for name in ("log_price", "variance", "ordinary", "lengths", "dates"):
        if (earlier := getattr(before, name)) is not None:
            np.testing.assert_array_equal(getattr(after, name)[: len(earlier)], earlier, name)


def test_a_fit_does_judge_earlier_steps_by_later_rows(unfitted):
    """The control of the two tests above."""
    past, whole = with_future("lost rows", 300, seed=1)
    before, after = (estimate(table.Close).observations.ordinary for table in (past, whole))
    assert (after[: len(before)] != before).any()
    weekends = with_future("weekends", 300, seed=1)[1].Close
    assert estimate(weekends).steps.dt == 1 / 365
    assert "the step is that of the opening rows" in " ".join(estimate(weekends, fix=MODEL).notes)


def test_longer_sessions_later_on_leave_a_filters_step_alone(unfitted):
    times = sessions(45).append(sessions(90, range(570, 1081, 5), start="2021-06-01"))
    price = frame(times, 1 / (252 * 78)).Close
    assert estimate(price, fix=MODEL).steps.dt == 1 / (252 * 78) != estimate(price).steps.dt


def test_over_a_closed_month_the_variance_moves_for_a_month():
    model, last = MARKET | {"intensity": 0}, int(LONG.Variance[:1000].argmax())
    variance = estimate(CLOSE.drop(CLOSE.index[last + 1 : last + 21]), fix=model).states["variance"]
    left = (variance[last + 1] - model["theta"]) / (variance[last] - model["theta"])
    assert left == pytest.approx(
        np.exp(-model["kappa"] * 21 / 252), abs=0.02
    )  # two days leave 0.97


def test_a_stale_start_is_named_by_its_dates(write, jhmc_cli):
    stale = CLOSE.mask((np.arange(len(CLOSE)) < 400) & (np.arange(len(CLOSE)) % 8 > 0)).ffill()
    (finding,) = (f for f in answer(jhmc_cli, write(csv(stale)))["findings"] if "--from" in f)
    first, last = CLOSE.index.get_indexer(re.findall(r"\d{4}-\d\d-\d\d", finding)[:2])
    assert first < 10
    assert abs(last - 400) < 20


def test_a_skipped_split_leaves_no_trace(write, jhmc_cli):
    days = CLOSE.index[[400, 1000]]
    split = (
        CLOSE / np.where(CLOSE.index >= days[0], 2, 1) / np.where(CLOSE.index >= days[1], 900, 1)
    )
    result, clean = estimate(split, skip=days), estimate(CLOSE, skip=iter(days.date))
    assert result.notes == []
    assert result.usable_steps == len(CLOSE) - 3
    for name in MARKET:
        estimate_ = clean.estimates[name]
        assert result.estimates[name].value == pytest.approx(
            estimate_.value, abs=estimate_.se / 100
        )
        assert fitted().estimates[name].value == pytest.approx(
            estimate_.value, abs=estimate_.se / 3
        )
    assert np.isnan(result.states["residual"][[400, 1000]]).all()
    assert f"Skipped 2 steps left out: {CLOSE.index[399]:%F} to" in words(as_text(result))
    document = answer(jhmc_cli, write(csv(split)), "--skip", ",".join(days.strftime("%F")))
    assert [step["to"] for step in document["data"]["skipped"]] == list(days.strftime("%F"))


def test_the_forms_of_a_skipped_time(unfitted):
    price = frame().Close
    for when in (
        "2019-01-07",
        date(2019, 1, 7),
        DAYS[3],
        DAYS[3:4].to_numpy(),
        DAYS[3].tz_localize("Asia/Tokyo"),
    ):
        assert estimate(price, skip=when).skipped_steps.tolist() == [2]
    assert estimate(price.to_numpy(), dt="1/252", skip=[3, 9]).skipped_steps.tolist() == [2, 8]
    bars = frame(sessions(), 1 / (252 * 78)).Close
    assert estimate(bars, skip=["2021-03-09", "2021-03-08 09:40"]).skipped_steps.tolist() == [1, 78]
    for when, cause in [
        ("2019-01-06", "the nearest ends at 2019-01-07"),
        ("2019-01-02", "the nearest ends at 2019-01-03"),
        ("2091-01-07", "the nearest ends at 2020-02-25"),
        ("2019-02", "give the day too"),
        ("07/01/2019", "write it as 2024-01-31"),
        ("2019-01-07 23:00", "give the day alone"),
        (3, "write it as 2024-01-31"),
        (DAYS[1:280], "only 20 steps are not skipped"),
    ]:
        assert cause in refusal(estimate, price, skip=when)
    assert "have no dates" in refusal(estimate, price.to_numpy(), dt="1/252", skip="2019-01-07")


def test_without_intervals_the_estimates_are_the_same():
    quick = estimate(CLOSE, intervals=False)
    assert quick.parameters == pytest.approx(fitted().parameters)
    assert quick.estimates["kappa"][1:] == (
        pytest.approx(fitted().estimates["kappa"].se),
        None,
        None,
    )
    (row,) = (line.split() for line in quick.table().splitlines() if line.startswith("kappa"))
    assert len(row) == 3
    assert json.loads(as_json(quick))["estimates"]["kappa"]["low"] is None
    assert "True or False" in refusal(estimate, CLOSE, intervals="no")


def test_a_withheld_estimate_says_why_and_the_config_keeps_its_value():
    result = pickle.loads(pickle.dumps(estimate(frame(CLOSE.index, jumps=()).Close)))
    with pytest.raises(KeyError) as error:
        result.estimates["jump_sd"]
    assert result.fit.withheld["jump_sd"] in str(error.value)
    assert "No price jump is listed, since" in as_text(result)
    with pytest.raises(KeyError, match="did you mean 'kappa'"):
        result.estimates["kapa"]
    assert pickle.loads(pickle.dumps(result.estimates)).get("jump_sd") is None
    jumps = yaml.safe_load(study_config(result))["jumps"]
    assert jumps["sd"] == pytest.approx(result.parameters["jump_sd"], rel=1e-5)


def test_a_fit_without_jumps_says_nothing_of_them():
    result = estimate(CLOSE, jumps="none")
    assert result.log_likelihood == pytest.approx(fitted().fit.no_jumps.log_likelihood, abs=0.5)
    assert "drift between jumps" not in as_text(result)
    config = yaml.safe_load(study_config(result))
    assert "jumps" not in config
    assert config["methods"]["price_only"]["options"] == {"jumps": "none"}
    assert jhmc.plot_estimate(result, "a.png").exists()


def test_jumps_in_the_variance_reach_every_output(write, jhmc_cli):
    model = {"theta": 0.02, "kappa": 6, "mu": 0.1, "sigma": 0.3, "rho": -0.6}
    law = {"law": "normal", "intensity": 2, "mean": -0.05, "sd": 0.035, "variance_mean": 0.15}
    study = {"model": model, "jumps": law, "horizons": [12], "paths": 2, "seed": 1}
    (path,) = jhmc.sample_paths(study, every=1 / 252)
    days = pd.bdate_range("2000-01-03", periods=len(path.log_S), name="Date")
    file = write(csv(pd.Series(np.exp(path.log_S), days, name="Close")))
    outputs = ["--states", "s.csv", "--plot", "a.svg", "--config", "a.yaml", "--forecast", "10"]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        document = answer(jhmc_cli, file, "--jumps", "both", *outputs)
    size = document["estimates"]["variance_jump_mean"]
    assert abs(size["value"] - 0.15) < 4 * size["se"]
    assert document["no_variance_jumps"]["rejected"]
    assert "variance jumps (" in Path("a.svg").read_text(encoding="utf-8")
    states = pd.read_csv("s.csv")
    assert states.smoothed_variance.diff()[states.jump_probability > 0.9].mean() > 0.05
    (cell,) = load_study("a.yaml").cells
    assert cell.setting.jumps.variance_mean == pytest.approx(size["value"], rel=1e-5)
    assert cell.setting.methods["price_only"].options == {"jumps": "both"}
    again = estimate_files(file, fix=document["parameters"])
    assert again.forecast(10).quantile(0.01) == pytest.approx(
        document["forecasts"][0]["quantile"]["0.01"], rel=2e-3
    )
    assert "the variance rises too" in words(as_text(again))


def test_the_answer_has_the_forecasts_that_python_gives(write, jhmc_cli):
    file = write(csv(CLOSE))
    entries = answer(jhmc_cli, file, "--forecast", "10, 1", "--forecast", "10")["forecasts"]
    assert [entry["steps"] for entry in entries] == [1, 10]
    ahead = fitted().forecast(10)
    assert entries[1]["volatility"] == pytest.approx(ahead.volatility, rel=1e-3)
    for p in (0.01, 0.05):
        assert entries[1]["quantile"][str(p)] == pytest.approx(ahead.quantile(p), rel=1e-3)
        assert entries[1]["shortfall"][str(p)] == pytest.approx(ahead.shortfall(p), rel=1e-3)
    text = as_text(fitted(), [ahead])
    assert max(map(len, text.splitlines())) <= 80
    assert f"10 {ahead.volatility:.1%} {ahead.quantile(0.01):#.3g}" in words(text)
    prices = fitted().scenarios(10, paths=4000, seed=1)
    np.testing.assert_allclose(prices[:, 0], CLOSE.iloc[-1])
    below = np.mean(np.log(prices[:, -1] / prices[:, 0]) < ahead.quantile(0.05))
    assert abs(below - 0.05) < 4.5 * np.sqrt(0.05 * 0.95 / 4000)


def test_the_answer_says_which_drift_it_used_and_how_to_get_the_other():
    result = estimate(CLOSE, fix=MODEL | {"mu": 0.9})
    text = words(as_text(result, [result.forecast(1)]))
    assert f"the mean price grows by {result.forecast(1).mean_return:.3g} a year" in text
    mu = float(text.split("add --fix mu=")[1].split()[0].rstrip("."))
    other = estimate(CLOSE, fix=MODEL | {"mu": mu})
    ahead = other.forecast(1)
    assert ahead.mean_return == pytest.approx(result.estimates["mean_return"].value, abs=1e-3)
    assert "--fix mu" not in as_text(other, [ahead])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--fix rho", "write NAME=VALUE"),
        ("--fix rho=-0,7", "decimal point"),
        ("--fix rho=-0.7,mu=0", "once for each parameter"),
        ("--fix rho=0.1 --fix rho=0.2", "also held at 0.1"),
        ("--fix rho=nan", "not a"),
        ("--fix rho=-1.5", "rho"),
        ("--fix kapa=4", "did you mean 'kappa'"),
        ("--jumps all", "both"),
        ("--jumps none --jumps both", "given 2 times"),
        ("--jumps none --fix jump_sd=0.1", "jump_sd"),
        ("--forecast 0", "whole numbers of rows"),
        ("--forecast 1.5", "whole numbers of rows"),
        ("--forecast 1,,2", "whole numbers of rows"),
        ("--forecast 999999", "at most 1,000 years"),
        ("--forecast " + "1," * 1000 + "1", "at most 1000 numbers"),
        ("--skip 2019-01-05", "no step of prices.csv"),
        ("--parameters nowhere.json", "cannot read nowhere.json"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_option_is_one_message_and_writes_nothing(write, jhmc_cli, options, cause):
    file = write(csv(frame().Close))
    status, out, err = jhmc_cli("estimate", file, *options.split(), "--states", "s.csv")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not Path("s.csv").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "as JSON"),
        ("Price     prices.csv", "--format json"),
        ("[" * 100_000, "as JSON"),
        ('{"estimates": {}, "version": "0.2.0"}', "has no `parameters`"),
        ('{"parameters": null}', "has no `parameters`"),
        ("[1]", "has no `parameters`"),
        ('{"rho": -0.7}', "lacks theta, kappa, mu, sigma"),
        ('{"rho": -0.7, "rho": 0}', "'rho' is there twice"),
        (json.dumps(MODEL | {"rho": None}), "fit.json, rho: expected one number"),
        (json.dumps(MODEL | {"mu": float("nan")}), "not a finite number"),
        (" " * 200_001, "over the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_of_parameters(write, monkeypatch, content, cause):
    monkeypatch.setattr(held, "MAX_BYTES", 200_000)
    assert cause in refusal(held.read_parameters, Path(write(content, "fit.json")))
