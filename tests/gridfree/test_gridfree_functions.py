"""ϑ, the moments of A, the tables and the closed form, each against something independent."""

import math

import mpmath as mp
import numpy as np
import pytest
from scipy.special import ive

from benchmarks.laplace import log_kummer
from jhmc.sampling.gridfree.bridge import Bridge
from jhmc.sampling.gridfree.hartman_watson import log_theta
from jhmc.sampling.gridfree.interpolation import interpolate
from jhmc.sampling.gridfree.reach import zeta_range
from jhmc.sampling.gridfree.tables import MAX_SCORE, StepTable


def yor(z, t):
    """log ϑ by Yor's real integral, which needs many digits."""

    def integrand(y):
        return mp.exp(-(y**2) / (2 * t) - z * mp.cosh(y)) * mp.sinh(y) * mp.sin(mp.pi * y / t)

    integral = mp.quad(integrand, mp.linspace(0, mp.acosh(1 + 100 / z), 9), method="gauss-legendre")
    return mp.log(z * integral / mp.sqrt(2 * mp.pi**3 * t)) + mp.pi**2 / (2 * t)


def ell(z, t):
    return log_theta(np.log([z]), np.log([t]))


@pytest.mark.parametrize(
    ("z", "t", "expected"),
    [
        (1, 1, -0.302353802769131),
        (5, 0.2, 5.31803095375139),
        (0.5, 0.3, -12.8209236940990),
        (1e-8, 1e6, -18.7226258238061),
    ],
)
def test_theta_matches_values_computed_to_60_digits(z, t, expected):
    assert ell(z, t).value[0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("z", "t"), [(0.01, 2), (3, 0.5), (12, 30), (0.3, 1e20)])
def test_theta_and_its_derivatives_match_yors_integral(z, t):
    with mp.workdps(36):
        d = mp.mpf("1e-7")
        below, at, above = (yor(z * mp.exp(k * d), mp.mpf(t)) for k in (-1, 0, 1))
        expected = [at, (above - below) / (2 * d), (above - 2 * at + below) / d**2]
    np.testing.assert_allclose(np.ravel(ell(z, t)), np.array(expected, float), rtol=1e-9)


@pytest.mark.parametrize(
    ("nu", "h", "X", "end"),
    [(0, 0.01, 0.02, 0.05), (0, 2.5, 1, 3), (0.002, 1, 0.01, 2), (3, 10, 5, 9), (49, 0.5, 90, 120)],
)
def test_table_reproduces_the_bessel_bridge(nu, h, X, end):
    """The law of (A, H) given both ends has a transform in Bessel functions, with no ϑ in it."""

    def log_transform(u, v):
        g = mp.sqrt(mp.mpf(1) / 4 + 2 * u)
        c = g / mp.sinh(g * h)
        bessel = mp.besseli(mp.sqrt(mp.mpf(nu) ** 2 + 2 * v), c * mp.sqrt(X * end))
        return mp.log(c * bessel) - (X + end) / 2 * g * mp.coth(g * h)

    bridge = Bridge.over(h)
    zeta = math.log(X * end) / 2 + bridge.C
    table = StepTable.build(nu, bridge, zeta - 7.3, zeta + 4.1)
    score = np.linspace(-6.9, 6.9, 2001)
    weight = np.exp(-(score**2) / 2) / np.exp(-(score**2) / 2).sum()
    H, mean, variance = table.look_up(np.full_like(score, zeta), score)
    more_mean, more_variance = bridge.tilt_moments(np.sqrt(X), np.sqrt(end))
    mean, variance = h**2 / H + mean + more_mean, variance + more_variance

    for v in np.array([0, 0.1, 2]) / H[1000]:  # tilting by H checks the dependence of A on H
        with mp.workdps(30):
            at, slope, curvature = mp.diffs(lambda u, v=v: log_transform(u, v), 0, 2)
            transform = float(mp.exp(at - log_transform(0, 0)))
        tilted = weight * np.exp(-v * H)
        assert tilted.sum() == pytest.approx(transform, rel=5e-4)
        tilted /= tilted.sum()
        mean_A = tilted @ mean
        assert mean_A == pytest.approx(-float(slope), abs=2e-3 * float(curvature) ** 0.5)
        total_variance = tilted @ (variance + (mean - mean_A) ** 2)
        assert total_variance == pytest.approx(float(curvature), rel=2e-3)


def test_theta_has_the_transform_that_defines_it():
    log_t, step = np.linspace(-9, 5, 3000, retstep=True)
    for z in (0.1, 200):
        value = log_theta(np.full_like(log_t, math.log(z)), log_t).value
        integral = np.exp(value + log_t - 2 * np.exp(log_t) - z).sum() * step
        assert integral == pytest.approx(ive(2, z), rel=1e-10)


def test_moments_keep_their_digits_where_y_hardly_moves():
    """There X is a Brownian bridge of variance rate 4X, and A − h²/H is ∫(X − its mean)²/X."""
    h, z = 1e-6, 1e7
    mean, variance = Bridge.over(h).level_moments(np.log([z]), 1 / z, ell(z, 1 / z))
    # Given ∫X, the bridge's modes have the eigenvalues h²/(2πn)² and h²/(2y)², with tan y = y.
    assert mean[0] == pytest.approx(4 * h**2 * (1 / 24 + 1 / 40), rel=1e-5, abs=0)
    assert variance[0] == pytest.approx(32 * h**4 * (1 / 1440 + 1 / 5600), rel=1e-3, abs=0)


def test_a_draw_outside_the_table_is_nan_and_never_clipped():
    table = StepTable.build(0, Bridge.over(1), -2, 2)
    zeta = np.array([0, -2.001, 2.001, 0, 0, np.nan, -np.inf])
    score = np.array([0, 0, 0, MAX_SCORE + 0.001, -MAX_SCORE - 0.001, 0, 0])
    for column in table.look_up(zeta, score):
        assert column[0] > 0
        assert np.isnan(column[1:]).all()


@pytest.mark.parametrize(("F", "X0", "h"), [(1, 2, 1), (30, 0.6, 0.3), (5000, 1e5, 0.01)])
def test_the_range_of_zeta_leaves_out_a_negligible_probability(F, X0, h):
    from scipy.stats import ncx2

    s, C = -math.expm1(-h), Bridge.over(h).C
    low, high = np.exp(2 * (np.array(zeta_range(F, X0, 0, h, 1)) - C)) / X0
    end = ncx2(2 * F, X0 * math.exp(-h) / s, scale=s)
    assert 1e-30 < end.cdf(low) < 1e-12
    assert 1e-30 < end.sf(high) < 1e-12


def test_interpolation_is_exact_for_quintics_up_to_both_ends():
    quintic = np.polynomial.Polynomial([1, -2, 3, 5, -7, 4])
    values = quintic(np.linspace(0, 1, 11))[:, None] * [1, 1]
    where = np.linspace(0, 1, 46).reshape(23, 2)
    np.testing.assert_allclose(interpolate(values, where), quintic(where), rtol=1e-12)
    np.testing.assert_allclose(interpolate(values, where[:, :1]), quintic(where[:, [0, 0]]))


@pytest.mark.parametrize(
    ("a", "b", "x"), [(1, 1, 1e-40), (1.5, 2, 7), (60, 70, 3000), (900, 950, 400), (40, 79, 60)]
)
def test_the_closed_forms_series_matches_mpmath(a, b, x):
    expected = mp.log(mp.hyp1f1(a, b, x) * mp.gamma(a) / mp.gamma(b))
    assert float(log_kummer(*map(mp.mpf, (a, b, x)))) == pytest.approx(float(expected), abs=1e-9)


@pytest.mark.parametrize(("F", "h"), [(1, 2.5), (50, 1), (5000, 2.5), (5000, 40), (1e6, 1)])
def test_a_wide_table_resolves_the_narrow_valley_of_the_moments(F, h):
    """For a large F, the moments dip over a width of 1/√F in ζ, just where Y settles."""
    bridge, rng = Bridge.over(h), np.random.default_rng(1)
    settled = math.log(2 * F) + bridge.C
    table = StepTable.build(F - 1, bridge, settled - 6, settled + 2.3)
    zeta = settled + rng.uniform(-2, 2, 2000) / math.sqrt(F)
    H, *moments = table.look_up(zeta, rng.standard_normal(2000))
    direct = bridge.level_moments(zeta, H, log_theta(zeta, np.log(H)))
    np.testing.assert_allclose(moments, direct, rtol=2e-3)
