"""What `jhmc estimate` prints and writes."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from jhmc import Estimate
from jhmc.cli.app import app
from jhmc.config.load import load_study
from jhmc.data.estimate import estimate, estimate_files
from jhmc.model.fields import number
from jhmc.report.estimate import as_json, as_text
from jhmc.report.figures.estimate import envelope, plot_estimate
from jhmc.report.next_study import study_config, write_study_config
from jhmc.report.states import write_states
from tests.data.market import DAYS, JUMP_ROW, csv, frame, refusal
from tests.support import ENVIRONMENT

MARKET = frame()
LONG = frame(pd.bdate_range("2000-01-03", periods=2521), jumps=tuple(range(100, 2500, 200)))


@cache
def long_fit(with_variance=True):
    return estimate(LONG.Close, LONG.Variance if with_variance else None)


def changed(result, withheld=(), **estimates):
    kept = {name: value for name, value in result.estimates.items() if name not in withheld}
    reasons = result.fit.withheld | dict.fromkeys(withheld, "the data are silent")
    parameters = result.parameters | {name: each.value for name, each in estimates.items()}
    fit = replace(result.fit, estimates=kept | estimates, withheld=reasons, parameters=parameters)
    return replace(result, fit=fit)


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def run(*arguments):
    return CliRunner().invoke(app, ["estimate", *arguments], catch_exceptions=False)


def test_the_sp500_and_vix_files_need_no_options():
    data = Path(find_spec("arch").origin).parent / "data"
    result = estimate_files(data / "sp500/sp500.csv.gz", data / "vix/vix.csv.gz")
    # Values and standard errors by another method, which cuts the jumps off at a threshold.
    known = {
        "theta": (0.0263, 0.0040),
        "kappa": (9.6, 2.4),
        "mu": (0.038, 0.046),
        "sigma": (0.563, 0.079),
        "rho": (-0.830, 0.010),
    }
    for name, (value, se) in known.items():
        assert abs(result.estimates[name].value - value) < 2 * se, name
    answer = json.loads(as_json(result))
    assert (answer["data"]["rows"], answer["data"]["gaps"]) == (1257, [])
    assert {"time": "2018-02-05"} in answer["variance_jumps"]
    assert "does not fit" in " ".join(answer["findings"])


def test_text_says_what_was_used_and_dates_the_jump(write):
    text = run(write(csv(MARKET.drop(DAYS[200:205])))).stdout
    assert max(map(len, text.splitlines())) <= 80
    for expected in (
        "prices.csv, column 'Close'",
        "1/252 year (one trading day",
        "295 used, 2019-01-02 to 2020-02-25",
        "1 step left out: 2019-10-08 to 2019-10-16",
        f"\n{DAYS[JUMP_ROW]:%F}  ",
        "drift between jumps",
        "without jumps: the data show jumps",
        f"On 2020-02-25 the variance is {MARKET.Variance.iloc[-1]:.3g}, a volatility of",
    ):
        assert expected in text


def test_json_is_strict_and_notes_stay_out_of_it(write):
    done = run(write(csv(LONG[["Close"]].assign(vol=0.2))), "--format", "json")
    answer, result = strict(done.stdout), long_fit(with_variance=False)
    assert "Note: Only the price was used" in done.stderr
    for name in ("mu", "intensity", "jump_mean", "jump_sd"):
        assert answer["estimates"][name] == {**result.estimates[name]._asdict(), "reason": None}
    assert f"{LONG.index[JUMP_ROW]:%F}" in [jump["time"] for jump in answer["jumps"]]
    assert answer["log_likelihood"] > answer["no_jumps"]["log_likelihood"] + 10
    assert list(answer["expected_volatility"]) == ["day", "month", "year"]
    now = answer["current_variance"]
    assert now["time"] == f"{LONG.index[-1]:%F}"
    assert now["low"] < now["value"] == result.states["variance"][-1] < now["high"]


def test_open_ends_and_withheld_values_are_never_shown_as_numbers():
    result = changed(
        long_fit(),
        ["jump_sd"],
        theta=Estimate(0.04, 0.02, 0.011, math.inf),
        kappa=Estimate(4, 30, 0.002, 90),
        mu=Estimate(0.1, 0.2, -math.inf, 1),
        sigma=Estimate(0.4, 0.2, 0, 0.9),
        rho=Estimate(-0.5, 0.5, -1, 1),
    )
    rows = {line.split()[0]: line for line in result.table().splitlines() if line}
    ends = {"theta": "over 0.011", "kappa": "0.002 to 90", "mu": "under 1.00"}
    for name, end in (ends | {"sigma": "under 0.90", "rho": "any value"}).items():
        assert rows[name].endswith(f" {end}")
    assert rows["jump_sd"].endswith("withheld")
    found = strict(as_json(result))["estimates"]
    assert (found["theta"]["high"], found["mu"]["low"], found["rho"]["low"]) == (None, None, -1)
    nothing = dict.fromkeys(("value", "se", "low", "high"))
    assert found["jump_sd"] == nothing | {"reason": "the data are silent"}


def test_the_states_are_dated_and_the_file_holds_them():
    result = long_fit(with_variance=False)
    states = pd.DataFrame(result.states).set_index("date")
    np.testing.assert_array_equal(states.index, LONG.index)
    assert states.jump_probability.iloc[JUMP_ROW] > 0.99 > states.jump_probability.median()
    assert states.log_density.sum() == pytest.approx(result.log_likelihood, rel=1e-3)
    file = write_states(result, "states.csv")
    written = pd.read_csv(file, index_col=0, parse_dates=True)
    np.testing.assert_array_equal(written.index, LONG.index)
    assert list(written) == list(states)
    np.testing.assert_allclose(written, states, rtol=1e-12)


def test_returns_give_the_fit_of_their_prices_and_report_progress():
    shares = []
    result = estimate(returns=LONG.Close.pct_change()[1:], progress=shares.append)
    for name, expected in long_fit(with_variance=False).estimates.items():
        assert result.estimates[name].value == pytest.approx(expected.value, abs=expected.se / 100)
    assert len(shares) > 3
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_options_reach_the_function(write):
    table = pd.DataFrame({"a": np.log(MARKET.Close), "b": 100 * MARKET.Variance**0.5})
    file = write(csv(table, date_format="%d/%m/%Y", index_label="when"))
    options = "--price a --log --volatility b --percent --date when --day-first --dt 1/250"
    data = json.loads(run(file, *options.split(), "--format", "json").stdout)["data"]
    assert (data["price"]["unit"], data["variance"]["unit"], data["dt"]) == (
        "log price",
        "volatility in percent",
        0.004,
    )


def test_a_refusal_is_one_message_and_writes_nothing(write, jhmc_cli, tmp_path):
    file = write(csv(MARKET.assign(Variance=MARKET.Variance * 1e4)))
    for options, cause in [
        (["--plot", "a.png", "--config", "a.yaml"], "use --variance Variance --percent"),
        (["--price", "Close", "--price", "Variance"], "--price is given 2 times"),
    ]:
        status, out, err = jhmc_cli("estimate", file, *options)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert cause in err
    assert [path.name for path in tmp_path.iterdir()] == [file]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--states prices.csv --overwrite", "is an input"),
        ("--plot prices.csv --overwrite", "is an input"),
        ("--states mine.csv", "--overwrite"),
        ("--plot a.jpg", "must end in .png"),
        ("--states a.xlsx", "must end in .csv"),
        ("--states .", "is a folder"),
    ],
)
def test_a_bad_output_is_refused_before_the_fit(write, jhmc_cli, monkeypatch, options, cause):
    monkeypatch.setattr("jhmc.data.estimate.fit", lambda *_, **__: pytest.fail("fitted"))
    files = {write(csv()): csv(), write("mine", "mine.csv"): "mine"}
    status, out, err = jhmc_cli("estimate", "prices.csv", "--config", "a.yaml", *options.split())
    assert (status, out) == (2, "")
    assert cause in err
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


@pytest.mark.parametrize(
    ("function", "name"),
    [(write_states, "a.csv"), (plot_estimate, "a.svg"), (write_study_config, "a.yaml")],
)
def test_the_functions_replace_only_their_own_files(write, function, name):
    result = long_fit()
    assert "--overwrite" in refusal(function, result, write("mine", name))
    from_it = replace(result, files=(Path(name),))
    assert "is an input" in refusal(function, from_it, name, overwrite=True)
    assert Path(name).read_text() == "mine"
    function(result, name, overwrite=True)
    function(changed(result, theta=Estimate(0.05, 0.01, 0.03, 0.07)), name)


def test_the_input_is_known_from_another_folder(write, monkeypatch):
    result = estimate_files(write(csv()))
    Path("other").mkdir()
    monkeypatch.chdir("other")
    assert "is an input" in refusal(write_states, result, "../prices.csv", overwrite=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_small_file_needs_little_address_space(write, name):
    write(csv() if name == "a.csv" else MARKET.to_parquet(), name)
    command = f'ulimit -v 1000000 && exec "$0" -m jhmc estimate {name}'
    done = subprocess.run(
        ["sh", "-c", command, sys.executable], env=ENVIRONMENT, capture_output=True
    )
    assert done.returncode == 0, done.stderr


def test_the_chain_from_estimates_to_paths_and_back(write):
    first = json.loads(run(write(csv(LONG)), "--config", "a.yaml", "--format", "json").stdout)
    options = ["--out", "a.csv", "--set", "horizons=4", "--set", "methods.data.dt=1/1008"]
    CliRunner().invoke(app, ["paths", "a.yaml", *options], catch_exceptions=False)
    for name, found in estimate_files("a.csv").estimates.items():
        assert abs(found.value - first["estimates"][name]["value"]) < 5 * found.se, name


def test_names_stay_text(write):
    name = "<b>$x^$\x1b[2J"
    result = estimate_files(write(csv(header=[f"Close {name}", "Y"]), "$a_$.csv"))
    assert "Close <b>$x^$ [2J" in as_text(result)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        picture = plot_estimate(result, "plot.svg").read_text(encoding="utf-8")
    assert "$a_$.csv: Close &lt;b&gt;$x^$ [2J" in picture
    assert "jumps down (" in picture
    page = ElementTree.fromstring(f"<div>{result._repr_html_()}</div>")
    assert f"column 'Close {name[:-4]} [2J'" in "".join(page.itertext())
    assert not any("$x" in text for text in page.itertext())  # which a notebook would typeset
    assert not list(page.iter("b"))
    assert "kappa" in [cell.text for cell in page.iter("th")]


def test_an_answer_without_findings_says_what_was_checked():
    result = long_fit(with_variance=False)
    text = as_text(replace(result, fit=replace(result.fit, findings=[])))
    assert result.fit.checked
    assert all(check in " ".join(text.split()) for check in result.fit.checked)


def test_a_forecast_from_withheld_values_says_so():
    for withheld in ([], ["kappa", "rho"]):
        result = changed(long_fit(), withheld)
        text = as_text(result, [result.forecast(1)])
        assert ("They rest on the fitted kappa, rho," in text) == bool(withheld)


def test_a_plot_leaves_nothing_in_the_log(caplog):
    plot_estimate(long_fit(), "a.pdf")
    assert not caplog.records


def test_a_long_series_is_thinned_without_losing_its_extremes():
    values = np.zeros(100_000)
    values[[5, 6, 70_001]] = np.nan, -4, 9
    times, drawn = envelope(np.arange(len(values)), values)
    assert len(drawn) <= 4000
    assert (drawn.min(), drawn.max(), times[drawn.argmax()]) == (-4, 9, 70_000)


def test_a_fit_without_states_still_has_an_answer():
    result = long_fit()
    lacking = {"states": None, "log_likelihood": None, "no_jumps": None, "expected_volatility": {}}
    result = replace(result, fit=replace(result.fit, **lacking))
    assert "likelihood" not in as_text(result)
    assert strict(as_json(result))["current_variance"] is None
    assert plot_estimate(result, "a.pdf").exists()
    failed = replace(result, fit=replace(result.fit, parameters={}))
    assert "no parameters" in refusal(lambda: failed.parameters)
    assert "no states" in refusal(write_states, result, "a.csv")


@pytest.mark.parametrize("observe", ["data", "price_only"])
def test_the_config_holds_the_estimates_the_jumps_and_the_horizon(observe):
    result = long_fit() if observe == "data" else long_fit(with_variance=False)
    config = yaml.safe_load(study_config(result))
    assert config["model"].pop("y0") == "stationary"
    for name, value in config["model"].items():
        assert number(value) == pytest.approx(result.estimates[name].value, rel=1e-5)
    assert config["horizons"] == ["2520/252"]
    assert config["methods"] == {observe: {"observe": observe, "every": "1/252"}}
    assert config["measures"] == ["bias", "rmse", "coverage"]
    total = config["jumps"]["intensity"] * 10 * config["jumps"]["mean"]
    assert total == pytest.approx(-13 * 15 * (0.04 / 252) ** 0.5, rel=0.15)
    withheld = changed(result, ["intensity", "jump_mean", "jump_sd"])
    assert yaml.safe_load(study_config(withheld)) == yaml.safe_load(study_config(result))


def test_the_config_has_exact_paths_at_any_feller_ratio():
    result = changed(long_fit(), sigma=Estimate(2.0, 0.1, 1.8, 2.2))
    (cell,) = load_study(write_study_config(result, "next.yaml")).cells
    assert cell.setting.model.feller_ratio < 0.1
    assert cell.setting.methods["data"].scheme == "chi2"


def test_no_config_without_the_estimates():
    message = refusal(study_config, changed(long_fit(), ["kappa"]))
    assert "needs kappa: the data are silent" in message
