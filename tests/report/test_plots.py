import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import stats

import jhmc
from tests.support import GRID, MARKET, PAPER, config


def line(ax, label):
    (found,) = (a for a in (*ax.lines, *ax.patches) if a.get_label() == label)
    return found


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def assert_density(ax, label, x):
    density, edges, _ = line(ax, label).get_data()
    counts = np.histogram(x, edges)[0]
    assert counts.sum() > 0.9 * x.size
    np.testing.assert_allclose(density * np.diff(edges) * x.size, counts, atol=1e-9)


def test_a_histogram_is_a_density_under_the_limit_and_counts_what_is_outside(runs):
    sample = runs["one"].sample()
    (figure,) = jhmc.figures(runs["one"])
    errors, outside = jhmc.scaled_errors(sample.statistics(), sample.model), []
    assert np.abs(errors.theta).max() > 8  # a heavy tail, which must not stretch the axis
    for ax, x in zip(figure.axes, errors, strict=True):
        low, high = ax.get_xlim()
        assert -8 < low < high < 8
        outside.append(np.sum((x < low) | (x > high)))
        assert_density(ax, "mle", x)
        grid, limit = line(ax, "limit law of the MLE").get_data()
        np.testing.assert_allclose(limit, stats.norm.pdf(grid))
    sentence = r"The axes leave out {} values of $\hat{{\theta}}$ and {} of $\hat{{\kappa}}$."
    assert sentence.format(*outside) in words(figure)


def test_each_output_has_a_histogram_of_the_methods_that_give_it(runs):
    (figure,) = jhmc.figures(runs["users"], where={"T": 10})
    *_, mu, half_life, lag_one = figure.axes
    assert [p.get_label() for p in mu.patches] == ["mle", "shrunk", "wrong"]
    weekly = runs["users"].sample(method="weekly", T=10).estimates
    assert_density(half_life, "weekly", weekly["half_life"] - np.log(2) / 4)
    assert_density(lag_one, "weekly", weekly["lag_one"])  # it has no truth, and a broken label
    assert (half_life.get_xlabel(), lag_one.get_xlabel()) == ("Error of $t_{1/2}$", "lag one")


def test_random_scaling_never_shows_the_mle_under_another_name(runs):
    run = runs["users"]
    (figure,) = jhmc.figures(run, where={"T": 10}, parameter="kappa", scaling="random")
    (ax,) = figure.axes
    sample = run.sample(method="mle", T=10)
    assert [patch.get_label() for patch in ax.patches] == ["mle"]
    assert_density(ax, "mle", jhmc.scaled_errors(sample.statistics(), sample.model, "random").kappa)
    assert "Not shown are shrunk, wrong, weekly and monthly" in words(figure)
    with pytest.raises(jhmc.InputError, match="`scaling` random needs"):
        jhmc.figures(run, where={"method": "weekly"}, scaling="random")


def test_qq_draws_the_samples_quantiles_against_the_laws(runs):
    sample = runs["users"].sample(method="weekly", T=10)
    (figure,) = jhmc.figures(runs["users"], "qq", where=sample.keys)
    factor = np.sqrt(10 / (2 * 4 * (1 - 0.7**2)))  # (6.2)
    expected = factor * (sample.estimates["kappa"] - 4), sample.estimates["lag_one"]
    for ax, x in zip(figure.axes[::2], expected, strict=True):
        normal, drawn = line(ax, "weekly").get_data()
        assert len(drawn) > 20
        np.testing.assert_allclose(drawn, np.quantile(x, stats.norm.cdf(normal)))


def test_scatter_draws_any_two_outputs_and_their_truth(runs):
    for method, pair, truth in [
        ("mle", None, (0.04, 4)),
        ("weekly", "half_life,kappa", (0.1733, 4)),
    ]:
        sample = runs["users"].sample(method=method, T=10)
        (figure,) = jhmc.figures(runs["users"], "scatter", where=sample.keys, parameter=pair)
        expected = [sample.estimates[name] for name in (pair or "theta,kappa").split(",")]
        np.testing.assert_array_equal(line(figure.axes[0], method).get_data(), expected)
        np.testing.assert_allclose(line(figure.axes[0], "truth").get_xydata()[0], truth, 1e-3)


@pytest.mark.parametrize(
    ("kind", "options", "x", "across", "level"),
    [
        ("sweep", {"measure": "bias"}, "model.feller_ratio", "T", 0),
        ("sweep", {"measure": "sd", "versus": "exact"}, "model.feller_ratio", "T", 0),
        ("coverage", {}, "T", "model.feller_ratio", 0.95),
        ("rmse", {}, "T", "model.feller_ratio", None),
    ],
)
def test_one_figure_has_the_tables_values_with_bars_apart(runs, kind, options, x, across, level):
    (figure,) = jhmc.figures(runs["compared"], kind, **options)
    measure, versus = options.get("measure", kind), options.get("versus")
    rows = jhmc.table(runs["compared"], measure, versus=versus).rows
    panels = dict.fromkeys((p, r.keys[across]) for p in ("theta", "kappa", "mu") for r in rows)
    for ax, panel in zip(figure.axes, panels, strict=True):
        places = []
        for method, bars in zip(["grid", "exact"][: 1 + (not versus)], ax.collections, strict=True):
            own = [
                r
                for r in rows
                if (r.parameter, r.keys[across], r.keys["method"]) == (*panel, method)
            ]
            at, values = line(ax, method).get_data()
            assert list(values) == [row.value for row in own]
            ticks = [row.keys[x] for row in own]
            np.testing.assert_allclose(at, ticks, atol=np.ptp(ax.get_xlim()) / 25)
            ends = [[r.value - 1.96 * r.mcse, r.value + 1.96 * r.mcse] for r in own]
            np.testing.assert_allclose(np.array(bars.get_segments())[:, :, 1], ends, 1e-3, 1e-3)
            places += list(at)
        assert len(set(places)) == len(places)
        references = [a.get_ydata()[0] for a in ax.lines if a.get_gid() == "reference"]
        assert references == [level] * (level is not None)
    assert figure.axes[0].get_shared_y_axes().joined(figure.axes[0], figure.axes[2])


def test_rmse_has_the_theorems_line(runs):
    (figure,) = jhmc.figures(runs["compared"], "rmse", where={"feller_ratio": 1})
    _, kappa, mu = (line(ax, "limit theorem for the MLE").get_data() for ax in figure.axes)
    np.testing.assert_allclose(kappa[1], np.sqrt(2 * 0.5 * 0.75 / kappa[0]))  # (6.5)
    assert np.diff(np.log(mu[1])) / np.diff(np.log(mu[0])) == pytest.approx(-1)


def test_a_heat_map_writes_and_shades_the_tables_values(runs):
    (figure,) = jhmc.figures(runs["swept"], "heatmap", measure="coverage", parameter="kappa")
    (ax,) = figure.axes
    rows = jhmc.table(runs["swept"], "coverage", parameter="kappa").rows
    values = np.reshape([row.value for row in rows], (2, 3))
    np.testing.assert_allclose(ax.collections[0].get_array(), abs(values - 0.95))
    written = {text.get_position()[::-1]: float(text.get_text()) for text in ax.texts}
    assert written == pytest.approx(dict(np.ndenumerate(values)), abs=0.0051)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["$-0.7$", "$0$", "$0.5$"]


def test_versus_draws_the_differences_path_by_path(runs):
    run = runs["users"]
    (figure,) = jhmc.figures(run, where={"T": 5}, parameter="kappa", versus="mle")
    assert_density(
        figure.axes[0], "shrunk", -0.1 * run.sample(method="mle", T=5).estimates["kappa"]
    )


def test_a_method_looks_the_same_in_every_figure(runs):
    def look(kind, **options):
        ax = jhmc.figures(runs["users"], kind, parameter="kappa", **options)[0].axes[0]
        return {a.get_label(): (a.get_color(), a.get_marker()) for a in ax.lines}

    every = look("sweep")
    assert len({every[name] for name in runs["users"].cells[0].setting.methods}) == 5
    assert look("qq", where={"method": "weekly"})["weekly"] == every["weekly"]
    assert look("rmse", versus="mle")["wrong"] == every["wrong"]


def test_panels_put_cells_in_one_figure(runs):
    run = runs["compared"]
    assert [len(f.axes) for f in jhmc.figures(run, where={"feller_ratio": 2})] == [3, 3, 3]
    (figure,) = jhmc.figures(run, parameter="kappa", panels="feller_ratio")
    assert figure.axes[1].get_title() == r"$T=10$, $2\theta\kappa/\sigma^2=2$"
    kappa = run.sample(method="exact", T=10, feller_ratio=2).estimates["kappa"]
    assert_density(figure.axes[1], "exact", (kappa - 0.5) * np.sqrt(10 / 0.75))


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("users", "histogram", {"where": {"T": 5}}),
        ("users", "sweep", {"x": "method", "measure": "mean", "where": {"T": 5}, "width": 4.8}),
        ("failing", "scatter", {"where": {"T": 10}}),
        ("failing", "heatmap", {"x": "T", "y": "method"}),
        ("swept", "sweep", {"measure": "rejection_rate", "width": 3.3}),
        ("long", "coverage", {}),
        ("markup", "qq", {"where": {"T": 10}, "parameter": "mu"}),
    ],
)
def test_figures_are_labelled_with_nothing_cut_off_and_no_raw_key(runs, name, kind, options):
    (figure,) = jhmc.figures(runs[name], kind, **options)
    figure.set_dpi(300)  # as it is saved
    figure.draw_without_rendering()  # which lays it out
    box = figure.get_tightbbox()
    assert min(box.min) >= 0
    assert (box.max <= figure.get_size_inches()).all()
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes)
    assert not re.search(rf"feller_|model\.|half_life|^{name}|Run ", words(figure))


@pytest.mark.parametrize("kind", ["histogram", "qq", "scatter", "rmse", "coverage", "sweep"])
def test_notes_are_printed_once_even_with_no_title(runs, kind):
    text = words(jhmc.figures(runs["failing"], kind, title=False)[-1])
    assert "Heston" not in text
    assert text.count("they reached Y") == text.count("The jumps cannot") == 1
    assert "0 of 100" in text
    assert text.count("normal limit") <= (kind in ("histogram", "qq"))


def test_every_name_shows_in_the_legend(runs):
    def legend(name):
        (figure,) = jhmc.figures(runs[name], "sweep", parameter="mu")
        return [text.get_text().strip().replace(r"\$", "$") for text in figure.legends[0].texts]

    assert legend("long")[2:] == ["a b", "a␣␣b"]
    assert legend("markup") == list(runs["markup"].cells[0].setting.methods)


def test_infinite_constant_and_many_outputs_are_drawn():
    def odd(x, known):
        return {f"out_{i}": x.I1 * i for i in range(13)} | {"theta": x.I1 / x.T}

    study = config(MARKET, 1, 100, odd={"estimator": odd}, calibrated={"estimator": "calibrated"})
    run = jhmc.simulate(study, "run")
    assert np.isinf(run.sample(method="calibrated").estimates["theta"]).any()
    (figure,) = jhmc.figures(run)
    assert len(figure.axes) == 16
    assert all(np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all() for ax in figure.axes)
    assert "Infinite quantiles" in words(jhmc.figures(run, "qq", parameter="theta")[0])
    assert "↑" in words(jhmc.figures(run, "sweep", measure="mean", parameter="theta")[0])


def test_files_are_repeatable_and_a_users_needs_overwrite(runs, jhmc_cli):
    command = ["plot", runs["one"].folder, "--parameter", "mu", "--out", "out", "--no-title"]
    for format, magic in {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xm"}.items():
        file = Path(jhmc_cli(*command, "--format", format)[1].strip())
        assert file == Path(f"out/one-plot-histogram-mu-T10.{format}")
        first = file.read_bytes()
        assert first[:4] == magic
        file.write_text("mine")
        assert (jhmc_cli(*command, "--format", format)[0], file.read_text()) == (2, "mine")
        assert jhmc_cli(*command, "--format", format, "--overwrite")[0] == 0
        assert file.read_bytes() == first


def test_a_matplotlibrc_changes_no_saved_figure(runs):
    study = config(MARKET, 2, m={"observe": "data", "every": "1/252"})
    paths = jhmc.sample_paths(study)
    days = pd.bdate_range("2020-01-01", periods=paths[0].t.size)
    fit = jhmc.estimate(pd.Series(np.exp(paths[0].log_S), days))

    def saved():
        files = jhmc.plot(runs["one"], parameter="mu", out="out", format="svg")
        files += [jhmc.write_paths(paths, "paths.svg"), jhmc.plot_estimate(fit, "fit.png")]
        return [file.read_bytes() for file in files]

    own = {
        "savefig.bbox": "tight",
        "figure.facecolor": "black",
        "axes.grid": True,
        "axes.labelsize": 20,
        "text.color": "green",
        "figure.autolayout": True,
        "svg.fonttype": "none",
        "timezone": "Pacific/Auckland",
    }
    usual = saved()
    with matplotlib.rc_context(own):
        assert saved() == usual
        assert matplotlib.rcParams["axes.grid"]  # and the user's own figures keep it


def test_figures_whose_names_would_be_the_same_all_stay():
    study = config(paths=20, sweep={"methods.m.options.tag": ["a/b", "a b", "A_b"]})
    study["methods"] = {"m": {"estimator": lambda x, known, tag: {"theta": x.I1}}}
    files = jhmc.plot(jhmc.simulate(study, "run"))
    assert len({file.name.lower() for file in files}) == 3
    assert {file.parent for file in files} == {Path("run")}


@pytest.mark.parametrize(
    "options",
    [
        ["--kind", "pie"],
        ["--format", "gif"],
        ["--measure", "bias"],
        ["--kind", "heatmap"],
        ["--kind", "sweep", "--measure", "bias,sd"],
        ["--kind", "rmse", "--panels", "T"],
        ["--kind", "scatter", "--parameter", "mu"],
        ["--versus", "mle"],
        ["--width", "0"],
        ["--out", "a.pdf"],
    ],
)
def test_bad_options_are_refused(runs, jhmc_cli, options):
    assert jhmc_cli("plot", runs["one"].folder, *options)[0] == 2
    assert not list(runs["one"].folder.glob("plot-*"))


def test_paths_show_their_jumps_even_below_the_boundary(jhmc_cli):
    jumps = {"law": "normal", "intensity": 1, "mean": 3, "sd": 0.1}
    study = config(PAPER | {"sigma": 1.6}, 10, jumps=jumps, m=GRID)
    (path,) = jhmc.sample_paths(study)
    assert np.any(path.jump)
    np.testing.assert_array_equal(path.jump > 0, np.diff(path.log_S, prepend=np.log(100)) > 2)
    np.testing.assert_array_equal(path.jump > 0, np.diff(path.L, prepend=0) > 0)
    assert jhmc.write_paths([path], "path.png").stat().st_size > 10_000
    read = np.loadtxt(jhmc.write_paths([path], "path.csv"), delimiter=",", skiprows=1)
    np.testing.assert_array_equal(read[:, 1:].T, [x for x in path if x is not None])
    assert "choose one cell" in jhmc_cli("paths", "feller", "--out", "p.csv")[2]
    assert jhmc_cli("paths", "feller", "--out", "p.csv", "--set", "model.feller_ratio=0.3")[0] == 0
