import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import jhmc
from jhmc.paper.table1 import compare
from tests.support import ROOT

REFERENCE = ROOT / "results" / "reference"
SMALL = {"overrides": {"paths": 40}, "workers": 1}
check = import_module("jhmc.paper.check")


def test_reproduce_agrees_with_table_1(jhmc_cli):
    status, out, _ = jhmc_cli("reproduce", "--out", "out")
    assert status == 0
    assert "0.2803024" in out
    assert (out.count(" agrees  "), out.count("inconclusive")) == (8, 1)
    written = {path.name for path in Path("out").iterdir()}
    assert {
        "figure1.png",
        "figure2.png",
        "figure2-gridfree.png",
        "figure3.png",
        "table1.tex",
    } < written
    assert all(abs(c.z) < 3 for c in jhmc.reproduce("out", figures=False).comparisons)

    rows = jhmc.table("out/subcritical", controls=False).rows
    shifted = [replace(row, value=row.value + 8 * row.mcse) for row in rows]
    assert {c.verdict for c in compare(shifted, rows)} == {"differs", "inconclusive"}

    # With the controls: biases from 400,000 paths, each as a share of its truth, and their gains.
    known = {("theta", 100): (0.0002465 / 2, 2500), ("kappa", 300): (0.010504 / 0.5, 119)}
    known["mu", 300] = 0.0006593 / (np.sqrt(np.e) - 1), 2e6
    entries = {(c.parameter, c.T): c for c in jhmc.reproduce("out", figures=False).comparisons}
    for key, (value, gain) in known.items():
        assert abs(entries[key].controlled - value) < 4.5 * entries[key].controlled_mcse
        assert entries[key].gain > gain / 2
    said = " ".join(out.split())
    assert "for θ at T = 100 and 300 and for μ at T = 100 and 300 are mostly Monte Carlo" in said
    far_from_0 = [replace(row, value=5 * row.mcse, gain=9) for row in rows]
    assert not any(c.noise for c in compare(rows, far_from_0))


@pytest.fixture
def saved():
    return Path(shutil.copytree(REFERENCE, "results/reference"))


def edit(saved, factor):
    lines = (saved / "summary.csv").read_text().splitlines()
    (i,) = (i for i, line in enumerate(lines) if line.startswith("jumps,paper,300.0,kappa,sd,"))
    cells = lines[i].split(",")
    cells[5] = repr(float(cells[5]) * factor)
    lines[i] = ",".join(cells)
    (saved / "summary.csv").write_text("\n".join(lines))


def test_check_fails_when_one_saved_number_changes(jhmc_cli):
    Path("plain").mkdir()
    assert jhmc_cli("check", "saved", "--update")[0] == 0
    assert jhmc.check("saved").passed
    assert len(list(Path("saved/subcritical/chunks").iterdir())) == 2  # and so no controls
    assert Path("saved").stat().st_mode == Path("plain").stat().st_mode
    summary = Path("saved/summary.csv")
    lines = summary.read_text().splitlines(keepends=True)
    summary.write_text("".join(line for line in lines if ",rmse," not in line))
    edit(Path("saved"), 1 + 1e-6)
    status, out, _ = jhmc_cli("check", "saved")
    assert status == 1
    assert out.startswith("jumps, paper, T = 300, sd of kappa: value")
    assert len(out.splitlines()) == 2  # a measure that was not saved is no failure

    for name in ("table1.json", "table1.tex"):
        file = Path("saved", name)
        file.write_bytes(file.read_bytes().replace(b"0.2803024", b"0.2803025"))
    next(Path("saved/jumps").glob("chunks/*/*")).write_bytes(b"")
    summary.write_text(summary.read_text().replace(",sd,", ",dropped,"))
    moved = "\n".join(jhmc.check("saved").moved)
    assert "dropped of kappa: is gone" in moved
    assert "table1.json, paper, T = 10, relative_error of kappa: published" in moved
    assert "table1.tex: 0.2803025 is now 0.2803024" in moved
    assert "missing or damaged" in moved


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize("name", ["table1.csv", "table1.tex", "figure3.png", "jumps/notes.txt"])
@pytest.mark.parametrize("command", [["reproduce", "--out"], ["check", "--update"]])
def test_a_users_file_stops_the_work_before_it_starts(jhmc_cli, command, name):
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_text("mine")
    before = contents("mine")
    status, _, error = jhmc_cli(*command, "mine")
    assert (status, contents("mine")) == (2, before)
    assert "--overwrite" in error or "is not a run" in error


def test_overwrite_replaces_only_the_files_in_the_way():
    Path("mine").mkdir()
    for name in ("table1.tex", "figure1.png", "summary.csv", "notes.txt"):
        Path("mine", name).write_text("mine")
    jhmc.save_reference("mine", overwrite=True, **SMALL)
    assert [path.name for path, held in contents("mine").items() if held == b"mine"] == [
        "notes.txt"
    ]

    Path("mine/jumps/chunks/notes.txt").write_text("mine")
    jhmc.save_reference("mine", overrides=SMALL["overrides"] | {"seed": 5})
    assert Path("mine/jumps/chunks/notes.txt").exists()
    assert jhmc.check("mine", overrides=SMALL["overrides"] | {"seed": 5}).passed


def test_the_reference_of_a_fresh_clone_can_be_updated(saved):
    jhmc.save_reference(**SMALL)
    assert jhmc.check(**SMALL).passed


def test_changed_streams_are_named_and_compared_statistically(saved, jhmc_cli, monkeypatch):
    monkeypatch.setattr(check, "fingerprint", lambda: "other")
    status, out, _ = jhmc_cli("check")
    assert status == 1
    assert "streams have changed" in out
    assert "--statistical" in out
    edit(saved, 1.2)
    (moved,) = jhmc.check(statistical=True, overrides={"seed": 2}).moved
    assert moved.startswith("jumps, paper, T = 300, sd of kappa")


def test_bare_commands_fall_back_on_the_reference_and_leave_it_alone(saved, jhmc_cli):
    before = sorted(saved.rglob("*"))
    assert sum(path.stat().st_size for path in before if path.is_file()) < 2e6
    status, out, error = jhmc_cli("table")
    assert status == 0
    assert "reference" in error
    assert "Run jumps" in out
    assert jhmc_cli("plot", "--where", "T=10")[0] == 0
    assert sorted(saved.rglob("*")) == before
    assert jhmc_cli("simulate", "subcritical", "--set", "paths=100", "--set", "horizons=10")[0] == 0
    assert list(Path("results/subcritical").glob("*.png"))
    assert "Run jumps" not in jhmc_cli("table")[1]
