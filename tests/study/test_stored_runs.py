"""Runs as released versions stored them. They are never regenerated: each must go on opening."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jhmc
from tests.support import exported, start

STORED = Path(__file__).parent / "stored"
FORMAT_1, FORMAT_2 = STORED / "format-1", STORED / "format-2"


def assert_same_rows(records, saved):
    """A row may have gained flags, and a table may have gained rows."""
    numbers = {"value", "mcse", "n", "done", "planned", "flags", "run"}
    names = [key for key in saved[0] if key not in numbers]
    by_name = {tuple(row[key] for key in names): row for row in records}
    for then in saved:
        now = by_name[tuple(then[key] for key in names)]
        assert set(then["flags"].split()) <= set(now["flags"].split())
        for key in numbers - {"flags", "run"}:
            assert now[key] == pytest.approx(then[key], 1e-9), then


def test_format_1_opens_whole():
    samples = list(jhmc.Run(FORMAT_1).samples())
    assert [(s.done, s.planned) for s in samples] == [(6, 6)] * 16
    assert {s.name for s in samples} == {"free", "grid", "prices", "data"}
    assert jhmc.Run(FORMAT_1).cells[1].setting.jumps.p_up == 0.3
    records = jhmc.table(FORMAT_1, "bias").records()
    saved = json.loads((FORMAT_1 / "bias.json").read_text())
    assert len(records) == len(saved)
    assert_same_rows(records, saved)


def test_format_2_opens_whole_without_its_plug_in():
    run = jhmc.Run(FORMAT_2)
    assert [(s.done, s.planned) for s in run.samples()] == [(6, 6)] * 10
    assert run.cells[0].setting.plain()["jumps"] == {"law": "uniform", "intensity": 3, "width": 0.1}
    table = jhmc.table(run, "bias,mean,coverage,rejection_rate")
    saved = json.loads((FORMAT_2 / "table.json").read_text())
    assert_same_rows(json.loads(table.render("json")), saved)
    assert "ValueError: the variance ends too low" in " ".join(str(table).split())
    now = exported(run)
    with np.load(FORMAT_2 / "export.npz") as then:
        for name, values in then.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(now[name], values, rtol=1e-9, err_msg=name)
            else:
                np.testing.assert_array_equal(now[name], values, err_msg=name)


def simulate_format_2(*arguments):
    """In a process of its own, so that the plug-in stays out of the other tests."""
    files = [FORMAT_2 / "config.yaml", "--plugin", FORMAT_2 / "plugin.py"]
    process = start("simulate", *files, "--workers", 1, *arguments)
    error = process.communicate()[1]
    return process.returncode, error


def test_format_2_is_added_to_once_its_refusal_is_followed():
    shutil.copytree(FORMAT_2, "run")
    stored = {path: path.read_bytes() for path in Path("run").rglob("*.*")}
    more = ["--set", "paths=8", "--set", "controls=true"]
    status, error = simulate_format_2("--out", "run", *more)
    assert status == 2
    assert all(path.read_bytes() == content for path, content in stored.items())

    step = error[error.index("--redo") : error.index(". Or")].split()
    assert simulate_format_2("--out", "run", *more, *step)[0] == 0
    assert simulate_format_2("--out", "clean", *more)[0] == 0
    resumed, clean = exported("run"), exported("clean")
    for name in ("theta", "kappa", "sigma", "half_life"):
        np.testing.assert_allclose(resumed[name], clean[name], rtol=1e-9, err_msg=name)
    unchanged = jhmc.Run(FORMAT_2).sample(method="free", T=1).job
    (chunk,) = Path("run/chunks", unchanged).glob("0000000000-*")
    assert chunk.read_bytes() == stored[chunk]


def test_numpy_alone_reads_it():
    job = json.loads((FORMAT_1 / "run.json").read_text())["cells"][0]["jobs"]["free"]
    parts = []
    for file in sorted((FORMAT_1 / "chunks" / job).glob("*.npz")):
        with np.load(file, allow_pickle=False) as chunk:
            parts.append(chunk["I2.0"])
    np.testing.assert_array_equal(np.concatenate(parts), exported(FORMAT_1)["I2"][:6])
