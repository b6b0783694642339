"""A stationary start, a wrong σ or ρ, and noise on the prices."""

import numpy as np
import pytest
from scipy import stats

import jhmc
from tests.support import MARKET, config, exported, statistics, z_score

STATIONARY = MARKET | {"y0": "stationary"}
GAMMA = stats.gamma(2, scale=0.02)  # F = 2


@pytest.mark.parametrize("method", [{}, {"scheme": "chi2", "dt": 0.025}])
def test_from_a_stationary_start_both_ends_have_the_gamma_law(method):
    s = statistics(config(STATIONARY, 0.05, 20_000, m=method))
    assert min(stats.kstest(Y, GAMMA.cdf).pvalue for Y in (s.Y_0, s.Y_T)) > 1e-5
    assert np.corrcoef(s.Y_0, s.Y_T)[0, 1] == pytest.approx(np.exp(-0.2), abs=0.02)
    np.testing.assert_array_equal(exported("run")["Y_0"], s.Y_0)
    control = statistics(config(MARKET, 0.05, 20_000, m=method))
    assert stats.kstest(control.Y_T, GAMMA.cdf).pvalue < 1e-5


@pytest.mark.parametrize("rho", [0, -0.7])
def test_the_bias_of_kappa_is_near_its_first_order_value(rho):
    run = jhmc.simulate(config(STATIONARY | {"rho": rho}, 25, 100_000, m={}), "run")
    (row,) = jhmc.table(run, "bias", parameter="kappa").rows
    # The next term is of relative size 1/(κT), times a few.
    first = 4 * (1 - rho**2) / 25
    assert abs(row.value - first) < 4.5 * row.mcse + 0.05 * first < first / 5


def test_a_series_starts_where_the_estimator_is_told():
    def start(x, known):
        return {"told": known.y0, "seen": x.variance[0]}

    method = {"observe": "data", "every": 0.5, "estimator": start}
    got = jhmc.simulate(config(STATIONARY, 1, 2000, m=method), "run").sample().estimates
    np.testing.assert_array_equal(got["told"], got["seen"])
    assert stats.kstest(got["seen"], GAMMA.cdf).pvalue > 1e-5


def test_assume_changes_the_estimator_and_not_the_paths():
    wrong = {"sigma": 0.3, "rho": 0.2}
    run = jhmc.simulate(config(MARKET, 5, 50, right={}, wrong={"assume": wrong}), "run")
    s, other = run.sample(method="right").statistics(), run.sample(method="wrong")
    np.testing.assert_array_equal(other.statistics().I5, s.I5)
    np.testing.assert_array_equal(
        other.estimates["kappa"], jhmc.mle(s, jhmc.Model(**MARKET | wrong)).kappa
    )
    with pytest.raises(jhmc.InputError, match="assumes neither"):
        jhmc.simulate(
            config(MARKET, m={"observe": "data", "every": 0.01, "assume": wrong}), "other"
        )


def test_noise_is_independent_normal_on_each_log_price():
    def ends(x, known):
        return {"first": x.log_price[0], "last": x.log_price[-1], "Y": x.variance[-1]}

    clean = {"observe": "data", "every": 0.25, "estimator": ends}
    run = jhmc.simulate(config(MARKET, 1, 3000, clean=clean, noisy=clean | {"noise": 0.01}), "run")
    a, b = (sample.estimates for sample in run.samples())
    first, last = ((b[name] - a[name]) / 0.01 for name in ("first", "last"))
    np.testing.assert_array_equal(a["Y"], b["Y"])
    assert stats.kstest(np.concatenate([first, last]), "norm").pvalue > 1e-5
    assert z_score(first * last, 0) < 4.5


def test_noise_biases_the_mle_of_mu_by_its_variance_over_the_step():
    """E[exp(ε′ − ε)] = exp(noise²), in every price ratio."""
    clean = {"observe": "prices", "dt": 0.01}
    methods = {"clean": clean, "faint": clean | {"noise": 1e-12}, "noisy": clean | {"noise": 0.02}}
    jumps = {"law": "normal", "intensity": 3, "sd": 0.02}
    run = jhmc.simulate(config(MARKET, [2, 5], 400, jumps=jumps, **methods), "run")
    a, faint, b = (run.sample(method=name, T=2).statistics() for name in methods)
    np.testing.assert_allclose([faint.I4, faint.I5], [a.I4, a.I5], atol=1e-6)
    assert z_score((b.I4 - a.I4) / 2, 0.02**2 / 0.01) < 4.5 < z_score(b.I4 - a.I4, 0)
