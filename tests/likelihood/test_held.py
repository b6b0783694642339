"""Holding parameters, choosing the jumps, and the model's indifference to its parameters' order."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import jhmc
from jhmc.errors import InputError
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.maximiser.space import Space
from jhmc.estimators.likelihood.models import model
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, Observations
from tests.likelihood.series import FIVE, MARKET, Sample

KINDS = ("closes", "variance", "realised", "intraday", "both")
WITH_VARIANCE_JUMPS = (4, -0.04, 0.04, 0.1)


@cache
def case(kind):
    """The rows, the options, and their fit."""
    obs = Sample(3, T=3).observations(kind == "variance")[2]
    if kind == "both":
        obs = Sample(1, T=6, jumps=WITH_VARIANCE_JUMPS).observations(False)[0]
    if kind in ("realised", "intraday"):
        obs = Sample(1, T=2, every=1 / (252 * 20)).observations(False)[0]
    if kind == "realised":
        realised = (np.diff(obs.log_price) ** 2).reshape(-1, 20).sum(axis=1)
        obs = Observations(obs.log_price[::20], None, 1 / 252, realised=realised)
    options = {"jumps": "both"} if kind == "both" else {}
    return obs, options, fit(obs, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_the_parameters_changes_nothing(kind, monkeypatch):
    obs, options, before = case(kind)

    def shuffled(coordinates, *others):
        coordinates = list(coordinates)
        order = np.random.default_rng(0).permutation(len(coordinates))
        return Space([coordinates[k] for k in order], *others)

    monkeypatch.setattr(model, "Space", shuffled)
    after = fit(obs, **options)
    assert after.withheld == before.withheld and list(after.estimates) == list(before.estimates)
    for name, estimate in before.estimates.items():
        width = np.ptp(np.compress(np.isfinite(estimate), estimate)[[0, -1]]) + estimate.se
        assert tuple(after.estimates[name]) == pytest.approx(tuple(estimate), abs=1e-3 * width)


@pytest.mark.parametrize(
    "kind", [k if k in KINDS[:2] else pytest.param(k, marks=pytest.mark.slow) for k in KINDS]
)
def test_any_one_parameter_can_be_held(kind):
    obs, options, free = case(kind)
    for name, value in free.parameters.items():
        held = fit(obs, fix={name: value}, intervals=False, states=False, **options)
        assert held.parameters[name] == value and held.parameters.keys() == free.parameters.keys()
        assert held.log_likelihood == pytest.approx(free.log_likelihood, abs=0.25), name
        for other in set(FIVE) - {name}:
            value, se, _, _ = free.estimates[other]
            assert held.parameters[other] == pytest.approx(value, abs=0.1 * se), (name, other)
        if name in free.names:
            assert held.held == (name,) and held.estimates[name][1:] == (None, None, None)


@pytest.mark.parametrize("kind", ["closes", "variance"])
def test_holding_an_end_of_an_interval_costs_what_its_root_says(kind):
    obs, _, free = case(kind)
    for name, side in (("rho", 1), ("sigma", 0), ("mu", 0)):
        held = fit(obs, fix={name: free.estimates[name][2 + side]}, intervals=False, states=False)
        root = np.sqrt(2 * (free.log_likelihood - held.log_likelihood))
        # The log likelihoods have no priors in them, and the profile has.
        assert root == pytest.approx(abs(free.roots[name][side]), abs=0.25), name


@pytest.mark.parametrize("kind", KINDS)
def test_with_every_parameter_held_it_gives_the_fits_states(kind):
    obs, _, free = case(kind)
    held = fit(obs, fix=free.parameters)
    assert held.parameters == free.parameters and held.jumps == free.jumps and not held.withheld
    assert held.log_likelihood == pytest.approx(free.log_likelihood, abs=1e-3)
    for name, values in vars(free.states).items():
        np.testing.assert_allclose(getattr(held.states, name), values, rtol=1e-6, atol=1e-9)
    assert ("later_rows" in held.finding_keys) == (kind == "intraday")


@pytest.mark.parametrize("kind", ["closes", "variance", "realised", "both"])
def test_with_every_parameter_held_no_later_row_is_looked_at(kind):
    obs, _, free = case(kind)
    moves = np.diff(obs.log_price)
    moves[300:] *= 6  # a crisis, far beyond the grid that the parameters ask for
    wild = replace(obs, log_price=np.append(0, np.cumsum(moves)))
    if kind == "realised":
        wild = replace(wild, realised=obs.realised * np.where(np.arange(len(moves)) < 300, 1, 36))
    calm, crisis = (fit(each, fix=free.parameters).states for each in (obs, wild))
    for name in ("variance", "variance_low", "variance_high", "log_density", "residual"):
        before, after = getattr(calm, name), getattr(crisis, name)
        np.testing.assert_allclose(after[:301], before[:301], rtol=1e-5, atol=1e-6)
    assert crisis.residual[301:305] != pytest.approx(calm.residual[301:305], rel=0.1)


@pytest.mark.parametrize("kind", KINDS[:4])
def test_without_jumps_it_is_the_fit_that_their_test_compares_with(kind):
    obs, _, free = case(kind)
    none = fit(obs, jumps="none", intervals=False)
    assert none.parameters["intensity"] == 0 and not set(JUMP_PARAMETERS) & set(none.names)
    assert none.no_jumps is None and not len(none.jump_steps)
    assert fit(obs, fix=none.parameters).jumps == "none"
    if kind != "intraday":  # whose test is of the bars alone
        assert none.log_likelihood == pytest.approx(free.no_jumps.log_likelihood, abs=0.5)


def test_without_intervals_only_the_ends_are_missing():
    obs, _, free = case("closes")
    quick = fit(obs, intervals=False)
    assert all(quick.estimates[name] == (*free.estimates[name][:2], None, None) for name in FIVE)


def test_a_reading_that_the_data_lack_is_named():
    obs, _, free = case("realised")
    closes = fit(replace(obs, realised=None), fix=free.parameters)
    assert "realised_noise" in closes.findings[closes.finding_keys.index("unused_parameters")]


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        ("closes", {"fix": {"kapa": 4}}, "kappa"),
        ("closes", {"fix": {"rho": 1}}, "between -1 and 1"),
        ("closes", {"fix": {"sigma": 0}}, "above 0"),
        ("closes", {"fix": {"intensity": -1}}, "not negative"),
        ("closes", {"fix": {"theta": np.nan}}, "finite number"),
        ("closes", {"fix": {"theta": "0.04"}}, "finite number"),
        ("closes", {"fix": {"theta": 1e300}}, "size is between"),
        ("closes", {"fix": {"feller_ratio": 2}}, "hold theta, kappa and sigma"),
        ("closes", {"fix": ["rho"]}, "map names"),
        ("closes", {"fix": {"scale": 0.76}}, "observed variance"),
        ("closes", {"fix": {"rho": -0.999}}, "between -0.99 and 0.99"),
        ("closes", {"jumps": "all"}, "none, price or both"),
        ("closes", {"jumps": "none", "fix": {"jump_sd": 0.1}}, "no such parameter"),
        ("closes", {"jumps": "price", "fix": {"variance_jump_mean": 0.1}}, "no such parameter"),
        ("closes", {"jumps": "both", "fix": {"intensity": 0}}, "held at 0"),
        ("variance", {"jumps": "both"}, "leave out the variance"),
        ("realised", {"jumps": "both"}, "leave out the realised variance"),
        ("intraday", {"jumps": "both"}, "use daily rows"),
    ],
)
def test_refusals(kind, options, words):
    with pytest.raises(InputError, match=words):
        fit(case(kind)[0], **options)


def study(options, observe="price_only", **changes):
    methods = {"weekly": {"observe": observe, "every": 1 / 52, "options": options}}
    return {"model": MARKET, "horizons": 8, "paths": 2, "seed": 1, "methods": methods} | changes


def test_a_studys_options_reach_the_fit():
    config = study({"fix": {"rho": -0.7}, "jumps": "none", "intervals": False}, "data")
    sample, path = jhmc.simulate(config, "run", workers=1).sample(), jhmc.sample_paths(config, 1)[0]
    direct = fit(Observations(path.log_S, path.Y, 1 / 52), fix={"rho": -0.7}, jumps="none")
    assert sample.estimates["sigma"][0] == pytest.approx(direct.estimates["sigma"].value)
    assert not {"rho", "intensity"} & set(sample.estimates)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (study({"fix": {"rho": 2}}), r"options\.fix.*between -1 and 1"),
        (study({"fix": 3}), r"options\.fix.*map names"),
        (study({"jumps": "variance"}), r"options\.jumps.*none, price or both"),
        (study({"jumps": "both"}, "data"), r"options\.jumps.*prices alone"),
        (study({"intervals": "few"}), r"options\.intervals.*true or false"),
    ],
)
def test_a_bad_option_of_a_study_is_refused_before_anything_is_written(config, words, tmp_path):
    with pytest.raises(InputError, match=f"(?s){words}"):
        jhmc.simulate(config, tmp_path / "run", workers=1)
    assert not (tmp_path / "run").exists()


NORMAL = {"law": "normal", "intensity": 3, "mean": -0.04, "sd": 0.04}
TEMPERED = {"law": "tempered_stable", "index": 0.8, "c_up": 0.02, "c_down": 0.05}
TEMPERED |= {"decay_up": 20, "decay_down": 10}


@pytest.mark.parametrize(
    ("jumps", "options", "flagged"),
    [
        (NORMAL, {}, False),
        (TEMPERED, {}, True),
        (NORMAL, {"jumps": "none"}, True),
        (NORMAL | {"variance_mean": 0.05}, {}, True),
    ],
)
def test_a_study_flags_jumps_that_the_fit_does_not_assume(jumps, options, flagged):
    run = jhmc.simulate(study(options, "data", jumps=jumps), "run", workers=1)
    row = next(row for row in jhmc.table(run, "coverage").rows if row.parameter == "rho")
    assert ("other_jump_law" in [flag.code for flag in row.flags]) == flagged
