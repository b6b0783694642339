from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import jhmc
from jhmc.report.figures import panels
from tests.support import CRITICAL, GRID, PAPER, config


@pytest.fixture
def drawn(monkeypatch):
    """The figures as they are saved, once checked to have nothing cut off at an edge."""
    figures, save = [], panels.save

    def keep(figure, path):
        box = figure.get_tightbbox()
        assert box.x0 >= 0 <= box.y0
        assert (box.max <= figure.get_size_inches()).all()
        figures.append(figure)
        return save(figure, path)

    monkeypatch.setattr(panels, "save", keep)
    return figures


@pytest.fixture
def run():
    sweep = {"model.feller_ratio": [1, 3]}
    return jhmc.simulate(
        config(CRITICAL, [5, 20], 500, sweep=sweep, a={"dt": 0.1}, b={"dt": 0.5}), "run"
    )


def test_a_histogram_is_a_density_under_the_limit_and_counts_what_is_outside(drawn):
    sample = jhmc.simulate(config(PAPER, 10, 4000), "run").sample()
    jhmc.plot("run")
    errors = jhmc.scaled_errors(sample.statistics(), sample.model)
    assert np.abs(errors.theta).max() > 15
    for ax, x in zip(drawn[0].axes, errors, strict=True):
        low, high = ax.get_xlim()
        assert -8 < low < high < 8
        assert ax.texts[0].get_text() == f"outside the range: {np.sum((x < low) | (x > high))}"
        density, edges, _ = ax.patches[0].get_data()
        np.testing.assert_allclose(density * np.diff(edges) * 4000, np.histogram(x, edges)[0])
        grid, limit = ax.lines[0].get_data()
        np.testing.assert_allclose(limit, stats.norm.pdf(grid))


@pytest.mark.parametrize(
    ("kind", "options", "count"),
    [
        ("histogram", {"where": {"T": 20}}, 2),
        ("histogram", {"where": {"T": 20}, "scaling": "random", "format": "pdf"}, 2),
        ("qq", {"where": {"T": 20}}, 2),
        ("scatter", {"where": {"T": 5, "feller_ratio": 1}}, 1),
        ("rmse", {}, 2),
        ("coverage", {"format": "svg"}, 1),
        ("sweep", {"measure": "ellipse_coverage"}, 1),
        ("sweep", {"x": "method", "parameter": "kappa"}, 1),
        ("heatmap", {"measure": "sd"}, 2),
    ],
)
def test_each_kind_writes_its_figures(run, drawn, kind, options, count):
    files = jhmc.plot(run, kind, **options)
    assert len(set(files)) == len(drawn) == count
    magic = {".png": b"\x89PNG", ".pdf": b"%PDF", ".svg": b"<?xm"}
    assert all(file.read_bytes()[:4] == magic[file.suffix] for file in files)


def test_runs_drawn_into_one_folder_keep_their_own_figures():
    files = {jhmc.plot(jhmc.simulate(config(), name), out="figures")[0] for name in "ab"}
    assert len(files) == 2


def test_lines_show_the_tables_values_and_the_theorems_slopes(run, drawn):
    jhmc.plot(run, "rmse", where={"feller_ratio": 1})
    rows = jhmc.table(run, "rmse", {"feller_ratio": 1, "method": "a"}, "mu").rows
    theta, _, mu = drawn[0].axes
    assert list(mu.lines[0].get_ydata()) == [row.value for row in rows]
    slopes = [np.diff(np.log(ax.lines[-1].get_ydata()))[0] / np.log(4) for ax in (theta, mu)]
    assert slopes == pytest.approx([-0.5, -1])


@pytest.mark.parametrize(
    "options",
    [
        ["--kind", "pie"],
        ["--format", "gif"],
        ["--measure", "bias"],
        ["--kind", "heatmap"],
        ["--out", "a.pdf"],
    ],
)
def test_bad_options_are_refused(jhmc_cli, options):
    jhmc.simulate(config(), "run")
    assert jhmc_cli("plot", "run", *options)[0] == 2
    assert not list(Path().rglob("plot-*"))


def test_paths_show_their_jumps_even_below_the_boundary(jhmc_cli):
    jumps = {"law": "normal", "intensity": 1, "mean": 3, "sd": 0.1}
    study = config(PAPER | {"sigma": 1.6}, 10, jumps=jumps, m=GRID)
    (path,) = jhmc.sample_paths(study)
    assert np.any(path.jump)
    np.testing.assert_array_equal(path.jump > 0, np.diff(path.log_S, prepend=np.log(100)) > 2)
    np.testing.assert_array_equal(path.jump > 0, np.diff(path.L, prepend=0) > 0)
    assert jhmc.write_paths([path], "path.png").stat().st_size > 10_000
    read = np.loadtxt(jhmc.write_paths([path], "path.csv"), delimiter=",", skiprows=1)
    np.testing.assert_array_equal(read[:, 1:].T, path)
    assert "choose one cell" in jhmc_cli("paths", "feller", "--out", "p.csv")[2]
    assert jhmc_cli("paths", "feller", "--out", "p.csv", "--set", "model.feller_ratio=0.3")[0] == 0
