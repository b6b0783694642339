"""What `jhmc estimate` prints and writes."""

import json
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from jhmc.cli.app import app, main
from jhmc.config.load import load_study
from jhmc.data.estimate import estimate, estimate_files
from jhmc.model.fields import number
from jhmc.report.estimate import as_json, as_text
from jhmc.report.figures.estimate import envelope, plot_estimate
from jhmc.report.next_study import study_config, write_study_config
from tests.data.market import DAYS, JUMP_ROW, csv, frame, refusal

MARKET = frame()
LONG = frame(pd.bdate_range("2000-01-03", periods=2521), jumps=tuple(range(100, 2500, 200)))


def run(*arguments):
    return CliRunner().invoke(app, ["estimate", *arguments], catch_exceptions=False)


def test_the_sp500_and_vix_files_need_no_options():
    data = Path(find_spec("arch").origin).parent / "data"
    result = estimate_files(data / "sp500/sp500.csv.gz", data / "vix/vix.csv.gz")
    # Values and standard errors from a separate implementation of a similar estimator.
    known = {
        "theta": (0.0263, 0.0040),
        "kappa": (9.6, 2.4),
        "mu": (0.038, 0.046),
        "sigma": (0.563, 0.079),
        "rho": (-0.830, 0.010),
    }
    for name, (value, se) in known.items():
        assert abs(result.estimates[name].value - value) < se, name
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
        f"  {DAYS[JUMP_ROW]:%F}  ",
        "drift between jumps",
    ):
        assert expected in text


def test_json_is_strict_and_notes_stay_out_of_it(write):
    done = run(write(csv(MARKET[["Close"]].assign(vol=0.2))), "--format", "json")
    answer = json.loads(done.stdout, parse_constant=pytest.fail)
    assert "Note: Only the price was used" in done.stderr
    kappa, mu = answer["estimates"]["kappa"], answer["estimates"]["mu"]
    assert [kappa[key] for key in ("value", "se", "low", "high")] == [None] * 4
    assert "years" in kappa["reason"]
    assert mu == {**estimate(MARKET.Close).estimates["mu"]._asdict(), "reason": None}
    assert f"{DAYS[JUMP_ROW]:%F}" in [jump["time"] for jump in answer["jumps"]]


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


def test_a_refusal_is_one_message_and_writes_nothing(write, capsys, tmp_path):
    file = write(csv(MARKET.assign(Variance=MARKET.Variance * 1e4)))
    with pytest.raises(SystemExit, match="2"):
        main(["estimate", file, "--plot", "a.png", "--config", "a.yaml"])
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "use --variance Variance --percent" in err
    assert [path.name for path in tmp_path.iterdir()] == [file]


def test_the_chain_from_estimates_to_paths_and_back(write):
    first = json.loads(run(write(csv(LONG)), "--config", "a.yaml", "--format", "json").stdout)
    options = ["--out", "a.csv", "--set", "horizons=4", "--set", "methods.data.dt=1/1008"]
    CliRunner().invoke(app, ["paths", "a.yaml", *options], catch_exceptions=False)
    for name, found in estimate_files("a.csv").estimates.items():
        assert abs(found.value - first["estimates"][name]["value"]) < 5 * found.se, name


def test_names_stay_text(write):
    name = "[bold]$x^$\x1b[2J"
    result = estimate_files(write(csv(header=[f"Close {name}", "Y"]), "$a_$.csv"))
    assert "Close [bold]$x^$ [2J" in as_text(result)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        picture = plot_estimate(result, "plot.svg").read_text(encoding="utf-8")
    assert "$a_$.csv: Close [bold]$x^$ [2J" in picture
    assert "jumps down (" in picture


def test_a_long_series_is_thinned_without_losing_its_extremes():
    values = np.zeros(100_000)
    values[[5, 6, 70_001]] = np.nan, -4, 9
    times, drawn = envelope(np.arange(len(values)), values)
    assert len(drawn) <= 4000
    assert (drawn.min(), drawn.max(), times[drawn.argmax()]) == (-4, 9, 70_000)


def test_the_config_holds_the_estimates_the_jumps_and_the_horizon():
    result = estimate(LONG.Close, LONG.Variance)
    config = yaml.safe_load(study_config(result))
    for name, value in config["model"].items():
        assert number(value) == pytest.approx(result.estimates[name].value, rel=1e-5)
    assert config["horizons"] == ["2520/252"]
    assert config["methods"] == {
        "data": {"scheme": "implicit", "observe": "data", "every": "1/252"}
    }
    total = config["jumps"]["intensity"] * 10 * config["jumps"]["mean"]
    assert total == pytest.approx(-12 * 15 * (0.04 / 252) ** 0.5, rel=0.1)


@pytest.mark.parametrize(("feller", "scheme"), [(0.3, "symmetrized"), (0.7, "chi2")])
def test_the_config_has_a_scheme_that_is_valid_at_the_estimates(tmp_path, feller, scheme):
    result = estimate(LONG.Close, LONG.Variance)
    found = result.estimates
    sigma = (2 * found["theta"].value * found["kappa"].value / feller) ** 0.5
    found["sigma"] = found["sigma"]._replace(value=sigma)
    (cell,) = load_study(write_study_config(result, tmp_path / "next.yaml")).cells
    assert cell.setting.methods["data"].scheme == scheme


def test_the_config_replaces_no_other_file_unasked(write):
    file, result = write(csv(LONG)), estimate(LONG.Close[5:], LONG.Variance)
    for _ in range(2):
        assert "Next: jhmc simulate next.yaml" in run(file, "--config", "next.yaml").stderr
    before = b"# mine\n" + Path("next.yaml").read_bytes()
    write(before, "next.yaml")
    assert "--overwrite" in refusal(write_study_config, result, "next.yaml")
    assert "end in .yaml" in refusal(write_study_config, result, file, overwrite=True)
    assert Path("next.yaml").read_bytes() == before
    assert write_study_config(result, "next.yaml", overwrite=True).read_bytes() != before


def test_no_config_without_the_estimates():
    result = estimate(MARKET.Close)
    message = refusal(study_config, result)
    assert "kappa" in message
    assert result.fit.withheld["kappa"] in message
