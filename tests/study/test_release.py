"""What release 0.1.0 gave. A stored run is found by these keys, and resumed with these numbers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jhmc
from jhmc.model.statistics import STATISTICS
from tests.support import ROOT, config, exported, statistics

FORMAT_1 = Path(__file__).parent / "stored" / "format-1"
MODEL = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.3, "rho": -0.7}
NORMAL = {"law": "normal", "intensity": 3, "mean": -0.04, "sd": 0.04}
KOU = {"law": "kou", "intensity": 3, "p_up": 0.3, "mean_up": 0.02, "mean_down": 0.05}
STUDENT = {"law": "scipy", "intensity": 2, "name": "t", "arguments": {"df": 4, "scale": 0.02}}
STABLE = {"index": 0.5, "c_up": 1, "c_down": 1, "decay_up": 10, "decay_down": 5}

# Y_T and I1 to I5 of path 97.
# fmt: off
NUMBERS = {
    ("gridfree", "brownian"):
        [0.074824361391, 0.0768776291869, 63.5643274027, 3.48665879801, 0.114479371903, 3.27028664323],
    ("implicit", "brownian"):
        [0.0381703668558, 0.07489557519, 60.0666642937, 2.65617991692, 0.482256801215, 10.8850467327],
    ("implicit", "prices"):
        [0.0381703668558, 0.07489557519, 60.0666642937, 2.65617991692, 0.0706873833204, 0.102311408959],
    ("truncated", "brownian"):
        [0.0382815313496, 0.0751362999763, 60.2243609243, 2.66618435717, 0.483003260463, 10.896219319],
    ("truncated", "prices"):
        [0.0382815313496, 0.0751362999763, 60.2243609243, 2.66618435717, 0.0703766005025, 0.113205432184],
    ("symmetrized", "brownian"):
        [0.0382815313496, 0.0751362999763, 60.2243609243, 2.66618435717, 0.483003260463, 10.896219319],
    ("symmetrized", "prices"):
        [0.0382815313496, 0.0751362999763, 60.2243609243, 2.66618435717, 0.0703766005025, 0.113205432184],
    ("chi2", "brownian"):
        [0.0387423726376, 0.0771635975857, 59.2712527299, 2.63526082, 0.466673021337, 10.4787146904],
    ("chi2", "prices"):  # its prices have changed since, so I4 and I5 are not held
        [0.0387423726376, 0.0771635975857, 59.2712527299, 2.63526082],
}
# fmt: on


def job_keys(run):
    cells = json.loads((run.folder / "run.json").read_text())["cells"]
    return [key for cell in cells for key in cell["jobs"].values()]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("subcritical", ["5d8207ef3bc50244"]),
        ("critical", ["9281a473ce89269f", "da47e06e63022505"]),
        ("jumps", ["b1170c609ad07037"]),
    ],
)
def test_the_papers_jobs_keep_their_keys(name, keys):
    run = jhmc.simulate(ROOT / "configs" / f"{name}.yaml", "run", overrides={"paths": 2})
    assert job_keys(run) == keys


@pytest.mark.parametrize(
    ("jumps", "key"),
    [
        (NORMAL, "7817040e74d8d7fd"),
        ({"law": "exponential", "intensity": 1, "mean": -0.1}, "c6d2e6122bb873d1"),
        (KOU, "849b14dcb4b03ce2"),
        (STUDENT, "96b1ab8d8cd46efe"),
        ({"law": "tempered_stable", **STABLE}, "815d1d58504cf137"),
    ],
)
def test_each_jump_law_keeps_its_key(jumps, key):
    study = config(MODEL, 2, 2, jumps=jumps, m={"dt": 0.01, "observe": "prices"})
    assert job_keys(jhmc.simulate(study, "run")) == [key]


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize(("scheme", "observe"), NUMBERS)
def test_a_scheme_and_a_seed_keep_their_numbers(scheme, observe, engine):
    method = {"scheme": scheme, "observe": observe} | (
        {"dt": 0.002} if scheme != "gridfree" else {}
    )
    s = statistics(config(MODEL, 2, 100, jumps=NORMAL, m=method), engine=engine)
    then = NUMBERS[scheme, observe]
    now = [getattr(s, name)[97] for name in STATISTICS[: len(then)]]
    np.testing.assert_allclose(now, then, rtol=1e-9)


def test_the_format_1_run_resumes_with_more_paths():
    shutil.copytree(FORMAT_1, "run")
    stored = {path: path.read_bytes() for path in Path("run").glob("chunks/*/*")}
    methods = {
        "free": {},
        "grid": {"scheme": "chi2", "i3": "sum"},
        "prices": {"dt": 0.1, "observe": "prices"},
        "data": {"scheme": "implicit", "observe": "data", "every": "1/252"},
    }
    study = config(MODEL, [1, 2], 9, jumps=KOU, sweep={"methods.grid.dt": [0.1, 0.05]}, **methods)
    with pytest.raises(jhmc.InputError, match=r"estimator was thresholds .* redo=\['data'\]"):
        jhmc.simulate(study, "run")
    old_estimator = jhmc.Run("run").sample(method="data", T=1, dt=0.1).job
    del study["methods"]["data"]
    resumed, clean = jhmc.simulate(study, "run", redo="data"), jhmc.simulate(study, "clean")
    np.testing.assert_allclose(exported(resumed)["kappa"], exported(clean)["kappa"], rtol=1e-10)
    for path, content in stored.items():
        assert (
            not path.exists() if path.parent.name == old_estimator else path.read_bytes() == content
        )
