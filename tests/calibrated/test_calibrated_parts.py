"""Each numerical part against a slow and obvious way to the same number."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import minimize
from scipy.stats import ks_2samp

from benchmarks.calibrated_coverage import Case
from jhmc.estimators.calibrated import lattice, roots
from jhmc.estimators.calibrated.candidates import KappaCandidates, ThetaCandidates
from jhmc.estimators.calibrated.inference import _read
from jhmc.estimators.calibrated.inversion import invert
from jhmc.estimators.calibrated.simulation import ShiftedRule
from jhmc.estimators.calibrated.tables import boundary_table, interval_tables
from jhmc.theory.intervals import Z95
from jhmc.theory.mle import information, score


def likelihoods(case, paths):
    return _read(case.draw(paths, seed=1), case.model)[1]


def test_roots_and_constrained_mles_match_a_numerical_maximum_of_the_likelihood():
    case = Case(1.5, 1, -0.6, 0.7)
    s, model = case.draw(40, seed=1), case.model
    q, a_per_F = _read(s, model)[1], model.sigma**2 / 2
    theta = 0.4
    scaled_theta = theta / (a_per_F * s.T)
    # Each hypothesis: ours, (θκ, κ) from the nuisance, and the nuisance's lower bound.
    for tested, line, least in [
        (roots.for_kappa(q, 0.8 * s.T), lambda a: (a, 0.8), None),
        (roots.for_boundary(q), lambda kappa: (a_per_F, kappa), None),
        (roots.for_theta(q, scaled_theta), lambda kappa: (theta * kappa, kappa), 0),
    ]:
        for k, (G, f) in enumerate(zip(information(s, model), score(s, model), strict=True)):

            def deviance(free, G=G, f=f, line=line):
                error = np.array([*line(free[0]), free[1]]) - np.linalg.solve(G, f)
                return error @ G @ error

            best = minimize(deviance, [1, 0], bounds=[(least, None), (None, None)], tol=1e-13)
            a, kappa = line(best.x[0])
            if least is not None:
                a, kappa = line(max(kappa, a_per_F / theta))  # F ≥ 1
            ours = [abs(tested.r[k]), tested.F[k], tested.kappa[k]]
            assert ours == pytest.approx([best.fun**0.5, a / a_per_F, kappa * s.T], abs=1e-4)
    assert (roots._to_line(q, scaled_theta - q.m, 0)[1] < 0).any()  # the half line's end was met


def test_the_root_for_theta_never_rises():
    q = likelihoods(Case(2, 0.5, 0.0, 1), 500)
    r = roots.for_theta(q, np.geomspace(1e-4, 1e5, 300)[:, None]).r
    assert (q.kappa < 0).any()
    assert np.diff(r, axis=0).max() < 1e-12


@pytest.mark.parametrize("case", [Case(1, 5, 0.6, 0.3), Case(20, 200, -0.8, 3)], ids=str)
def test_the_tables_paths_have_the_law_of_the_sampler_s(case):
    def drawn(kappa_T):
        rule = ShiftedRule(case.F, case.rho, np.random.default_rng(1))
        return next(rule.likelihoods(kappa_T, np.array([case.start]), shifts=3))

    theirs, ours = likelihoods(case, 24_000), drawn(case.kappa_T)
    assert ours.y0[0] == pytest.approx(theirs.y0[0])
    for a, b in zip(ours[1:], theirs[1:], strict=True):
        assert ks_2samp(a, b).pvalue > 1e-4
    assert ks_2samp(drawn(1.1 * case.kappa_T).kappa, theirs.kappa).pvalue < 1e-4


def test_a_node_is_located_at_its_own_place():
    for i, F in enumerate(lattice.feller_ratios(5)):
        for j, kappa in enumerate(lattice.KAPPAS):
            y0 = lattice.starts(13, F, kappa)[5:9] * F / kappa  # outer ones are clipped at low F
            place = lattice.locate(roots.Quadratic(*[y0] * 6), roots.Tested(0, F, kappa))
            assert place[:2] == pytest.approx((i / 4, j / 7), abs=1e-9)
            assert place[2][1:] == pytest.approx(np.arange(6, 9) / 12, abs=1e-3)


def test_interpolation_matches_scipy():
    rng = np.random.default_rng(1)
    values, place = rng.random((3, 4, 5)), rng.random((3, 200))
    place[:, :2] = [0, 1]
    scipy_s = RegularGridInterpolator([np.linspace(0, 1, n) for n in values.shape], values)
    ours = lattice.interpolator(values.shape, place)(values)
    np.testing.assert_allclose(ours, scipy_s(place.T), atol=1e-12)
    near = lattice.refined(values, 40).take(lattice.nearest(values.shape, 40, place))
    np.testing.assert_allclose(near, ours, atol=0.03)


@pytest.mark.parametrize("z", [-4, -1.3, 0, 1.645, 2.1, 5])
def test_a_critical_value_has_the_score_that_it_was_asked_for(z):
    table, place = boundary_table(0.0), np.random.default_rng(1).random((3, 100))
    values = table.at(z)
    r = lattice.interpolator(values.shape, place)(values)
    np.testing.assert_allclose(table.score(r, place), z, atol=1e-6)


@pytest.mark.parametrize("kappa_T", [1, 4, 150])
@pytest.mark.parametrize("name", ["theta", "kappa"])
def test_the_ends_are_crossings_and_a_dense_search_finds_only_narrow_islands_outside(name, kappa_T):
    q = likelihoods(Case(4, kappa_T, 0.0, "stationary"), 300)
    table = getattr(interval_tables(0.0), name)
    kind = ThetaCandidates if name == "theta" else KappaCandidates
    low, estimate, high = invert(kind, q, table, Z95)

    def gap(values, score):
        tested = getattr(roots, f"for_{name}")(q, np.clip(values, 1e-10, 1e12))
        read = lattice.interpolator(table.values.shape[1:], lattice.locate(q, tested))
        return tested.r - read(table.at(score))

    for found, z in [(low, Z95), (estimate, 0), (high, -Z95)]:
        left = gap(found, z)
        assert (left[found == 0] <= 0).all()
        assert (left[found == np.inf] >= 0).all()
        # Where a critical value is nearly vertical, the gap changes sign but is not small.
        inner = (found > 0) & (found < np.inf)
        reach = 0.002 * q.m if name == "theta" else 0.002
        crossed = gap(found - reach, z) * gap(found + reach, z) <= 0
        assert ((np.abs(left) < 0.001) | crossed)[inner].all()

    candidates = kind(q)
    values = candidates.value(np.linspace(candidates.reaching(4), candidates.reaching(-4), 1000))
    accepted = (gap(values, Z95) <= 0) & (gap(values, -Z95) >= 0)
    for outside in (values < low, values > high):
        assert (accepted & outside).mean(axis=0).max() < 1 / 23  # in all
    left_out = accepted & ((values < low) | (values > high))
    between_scanned = sliding_window_view(left_out, 1000 // 46 + 2, axis=0)
    assert not between_scanned.all(axis=-1).any()
