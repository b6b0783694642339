import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import jhmc
from jhmc.report.layout import with_mcse
from jhmc.report.records import csv_rows
from tests.support import GRID, config, exported

SWEEP = {"model.sigma": [0.2, 1], "methods.paper.dt": [0.1, 0.05]}
NAMES = ["=A1", "a_b & 5%", "[bold]", "$x^$", "../x", "_a|b", "%d\\"]


@pytest.fixture
def swept():
    return jhmc.simulate(config(horizons=[1, 2], sweep=SWEEP), "results/swept")


@pytest.mark.parametrize(
    ("value", "mcse", "plain", "latex"),
    [
        (0.280312, 0.00812, "0.2803 (0.0081)", r"$0.2803\ (0.0081)$"),
        (-0.00001, 0.0996, "0.00 (0.10)", r"$0.00\ (0.10)$"),
        (24712.3, 310, "24710 (310)", r"$24710\ (310)$"),
        (1.234e-9, 2.1e-11, "1.234 (0.021)e-9", r"$1.234\ (0.021)\times10^{-9}$"),
        (1, 0, "1", "$1$"),
    ],
)
def test_values_are_rounded_to_their_mcse(value, mcse, plain, latex):
    assert with_mcse(value, mcse) == (plain, latex)


def test_csv_and_json_are_tidy_and_agree(swept, jhmc_cli):
    options = ["table", "--measures", "bias,coverage", "--where", "sigma=1", "--where", "T=2e0"]
    status, out, error = jhmc_cli(*options, "--format", "csv")
    assert status == 0
    assert "Using results/swept" in error.replace("\\", "/")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert list(rows[0])[:10] == [
        "run",
        *SWEEP,
        "method",
        "T",
        "parameter",
        "measure",
        "value",
        "mcse",
        "n",
    ]
    assert len(rows) == 2 * 2 * 3
    records = json.loads(jhmc_cli(*options, "--format", "json")[1])
    assert [float(row["value"]) for row in rows] == [record["value"] for record in records]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--where", "sigma=7"], "model.sigma = 0.2, 1"),
        (["--where", "sigmaa=1"], "unknown key"),
        (["--where", "sigma"], "KEY=VALUE"),
        (["--measures", "rsme"], "did you mean 'rmse'"),
        (["--measures", "rejection_rate"], "not defined"),
        (["--format", "tex"], "unknown format"),
        (["nowhere"], "not a run"),
    ],
)
def test_bad_options_are_refused(swept, jhmc_cli, options, said):
    status, out, error = jhmc_cli("table", *options)
    assert (status, out) == (2, "")
    assert said in error


def test_every_text_table_fits_80_columns(swept):
    market = jhmc.simulate("market", "market", overrides={"paths": 5, "horizons": [10, 20]})
    text = str(jhmc.table([swept, market], "all"))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "|mean estimate − truth| / |truth|" in text


def test_a_method_that_the_sweep_leaves_alone_has_one_line():
    study = config(sweep={"methods.paper.dt": [0.1, 0.05]}, paper=GRID, other=GRID)
    result = jhmc.table(jhmc.simulate(study, "run"), "median_error")
    labels = [line.split()[:2] for line in str(result).splitlines()[-3:]]
    assert labels == [["0.1", "paper"], ["any", "other"], ["0.05", "paper"]]
    assert len(result.records()) == 2 * 2 * 3


def test_a_users_names_stay_text(jhmc_cli):
    run = jhmc.simulate(config(paths=20, **dict.fromkeys(NAMES, GRID)), "run")
    result, text = jhmc.table(run), jhmc_cli("table", "run")[1]
    assert all(f"\n{name} " in text for name in NAMES)
    for written in (result.render("csv"), jhmc.export(run, "all.csv").read_text()):
        assert {row["method"] for row in csv.DictReader(io.StringIO(written))} == {
            "'=A1",
            *NAMES[1:],
        }
    for escaped in (
        r"a\_b \& 5\%",
        "{[}bold{]}",
        r"\$x\textasciicircum{}\$",
        r"\%d\textbackslash{}",
    ):
        assert escaped in result.render("latex")
    assert r"| \_a\|b |" in result.render("markdown")
    figure = jhmc.plot(run, format="svg")[0].read_text(encoding="utf-8")
    assert figure.count("<!--  ") == len(NAMES) + 1
    by_method = jhmc.simulate(
        config(
            horizons=[1, 2],
            paths=20,
            sweep=SWEEP | {"methods.paper.dt": 0.1},
            paper=GRID,
            **{"../x": GRID},
        ),
        "two",
    )
    assert {path.parent for path in jhmc.plot(by_method, "heatmap")} == {Path("two")}


def test_export_has_every_path_in_both_formats(swept):
    arrays = exported(swept)
    with jhmc.export(swept, "all.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (
        list(rows[0])
        == list(arrays)
        == [
            *("method", "T", "path", *SWEEP, "Y_T", "I1", "I2", "I3", "I4", "I5"),
            *("theta", "kappa", "mu", "status"),
        ]
    )
    assert len(rows) == 4 * 2 * 200
    for name, column in arrays.items():
        np.testing.assert_array_equal(
            np.array([row[name] for row in rows]).astype(column.dtype), column
        )
    np.testing.assert_array_equal(arrays["mu"], arrays["I5"] / arrays["I2"])
    assert set(arrays["status"]) == {"ok"}


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_csv_numbers_read_back_exactly(row):
    first, second = csv_rows(np.array([row, [np.nan] * len(row)]))
    assert [float(cell) for cell in first.split(b",")] == row
    assert second == b"," * (len(row) - 1)
