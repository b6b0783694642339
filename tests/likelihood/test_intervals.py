"""The search and the profile, on likelihoods whose answers are known."""

import numpy as np
import pytest
from scipy import optimize

from jhmc.estimators.likelihood.inference.outputs import Profiled
from jhmc.estimators.likelihood.maximiser.search import Evaluation, Objective, maximise
from jhmc.estimators.likelihood.maximiser.space import Coordinate, Space, derivatives
from jhmc.estimators.likelihood.parts.part import Part

SPACE = Space([Coordinate("mu", "plain", spread=1e3), Coordinate("scale", "exp", spread=1e3)])


def objective(log_densities):
    def likelihood(p, grid):
        steps = log_densities(p)
        return Evaluation(steps[0], derivatives(steps).sum(axis=1), lambda: steps[1:])

    return Objective(likelihood, SPACE)


def normal(data):
    return objective(lambda p: -(((data - p.mu) / p.scale) ** 2) / 2 - np.log(p.scale))


def estimates(objective):
    optimum = maximise(objective, SPACE.start)
    each = zip(SPACE.coordinates, np.eye(2), optimum.x, strict=True)
    return {c.name: Profiled(optimum, c, weights, x, Part()).estimate for c, weights, x in each}


def test_a_normal_sample_gets_its_closed_form_profile_intervals():
    data = 1 + 2 * np.array([1, -1, -1, 1, -1, 1, 1, -1, 1, -1])  # no sandwich exceeds the model's
    result, n = estimates(normal(data)), len(data)
    reach = 2 * np.sqrt(np.expm1(1.96**2 / n))
    assert result["mu"] == pytest.approx([1, 2 / n**0.5, 1 - reach, 1 + reach], abs=0.03)
    assert reach > 1.96 * 2 / n**0.5 + 0.1  # Wald's would fail

    def excess(s):
        return n * (2 * np.log(s / 2) + 4 / s**2 - 1) - 1.96**2

    ends = [optimize.brentq(excess, *bracket) for bracket in ((0.1, 2), (2, 20))]
    assert result["scale"][2:] == pytest.approx(ends, rel=0.01)


def test_errors_allow_for_a_wrong_law_and_for_memory():
    rng, n = np.random.default_rng(0), 40_000
    scale = estimates(normal(rng.laplace(size=n)))["scale"]
    assert scale.se / scale.value == pytest.approx(np.sqrt(5 / 4 / n), rel=0.1)  # and not √(1/2n)
    assert scale.high - scale.low == pytest.approx(2 * 1.96 * scale.se, rel=0.02)
    mean = estimates(normal(np.repeat(rng.normal(size=n // 4), 4)))["mu"]
    assert mean.se == pytest.approx(2 / np.sqrt(n), rel=0.1)


def test_an_open_end_is_the_limit_and_a_flat_profile_gives_nothing():
    data = np.array([1, -1, -1, 1, -1, 1, 1, -1, 1, -1]) * 1.1

    def log_densities(p):  # the scale adds to a known variance, and μ has no part
        variance = 1 + p.scale**2 + 0 * p.mu
        return -(data**2 / variance + np.log(variance)) / 2

    result = estimates(objective(log_densities))
    assert result["scale"].low == 0 and 1 < result["scale"].high < 3
    assert result["mu"][2:] == (-np.inf, np.inf)


@pytest.mark.parametrize(
    "log_densities",
    [
        lambda p: 1e3 * p.mu**3 + 1e3 * p.mu + np.zeros(5),  # it rises for ever
        lambda p: np.sqrt(p.mu - 1) + np.zeros(5),  # it cannot be computed
    ],
)
def test_no_maximum_is_claimed_where_there_is_none(log_densities):
    with np.errstate(all="ignore"):
        assert maximise(objective(log_densities), SPACE.start) is None
