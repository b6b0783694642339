"""Runs as released versions stored them. They are never regenerated: each must go on opening."""

import json
from pathlib import Path

import numpy as np
import pytest

import jhmc
from tests.support import exported

FORMAT_1 = Path(__file__).parent / "stored" / "format-1"


def test_format_1_opens_whole():
    samples = list(jhmc.Run(FORMAT_1).samples())
    assert [(s.done, s.planned) for s in samples] == [(6, 6)] * 16
    assert {s.name for s in samples} == {"free", "grid", "prices", "data"}
    assert jhmc.Run(FORMAT_1).cells[1].setting.jumps.p_up == 0.3
    saved = json.loads((FORMAT_1 / "bias.json").read_text())
    for now, then in zip(jhmc.table(FORMAT_1, "bias").records(), saved, strict=True):
        assert set(then.pop("flags").split()) <= set(now["flags"].split())  # it may gain some
        for key, value in then.items():
            assert now[key] == (pytest.approx(value, 1e-9) if isinstance(value, float) else value)


def test_numpy_alone_reads_it():
    job = json.loads((FORMAT_1 / "run.json").read_text())["cells"][0]["jobs"]["free"]
    parts = []
    for file in sorted((FORMAT_1 / "chunks" / job).glob("*.npz")):
        with np.load(file, allow_pickle=False) as chunk:
            parts.append(chunk["I2.0"])
    np.testing.assert_array_equal(np.concatenate(parts), exported(FORMAT_1)["I2"][:6])
