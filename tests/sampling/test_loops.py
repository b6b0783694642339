"""Both loops against the paper's recursion, one path and one step at a time."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jhmc
from jhmc.model.jumps import Normal
from jhmc.model.statistics import STATISTICS, ito_i3
from jhmc.sampling import integrals
from jhmc.sampling.grid import Grid
from jhmc.sampling.loops.terms import BLOCK, BROWNIAN
from jhmc.sampling.paths import observe
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.streams import Role, batches, stream
from jhmc.sampling.walk import Walk
from tests.support import CRITICAL, GRID, PAPER, SUBCRITICAL, config, statistics, z_score

ENGINES = ["numpy", "numba"]
JUMPS = Normal(intensity=5, sd=0.5)


def next_y(scheme, m, y, dW, h):
    if scheme == "implicit":
        a = m.sigma / 2 * dW + math.sqrt(y)
        b = (1 + m.kappa * h / 2) * (2 * m.theta * m.kappa - m.sigma**2 / 2) * h
        return ((a + math.sqrt(a**2 + b)) / (2 + m.kappa * h)) ** 2
    euler = y + m.kappa * (m.theta - y) * h + m.sigma * math.sqrt(y) * dW
    return abs(euler) if scheme == "symmetrized" else euler


def section_6(scheme, m, h, dW, dB, J, dL):
    y, S = m.y0, m.s0
    names = ["I1", "I2", "I3", "I4", "I5", "brownian I4", "brownian I5"]
    I = dict.fromkeys(names, 0.0)
    for i in range(len(dW)):
        dM = m.rho * dW[i] + math.sqrt(1 - m.rho**2) * dB[i]
        y_next = next_y(scheme, m, y, dW[i], h)
        S_next = S * math.exp(m.mu * h - y * h / 2 + math.sqrt(y) * dM + J[i])
        gain, noise = S_next / S - 1 - dL[i], m.mu * h + math.sqrt(y) * dM
        terms = [h * y, h / y, (y_next - y) / y, gain, gain / y, noise, noise / y]
        I = {name: I[name] + term for name, term in zip(names, terms, strict=True)}
        y, S = y_next, S_next
    return y, I, S


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("scheme", "model"),
    [("implicit", CRITICAL), ("truncated", SUBCRITICAL), ("symmetrized", CRITICAL)],
)
def test_the_loops_follow_the_papers_recursion(engine, scheme, model):
    h, n, grid = 0.01, 700, Grid(model, JUMPS, scheme, 0.01, 7, engine)
    dW, dB = (h**0.5 * stream(7, role, 1).standard_normal((n, BLOCK)) for role in (Role.W, Role.B))
    prices = integrals.from_prices(grid, [3, 7], range(1, 2), lambda: None)[1]
    ito = ito_i3(model.sigma, model.y0, prices[0], prices[2])
    brownian = integrals.from_brownian(grid, [3, 7], range(1, 2), lambda: None)[1]
    walk = Walk(grid, range(1, 2), BROWNIAN, lambda: None)
    walk.advance_to(n)
    for p, seen in enumerate(observe(grid, 7, h, range(BLOCK, BLOCK + 5), ["log_S", "J", "L"])):
        jumps = np.diff(seen["J"]), np.diff(seen["L"])
        y, I, S = section_6(scheme, model, h, dW[:, p], dB[:, p], *jumps)
        slow = [y, I["I1"], I["I2"], I["I3"], I["I4"], I["I5"]]
        np.testing.assert_allclose(prices[:, p], slow, rtol=1e-8)
        np.testing.assert_allclose(brownian[:4, p], slow[:4], rtol=1e-8)
        assert ito[p] == pytest.approx(math.log(y / model.y0) + model.sigma**2 / 2 * I["I2"])
        assert seen["log_S"][-1] == pytest.approx(math.log(S))
        _, I, _ = section_6(scheme, model, h, dW[:, p], 0 * dB[:, p], *jumps)
        W = np.array([I["brownian I4"] - model.mu * 7, I["brownian I5"] - model.mu * I["I2"]])
        np.testing.assert_allclose(h**0.5 * walk.values[4:, p], W / model.rho, rtol=1e-7)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("observed", ["brownian", "prices"])
def test_both_engines_give_the_same_paths(scheme, observed):
    study = config(CRITICAL, 6, jumps=JUMPS, m=GRID | {"scheme": scheme, "observe": observed})
    a, b = (vars(statistics(study, engine=engine)) for engine in ENGINES)
    for name in STATISTICS:
        np.testing.assert_array_equal(a[name], b[name])
    assert np.isfinite(a["I5"]).any()


@pytest.mark.parametrize("scheme", ["implicit", "chi2"])
def test_two_normals_for_b_give_the_law_of_a_normal_at_every_step(scheme):
    methods = {o: {"scheme": scheme, "dt": 0.01, "observe": o} for o in ("brownian", "prices")}
    model = jhmc.Model(**PAPER | {"sigma": 0.6})
    run = jhmc.simulate(config(model, [1, 3], 20_000, **methods), "run")
    early, a, b = (
        run.sample(method=m, T=T).statistics()
        for m, T in [("brownian", 1), ("brownian", 3), ("prices", 3)]
    )
    np.testing.assert_array_equal(a.Y_T, b.Y_T)
    for x, y in zip(jhmc.mle(a, model), jhmc.mle(b, model), strict=True):
        assert stats.ks_2samp(x, y).pvalue > 1e-5
    # The horizons are nested: a martingale's increment has its own variance, and no more.
    increment = a.I4 - early.I4 - 2 * model.mu
    assert z_score(increment**2 - (a.I1 - early.I1), 0) < 4.5 < z_score(increment**2 - a.I1, 0)


def test_chi2_transitions_are_exact_where_other_schemes_are_not():
    m, T = CRITICAL, 2
    s = m.sigma**2 * -math.expm1(-m.kappa * T) / (4 * m.kappa)
    law = stats.ncx2(2 * m.feller_ratio, m.y0 * math.exp(-m.kappa * T) / s, scale=s)
    exact, control = (
        statistics(config(m, T, 20_000, m={"scheme": scheme, "dt": 1})).Y_T
        for scheme in ("chi2", "implicit")
    )
    assert stats.kstest(exact, law.cdf).pvalue > 1e-5 > stats.kstest(control, law.cdf).pvalue


@pytest.mark.parametrize("scheme", ["implicit", "truncated", "symmetrized"])
def test_the_mean_converges_at_order_one(scheme):
    m, steps = jhmc.Model(**PAPER | {"sigma": 1e-3}), np.array([0.2, 0.1, 0.05])
    means = [
        statistics(config(m, 2, 4000, m={"scheme": scheme, "dt": h})).Y_T.mean() for h in steps
    ]
    errors = np.abs(np.array(means) - (2 - math.exp(-1)))
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(1, abs=0.1)


def test_estimates_stay_finite_when_the_price_underflows():
    s = statistics(config(horizons=2000, paths=20, jumps=JUMPS, m={"dt": 0.1, "observe": "prices"}))
    assert np.isfinite(jhmc.mle(s, SUBCRITICAL)).all()


@pytest.mark.parametrize("source", [integrals.from_brownian, integrals.from_prices])
def test_memory_does_not_grow_with_the_horizon(source):
    def peak(T):
        tracemalloc.start()
        source(Grid(SUBCRITICAL, JUMPS, "implicit", 0.2, 1), [T], range(2), lambda: None)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3000) < 1.1 * peak(300)


@given(st.integers(0, 500), st.integers(1, 500), st.integers(1, 300))
def test_batches_cover_each_path_once(start, count, most):
    covered = []
    for blocks, wanted in batches(range(start, start + count), 80, most):
        covered += (paths := range(80 * blocks.start, 80 * blocks.stop)[wanted])
        assert 0 < len(paths) <= most
    assert covered == list(range(start, start + count))


def test_observations_are_the_same_path_at_any_spacing():
    grid = Grid(SUBCRITICAL, JUMPS, "implicit", 0.01, 1)
    (fine,) = observe(grid, 21, 0.01, range(2, 3))
    for k in (7, 700):
        *_, coarse = observe(grid, 21, 0.01 * k, range(3))
        for name in fine:
            np.testing.assert_allclose(coarse[name], fine[name][::k], atol=1e-11)
