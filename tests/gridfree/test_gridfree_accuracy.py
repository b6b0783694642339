"""The quick part of benchmarks/gridfree_accuracy.py, and the limit law at the boundary."""

import numpy as np
import pytest

from benchmarks.gridfree_accuracy import (
    CONTROL,
    MAX_STANDARD_ERRORS,
    Case,
    check,
    check_grid,
    judge,
    kolmogorov,
    statistics,
)
from jhmc.sampling.gridfree.long_step import inverse_gaussian
from jhmc.sampling.gridfree.sampler import sample_gridfree
from jhmc.theory.mle import mle

PATHS = 48_000


@pytest.mark.parametrize(
    "case",
    [
        CONTROL,
        Case("paper", 1, 0.5, [150, 150.25]),
        Case("paper", 1.001, 1, [0.5, 1, 1.5]),
        Case("market", 1, 0.01, [0.02]),
        Case("market", 2, 10, [20]),
        Case("paper", 50, 0.5, [15_000]),
        Case("market", 5000, 1, [0.02]),
        Case("paper", 5000, 0.01, [20]),
        Case("paper", 1, "stationary", [5]),
        Case("market", 50, "stationary", [150]),
    ],
    ids=str,
)
def test_default_steps_match_the_closed_form_and_a_finer_run(case):
    verdict = check(case, PATHS)
    assert verdict.passed, verdict


def test_a_grid_at_the_boundary_fails_both_checks():
    verdict = check_grid(CONTROL, PATHS, steps=100)
    assert verdict.laplace > MAX_STANDARD_ERRORS
    assert verdict.distance > 3 / PATHS**0.5


def test_paths_with_the_starts_of_others_fail():
    model, T = Case("paper", 2, "stationary", [2]).model, 4
    assert (
        judge(model, T, sample_gridfree(model, T, PATHS, seed=3), 8).laplace > MAX_STANDARD_ERRORS
    )


def test_one_step_of_middling_length_fails():
    model, (T,) = CONTROL.model, CONTROL.horizons
    assert not judge(model, T, sample_gridfree(model, T, 400_000, seed=1, steps=1), 2).passed


def test_the_error_of_mu_has_its_limit_law_at_the_boundary():
    model, T, paths = CONTROL.model, 300, 400_000
    sample = sample_gridfree(model, T, paths, seed=1)
    error = T * (mle(statistics(model, T, sample, seed=1), model).mu - model.mu)
    Z, other = np.random.default_rng(3).standard_normal((2, paths))
    limit = model.sigma / model.kappa * Z * (model.rho * Z + (1 - model.rho**2) ** 0.5 * other)
    assert kolmogorov(error, limit) < 3 / paths**0.5 < kolmogorov(error, 1.05 * limit)  # (6.6)


def test_inverse_gaussian_matches_numpy_and_survives_a_huge_variance():
    rng = np.random.default_rng(1)
    noise = rng.standard_normal(PATHS), rng.random(PATHS)
    ours = inverse_gaussian(2, 8 / 3, *noise)
    bound = 3 / PATHS**0.5
    assert kolmogorov(ours, rng.wald(2, 3, PATHS)) < bound < kolmogorov(ours, rng.wald(2, 2, PATHS))
    assert (inverse_gaussian(1, 1e18, *noise) > 0).all()
