"""Tables, figures and exports of studies with tests, truths by path, conditions and controls."""

import csv
import io
import re
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jhmc
from jhmc.report.figures.kinds import KINDS
from jhmc.report.figures.kinds.histogram import _counts
from jhmc.report.spacing import in_words
from jhmc.typeset.words import plain
from tests.report.latex import compiled, needs_latex
from tests.report.test_plots import assert_density, line, words
from tests.report.test_tables import entries
from tests.support import GRID, MARKET, PAPER, config, exported

MINUTE = 1 / 252 / 390
FORMATS = ["text", "markdown", "html", "latex", "tabular"]


@jhmc.estimator(truths={"iv": lambda path: path.integrated_variance})
def realised(x, known):
    r = np.diff(x.log_price)
    iv, se = r @ r, np.sqrt(2 / 3 * np.sum(r**4))
    largest = np.abs(r).max() / (1.4826 * np.median(np.abs(r)))
    if largest > 20:
        warnings.warn("one return is 20% & more", stacklevel=1)
    p_value = 1 - (1 - 2 * stats.norm.sf(largest)) ** r.size
    return {"iv": jhmc.Estimate(iv, se), "jump": jhmc.Test(p_value), "largest": 100 * largest}


def sampled(minutes, **more):
    keys = {"observe": "price_only", "every": minutes * MINUTE, "noise": 0.0005}
    return keys | {"estimator": realised} | more


@pytest.fixture(scope="module")
def intraday(tmp_path_factory):
    study = config(
        MARKET,
        1 / 252,
        200,
        jumps={"law": "normal", "intensity": 200, "mean": 0, "sd": 0.01},
        sweep={"jumps.intensity": [0, 200]},
        rv1=sampled(1),
        rv5=sampled(5),
        rv30=sampled(30, paths=120),
    )
    return jhmc.simulate(study, tmp_path_factory.mktemp("runs") / "intraday", workers=1)


@pytest.fixture(scope="module")
def controlled(tmp_path_factory):
    study = config(PAPER, [30, 100], 600, grid=GRID | {"dt": 0.1}, exact={}) | {"controls": True}
    return jhmc.simulate(study, tmp_path_factory.mktemp("runs") / "controlled", workers=1)


def caption(table):
    return plain(table.tabulars()[0].caption)


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("years", "said"),
    [
        (1 / 19656, "5 minutes"),
        (1 / 252 / 23400, "1 second"),
        (1 / 252 / 6.5, "1 hour"),
        (1 / 252, "1 day"),
        (5 / 252, "5 days"),
        (1 / 52, "1 week"),
        (1 / 12, "1 month"),
        (1 / 252 / 24, None),
        (1 / 365, None),
        (0.01, None),
        (1, None),
    ],
)
def test_a_spacing_is_put_in_words_only_where_they_are_exact(years, said):
    assert in_words(years) == said


def test_a_caption_states_what_is_observed_and_each_methods_paths(intraday):
    assert caption(jhmc.table(intraday, "bias")).endswith(
        "200 paths (rv1, rv5) and 120 paths (rv30). The methods see the price alone every minute "
        "(rv1), every 5 minutes (rv5) or every 30 minutes (rv30), with noise of sd 0.0005. A year "
        "has 252 days of 6.5 hours. Monte Carlo standard errors (MCSEs) are in parentheses."
    )
    one = jhmc.table(intraday, "bias", {"method": "rv5"})
    assert "200 paths. The method sees the price alone every 5 minutes, with noise" in caption(one)
    assert "artial" not in str(jhmc.table(intraday, "bias", versus="rv30"))


def test_methods_that_see_different_things_are_described_in_turn(runs):
    said = (
        "mle, shrunk and wrong see the variance and both Brownian motions; weekly and monthly see "
        "the price and the variance every week (weekly) or every 4 weeks (monthly)."
    )
    assert said in caption(jhmc.table(runs["users"], "bias"))


def test_a_users_observer_and_a_swept_spacing_are_named():
    @jhmc.observer
    def cents(path, rng, tick=0.01):
        return jhmc.Observed(np.log(tick * np.round(np.exp(path.log_price) / tick)), None, path.dt)

    method = {"observe": cents, "observer_options": {"tick": 0.05}, "estimator": realised}
    sweep = {"methods.m.every": [5 * MINUTE, 30 * MINUTE]}
    run = jhmc.simulate(config(MARKET, 1 / 252, 20, sweep=sweep, m=method), "run", workers=1)
    table = jhmc.table(run, "bias")
    assert "The method sees the rows of the observer cents with tick = 0.05." in caption(table)
    assert [labels for labels, _ in entries(table)] == [("5 minutes",), ("30 minutes",)]
    (figure,) = jhmc.figures(run, "signature", parameter="iv")
    assert [tick.get_text() for tick in figure.axes[0].get_xticklabels()] == ["5 min", "30 min"]


def test_only_methods_that_see_the_same_paths_are_called_paired(intraday, controlled):
    for run, base, paired in ((intraday, "rv1", True), (controlled, "exact", False)):
        texts = [
            str(jhmc.table(run, "bias", versus=base)),
            str(jhmc.table(run, "bias", versus=base, caption="Mine")),
            words(jhmc.figures(run, "sweep", versus=base)[0]),
            words(jhmc.figures(run, versus=base)[0]),
        ]
        assert {"paired" in text for text in texts} == {paired}
        assert {"see different paths" in flat(text) for text in texts} == {not paired}


def test_outputs_of_different_sizes_have_their_own_decimals_and_still_align(intraday):
    table = jhmc.table(intraday, "mean", {"intensity": 0}, rows="parameter,method")
    for entry in entries(table).values():
        assert len(entry.error.replace(".", "").lstrip("0")) <= 3
    body = str(table).split("--\n")[-1].splitlines()[:6]
    units = {re.search(r" \d+(?=[. ])", text).end() for text in body}
    assert len(units) == 1


def test_a_column_of_tiny_numbers_has_a_power_of_ten_in_its_heading(intraday):
    options = {"parameter": "iv", "rows": "intensity,method"}
    table = jhmc.table(intraday, "bias,coverage", **options)
    shown = entries(table)
    assert {head for _, head in shown} == {("Bias (×10⁻⁴)",), ("Coverage",)}
    for row in (row for row in table.rows if row.measure == "bias"):
        entry = shown[(f"{row.keys['jumps.intensity']:g}", row.keys["method"]), ("Bias (×10⁻⁴)",)]
        assert float(entry.value) * 1e-4 == pytest.approx(row.value, abs=row.mcse / 2)
    assert r"Bias (${\times}10^{-4}$)" in table.render("latex")
    assert "×10" not in str(jhmc.table(intraday, "bias", digits=7, **options))
    (heat,) = jhmc.figures(intraday, "heatmap", parameter="iv", x="intensity", y="method")
    assert "10^{-4}" in heat.axes[0].get_title()
    first = float(heat.axes[0].texts[0].get_text().partition("$")[0])
    assert first * 1e-4 == pytest.approx(table.rows[0].value, rel=0.05)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_states_the_level_the_null_and_the_condition(intraday, jhmc_cli, format):
    asked = ["--alpha", "0.1", "--null", "intensity=0", "--given", "jump_count>=1"]
    measures = "rejection_rate,size_adjusted_power,warned,seconds"
    command = ["table", intraday.folder, "--measures", measures, "--where", "intensity=200", *asked]
    status, out, _ = jhmc_cli(*command, "--format", format)
    assert status == 0
    jumped = np.count_nonzero(
        intraday.sample(method="rv1", intensity=200).column("path:jump_count")
    )
    text = flat(out.replace("\\", ""))
    assert "its test the size 10% where" in text
    assert re.search(r"Only the paths with jump.count", text)
    assert f"{jumped} of 200" in text
    assert text.count("one return is 20%") == 1
    assert "withheld" not in text


def test_a_test_is_in_the_table_by_default(intraday):
    def of_the_test(**options):
        return {row.measure for row in jhmc.table(intraday, parameter="jump", **options).rows}

    assert of_the_test() == {"rejection_rate"}
    assert of_the_test(null="intensity=0") == {"rejection_rate", "size_adjusted_power"}


def test_the_command_passes_on_what_it_is_asked(intraday, jhmc_cli):
    asked = ["--alpha", "0.1", "--given", "jump_count>0", "--format", "csv"]
    where = ["--where", "method=rv1", "--where", "intensity=200"]
    out = jhmc_cli("table", intraday.folder, "--measures", "rejection_rate", *asked, *where)[1]
    sample = intraday.sample(method="rv1", intensity=200)
    p = sample.estimates["jump"][sample.column("path:jump_count") > 0]
    (row,) = csv.DictReader(io.StringIO(out))
    assert (float(row["value"]), int(row["n"])) == (pytest.approx(np.mean(p <= 0.1)), p.size)


@needs_latex
def test_such_tables_compile_with_no_overfull_box(intraday, controlled):
    tables = [
        jhmc.table(intraday, "mean,bias,rmse,coverage"),
        jhmc.table(intraday, "all", null="intensity=0", given="iv<=1e-3"),
        jhmc.table(controlled, "bias,rmse,coverage"),
    ]
    assert "Overfull" not in compiled("".join(table.render("latex") for table in tables))


def test_tables_and_figures_use_the_controls_and_say_so(controlled, jhmc_cli):
    tables = {use: jhmc.table(controlled, "bias", controls=use) for use in (True, False)}
    for use, table in tables.items():
        for format in FORMATS:
            assert ("Control variates" in flat(table.render(format))) == use
        (figure,) = jhmc.figures(controlled, "sweep", parameter="mu", controls=use)
        rows = [r for r in table.rows if (r.parameter, r.keys["method"]) == ("mu", "exact")]
        assert list(line(figure.axes[0], "exact").get_ydata()) == [row.value for row in rows]
        assert ("Control variates" in words(figure)) == use
    assert tables[True].rows[-1].mcse < tables[False].rows[-1].mcse / 10
    assert tables[True].records()[0].keys() == tables[False].records()[0].keys()
    command = ["table", controlled.folder, "--measures", "bias", "--format", "csv"]
    assert jhmc_cli(*command, "--no-controls")[1] == tables[False].render("csv")
    command = ["plot", controlled.folder, "--kind", "sweep", "--out", "out", "--format", "svg"]
    assert jhmc_cli(*command)[1] != jhmc_cli(*command, "--no-controls")[1]  # so both files stay


def test_an_export_has_the_truth_of_each_path_and_no_timing(intraday):
    arrays = exported(intraday)
    assert [name for name in arrays if name.startswith("iv")] == [
        *("iv", "iv_se", "iv_low", "iv_high", "iv_truth")
    ]
    assert not any("seconds" in name for name in arrays)
    own = (arrays["method"] == "rv5") & (arrays["jumps.intensity"] == 0)
    (row,) = jhmc.table(intraday, "bias", {"method": "rv5", "intensity": 0}).rows
    assert np.mean(arrays["iv"][own] - arrays["iv_truth"][own]) == pytest.approx(row.value)
    assert np.ptp(arrays["iv_truth"][own]) > 0


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_takes_a_condition_and_says_so(intraday, kind):
    options = {"x": "intensity", "y": "method"} if kind == "heatmap" else {}
    figure = jhmc.figures(intraday, kind, given="largest<900", alpha=0.1, **options)[-1]
    kept = np.count_nonzero(intraday.sample(method="rv1", intensity=200).estimates["largest"] < 900)
    assert 0 < kept < 200
    assert "Only the paths with largest" in words(figure)
    assert f"{kept} of 200" in words(figure)
    figure.draw_without_rendering()
    assert min(figure.get_tightbbox().min) >= 0


def test_figures_of_paths_take_each_paths_truth_and_show_p_values(intraday):
    sample = intraday.sample(method="rv5", intensity=200)
    jumped = sample.column("path:jump_count") > 0
    iv, truth, p = (sample.column(name)[jumped] for name in ("iv", "iv_truth", "jump"))
    options = {"where": sample.keys, "given": "jump_count>0"}

    errors, p_values, _ = jhmc.figures(intraday, **options)[0].axes
    assert_density(errors, "rv5", iv - truth)
    assert_density(p_values, "rv5", p)
    assert (p_values.get_xlim(), p_values.get_xlabel()) == ((0, 1), "p-value of jump")

    (qq,) = jhmc.figures(intraday, "qq", parameter="jump", **options)[0].axes
    uniform, drawn = line(qq, "rv5").get_data()
    np.testing.assert_allclose(drawn, np.quantile(p, uniform))

    (scatter,) = jhmc.figures(intraday, "scatter", parameter="iv", **options)[0].axes
    np.testing.assert_array_equal(line(scatter, "rv5").get_data(), [truth, iv])
    assert scatter.get_xlabel() == "Truth of iv"


def test_a_sweep_of_a_test_shows_its_power_above_its_level(intraday):
    for options, measure in [
        ({}, "rejection_rate"),
        ({"null": "intensity=0"}, "size_adjusted_power"),
    ]:
        (figure,) = jhmc.figures(intraday, "sweep", parameter="jump", alpha=0.1, **options)
        rows = jhmc.table(intraday, measure, {"method": "rv5"}, alpha=0.1, **options).rows
        assert list(line(figure.axes[0], "rv5").get_ydata()) == [row.value for row in rows]
        assert "nominal 10%" in words(figure)


def test_a_signature_plot_joins_the_methods_that_differ_only_in_their_spacing(intraday):
    options = {"parameter": "iv", "where": {"intensity": 0}}
    samples = [intraday.sample(method=f"rv{minutes}", intensity=0) for minutes in (1, 5, 30)]
    (along,) = jhmc.figures(intraday, "sweep", measure="mean", x="every", **options)
    (signature,) = jhmc.figures(intraday, "signature", **options)
    for figure in (along, signature):
        every, means = line(figure.axes[0], "realised").get_data()
        np.testing.assert_allclose(every, np.array([1, 5, 30]) * MINUTE)
        np.testing.assert_allclose(means, [sample.estimates["iv"].mean() for sample in samples])
    truths = line(signature.axes[0], "mean truth").get_ydata()
    np.testing.assert_allclose(truths, [sample.truth("iv").mean() for sample in samples])


def test_a_zip_plot_ranks_every_interval_by_its_z_and_marks_the_misses(intraday):
    sample = intraday.sample(method="rv5", intensity=0)
    (figure,) = jhmc.figures(intraday, "zip", where=sample.keys)
    covers, misses = (np.array(own.get_segments()) for own in figure.axes[0].collections)
    errors, se = sample.errors("iv"), sample.column("iv_se")
    order = np.argsort(np.abs(errors / se))
    expected = np.column_stack([errors - 1.959964 * se, errors + 1.959964 * se])[order]
    drawn = np.concatenate([covers, misses])
    np.testing.assert_allclose(
        drawn[:, :, 0], expected.clip(*figure.axes[0].get_xlim()), atol=1e-10
    )
    assert (np.diff(drawn[:, 0, 1]) > 0).all()
    assert 0 < len(misses) == np.count_nonzero(np.abs(errors / se) > 1.959964)


@given(st.lists(st.floats() | st.sampled_from([-1.0, 0.0, 1.0, 0.5])))
def test_a_histograms_counts_are_numpys(values):
    x, edges = np.array(values), np.linspace(-1, 1, 5)
    inside, beyond = _counts(x, edges, -0.5, 0.5)
    np.testing.assert_array_equal(inside, np.histogram(x[np.isfinite(x)], edges)[0])
    assert beyond == np.count_nonzero(np.abs(x) > 0.5)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--kind", "sweep", "--null", "intensity=7"], "names no cell"),
        (["--null", "intensity=0"], "--null goes with --kind"),
        (["--alpha", "5"], "between 0 and 1"),
        (["--given", "jumps>0"], "unknown name"),
        (["--kind", "zip", "--parameter", "jump"], "a truth and an interval"),
        (["--kind", "zip", "--versus", "rv1"], "leave out --versus"),
    ],
)
def test_bad_options_of_a_figure_are_refused(intraday, jhmc_cli, options, said):
    status, _, error = jhmc_cli("plot", intraday.folder, *options)
    assert (status, list(intraday.folder.glob("plot-*"))) == (2, [])
    assert said in flat(error)
