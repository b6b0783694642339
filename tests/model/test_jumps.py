import cmath
import math
from typing import Literal

import numpy as np
import pytest
from scipy import integrate, stats

import jhmc
from jhmc.model.jumps import LAWS, CompoundPoisson, Normal, jump_law
from jhmc.sampling.grid import Grid
from jhmc.sampling.paths import observe
from tests.support import GRID, SUBCRITICAL, config, z_score


def tempered(index, cutoff):
    block = {"law": "tempered_stable", "index": index, "c_up": 0.1, "c_down": 0.2}
    block |= {"decay_up": 4, "decay_down": 3, "cutoff": cutoff, "gamma": 0.1}
    side = {True: (0.1, 4), False: (0.2, 3)}
    return (
        block,
        lambda x: side[x > 0][0] * math.exp(-side[x > 0][1] * abs(x)) / abs(x) ** (1 + index),
    )


# Each law's block, and the Lévy density of J written out.
CASES = {
    "normal": (
        {"law": "normal", "intensity": 2, "mean": -0.1, "sd": 0.3},
        lambda x: 2 * math.exp(-((x + 0.1) ** 2) / 0.18) / math.sqrt(0.18 * math.pi),
    ),
    "exponential": (
        {"law": "exponential", "intensity": 2, "mean": -0.2},
        lambda x: 10 * math.exp(5 * x) * (x < 0),
    ),
    "kou": (
        {"law": "kou", "intensity": 3, "p_up": 0.3, "mean_up": 0.1, "mean_down": 0.25},
        lambda x: 9 * math.exp(-10 * x) if x > 0 else 8.4 * math.exp(4 * x),
    ),
    "scipy": (
        {"law": stats.laplace(-0.1, scale=0.2), "intensity": 2},
        lambda x: 5 * math.exp(-5 * abs(x + 0.1)),
    ),
    "variance gamma": tempered(0, 1e-3),
    "finite variation": tempered(0.5, 1e-3),
    "index one": tempered(1, 0.01),
    "infinite variation": tempered(1.5, 0.03),
}


def exponent(block, density, u, cutoff):
    """The logarithm of (1.4), with a Brownian motion in place of the jumps under the cutoff."""

    def integrand(x):
        z = math.expm1(x)
        compensator = 1j * u * z * (z <= 1) * ("gamma" in block)
        return (cmath.exp(1j * u * z) - 1 - compensator) * density(x)

    pieces = [(-15, math.log1p(-cutoff)), (math.log1p(cutoff), math.log(2)), (math.log(2), 4)]
    parts = (integrate.quad(integrand, a, b, complex_func=True, limit=500)[0] for a, b in pieces)
    return 1j * u * block.get("gamma", 0) + sum(parts) - u * u * small_variance(density, cutoff) / 2


def small_variance(density, cutoff):
    parts = [(math.log1p(-cutoff), 0), (0, math.log1p(cutoff))] if cutoff else []
    return sum(integrate.quad(lambda x: math.expm1(x) ** 2 * density(x), *p)[0] for p in parts)


def test_every_law_has_a_case():
    assert {jump_law(block).law for block, _ in CASES.values()} == {
        name for name, law in LAWS.items() if law.__module__.startswith("jhmc.")
    }


@pytest.mark.parametrize("case", CASES)
def test_l_has_the_characteristic_function_of_the_paper(case):
    block, density = CASES[case]
    grid = Grid(SUBCRITICAL, jump_law(block), "implicit", 1 / 8, seed=1)
    L = np.concatenate([np.diff(p["L"]) for p in observe(grid, 256, 1, range(240), ["L"])])
    worst_control = 0
    for u in (0.5, 2, 5):
        psi = exponent(block, density, u, block.get("cutoff", 0))
        for part in (np.real, np.imag):
            seen = part(np.exp(1j * u * L))
            assert z_score(seen, part(cmath.exp(psi))) < 4.5
            worst_control = max(worst_control, z_score(seen, part(cmath.exp(1.1 * psi))))
    assert worst_control > 4.5


@pytest.mark.parametrize("index", [0, 0.5, 1.5, 1.9])
def test_the_variance_that_the_cutoff_leaves_out(index):
    block, density = tempered(index, 0.05)
    wanted = small_variance(density, 0.05)
    assert jump_law(block).brownian_variance() == pytest.approx(wanted, rel=1e-6)


def test_each_jump_in_a_step_is_its_own_draw():
    law = jump_law({"law": "normal", "intensity": 50, "sd": 0.1})
    paths = observe(Grid(SUBCRITICAL, law, "implicit", 0.1, seed=1), 50, 1, range(160), ["J"])
    assert z_score(np.concatenate([np.diff(p["J"]) for p in paths]) ** 2, 0.5) < 4.5


@pytest.mark.parametrize("case", CASES)
def test_theorem_5_1_holds_through_the_prices(case):
    """The errors follow the same law as without jumps, whose own distance to the limit is small."""
    methods = {"prices": GRID | {"observe": "prices"}, "continuous": {"scheme": "gridfree"}}
    study = config(horizons=100, paths=1200, jumps=CASES[case][0], **methods)
    run = jhmc.simulate(study, "run", engine="numba")
    errors, control = (jhmc.scaled_errors(s.statistics(), s.model) for s in run.samples())
    for x, y in zip(errors, control, strict=True):
        assert stats.ks_2samp(x, y).pvalue > 1e-5
    assert stats.kstest(errors.mu, "norm").pvalue > 1e-5
    assert stats.kstest(errors.mu + 0.3, "norm").pvalue < 1e-5


def test_a_scipy_law_is_stored_by_name_and_arguments():
    jumps = {"law": stats.t(4, scale=0.1), "intensity": 1}
    jhmc.simulate(config(jumps=jumps, prices=GRID | {"observe": "prices"}), "run")
    stored = jhmc.Run("run").cells[0].setting.jumps
    assert (stored.name, stored.arguments) == ("t", {"df": 4, "scale": 0.1})


def test_a_law_that_could_not_be_stored_is_refused():
    class Mine(stats.rv_continuous):
        def _pdf(self, x):
            return np.exp(-x)

    with pytest.raises(jhmc.InputError, match="by name"):
        jhmc.simulate(config(jumps={"law": Mine(a=0, name="norm")(), "intensity": 1}), "run")
    with pytest.raises(jhmc.InputError, match="takes df, loc, scale"):
        jhmc.simulate(config(jumps={"law": "scipy", "name": "t", "intensity": 1}), "run")


QUIET = jhmc.Model(theta=1e-10, kappa=1, mu=0, sigma=1e-6, rho=0)  # its log price is all jumps


def yearly(law, series, dt=0.125):
    paths = list(observe(Grid(QUIET, law, "chi2", dt, seed=1), 128, 1, range(160), series))
    return [np.concatenate([np.diff(path[name]) for path in paths]) for name in series]


@pytest.mark.parametrize("cutoff", [0.02, 0.06])
def test_the_log_price_keeps_the_small_jumps_whatever_the_cutoff(cutoff):
    """Against the whole law's cumulants: E S_1/S_0 = exp(E L_1), and Var log S_1 = ∫J² m."""
    block, density = tempered(1.8, cutoff)
    law = jump_law(block | {"c_up": 0.02, "c_down": 0.04})

    def whole(f, low, high):
        return integrate.quad(lambda x: f(x) * density(x) / 5, low, high)[0]

    X, L, J = yearly(law, ["log_S", "L", "J"])
    variance = whole(np.square, -15, 0) + whole(np.square, 0, 15)
    assert z_score((X - X.mean()) ** 2, variance) < 4.5 < z_score((J - J.mean()) ** 2, variance)
    mean = math.exp(law.gamma + whole(math.expm1, math.log(2), 15))
    assert math.exp(law.mean_growth()) == pytest.approx(mean)
    without_ito = np.exp(X + law.brownian_variance() / 2)
    assert z_score(np.exp(X), mean) < 4.5 < z_score(without_ito, mean)
    assert np.corrcoef(X, L)[0, 1] > 0.95


@pytest.mark.parametrize("case", CASES)
def test_the_truths_and_the_mean_growth_are_the_laws(case):
    law = jump_law(CASES[case][0])
    if case == "scipy":
        assert law.mean_growth() is None
    else:
        S, wanted = np.exp(yearly(law, ["log_S"])[0]), math.exp(law.mean_growth())
        assert z_score(S, wanted) < 4.5 < z_score(S, 1.05 * wanted)
    if not isinstance(law, CompoundPoisson):
        assert law.truths() == {}
        return
    mass, first, second = (
        integrate.quad(lambda x, k=k: x**k * CASES[case][1](x), -9, 9, points=[-0.1, 0])[0]
        for k in range(3)
    )
    mean = first / mass
    wanted = {"intensity": mass, "jump_mean": mean, "jump_sd": math.sqrt(second / mass - mean**2)}
    assert law.truths() == pytest.approx(wanted)


def test_moments_that_do_not_exist_have_no_truth():
    cauchy, t = (jump_law({"law": law, "intensity": 2}) for law in (stats.cauchy(), stats.t(2)))
    assert (cauchy.truths(), cauchy.mean_growth()) == ({"intensity": 2}, None)
    heavy = CASES["kou"][0] | {"mean_up": 1}, tempered(0, 0.01)[0] | {"decay_up": 1}
    assert [jump_law(block).mean_growth() for block in heavy] == [None, None]
    assert t.truths() == {"intensity": 2, "jump_mean": 0}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("binom", {"n": 3, "p": 0.5}),
        ("binom", {"n": 3, "p": 0.5, "loc": -1.5}),
        ("hypergeom", {"M": 20, "n": 7, "N": 12}),
        ("randint", {"low": -2, "high": 3}),
        ("poisson", {"mu": 2}),
    ],
)
def test_a_discrete_scipy_law_takes_whole_numbers(name, arguments):
    law = jump_law({"law": "scipy", "intensity": 1, "name": name, "arguments": arguments})
    sizes, frozen = law.sizes(np.random.default_rng(1), 4000), getattr(stats, name)(**arguments)
    assert frozen.pmf(sizes).min() > 0
    assert z_score(sizes, frozen.mean()) < 4.5
    assert all(type(x) is float for x in law.model_dump()["arguments"].values())


@pytest.fixture
def _laws_restored():
    before = dict(LAWS)
    yield
    LAWS.clear()
    LAWS.update(before)


@pytest.mark.usefixtures("_laws_restored")
@pytest.mark.parametrize("parent", [CompoundPoisson, Normal])
def test_a_users_law_is_known_once_it_is_defined(parent):
    for size in (0.1, 0.2):  # as when a notebook's cell is run again

        class Fixed(parent):
            law: Literal["fixed"] = "fixed"
            sd: float = 1

            def sizes(self, rng, n, size=size):
                return np.full(n, size)

        law = jump_law({"law": "fixed", "intensity": 2})
        assert type(law) is Fixed
        assert (law.truths(), law.mean_growth()) == ({"intensity": 2}, None)


def test_a_users_law_may_not_pass_for_a_built_in_one():
    with pytest.raises(jhmc.InputError, match="one of its own"):

        class Named(CompoundPoisson):
            law: Literal["kou"] = "kou"

    class Unnamed(Normal):
        pass

    with pytest.raises(ValueError, match="one of its own"):
        jump_law(Unnamed(intensity=1, sd=1))
    assert LAWS["normal"] is Normal
