import cmath
import math

import numpy as np
import pytest
from scipy import integrate, stats

import jhmc
from jhmc.model.jumps import LAWS, jump_law
from jhmc.sampling.paths import observe
from jhmc.sampling.walk import Grid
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
    """The logarithm of (1.4), over the jumps beyond the cut-off."""

    def integrand(x):
        z = math.expm1(x)
        compensator = 1j * u * z * (z <= 1) * ("gamma" in block)
        return (cmath.exp(1j * u * z) - 1 - compensator) * density(x)

    pieces = [(-15, math.log1p(-cutoff)), (math.log1p(cutoff), math.log(2)), (math.log(2), 4)]
    parts = (integrate.quad(integrand, a, b, complex_func=True, limit=500)[0] for a, b in pieces)
    return 1j * u * block.get("gamma", 0) + sum(parts)


def test_every_law_has_a_case():
    assert {jump_law(block).law for block, _ in CASES.values()} == set(LAWS)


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
    parts = [(math.log(0.95), 0), (0, math.log(1.05))]
    wanted = sum(integrate.quad(lambda x: math.expm1(x) ** 2 * density(x), *p)[0] for p in parts)
    assert jump_law(block).omitted_variance() == pytest.approx(wanted, rel=1e-6)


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
