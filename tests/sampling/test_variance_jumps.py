"""Paths with jumps in the variance, against the model's transform."""

import numpy as np
import pytest

from benchmarks.closed_forms import characteristic
from benchmarks.variance_jumps import (
    CALL,
    JUMPS,
    call_by_simulation,
    call_by_transform,
    default_error,
    ends,
    market,
    transform,
    worst_error,
)
from jhmc.model.jumps import Normal, jump_law
from jhmc.sampling import jump_slabs
from jhmc.sampling.grid import Grid
from jhmc.sampling.paths import SERIES, observe
from jhmc.sampling.schemes import SCHEMES
from tests.support import z_score

EVERYTHING = (*SERIES, "jumps", "variance_jumps")


@pytest.mark.parametrize("y0", [0.1, "stationary"])
def test_the_transform_is_hestons_where_nothing_jumps(y0):
    m, law = market(0.3, y0), JUMPS.model_copy(update={"intensity": 0.0})
    assert transform(m, law, 2, 3j, 5j) == pytest.approx(characteristic(m, 2, 3.0, 5.0), abs=1e-8)


@pytest.mark.parametrize(("every", "rows"), [(1 / 252, 10), (1, 2)])
@pytest.mark.parametrize("y0", [0.04, "stationary"])
@pytest.mark.parametrize("F", [0.3, 3])
def test_default_paths_match_the_transform(F, y0, every, rows):
    assert default_error(market(F, y0), every, rows, 16_000) < 4.5


def test_one_long_step_has_the_exact_variance_and_a_jump_left_to_its_end_has_not(monkeypatch):
    def z():
        Y, _ = ends(m, JUMPS, 0.5, 0.5, 4000)
        return z_score(np.exp(-10 * Y), transform(m, JUMPS, 0.5, 0, -10)[0].real)

    def undecayed(*arguments):
        drawn = leaps(*arguments)
        return drawn._replace(variance=drawn.size)

    m, leaps = market(0.3, 0.04), jump_slabs.leaps
    assert z() < 4.5
    monkeypatch.setattr(jump_slabs, "leaps", undecayed)
    assert z() > 10


def test_the_check_sees_a_wrong_slope():
    m, flat = market(3, 0.04), JUMPS.model_copy(update={"variance_slope": 0.0})
    assert worst_error(m, JUMPS, 1, *ends(m, flat, 1, 1 / 40, 16_000)) > 10


@pytest.mark.parametrize("mean", [0.002, 0.04, 0.3])  # under, at and over σ²/(2κ)
def test_a_stationary_start_has_the_stationary_law(mean):
    m, law = market(1, "stationary"), Normal(intensity=0.3 / mean, sd=0, variance_mean=mean)
    Y_0 = Grid(m, law, "chi2", 1, 1).starts(range(500))
    gamma_alone = Grid(m, None, "chi2", 1, 1).starts(range(500))
    for w in (-3, -30):
        exact = transform(m, law, 1, 0, w)[0].real
        assert z_score(np.exp(w * Y_0), exact) < 4.5 < z_score(np.exp(w * gamma_alone), exact)


def test_broadie_and_kayas_call():
    assert call_by_transform() == pytest.approx(CALL, abs=1e-4)
    price, se = call_by_simulation(100_000)
    assert abs(price - CALL) < 4.5 * se < 0.06


@pytest.mark.parametrize("scheme", ["chi2", "implicit"])
def test_both_loops_give_the_same_paths(scheme):
    m = market(0.3 if scheme == "chi2" else 1, "stationary")
    a, b = (
        list(observe(Grid(m, JUMPS, scheme, 0.01, 1, engine), 6, 0.03, range(78, 83), EVERYTHING))
        for engine in ("numpy", "numba")
    )
    np.testing.assert_equal(a, b)
    assert all(path["variance_jumps"].any() for path in a)
    (alone,) = observe(Grid(m, JUMPS, scheme, 0.01, 1), 6, 0.03, range(80, 81), EVERYTHING)
    np.testing.assert_equal(alone, a[2])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_has_the_mean_variance(scheme):
    grid = Grid(market(50, 0.04), JUMPS, scheme, 0.002, 1)
    Y = np.array([path["Y"][-1] for path in observe(grid, 0.5, 0.5, range(4000))])
    assert z_score(Y, 0.04 + 3 * 0.05 / 4 * -np.expm1(-2)) < 4.5 < z_score(Y, 0.04)


def test_the_new_keys_change_nothing_until_they_are_used():
    def path(**keys):
        grid = Grid(market(1, "stationary"), Normal(intensity=9, sd=0.1, **keys), "chi2", 0.01, 1)
        return next(observe(grid, 2, 0.01, range(1), EVERYTHING))

    plain, leaping = path(), path(variance_mean=0.05, variance_slope=-2)
    np.testing.assert_equal(path(variance_mean=0, variance_slope=-2), plain)
    # The price's own jumps stay, so that the cells of a sweep are compared on common numbers.
    np.testing.assert_allclose(leaping["jumps"], plain["jumps"] - 2 * leaping["variance_jumps"])
    assert "variance_mean" not in Normal(intensity=9, sd=0.1).model_dump(exclude_none=True)


def test_the_truths_and_the_mean_growth_count_the_slope():
    grid = Grid(market(3, 0.04), JUMPS, "chi2", 0.001, 1)
    paths = list(observe(grid, 1, 0.001, range(2000), EVERYTHING))
    J, xi = (np.concatenate([p[name][p[name] != 0] for p in paths]) for name in EVERYTHING[-2:])
    truths = JUMPS.truths()
    assert z_score(J, truths["jump_mean"]) < 4.5 < z_score(J, JUMPS.mean)
    squares = (J - truths["jump_mean"]) ** 2
    assert z_score(squares, truths["jump_sd"] ** 2) < 4.5 < z_score(squares, JUMPS.sd**2)
    assert z_score(xi, truths["variance_jump_mean"]) < 4.5
    assert z_score(np.array([p["L"][-1] for p in paths]), JUMPS.mean_growth()) < 4.5
    assert JUMPS.model_copy(update={"variance_slope": 20.0}).mean_growth() is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variance_slope": -1}, "needs `variance_mean`"),
        ({"variance_mean": -0.1}, "greater than or equal to 0"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        jump_law({"law": "normal", "intensity": 1, "sd": 0.1} | keys)
