"""One step's law, against scipy, mpmath and closed forms."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jhmc.estimators.likelihood.maximiser.space import Parameters
from jhmc.estimators.likelihood.parts.bessel import bessel
from jhmc.estimators.likelihood.parts.channels import return_law
from jhmc.estimators.likelihood.parts.jumps import NormalJumps
from jhmc.estimators.likelihood.parts.variance import SquareRoot


def column(**values):
    return Parameters(values).columns()


@given(nu=st.floats(-0.99, 3) | st.floats(3, 300), z=st.floats(1e-6, 20) | st.floats(10, 3000))
def test_the_bessel_function_and_the_bessel_laws_mean(nu, z):
    log_value, mean, _ = (x.item() for x in bessel(np.array([[nu]]), np.array([[z]])))
    exact = mpmath.besseli(nu, z)
    assert log_value == pytest.approx(float(mpmath.log(exact) - z - nu * np.log(z / 2)), abs=1e-5)
    assert mean == pytest.approx(float(z * mpmath.besseli(nu + 1, z) / (2 * exact)), rel=2e-4)


@pytest.mark.parametrize(("F", "h", "y"), [(2, 1 / 252, 0.03), (0.6, 1 / 12, 0.002), (5, 1, 0.09)])
def test_the_move_has_the_exact_law_and_the_returns_exact_moments(F, h, y):
    theta, kappa, rho = 0.04, 4.0, -0.7
    sigma, phi = np.sqrt(2 * theta * kappa / F), np.exp(-kappa * h)
    c = sigma**2 * (1 - phi) / (4 * kappa)
    law = stats.ncx2(2 * F, y * phi / c, scale=c)
    x, dx = np.linspace(1e-9, np.sqrt(law.isf(1e-13)), 40_000, retstep=True)
    p = column(theta=theta, kappa=kappa, sigma=sigma, rho=rho, mu=0)
    m = SquareRoot.move(p, np.sqrt(y) + 0 * x, x, h)
    density = np.exp(m.log_density[0]) * x ** (2 * F - 2)
    assert density == pytest.approx(law.pdf(x * x), rel=2e-5, abs=1e-12)

    # Averaged over y′, the moments of ∫Y dt and of the return are those of the whole step.
    weights, t = density * 2 * x * dx, (np.arange(4000) + 0.5) * h / 4000
    fade = np.exp(-kappa * t)
    mean_y = theta + (y - theta) * fade
    variance_y = sigma**2 / kappa * (1 - fade) * (y * fade + theta * (1 - fade) / 2)
    later = -np.expm1(-kappa * (h - t)) / kappa
    mean_i, variance_i = mean_y.mean() * h, 2 * (variance_y * later).mean() * h
    assert weights @ m.integral[0] == pytest.approx(mean_i, rel=1e-4)
    spread = weights @ (m.integral[0] - mean_i) ** 2
    assert spread + weights @ m.integral_variance[0] == pytest.approx(variance_i, rel=2e-3)
    assert spread != pytest.approx(variance_i, rel=0.1)
    mean, variance = (each[0] for each in return_law(p, m, h, rho, 1 - rho**2))
    exact = mean_i + variance_i / 4 - rho * sigma * (mean_y * later).mean() * h
    assert weights @ (variance + (mean + mean_i / 2) ** 2) == pytest.approx(exact, rel=1e-3)


@given(rate=st.floats(1e-4, 3), mean=st.floats(-1, 1), count=st.sampled_from([2, 3, 5]))
def test_the_jump_terms_keep_the_compound_poisson_moments(rate, mean, count):
    p = column(intensity=rate, jump_mean=mean, jump_sd=0.3)
    log_weight, means, variances = (x.ravel() for x in NormalJumps.step(p, 1.0, count)[0])
    weight = np.exp(log_weight)
    assert weight[:-1] == pytest.approx(stats.poisson(rate).pmf(range(count - 1)))
    assert [weight.sum(), weight @ means] == pytest.approx([1, rate * mean])
    assert weight @ (variances + (means - rate * mean) ** 2) == pytest.approx(
        rate * (mean**2 + 0.09)
    )
