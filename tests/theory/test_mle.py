import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import jhmc
from jhmc.model.statistics import STATISTICS
from tests.support import CRITICAL, SUBCRITICAL, config, statistics


def one_path(s, i):
    return jhmc.Statistics(s.T, *(getattr(s, name)[i : i + 1] for name in STATISTICS))


@pytest.mark.parametrize("model", [SUBCRITICAL, CRITICAL])
def test_the_mle_is_the_numerical_maximum_of_the_likelihood(model):
    s = statistics(config(model, horizons=50, paths=3))
    truth = [model.theta, model.kappa, model.mu]
    for i in range(3):
        path = one_path(s, i)
        found = optimize.minimize(
            lambda psi, path=path: -jhmc.log_likelihood_ratio(path, model, psi, truth)[0],
            truth,
            method="Nelder-Mead",
            options={"xatol": 1e-9, "fatol": 1e-12},
        )
        np.testing.assert_allclose(np.ravel(jhmc.mle(path, model)), found.x, rtol=1e-5)


@given(st.integers(0, 1000), st.floats(-0.9, 0.9), st.floats(0.1, 2))
def test_the_likelihood_ratio_is_that_of_gaussian_increments(seed, rho, sigma):
    """With left-point sums, (3.6) is exactly the ratio of Euler's transition densities."""
    rng, h = np.random.default_rng(seed), 0.1
    Y, R = rng.uniform(0.5, 3, 21), rng.normal(size=20)
    y, dY = Y[:-1], np.diff(Y)
    model = jhmc.Model(theta=1, kappa=1, mu=0, sigma=sigma, rho=rho, y0=Y[0])
    sums = [Y[-1], h * y.sum(), (h / y).sum(), (dY / y).sum(), R.sum(), (R / y).sum()]
    s = jhmc.Statistics(20 * h, *np.array(sums)[:, None])

    def log_density(theta, kappa, mu):
        a, b = (dY - kappa * (theta - y) * h) / sigma, R - mu * h
        return -np.sum((a * a - 2 * rho * a * b + b * b) / (2 * (1 - rho**2) * y * h))

    psi, other = (2, 0.5, -0.6), (1.5, 0.9, 0.2)
    wanted = log_density(*psi) - log_density(*other)
    assert jhmc.log_likelihood_ratio(s, model, psi, other)[0] == pytest.approx(wanted, abs=1e-8)
    product, kappa, mu = np.linalg.solve(jhmc.information(s, model)[0], jhmc.score(s, model)[0])
    np.testing.assert_allclose(np.ravel(jhmc.mle(s, model)), [product / kappa, kappa, mu], 1e-7)


def test_standard_errors_and_the_ellipse_come_from_the_inverse_of_g():
    m = SUBCRITICAL
    s = statistics(config(m, horizons=20, paths=400))
    theta, kappa, _ = jhmc.mle(s, m)
    inverse = np.linalg.inv(jhmc.information(s, m))
    gradient = np.stack([1 / kappa, -theta / kappa, 0 * kappa], axis=-1)
    variances = [
        np.einsum("pi,pij,pj->p", gradient, inverse, gradient),
        *inverse[:, [1, 2], [1, 2]].T,
    ]
    np.testing.assert_allclose(jhmc.standard_errors(s, m), np.sqrt(variances), rtol=1e-8)
    low, high = jhmc.wald_intervals(s, m, 0.9)
    np.testing.assert_allclose(np.subtract(high, low), 2 * 1.644853627 * np.sqrt(variances), 1e-8)

    d = np.stack([theta * kappa - m.theta * m.kappa, kappa - m.kappa], axis=-1)
    wald = np.einsum("pi,pij,pj->p", d, np.linalg.inv(inverse[:, :2, :2]), d)
    inside = jhmc.in_ellipse(s, m, m.theta, m.kappa, 0.5)
    np.testing.assert_array_equal(inside, wald <= 1.386294361)
    assert 0 < inside.mean() < 1
    with pytest.raises(jhmc.InputError, match="only where"):
        jhmc.in_critical_ellipse(s, m)
