import csv
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import jhmc
from jhmc.report.records import csv_rows
from jhmc.typeset.words import plain
from tests.report.latex import compiled, needs_latex
from tests.support import GRID, PAPER, config, exported

SWEEP = {"model.sigma": [0.2, 1], "methods.paper.dt": [0.1, 0.05]}
THREE = "bias,rmse,coverage"
LETTERS = {"theta": "θ", "kappa": "κ", "mu": "μ"}
HEADINGS = {"bias": "Bias", "rmse": "RMSE", "coverage": "Coverage"}


@pytest.fixture
def swept():
    return jhmc.simulate(config(horizons=[1, 2], sweep=SWEEP), "results/swept")


def entries(table):
    """By the labels of its row and of its column."""
    (t,) = table.tabulars()
    return {
        (tuple(plain(x).strip() for x in labels), tuple(map(plain, head))): cell
        for labels, cells in zip(t.labels, t.cells, strict=True)
        for head, cell in zip(t.head, cells, strict=True)
        if cell
    }


def test_the_design_goes_down_the_side_and_methods_and_measures_across(runs):
    table = jhmc.table(runs["compared"], THREE)
    found = entries(table)
    assert len(found) == len(table.rows) == 3 * 9 * 6
    places = {}
    for row in table.rows:
        F, method, T = row.keys.values()
        column = method, HEADINGS[row.measure]
        entry = found[(LETTERS[row.parameter], f"{F:g}", f"{T:g}"), column]
        digits = len(entry.value.partition(".")[2])
        assert places.setdefault(column, digits) == digits
        assert (float(entry.value), float(entry.error)) == pytest.approx(
            (row.value, row.mcse), abs=0.51 * 10**-digits
        )
        assert plain(entry.marks) == "".join(flag.mark for flag in row.flags)


def test_decimal_points_align_and_a_repeated_label_is_shown_once(runs):
    for name in ("swept", "compared"):
        body = str(jhmc.table(runs[name], THREE)).split("\n\n")[1].split("--\n")[-1].splitlines()
        points = {tuple(m.start() for m in re.finditer(r"\.\d{3}", line)) for line in body}
        assert len(points) == 1
        assert [line[0] for line in body if line[0] != " "] == ["θ", "κ", "μ"]


@given(st.permutations(["parameter", "feller_ratio", "T", "method", "measure"]), st.integers(0, 5))
def test_any_layout_has_every_value_once_within_80_columns(runs, keys, cut):
    where = {"feller_ratio": [2, 10], "T": [30, 60]}
    table = jhmc.table(
        runs["compared"],
        "sd,bias",
        where,
        "kappa,mu",
        rows=keys[:cut],
        columns=keys[cut:],
        digits=7,
    )
    text = str(table)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(len(re.findall(rf"[ \n]{row.value:.7f}", text)) == 1 for row in table.rows)


def test_keys_that_one_option_leaves_out_go_to_the_other_side(runs):
    found = entries(jhmc.table(runs["swept"], "bias", parameter="kappa", rows="rho"))
    assert set(found) == {
        ((rho,), (f"2θκ/σ² = {F}",)) for rho in ("-0.7", "0", "0.5") for F in (2, 20)
    }


def test_the_caption_states_what_is_fixed_and_no_raw_key(runs):
    table = jhmc.table(runs["compared"], "bias", {"feller_ratio": 2}, "kappa")
    assert plain(table.tabulars()[0].caption).startswith(
        "Bias for κ. Heston model with θ = 2, κ = 0.5, μ = -0.6487, σ = 1, ρ = 0.5, 2θκ/σ² = 2 and "
        "y0 = 1; 200 paths."
    )
    latex = jhmc.table(runs["compared"], THREE).render("latex")
    assert "sigma=" not in latex  # it varies
    assert not re.search("feller|compared", latex)
    own = jhmc.table(runs["one"], caption=r"5% of $\hat\kappa$, $\input{x}$", label="tab:a")
    assert r"\caption{5\% of $\hat\kappa$, \$\textbackslash{}input\{x\}\$}\label{tab:a}" in (
        own.render("latex")
    )
    assert not re.search(r"caption|begin\{table", own.render("tabular"))


@pytest.mark.parametrize("format", ["text", "markdown", "html", "latex", "tabular"])
def test_each_note_is_printed_once_in_every_format(runs, format):
    table = jhmc.table(runs["failing"], "bias,ks,rejection_rate")
    text = " ".join(table.render(format).split())
    notes = {flag.note[:18] for row in table.rows for flag in row.flags}
    assert len(notes) >= 3
    for note in (*notes, "they reached Y", "ValueError", "were withheld"):
        assert text.count(note) == 1, note
    calm = jhmc.table(runs["failing"], "median_error", {"method": "exact"}).render(format)
    assert not re.search("failed|withheld|normal limit|dominate", calm)


def test_marks_are_on_what_a_note_bears_on_and_failures_are_counted(runs):
    table = jhmc.table(runs["failing"], "median_error,ks")
    (tabular,), found = table.tabulars(), entries(table)
    marks = {plain(note)[0]: plain(note) for note in tabular.notes}

    def bearing(words):
        (mark,) = (mark for mark, note in marks.items() if words in note)
        return sum(mark in f"{at}{plain(entry.marks)}" for at, entry in found.items()), marks[mark]

    count, note = bearing("reached Y")
    euler = [row for row in table.rows if row.keys["method"] == "euler"]
    assert count == len(euler)
    assert f"for euler, {euler[0].n} of 100 (T = 1) and 0 of 100 (T = 10)." in note
    assert bearing("jumps cannot")[0] == sum(r.keys["method"] != "picky" for r in table.rows)
    assert bearing("withheld")[0] == 4  # κ of picky, by two measures at two horizons


def test_an_infinite_value_says_so():
    def open_ended(x, known):
        return {"theta": jhmc.Estimate(x.I1 / x.T, low=0, high=np.inf)}

    run = jhmc.simulate(config(paths=20, m={"estimator": open_ended}), "run")
    assert [e.value for e in entries(jhmc.table(run, "median_width")).values()] == ["∞"]


@needs_latex
def test_tables_compile_in_a_plain_article_with_no_overfull_box(runs):
    tables = [jhmc.table(run, THREE) for run in runs.values()]
    tables += [jhmc.table(runs["one"], "all"), jhmc.table(runs["users"], "mean", versus="weekly")]
    tables += [
        jhmc.table(runs[name], THREE, columns="method,measure") for name in ("users", "long")
    ]
    bare = jhmc.table(runs["failing"], THREE, parameter="kappa").render("tabular")
    body = "".join(table.render("latex") for table in tables) + rf"\clearpage\noindent{bare}"
    log = compiled(body + r"\typeout{tables: \thetable.}")
    assert not re.search("Overfull|too large", log)
    assert f"tables: {len(tables)}." in log


def test_a_caption_sets_its_mathematics_and_says_what_stays_as_typed(runs, jhmc_cli):
    caption = r"$\alpha = 5\%$, $H_0\colon \lambda = 0$; see \cite{x}"
    command = ["table", runs["one"].folder, "--format", "latex", "--caption"]
    status, out, error = jhmc_cli(*command, caption)
    assert status == 0
    assert r"\caption{$\alpha = 5\%$, $H_0\colon \lambda = 0$; see \textbackslash{}cite" in out
    assert r"\cite{x} as typed" in " ".join(error.split())
    assert "--raw-caption" in error
    _, out, error = jhmc_cli(*command, caption, "--raw-caption")
    assert (rf"\caption{{{caption}}}" in out, error) == (True, "")
    assert jhmc_cli(*command, "From $5 to $10, or 5% & more")[2] == ""
    assert "pdflatex cannot set 中" in jhmc_cli(*command, "中")[2]


@needs_latex
def test_a_caption_in_unicode_compiles(runs):
    latex = jhmc.table(runs["one"], caption="κ̂ at σ = 0.4; ϑ, ϵ, y₀ ≠ 1").render("latex")
    assert r"$\hat{\kappa}$ at $\sigma$ = 0.4; $\vartheta$, $\epsilon$, y$_{0}$ $\neq$ 1" in latex
    compiled(latex)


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
        (["--rows", "sigmaa"], "unknown key"),
        (["--rows", "T", "--columns", "T"], "name it once"),
        (["--label", "a}b"], "--label"),
        (["--digits", "-1"], "--digits"),
        (["--parameter", "kappa,nu"], "unknown parameter 'nu'"),
        (["nowhere"], "not a run"),
    ],
)
def test_bad_options_are_refused(swept, jhmc_cli, options, said):
    status, out, error = jhmc_cli("table", *options)
    assert (status, out) == (2, "")
    assert said in error


@pytest.mark.parametrize("layout", [{}, {"columns": "method"}, {"rows": "method,measure"}])
def test_text_fits_80_columns_and_keeps_long_and_similar_names_apart(runs, layout):
    text = str(jhmc.table(runs["long"], THREE, **layout))
    assert max(map(cell_len, text.splitlines())) <= 80
    first, second, *_ = runs["long"].cells[0].setting.methods
    assert all(part in text for part in (f"M1: {first}", f"M2: {second}", "a b ", "a␣␣b"))


def test_all_measures_of_several_runs_fit_80_columns(runs):
    text = str(jhmc.table([runs["users"], runs["failing"]], "all"))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "Run users." in text
    assert "|mean estimate − truth| / |truth|" in " ".join(text.split())
    together = jhmc.table([runs["one"], runs["swept"]], "sd", parameter="mu", columns="run")
    assert len(entries(together)) == len(together.rows) == 7


def test_a_method_that_the_sweep_leaves_alone_has_one_line():
    study = config(PAPER, sweep={"methods.paper.dt": [0.1, 0.05]}, paper=GRID, other=GRID)
    result = jhmc.table(jhmc.simulate(study, "run"), "median_error")
    rows = dict.fromkeys(labels for labels, _ in entries(result))
    assert list(rows) == [("paper", "0.1"), ("paper", "0.05"), ("other", "any")]
    assert len(result.records()) == 2 * 2 * 3


def test_a_users_names_stay_text(runs, jhmc_cli):
    run = runs["markup"]
    names = list(run.cells[0].setting.methods)
    result, text = jhmc.table(run), jhmc_cli("table", run.folder)[1]
    assert all(f" {name} " in text for name in names)
    for written in (result.render("csv"), jhmc.export(run, "all.csv").read_text()):
        methods = {row["method"] for row in csv.DictReader(io.StringIO(written))}
        assert methods == {"'=A1", *names[1:]}
    for escaped in (r"a\_b \& 5\%", "{[}bold{]}", r"\$x\textasciicircum{}\$", r"\%d\textbackslash"):
        assert escaped in result.render("latex")
    assert r"| \_a\|b |" in result.render("markdown")
    for html, lead in ((result._repr_html_(), ""), (run._repr_html_(), "method ")):
        page = ElementTree.fromstring(html)
        assert {lead + name for name in names} <= {"".join(th.itertext()) for th in page.iter("th")}
        assert not list(page.iter("b"))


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
