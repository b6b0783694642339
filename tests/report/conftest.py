"""Small stored runs that the tests of tables and figures share, and never change."""

import numpy as np
import pytest

import jhmc
from tests.support import MARKET, PAPER, config

SERIES = {"observe": "data", "scheme": "chi2", "dt": "1/52", "every": "1/52"}
LONG = ["W" * 60, "a long name with many words in it, for the same old estimate", "a b", "a  b"]
MARKUP = ["=A1", "a_b & 5%", "[bold]", "$x^$", "../x", "_a|b", "%d\\", "<b>x</b>"]


@jhmc.estimator(
    truths={"half_life": lambda model: np.log(2) / model.kappa},
    labels={"half_life": "t_{1/2}", "lag_one": r"\nosuch{x"},
)
def regression(x, known):
    slope = np.polyfit(x.variance[:-1], x.variance[1:], 1)[0]
    kappa = (1 - slope) / x.dt
    return {"kappa": kappa, "half_life": np.log(2) / kappa, "lag_one": slope}


def picky(x, known):
    if x.variance.max() > 0.15:
        raise ValueError("over 15% & rising_fast")
    return {"theta": x.variance.mean(), "kappa": None if x.variance[-1] > 0.06 else 4.0}


def shrunk(x, known):
    theta, kappa, mu = jhmc.mle(x, known)
    return {"theta": theta, "kappa": 0.9 * kappa, "mu": mu}


BY_RATIO = {key: value for key, value in PAPER.items() if key != "sigma"}
STUDIES = {
    "one": config(PAPER, 10, 2000, mle={}),
    "compared": config(
        BY_RATIO,
        [10, 30, 60],
        200,
        sweep={"model.feller_ratio": [1, 2, 10]},
        grid={"dt": 0.2},
        exact={},
    ),
    "swept": config(
        BY_RATIO,
        50,
        200,
        sweep={"model.feller_ratio": [2, 20], "model.rho": [-0.7, 0, 0.5]},
        mle={},
    ),
    "users": config(
        MARKET,
        [5, 10],
        100,
        mle={},
        shrunk={"estimator": shrunk},
        wrong={"assume": {"rho": 0}},
        weekly=SERIES | {"estimator": regression},
        monthly=SERIES | {"estimator": regression, "every": "1/13"},
    ),
    "failing": config(
        MARKET | {"sigma": 0.5},
        [1, 10],
        100,
        jumps={"law": "normal", "intensity": 3, "mean": -0.04, "sd": 0.04},
        euler={"scheme": "truncated", "dt": "1/52"},
        exact={},
        picky=SERIES | {"estimator": picky},
    ),
    "long": config(PAPER, [10, 30], 50, **{name: {} for name in LONG}),
    "markup": config(PAPER, [10, 30], 20, **{name: {} for name in MARKUP}),
}


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return {name: jhmc.simulate(study, folder / name, workers=1) for name, study in STUDIES.items()}
