"""Every control variate has a mean of 0, is the same however it is drawn, and explains errors."""

import math
from typing import Literal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jhmc
from jhmc.model.jumps import CompoundPoisson, Exponential, Kou, Normal, Scipy, TemperedStable
from jhmc.sampling import walk
from jhmc.sampling.controls import ControlCollector, control_names
from jhmc.sampling.grid import Grid
from jhmc.sampling.loops.martingale_terms import Weights
from jhmc.sampling.observers import Brownian, Data, PriceOnly, Prices
from jhmc.sampling.recording import record
from jhmc.sampling.samplers import Continuous, OnGrid
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.streams import Role, stream
from tests.support import PAPER, SUBCRITICAL

H = 0.05  # so coarse that a control which held only as dt tends to 0 would show
HORIZONS = (0.2, 1.0)
OBSERVERS = {"brownian": Brownian(i3="ito"), "prices": Prices(i3="ito"), "data": Data(every=2 * H)}
JUMPS = Normal(intensity=3, mean=-0.04, sd=0.04)
LEAPS = Normal(intensity=3, mean=-0.04, sd=0.04, variance_mean=0.05, variance_slope=-0.5)
STABLE = TemperedStable(index=1.2, c_up=0.05, c_down=0.1, decay_up=10, decay_down=5, cutoff=0.01)


def market(F, y0=0.08):
    return jhmc.Model(theta=0.04, kappa=4, mu=0.08, rho=-0.7, feller_ratio=F, y0=y0)


def on_grid(model, scheme="chi2", jumps=None, engine="numpy", horizons=HORIZONS, dt=H):
    return OnGrid(model, horizons, 1, Grid(model, jumps, scheme, dt, 1, engine))


@np.errstate(all="ignore")
def draw(sampler, observer, paths, observers=()):
    """The controls, and the views of each of `observers`."""
    controls = ControlCollector(
        sampler, observer, paths if isinstance(paths, range) else range(paths)
    )
    pieces = record(sampler.ready(), controls.paths, observers, lambda: None, [controls])
    views = [list(o.views(sampler, *piece)) for piece in pieces for o in observers]
    return controls.columns, views


def worst_z(columns):
    """Of the means of all the controls that are not 0 throughout, at every horizon."""
    rows = np.concatenate(list(columns.values())).astype(float)
    assert np.isfinite(rows).all()
    rows = rows[rows.any(axis=1)]
    return np.max(abs(rows.mean(axis=1)) / rows.std(axis=1)) * math.sqrt(rows.shape[1])


CASES = [
    pytest.param(scheme, F, observer, marks=[] if F in (0.3, 1) else pytest.mark.slow)
    for scheme in SCHEMES
    for F in (0.02, 0.3, 1, 50)
    for observer in OBSERVERS
    if not SCHEMES[scheme].refusal(market(F), H) and not OBSERVERS[observer].refusal(market(F))
]


@pytest.mark.parametrize(("scheme", "F", "observer"), CASES)
def test_every_control_has_a_mean_of_0_under_its_scheme(scheme, F, observer):
    y0 = "stationary" if F in (0.3, 50) else 0.08
    sampler = on_grid(market(F, y0), scheme, JUMPS if observer != "brownian" else None)
    columns, _ = draw(sampler, OBSERVERS[observer], 32_000)
    assert list(columns) == control_names(sampler, OBSERVERS[observer])
    assert all(column.std(axis=1).all() for column in columns.values())
    assert worst_z(columns) < 4.9  # the worst of about 1500 means in all


def test_the_controls_of_failed_paths_stop_and_stay_finite():
    observer = OBSERVERS["brownian"]
    columns, views = draw(on_grid(market(1), "truncated"), observer, 4000, [observer])
    failed = views[0][-1].status != 0
    assert 0.3 < failed.mean() < 0.95
    assert worst_z(columns) < 4.5 < worst_z({k: x[:, ~failed] for k, x in columns.items()})


def test_a_wrong_innovation_or_a_wrong_rate_would_be_seen(monkeypatch):
    """Euler's scheme does not have the exact moments that centre the innovations of chi2."""
    with monkeypatch.context() as patch:
        patch.setattr(walk, "own_normal", walk.standardised)
        assert worst_z(draw(on_grid(market(1), "symmetrized"), OBSERVERS["data"], 32_000)[0]) > 20
    monkeypatch.setattr(TemperedStable, "power_rates", lambda law: (law.rate(),))
    assert worst_z(draw(on_grid(market(1), jumps=STABLE), OBSERVERS["data"], 4000)[0]) > 20


@pytest.mark.parametrize("y0", [1, "stationary"])
@pytest.mark.parametrize("F", [1, 1.05, 2, 50])
def test_every_control_has_a_mean_of_0_with_no_grid(F, y0):
    model = jhmc.Model(theta=2, kappa=0.5, mu=0, rho=0.5, feller_ratio=F, y0=y0)
    columns, _ = draw(Continuous(model, (2.0, 500.0), 1), Brownian(), 40_000)
    assert worst_z(columns) < 4.5
    # At F = 1, ∫dW/√Y has no variance, and a mean that is not 0.
    kept = {1: [False, False], 1.05: [False, True], 2: [False, True], 50: [True, True]}
    assert columns["M1"].any(axis=1).tolist() == kept[F]


class Uniform(CompoundPoisson):
    law: Literal["controls_uniform"] = "controls_uniform"

    def sizes(self, rng, n):
        return rng.uniform(-0.1, 0.02, n)


class Thinned(Normal):
    law: Literal["controls_thinned"] = "controls_thinned"

    def draw(self, rng, duration):
        sizes = super().draw(rng, duration)
        return sizes[sizes < 0]


ALL_THREE = ["jump_number", "jump_sum", "jump_squares"]


@pytest.mark.parametrize(
    ("law", "names"),
    [
        (Exponential(intensity=5, mean=-0.05), ALL_THREE),
        (Kou(intensity=5, p_up=0.3, mean_up=0.02, mean_down=0.05), ALL_THREE),
        (STABLE, ALL_THREE),
        (STABLE.model_copy(update={"index": 0.0, "c_up": 3.0}), ALL_THREE),
        (Scipy(intensity=5, name="uniform", arguments={"loc": -0.1, "scale": 0.15}), ALL_THREE),
        (Scipy(intensity=5, name="t", arguments={"df": 3, "scale": 0.02}), ALL_THREE[:2]),
        (Scipy(intensity=5, name="cauchy", arguments={"scale": 0.02}), ALL_THREE[:1]),
        (Uniform(intensity=5), ALL_THREE[:1]),
        (Thinned(intensity=5, sd=0.1), []),
        (LEAPS, [*ALL_THREE, "variance_jump_sum"]),
    ],
    ids=lambda value: getattr(value, "name", getattr(value, "law", "")),
)
def test_each_law_has_the_controls_that_it_knows_exactly(law, names):
    columns, _ = draw(on_grid(market(0.3, "stationary"), jumps=law), OBSERVERS["data"], 16_000)
    assert [name for name in columns if "jump" in name] == names
    assert worst_z(columns) < 4.5


def test_the_controls_are_the_sums_that_the_manual_gives():
    m, n, p = market(2), 20, 3
    columns, views = draw(on_grid(m), OBSERVERS["data"], 5, [Data(every=H)])
    Y, b = views[p][-1].x.variance, stream(1, Role.B, 0).standard_normal((n, 80))[:, p]
    y, decay = Y[:-1], math.exp(-m.kappa * H)
    variance = m.sigma**2 / m.kappa * (1 - decay) * (y * decay + m.theta * (1 - decay) / 2)
    e = (Y[1:] - m.theta - (y - m.theta) * decay) / np.sqrt(variance)
    g = np.sqrt(y * m.theta / n) / (y + Weights.of(m, H).floor)
    root = np.sqrt(y / m.theta / n)
    row_e, row_b = (x.reshape(-1, 2).sum(axis=1) / 2**0.5 for x in (e, b))
    slow = {
        "M1": g @ e,
        "M4": root @ b,
        "M1*M2": (g @ e) * (root @ e) - g @ root,
        "M2*M3": (root @ e) * (g @ b),
        "M3*M3": (g @ b) ** 2 - g @ g,
        "ww": np.sum(row_e**2 - 1) / 10**0.5,
        "wb": row_e @ row_b / 10**0.5,
    }
    assert {name: columns[name][-1, p] for name in slow} == pytest.approx(slow, rel=1e-6)


@pytest.mark.parametrize(
    ("scheme", "observer", "jumps"),
    [("truncated", "brownian", None), ("qe", "prices", STABLE), ("chi2", "data", LEAPS)],
)
def test_both_loops_give_the_same_controls_and_leave_the_paths_alone(scheme, observer, jumps):
    observer, options = OBSERVERS[observer], {"horizons": (1.0, 6.0), "dt": 0.01}
    samplers = [on_grid(market(1), scheme, jumps, e, **options) for e in ("numpy", "numba")]
    (a, _), (b, views) = (draw(s, observer, range(70, 170), [observer]) for s in samplers)
    np.testing.assert_equal(a, b)
    pieces = record(samplers[1], range(70, 170), [observer], lambda: None)
    for with_controls, piece in zip(views, pieces, strict=True):
        for view, plain in zip(with_controls, observer.views(samplers[1], *piece), strict=True):
            np.testing.assert_equal(*(getattr(v.x, "__dict__", v.x) for v in (view, plain)))


@settings(max_examples=15)
@given(st.integers(0, 200), st.integers(1, 100), st.sampled_from([H, 2 * H, 4 * H]))
def test_controls_depend_on_neither_the_chunk_nor_who_else_sees_the_paths(start, count, every):
    sampler = on_grid(market(0.3, "stationary"), jumps=LEAPS)
    alone, _ = draw(sampler, OBSERVERS["data"], 300)
    other = PriceOnly(every=every, noise=0.01, truth=True)
    some, _ = draw(sampler, OBSERVERS["data"], range(start, start + count), [other])
    np.testing.assert_equal(some, {name: x[:, start : start + count] for name, x in alone.items()})


def test_noise_on_prices_changes_no_control():
    sampler, noisy = on_grid(market(1), jumps=JUMPS), Prices(i3="ito", noise=0.01)
    np.testing.assert_equal(draw(sampler, noisy, 80, [noisy])[0], draw(sampler, Prices(), 80)[0])


def gain(errors, columns, h=-1):
    X = np.column_stack([np.ones(len(errors)), *(column[h] for column in columns.values())])
    return errors.var() / (errors - X @ np.linalg.lstsq(X, errors)[0]).var()


# chi2 infers W from log Y, which adds noise of its own: μ's gain cannot pass 2θ/(ρ²σ²dt) = 8000.
@pytest.mark.parametrize(
    ("sampler", "of_mu"), [("implicit", 1e5), ("chi2", 4e3), ("gridfree", 1e5)]
)
def test_the_controls_explain_the_errors_of_the_mle(sampler, of_mu):
    if sampler == "gridfree":
        sampler = Continuous(SUBCRITICAL, (100.0,), 1)
    else:
        sampler = on_grid(jhmc.Model(**PAPER), sampler, horizons=(100.0,))
    columns, [[view]] = draw(sampler, Brownian(), max(800, sampler.block), [Brownian(i3="ito")])
    gains = [gain(estimates, columns) for estimates in jhmc.mle(view.x, SUBCRITICAL)]
    assert np.all(np.array(gains) > [1000, 25, of_mu])


def test_the_controls_explain_what_is_estimated_from_rows():
    """Sixteen steps lie between two rows, so the squares of a step's innovations would not."""
    observer, m = Data(every=1 / 252), market(4, 0.04)
    columns, views = draw(on_grid(m, horizons=(0.5,), dt=1 / 252 / 16), observer, 400, [observer])
    Y = np.array([view.x.variance for (view,) in views])
    returns = np.diff([view.x.log_price for (view,) in views])
    truths = np.array([view.path.integrated_variance for (view,) in views])
    assert gain(np.sum(np.diff(np.sqrt(Y)) ** 2, axis=1), columns) > 20
    assert gain(np.sum(returns**2, axis=1) - truths, columns) > 100
