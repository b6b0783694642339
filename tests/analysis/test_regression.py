"""The regression on control variates, on numbers whose means are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jhmc.analysis.controls import Controls


def controls(Z, cuts=()):
    pieces = np.split(Z, cuts, axis=1)
    return Controls([f"M{i + 1}" for i in range(len(Z))], pieces.__iter__, Z.shape[1])


def left_out(Z, v):
    """Each value less its controls, by slopes that are fitted to the other paths."""
    X = np.column_stack([np.ones(v.size), *Z])
    slopes = [np.linalg.lstsq(np.delete(X, i, 0), np.delete(v, i))[0][1:] for i in range(v.size)]
    return v - np.einsum("ij,ji->i", slopes, Z)


@given(st.integers(0, 999), st.integers(1, 5), st.sets(st.integers(1, 99), max_size=3))
def test_it_is_the_mean_with_each_path_left_out_of_its_own_slopes(seed, k, cuts):
    rng = np.random.default_rng(seed)
    Z = 10.0 ** rng.integers(-4, 5, (k, 1)) * rng.normal(size=(k, k)) @ rng.normal(size=(k, 100))
    v = 7 + (Z / Z.std(axis=1, keepdims=True)).sum(axis=0) + rng.exponential(size=100)
    measured, slow = controls(Z, sorted(cuts)).mean(v), left_out(Z, v)
    assert measured.value == pytest.approx(slow.mean(), rel=1e-7)
    np.testing.assert_allclose(
        measured.pull() - measured.pull().mean(), slow - slow.mean(), 0, 1e-6
    )
    assert 1 <= measured.mcse / (slow.std(ddof=1) / 10) < 1.3


def test_it_has_no_bias_at_a_size_where_least_squares_has():
    Z = np.random.default_rng(1).normal(size=(4000, 1, 55))
    v = Z[:, 0] + Z[:, 0] ** 2
    ours = np.array([controls(z).mean(values).value for z, values in zip(Z, v, strict=True)])
    fitted = np.array([np.polyfit(z[0], values, 1)[1] for z, values in zip(Z, v, strict=True)])
    assert abs(ours.mean() - 1) < 4.5 * ours.std() / np.sqrt(4000) < abs(fitted.mean() - 1)


def test_a_mean_over_some_paths_is_not_moved_by_their_controls_mean():
    Z = np.random.default_rng(2).normal(size=(2, 20_000))
    v, kept = Z[0] + 0.1 * Z[1] ** 2, Z[0] > 0
    exact = np.sqrt(2 / np.pi) + 0.1
    measured = controls(Z).mean(v[kept], kept)
    assert abs(measured.value - exact) < 4.5 * measured.mcse < 4.5 * v[kept].std() / 100
    naive = np.polyfit(Z[0, kept], v[kept], 1)[1]
    assert abs(naive - exact) > 100 * measured.mcse


def test_constant_and_collinear_controls_are_left_out():
    a, b = np.random.default_rng(3).normal(size=(2, 500))
    regression = controls(np.array([a, 2 * a, 3 * a, b, a - b, 0 * a]))
    assert (regression.used, regression.off_centre) == (["M1", "M4"], [])
    assert regression.mean(2 + a + b).value == pytest.approx(2, abs=1e-12)


def test_a_wrong_control_is_caught_even_behind_one_that_nearly_equals_it():
    a, b = np.random.default_rng(4).normal(size=(2, 2000))
    assert controls(np.array([a, a + 0.01 * b])).off_centre == []
    for wrong in (b + 0.3, a + 0.01 * (b + 0.3)):
        regression = controls(np.array([a, wrong]))
        assert (regression.used, regression.off_centre) == ([], ["M2"])


def test_few_paths_get_few_controls():
    Z = np.random.default_rng(5).normal(size=(4, 80))
    assert [len(controls(Z[:, :paths]).used) for paths in (19, 59, 79, 80)] == [0, 2, 3, 4]


@pytest.mark.parametrize(("jumps", "used"), [(0, 0), (3, 0), (9, 0), (50, 2)])
def test_no_control_is_used_until_rare_jumps_are_seen_often_enough(jumps, used):
    number = (np.arange(5000) < jumps) - 0.01
    regression = controls(np.array([np.random.default_rng(6).normal(size=5000), number]), [100])
    assert (len(regression.used), regression.off_centre) == (used, [])
