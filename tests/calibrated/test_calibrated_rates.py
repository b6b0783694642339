"""The quick part of benchmarks/calibrated_coverage.py, and the law of the p-value."""

import numpy as np
import pytest

from benchmarks.calibrated_coverage import Case, measure, misses
from jhmc.estimators.calibrated.inference import boundary_p_value
from jhmc.theory.intervals import Z95, boundary_statistic


@pytest.mark.parametrize(
    "case",
    [
        Case(1, 2, 0.0, 0.5),  # where the quantiles at the constrained MLE, uncorrected, miss
        Case(1, 5, 0.5, 0.5),
        Case(1, 150, -0.5, 5),
        Case(2, 2, 0.0, "stationary"),
        Case(3, 9, -0.5, 0.1),
        Case(50, 5, 0.0, 1),  # where θ's accepted values most often have a gap
    ],
    ids=str,
)
def test_every_rate_is_within_its_bounds_and_wald_s_are_not(case):
    ours, wald = measure(case, 40_000, seed=1)
    assert not misses(ours), ours
    assert misses(wald)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_other_levels(level):
    paths = 40_000
    ours, wald = measure(Case(2, 8, 0.5, 0.5), paths, seed=1, level=level)
    # The tables' own error is about that of the sample.
    allowed = 100 * 4 * (2 * level * (1 - level) / paths) ** 0.5
    for column in ("θ cover", "κ cover"):
        assert abs(ours[column][0] - 100 * level) < allowed < abs(wald[column][0] - 100 * level)


@pytest.mark.parametrize("case", [Case(1, 2.5, 0.0, 0.1), Case(1, 3, 0.5, "stationary")], ids=str)
def test_the_p_value_is_uniform_up_to_a_half_at_the_boundary(case):
    paths, levels = 40_000, np.array([0.01, 0.05, 0.1, 0.3, 0.5])
    s = case.draw(paths, seed=1)
    shares = (boundary_p_value(s, case.model)[:, None] < levels).mean(axis=0)
    allowed = 5 * np.sqrt(levels * (1 - levels) / paths)
    np.testing.assert_array_less(np.abs(shares - levels), allowed)
    assert abs(np.mean(boundary_statistic(s, case.model) > Z95**2) - 0.05) > allowed[1]


def test_the_test_has_power():
    case = Case(2, 50, 0.5, 0.5)
    assert np.mean(boundary_p_value(case.draw(2000, seed=1), case.model) < 0.05) > 0.99
