"""`chi2` and `qe` against the model's closed forms, at any Feller ratio."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jhmc
from benchmarks.closed_forms import call, characteristic, chi2_characteristic, law_of_y
from benchmarks.schemes import ANDERSEN, call_error, ends, price_error, variance_error
from benchmarks.substeps import LIMIT, shifts
from jhmc.model.jumps import jump_law
from jhmc.sampling.cost import nanoseconds
from jhmc.sampling.grid import Grid
from jhmc.sampling.paths import SERIES, observe
from jhmc.sampling.returns import BothEnds
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.streams import Role, stream
from jhmc.sampling.substeps import exact_enough, substeps
from tests.support import config, z_score

STABLE = {"index": 1.5, "c_up": 0.01, "c_down": 0.01, "decay_up": 10, "decay_down": 5}


def market(F, **changes):
    return jhmc.Model(
        **{"theta": 0.04, "kappa": 4, "mu": 0.08, "rho": -0.7, "feller_ratio": F} | changes
    )


def default_errors(scheme, m, every, rows, paths=20_000):
    Y, X = ends(m, scheme, every * rows, every / substeps(scheme, m, every), paths)
    return price_error(m, every * rows, Y, X), variance_error(m, every * rows, Y)


@pytest.mark.parametrize(("every", "rows"), [(1 / 252, 10), (1, 2)])
@pytest.mark.parametrize("F", [0.02, 0.49, 0.5, 1, 50])
def test_default_paths_have_the_models_law(F, every, rows):
    assert max(default_errors("chi2", market(F), every, rows)) < 4.5


def test_symmetrized_paths_do_not():
    assert min(default_errors("symmetrized", market(0.1), 1 / 12, 3)) > 10


@pytest.mark.parametrize("y0", [0.4, "stationary"])
@pytest.mark.parametrize("F", [0.005, 0.3])
def test_one_long_step_of_chi2_is_exact(F, y0):
    m = market(F, y0=y0)
    Y, _ = ends(m, "chi2", 0.3, 0.3, 20_000)
    # Where the law goes below the floats, only its mass there can be compared.
    points = np.geomspace(1e-280, 0.3, 12) if F < 0.1 else np.geomspace(1e-8, 0.3, 12)
    p, control = (law_of_y(model, 0.3).cdf(points) for model in (m, market(1.2 * F, y0=y0)))
    shares, se = (Y[:, None] <= points).mean(axis=0), np.sqrt(p * (1 - p) / Y.size)
    assert np.max(abs(shares - p) / se) < 4.5 < np.max(abs(shares - control) / se)
    assert Y.min() > 0


def test_andersens_case():
    assert call(ANDERSEN, 10) == pytest.approx(13.0847, abs=1e-4)
    for scheme in ("chi2", "qe"):
        error, se = call_error(ANDERSEN, scheme, 10, 1 / 8, 100_000)
        assert abs(error) < 4.5 * se
    assert call_error(ANDERSEN, "symmetrized", 10, 1 / 8, 10_000)[0] > 5


def test_the_closed_form_of_chi2_is_that_of_its_paths():
    """At a step so long that it is far from the model's. The next two tests lean on it."""
    m, u = market(0.3), 6.0
    _, X = ends(m, "chi2", 1, 1, 20_000)
    own, model = chi2_characteristic(m, 1, 1, u), characteristic(m, 1, u)
    assert z_score(np.cos(u * X), own.real) < 4.5 < z_score(np.cos(u * X), model.real)
    assert z_score(np.sin(u * X), own.imag) < 4.5


@pytest.mark.parametrize("F", [0.1, 2])
def test_the_price_step_is_of_second_order(F):
    m, counts = market(F), np.array([16, 32, 64])
    errors = [abs(chi2_characteristic(m, 1, n, 5.0) - characteristic(m, 1, 5.0)) for n in counts]
    assert np.polyfit(np.log(counts), np.log(errors), 1)[0] == pytest.approx(-2, abs=0.1)


def powers(low, high):
    return st.floats(math.log10(low), math.log10(high)).map(lambda x: 10**x)


@given(
    powers(0.02, 1e4),
    powers(0.2, 20),
    powers(0.01, 2),
    powers(1 / 252, 1),
    powers(0.2, 5),
    st.floats(-0.95, 0.95),
)
def test_the_substeps_leave_an_error_that_200_000_paths_cannot_see(
    F, kappa, theta, every, start, rho
):
    m, T = market(F, kappa=kappa, theta=theta, y0=start * theta, rho=rho), 2 * every
    u = np.geomspace(0.1, 10, 15) / (theta * T) ** 0.5
    exact = characteristic(m, T, u)
    error = chi2_characteristic(m, T, 2 * substeps("chi2", m, every), u) - exact
    assert np.max(abs(error) / np.sqrt((1 - abs(exact) ** 2) / 200_000)) < 4.5 / 3


@given(powers(0.02, 1e4), powers(0.2, 20), powers(0.01, 2), powers(0.2, 5), st.floats(-0.95, 0.95))
def test_one_step_a_row_is_as_good_wherever_it_counts_as_exact(F, kappa, theta, start, rho):
    m = market(F, kappa=kappa, theta=theta, y0=start * theta, rho=rho)
    every = max(h for h in np.geomspace(1e-10, 1, 200) if exact_enough(m, h, h))
    u = np.geomspace(0.1, 10, 15) / (theta * 2 * every) ** 0.5
    exact = characteristic(m, 2 * every, u)
    error = chi2_characteristic(m, 2 * every, 2, u) - exact
    assert np.max(abs(error) / np.sqrt((1 - abs(exact) ** 2) / 200_000)) < 4.5 / 3


def test_rows_of_minutes_need_no_substeps_and_rows_of_days_do():
    day, minutes = 1 / 252, 1 / 252 / 78
    assert exact_enough(market(2), minutes, minutes)
    assert exact_enough(market(2), day, day / 2)
    assert not exact_enough(market(2), day, day)
    assert not exact_enough(market(0.02), minutes, minutes)


def test_four_times_the_substeps_move_no_bias_but_one_substep_would():
    m, every = market(2, kappa=24, rho=-0.9), 1 / 12
    moved, se = shifts(m, 40, every, substeps("chi2", m, every), paths=12)
    assert (abs(moved) < LIMIT + 4.5 * se).all()
    moved, se = shifts(m, 40, every, 1, paths=40)
    assert (abs(moved) > LIMIT + 4.5 * se).any()


def test_the_mean_return_is_exact_where_the_trapezoids_is_far_off():
    m, u = market(1e6, y0=0.4), 1e-3
    exact = np.angle(characteristic(m, 1, u)) / u
    bridge, trapezoid = (
        np.angle(chi2_characteristic(m, 1, 12, u, weights=w)) / u
        for w in (BothEnds.bridge, BothEnds.trapezoid)
    )
    assert abs(bridge - exact) < 1e-6 < 0.1 < abs(trapezoid - exact)
    Y, X = ends(m, "qe", 1, 1 / substeps("qe", m, 1), 2000)
    assert price_error(m, 1, Y, X) < 4.5


def andersens_step(m, h, y, z, u, e, b):
    """As his paper has it. Its exponential branch takes a uniform and an exponential."""
    E = math.exp(-m.kappa * h)
    mean = m.theta + (y - m.theta) * E
    s2 = m.sigma**2 / m.kappa * (y * E * (1 - E) + m.theta * (1 - E) ** 2 / 2)
    psi = s2 / mean**2
    if psi <= 1.5:
        b2 = 2 / psi - 1 + math.sqrt(2 / psi * (2 / psi - 1))
        y_next = mean / (1 + b2) * (math.sqrt(b2) + z) ** 2
    else:
        p = (psi - 1) / (psi + 1)
        y_next = e * mean / (1 - p) if u < 1 - p else 0.0
    K0, K3 = -m.rho * m.kappa * m.theta * h / m.sigma, h / 2 * (1 - m.rho**2)
    K1, K2 = (h / 2 * (m.kappa * m.rho / m.sigma - 0.5) + s * m.rho / m.sigma for s in (-1, 1))
    return y_next, m.mu * h + K0 + K1 * y + K2 * y_next + math.sqrt(K3 * (y + y_next)) * b


def test_qe_is_andersens_scheme():
    m, h, n = market(0.3), 0.05, 60
    laws = [(Role.W, "standard_normal"), (Role.UNIFORM, "random")]
    laws += [(Role.EXPONENTIAL, "standard_exponential"), (Role.B, "standard_normal")]
    drawn = np.array([getattr(stream(1, role, 0), law)((n, 80)) for role, law in laws])
    for p, path in enumerate(observe(Grid(m, None, "qe", h, 1), n * h, h, range(5))):
        Y, X = path["Y"], np.diff(path["log_S"])
        slow = np.array([andersens_step(m, h, Y[i], *drawn[:, i, p]) for i in range(n)])
        np.testing.assert_allclose([Y[1:], X], slow.T, atol=1e-12)
        assert 0 < np.mean(Y == 0) < 1


@pytest.mark.parametrize("scheme", ["chi2", "qe"])
@pytest.mark.parametrize("F", [1e-4, 0.02])
def test_both_engines_give_the_same_finite_paths_where_y_is_nearly_0(scheme, F):
    law, m = jump_law({"law": "tempered_stable", **STABLE}), market(F, y0="stationary")
    a, b = (
        np.array([list(p.values()) for p in observe(grid, 6, 0.03, range(78, 83), SERIES)])
        for grid in (Grid(m, law, scheme, 0.01, 1, engine) for engine in ("numpy", "numba"))
    )
    np.testing.assert_array_equal(a, b)
    assert np.isfinite(a).all()
    assert 0 <= a[:, 0].min() < 1e-50
    (alone,) = observe(Grid(m, law, scheme, 0.01, 1), 6, 0.03, range(80, 81), SERIES)
    np.testing.assert_array_equal(list(alone.values()), a[2])


def test_sample_paths_keep_the_mean_of_y_at_a_low_ratio():
    def means(scheme):
        method = {"observe": "data", "every": 1 / 12} | scheme
        study = config(ANDERSEN, 10, m=method)
        return np.array([path.Y.mean() for path in jhmc.sample_paths(study, 800)])

    assert z_score(means({}), 0.04) < 4.5 < z_score(means({"scheme": "symmetrized"}), 0.04)


def test_a_refusal_of_a_low_ratio_points_to_the_exact_scheme():
    assert "use chi2" in SCHEMES["implicit"].refusal(market(0.3), 0.01)
    assert SCHEMES["chi2"].refusal(market(1e-6), 10) is None


def test_a_daily_study_is_cheaper_than_16_steps_of_the_papers_scheme():
    def cost(scheme, F):
        k = substeps(scheme, market(F), 1 / 252)
        return k * nanoseconds(Grid(market(F), None, scheme, 1 / 252 / k, 1), prices=True)

    assert substeps("implicit", market(2), 1 / 252) == 16
    assert all(cost("chi2", F) < cost("implicit", 2) for F in (0.1, 0.5, 1, 2, 50))
