"""The forecast's law, against equations solved step by step and against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from jhmc.errors import InputError
from jhmc.estimators.forecast.law import Forecast
from jhmc.estimators.forecast.origin import Dynamics, Origin
from jhmc.estimators.forecast.schedule import Schedule
from jhmc.estimators.forecast.transform import Transform
from jhmc.estimators.likelihood.records import VarianceLaw

MARKET = Dynamics(0.04, 4, 0.08, 0.4, -0.7, 3, -0.04, 0.04)
BOTH = Dynamics(0.02, 6, 0.1, 0.3, -0.6, 1.5, -0.03, 0.035, 0.05)


def law(p, years, nodes=(0.04,), weights=(1.0,)):
    variance = VarianceLaw(np.array(nodes), np.array(weights))
    return Forecast(Origin(p, variance, Schedule(np.array([years]))), 1)


def between(low, high):
    return st.floats(np.log(low), np.log(high)).map(np.exp)


models = st.builds(
    Dynamics,
    theta=between(0.002, 2),
    kappa=between(0.05, 50),
    mu=st.floats(-0.5, 0.5),
    sigma=between(0.02, 3),
    rho=st.floats(-0.98, 0.98),
    intensity=st.just(0.0) | between(0.05, 50),
    jump_mean=st.floats(-0.3, 0.1),
    jump_sd=between(0.005, 0.3),
    variance_jump_mean=st.just(0.0) | between(0.001, 0.5),
)


def solved_stepwise(p, years, u):
    def slopes(_, state):
        B = state[1]
        jump = np.exp(u * p.jump_mean + (u * p.jump_sd) ** 2 / 2) / (1 - p.variance_jump_mean * B)
        return [
            p.kappa * p.theta * B + p.intensity * (jump - 1),
            (u * u - u) / 2 + (p.rho * p.sigma * u - p.kappa) * B + (p.sigma * B) ** 2 / 2,
        ]

    path = integrate.solve_ivp(slopes, (0, years), [0j, 0j], "DOP853", rtol=1e-10, atol=1e-12)
    return path.y[:, -1]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(models, between(0.004, 10), st.floats(-3, 3), between(0.01, 50))
def test_the_transform_solves_its_equations(p, years, real, imaginary):
    K = Transform(p, VarianceLaw(np.ones(1), np.ones(1)), years)
    with np.errstate(all="ignore"):
        real = real if K.is_finite(np.array(1.05 * real)) else 0.5
    u = complex(real, imaginary)
    assert K.coefficients(np.array(u)) == pytest.approx(solved_stepwise(p, years, u), 1e-6, 1e-8)


@pytest.mark.parametrize("p", [1e-12, 1e-6, 0.01, 0.5, 0.9, 1 - 1e-9])
@pytest.mark.parametrize("years", [1 / 252 / 390, 1 / 252, 5])
def test_a_steady_variance_gives_a_mixture_of_normals(p, years):
    """Merton's model, mixed over three variances that never move."""
    nodes, weights = np.array([0.01, 0.04, 0.3]), np.array([0.2, 0.79, 0.01])
    forecast = law(MARKET._replace(kappa=1e-10, sigma=1e-6, rho=0), years, nodes, weights)
    n = np.arange(150)[:, None]
    weight = stats.poisson.pmf(n, 3 * years) * weights
    mean, sd = (0.08 - nodes / 2) * years - 0.04 * n, np.sqrt(nodes * years + 0.04**2 * n)
    z = (forecast.quantile(p) - mean) / sd
    assert np.sum(weight * stats.norm.cdf(z)) == pytest.approx(p, rel=1e-6, abs=0)
    assert np.sum(weight * stats.norm.sf(z)) == pytest.approx(1 - p, rel=1e-6, abs=0)
    below = np.sum(weight * (mean * stats.norm.cdf(z) - sd * stats.norm.pdf(z)))
    assert forecast.shortfall(p) == pytest.approx(below / p, rel=1e-5)
    assert forecast.mean == pytest.approx(np.sum(weight * mean), rel=1e-6)
    variance = np.sum(weight * (sd**2 + (mean - forecast.mean) ** 2))
    assert forecast.volatility**2 * years == pytest.approx(variance, rel=1e-5)


@pytest.mark.parametrize(
    ("p", "years", "y"),
    [
        (MARKET, 10 / 252, 0.04),
        (BOTH, 1, 0.1),
        (MARKET._replace(sigma=2), 1 / 252, 1e-6),  # a Feller ratio of 0.08, from next to 0
        (MARKET._replace(sigma=1.5, kappa=0.5, rho=0.6), 30, 0.04),  # few moments are finite
    ],
)
def test_quantiles_agree_with_the_inversion_on_the_imaginary_axis(p, years, y):
    """Gil-Pelaez's formula, by QUADPACK."""
    forecast = law(p, years, [y])
    K = Transform(p, VarianceLaw(np.array([y]), np.ones(1)), years)

    def phi(t):
        return np.exp(K(np.array(1j * t)))

    for probability in (1e-4, 0.01, 0.95):
        x = forecast.quantile(probability) - p.mu * years
        turn = 3 / abs(x)
        near = integrate.quad(lambda t, x=x: (phi(t) * np.exp(-1j * t * x)).imag / t, 0, turn)[0]
        cos = integrate.quad(lambda t: phi(t).imag / t, turn, np.inf, weight="cos", wvar=x)[0]
        sin = integrate.quad(lambda t: phi(t).real / t, turn, np.inf, weight="sin", wvar=x)[0]
        assert 0.5 - (near + cos - sin) / np.pi == pytest.approx(probability, abs=3e-8)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(models, between(1e-5, 100), between(1e-8, 3), between(1e-12, 0.5), st.booleans())
def test_quantile_cdf_and_shortfall_are_consistent(p, years, y, tail, upper):
    forecast = law(p, years, [y, 2 * y], [0.7, 0.3])
    probability = 1 - max(tail, 1e-9) if upper else max(tail, 1e-12)
    quantile = forecast.quantile(probability)
    back = forecast.cdf(quantile)
    assert (back, 1 - back) == pytest.approx((probability, 1 - probability), rel=1e-4, abs=0)
    assert forecast.shortfall(probability) < min(quantile, forecast.mean + 1e-6)


@pytest.mark.parametrize("p", [MARKET, MARKET._replace(sigma=0.9, rho=-0.3)])
def test_a_put_has_the_price_that_quantlib_gives_it(p):
    ql = pytest.importorskip("QuantLib")
    today, forecast = ql.Settings.instance().evaluationDate, law(p, 1, [0.07])
    rate, dividend = (
        ql.YieldTermStructureHandle(ql.FlatForward(today, x, ql.Actual365Fixed()))
        for x in (p.mean_return, 0.0)
    )
    spot, jumps = ql.QuoteHandle(ql.SimpleQuote(1)), (p.intensity, p.jump_mean, p.jump_sd)
    process = ql.BatesProcess(rate, dividend, spot, 0.07, p.kappa, p.theta, p.sigma, p.rho, *jumps)
    payoff, expiry = ql.PlainVanillaPayoff(ql.Option.Put, 0.8), ql.EuropeanExercise(today + 365)
    put = ql.VanillaOption(payoff, expiry)
    put.setPricingEngine(ql.BatesEngine(ql.BatesModel(process)))
    mean_payoff = integrate.quad(lambda level: forecast.cdf(np.log(level)), 0, 0.8)[0]
    assert np.exp(-p.mean_return) * mean_payoff == pytest.approx(put.NPV(), rel=1e-6)


def test_arrays_keep_their_shape():
    forecast = law(MARKET, 0.1)
    quantiles = forecast.quantile([[0.01, 0.05]])
    assert quantiles.tolist() == [[forecast.quantile(0.01), forecast.quantile(0.05)]]
    assert type(forecast.shortfall(0.01)) is float
    assert forecast.cdf([-np.inf, -1e3, 1e3, np.inf]).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("p", [0, 1, 5, -0.01, np.nan, "1%", None, [0.01, 99]])
def test_a_wrong_probability_is_refused(p):
    with pytest.raises(InputError, match="a probability must be"):
        law(MARKET, 0.1).quantile(p)
