import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import jhmc
from jhmc.theory.laws import NormalProduct
from jhmc.theory.limits import normalisers
from tests.support import CRITICAL, PAPER, SUBCRITICAL, config, statistics, z_score

GRIDFREE = {"scheme": "gridfree"}


@pytest.mark.parametrize("rho", [0.5, -0.7, 0])
@pytest.mark.parametrize("x", [-6, -0.4, 0.02, 1, 15])
def test_the_closed_form_density_is_the_integral_d1(rho, x):
    m = jhmc.Model(**PAPER | {"sigma": "sqrt(2)", "rho": rho})

    def integrand(log_t):
        t, spread = math.exp(log_t), 2 * m.sigma**2 * (1 - rho**2)
        return math.exp(-1 / (2 * t) - (m.kappa * x * t - rho * m.sigma) ** 2 / (spread * t))

    area = integrate.quad(integrand, -10, 25, points=range(-4, 15), epsabs=0, limit=200)[0]
    wanted = m.kappa / (2 * math.pi * m.sigma * math.sqrt(1 - rho**2)) * area
    assert jhmc.limit_law(m, "mu").pdf(x) == pytest.approx(wanted, rel=1e-8)


@given(st.floats(-0.99, 0.99), st.floats(1e-4, 20), st.sampled_from([-1, 1]))
def test_the_distribution_function_is_the_integral_of_the_density(rho, size, sign):
    law = NormalProduct(rho, 2.0)
    tail = integrate.quad(lambda v: law.pdf(sign * math.exp(v)) * math.exp(v), math.log(size), 6)[0]
    assert law.cdf(sign * size) == pytest.approx(1 - tail if sign > 0 else tail, abs=1e-7)


@pytest.mark.parametrize("rho", [-0.95, 0, 0.5])
def test_quantiles_invert_the_distribution_function(rho):
    law, p = NormalProduct(rho, 3.0), np.array([1e-6, 0.01, 1 / 3, 0.5, 0.9, 1 - 1e-6])
    np.testing.assert_allclose(law.cdf(law.ppf(p)), p, rtol=1e-9)
    np.testing.assert_array_equal(law.ppf([0, 1, 2]), [-np.inf, np.inf, np.nan])


def test_the_normalisers_are_those_of_section_6():
    T, m = 300, SUBCRITICAL
    k, s2, r2, a = m.kappa, m.sigma**2, m.rho**2, 2 * m.theta * m.kappa
    kappa = T / (2 * k * (1 - r2))
    wanted = [2 * k**3 * T / (s2 * (a - r2 * s2)), kappa, 2 * k * T / (a - s2)]
    np.testing.assert_allclose(normalisers(m, T) ** 2, wanted)
    np.testing.assert_allclose(
        normalisers(CRITICAL, T) ** 2, [2 * k**3 * T / (4 * (1 - r2)), kappa, T**2]
    )


@pytest.mark.parametrize("sigma", [0.8, "sqrt(2)"])
def test_the_errors_have_the_covariance_of_the_theorem(sigma):
    m, T = jhmc.Model(**PAPER | {"sigma": sigma}), 30_000
    s = statistics(config(m, T, 40_000, continuous=GRIDFREE))
    errors = np.array(jhmc.mle(s, m)) - [[m.theta], [m.kappa], [m.mu]]
    errors *= np.array([[T**0.5], [T**0.5], [T if m.critical else T**0.5]])
    errors -= errors.mean(axis=1, keepdims=True)
    other = jhmc.limit_covariance(m.model_copy(update={"rho": 0.4}))
    z = np.array(
        [
            [z_score(errors[i] * errors[j], V[i, j]) for i in range(3) for j in range(3)]
            for V in (jhmc.limit_covariance(m), other)
        ]
    )
    assert z[0].max() < 4.5 < z[1].max()


@pytest.mark.parametrize("scaling", ["deterministic", "random"])
@pytest.mark.parametrize("sigma", [0.8, "sqrt(2)"])
def test_scaled_errors_follow_their_limit_laws(sigma, scaling):
    m = jhmc.Model(**PAPER | {"sigma": sigma})
    errors = jhmc.scaled_errors(statistics(config(m, 1e5, 20_000, continuous=GRIDFREE)), m, scaling)
    for name, x in errors._asdict().items():
        law = jhmc.limit_law(m, name, scaling)
        assert stats.kstest(x, law.cdf).pvalue > 1e-5
        assert stats.kstest(1.2 * x, law.cdf).pvalue < 1e-5
    if scaling == "random" and not m.critical:  # (5.3) also makes them independent
        assert np.abs(np.corrcoef(errors) - np.eye(3)).max() < 4.5 / math.sqrt(20_000)


def test_the_boundary_test_holds_its_size_only_without_a_grid():
    s = statistics(config(CRITICAL, 300, 200_000, continuous=GRIDFREE))
    assert np.mean(jhmc.boundary_statistic(s, CRITICAL) > 3.841459) == pytest.approx(
        0.052, abs=0.003
    )
    on_grid = statistics(config(CRITICAL, 300, 80, paper={"dt": 0.1}))
    assert np.all(jhmc.boundary_statistic(on_grid, CRITICAL) > 3.841459)
    above = statistics(config(SUBCRITICAL, 100, 1000, continuous=GRIDFREE))
    assert np.all(jhmc.boundary_statistic(above, SUBCRITICAL) > 3.841459)


def test_at_t_300_the_error_of_mu_has_its_limit_law_only_without_a_grid():
    def distance(paths, method):
        s = statistics(config(CRITICAL, 300, paths, m=method))
        x, law = np.sort(jhmc.scaled_errors(s, CRITICAL).mu), jhmc.limit_law(CRITICAL, "mu")
        return np.abs(law.cdf(x[::100]) - np.arange(0, paths, 100) / paths).max()

    assert distance(1_000_000, GRIDFREE) < 0.003
    assert distance(2000, {"dt": 0.1}) > 0.25


def test_both_ellipses_cover_at_the_boundary():
    m = CRITICAL
    s = statistics(config(m, 30_000, 40_000, continuous=GRIDFREE))
    assert z_score(jhmc.in_critical_ellipse(s, m), 0.95) < 4.5
    assert z_score(jhmc.in_ellipse(s, m, m.theta, m.kappa), 0.95) < 4.5
    assert jhmc.in_ellipse(s, m, m.theta, 1.01 * m.kappa).mean() < 0.5
