"""The model whose variance jumps with the price."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jhmc.estimators.likelihood.calendar.periods import Periods
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.inference.hidden import passes
from jhmc.estimators.likelihood.maximiser.space import Parameters
from jhmc.estimators.likelihood.models.hidden import HiddenModel
from jhmc.estimators.likelihood.parts.variance_jumps import VarianceJumps
from jhmc.estimators.likelihood.records import Observations
from tests.likelihood.series import Sample, off
from tests.likelihood.test_filter import particle_filter

JUMPS = {"intensity": 1.5, "jump_mean": -0.03, "jump_sd": 0.035, "variance_jump_mean": 0.05}
MODEL = {"theta": 0.02, "kappa": 6, "mu": 0.1, "rho": -0.6, "feller_ratio": 8 / 3}


@given(mean=st.floats(1e-4, 0.3), first=st.integers(0, 50))
def test_a_leap_keeps_its_mass_and_its_mean(mean, first):
    x = 0.01 * np.arange(first, 400)
    p = Parameters(variance_jump_mean=mean, intensity=1e-6, kappa=1e-6).columns()
    stays, rises, passes_on = VarianceJumps(1.0).leap(p, 1 / 252, x[None])[0]
    flying = np.cumprod(np.append(1, passes_on[:-1]))
    landed = flying * stays + np.append(0, (flying * rises)[:-1])
    assert [landed.sum(), landed @ x**2 - x[0] ** 2] == pytest.approx([1, mean])


def test_the_likelihood_is_a_particle_filters():
    jumps = JUMPS | {"intensity": 5, "variance_jump_mean": 0.3}
    data = Sample(1, T=1.5, jumps=tuple(jumps.values()), **MODEL)
    returns, truth = np.diff(data.paths[0]["log_S"]), data.truths | jumps
    model = HiddenModel(Periods(data.dt, returns), passes(False))
    right, wrong = (model.log_likelihood(truth | {"variance_jump_mean": m}) for m in (0.3, 0.02))
    # Over seeds, the particle filter's sd is about 0.15.
    assert abs(right - particle_filter(returns, truth, size=15_000)) < 0.7 < abs(right - wrong) / 2


@pytest.mark.parametrize("paths", [4, pytest.param(20, marks=pytest.mark.slow)])
def test_the_fit_finds_them_and_the_default_asks_for_them(paths):
    data = Sample(paths, jumps=tuple(JUMPS.values()), **MODEL)
    series = data.observations(False)
    fits = [fit(obs, jumps="both", intervals=False) for obs in series]
    for name, truth in (data.truths | JUMPS).items():
        assert off(fits, name, truth) < 4, name
    Y = np.concatenate([path["Y"] for path in data.paths])
    low, high = (
        np.concatenate([getattr(f.states, f"variance_{end}") for f in fits])
        for end in ("low", "high")
    )
    assert np.mean((low < Y) & (high > Y)) == pytest.approx(0.95, abs=0.025)

    defaults = [fit(obs, intervals=False) for obs in series]
    assert off(defaults, "sigma", 0.3) > 4
    assert np.mean(["variance_jumps" in f.finding_keys for f in defaults]) >= 0.75
    for both, default in zip(fits, defaults, strict=True):
        assert both.no_variance_jumps.rejected and len(both.variance_jump_steps)
        assert both.no_variance_jumps.log_likelihood == pytest.approx(default.log_likelihood, abs=1)


def test_without_them_their_size_is_withheld():
    fits = [fit(obs, jumps="both", intervals=False) for obs in Sample(3, T=10).observations(False)]
    assert all("no jumps in the variance" in f.withheld["variance_jump_mean"] for f in fits)
    assert not any(len(f.variance_jump_steps) for f in fits)
    default = fit(Sample(3, T=10).observations(False)[0], intervals=False)
    assert fits[0].estimates == default.estimates and fits[0].parameters == default.parameters
    assert fits[0].jumps == "price" and not fits[0].no_variance_jumps.rejected


def test_the_sp500_has_them():
    price = pytest.importorskip("arch.data.sp500").load()["Adj Close"].to_numpy()
    obs = Observations(np.log(price), None, 1 / 252)
    default, both = fit(obs, intervals=False), fit(obs, jumps="both", intervals=False)
    assert both.log_likelihood - default.log_likelihood > 10
    assert "variance_jumps" in default.finding_keys and both.no_variance_jumps.rejected
    assert off([both], "variance_jump_mean", 0.13) < 1  # from a separate implementation
