"""Methods with different `every` see one path, as a volatility signature plot needs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jhmc
from jhmc.config.load import load_study
from jhmc.runner import draw
from jhmc.sampling.substeps import substeps
from tests.support import MARKET, assert_same_export, config


def ends(x, known):
    middle = len(x.log_price) // 2
    return {"middle": x.log_price[middle], "last": x.log_price[-1], "Y": x.variance[-1]}


def rows(**spacings):
    return {
        name: {"observe": "data", "every": every, "estimator": ends}
        for name, every in spacings.items()
    }


def methods_of(study):
    return load_study(study).cells[0].setting.methods


THREE = rows(daily="1/252", weekly="1/52", monthly="1/12")


@pytest.mark.parametrize("noise", [0, 0.01])
def test_they_see_the_same_rows_from_one_draw(monkeypatch, noise):
    passes, record = [], draw.record
    monkeypatch.setattr(draw, "record", lambda *a: passes.append(len(a[1])) or record(*a))
    methods = {name: keys | {"noise": noise} for name, keys in THREE.items()}
    jumps = {"law": "normal", "intensity": 3, "sd": 0.04, "variance_mean": 0.02}
    run = jhmc.simulate(config(MARKET, 1, 100, jumps=jumps, **methods), "run", workers=1)
    assert sum(passes) == 100
    daily, *others = (sample.estimates for sample in run.samples())
    assert daily["last"].std() > 0.1
    for estimates in others:
        np.testing.assert_equal(estimates, daily)
    table = jhmc.table(run, "mean", versus="daily")
    assert all(row.paired and "inexact" not in row.codes for row in table.rows)


def test_a_method_added_later_sees_the_rows_that_it_would_have_seen():
    methods = {k: keys | {"noise": 0.01} for k, keys in rows(a=1 / 252, b=1 / 12).items()}
    jhmc.simulate(config(MARKET, 1, 20, a=methods["a"]), "run")
    study = config(MARKET, 1, 20, **methods)
    assert_same_export(jhmc.simulate(study, "run"), jhmc.simulate(study, "clean"))


def test_a_stored_method_keeps_its_paths_until_it_is_redone(caplog):
    weekly = {"weekly": THREE["weekly"] | {"noise": 0.01}}
    alone = jhmc.simulate(config(MARKET, 1, 30, **weekly), "alone").sample().estimates
    jhmc.simulate(config(MARKET, 1, 20, **weekly), "run")
    study = config(MARKET, 1, 30, **weekly, daily=THREE["daily"] | {"noise": 0.01})
    run = jhmc.simulate(study, "run")
    np.testing.assert_equal(run.sample(method="weekly").estimates, alone)
    assert "The stored paths of weekly are kept" in caplog.text
    assert not any(row.paired for row in jhmc.table(run, "mean", versus="daily").rows)
    assert_same_export(jhmc.simulate(study, "run", redo="weekly"), jhmc.simulate(study, "clean"))
    with pytest.raises(jhmc.InputError, match=r"weekly\.dt was"):
        jhmc.simulate(study, "run", overrides={"methods.weekly.dt": "1/52/4"})


@given(
    st.sets(st.integers(2, 400), min_size=1, max_size=5),
    st.sampled_from(["chi2", "qe", "implicit"]),
    st.floats(0.1, 0.7),
)
def test_a_common_step_fits_each_spacing_and_is_no_coarser_than_its_own(counts, scheme, sigma):
    model = jhmc.Model(**MARKET | {"sigma": sigma})
    methods = {
        k: m | {"scheme": scheme} for k, m in rows(**{f"{n}": 1 / n for n in counts}).items()
    }
    methods = methods_of(config(model, [1, 3], **methods)).values()
    own = [m.every / substeps(scheme, model, m.every) for m in methods]
    for method, dt in zip(methods, own, strict=True):
        assert method.every / method.dt == pytest.approx(round(method.every / method.dt), 1e-12)
        assert method.dt <= dt * (1 + 1e-12)
    assert sum(1 / dt for dt in {m.dt for m in methods}) <= 20 * sum(1 / dt for dt in own) + 1e-6
    if len(counts) == 1:
        assert [m.dt for m in methods] == own


def test_spacings_that_would_need_a_huge_grid_keep_their_own():
    methods = methods_of(config(MARKET, 1, **rows(trading="1/252", calendar="1/365", month="1/12")))
    assert not methods["trading"].shares_paths_with(methods["calendar"])
    assert methods["trading"].shares_paths_with(methods["month"])
    assert methods["calendar"].dt == methods_of(config(MARKET, 1, **rows(m="1/365")))["m"].dt


def test_a_written_step_is_kept_and_is_flagged_only_where_it_is_too_coarse():
    second = 1 / 252 / 23400
    fine = {k: m | {"dt": second} for k, m in rows(second=second, minute=60 * second).items()}
    coarse = {"coarse": rows(m=1 / 252)["m"] | {"dt": 1 / 252}}
    methods, model = methods_of(config(MARKET, 1 / 126, **fine, **coarse)), jhmc.Model(**MARKET)
    assert [m.dt for m in methods.values()] == [second, second, 1 / 252]
    assert [m.observes_inexact_paths(model) for m in methods.values()] == [False, False, True]


def test_a_sweep_of_every_shares_its_rows_given_dt_and_noise_every():
    method = rows(m=1)["m"] | {"dt": "1/504", "noise": 0.01, "noise_every": "1/252"}
    sweep = {"methods.m.every": ["1/252", "1/12"]}
    daily, monthly = jhmc.simulate(config(MARKET, 1, 20, sweep=sweep, m=method), "run").samples()
    np.testing.assert_equal(daily.estimates, monthly.estimates)
    with pytest.raises(jhmc.InputError, match=r"noise_every: .* does not divide every"):
        load_study(config(MARKET, 1, m=method | {"every": "1/4", "noise_every": "1/250"}))


@pytest.mark.parametrize("method", [{}, {"dt": 0.01}, {"dt": 0.01, "observe": "prices"}])
def test_the_mles_observers_refuse_jumps_in_the_variance(method):
    jumps = {"law": "normal", "intensity": 3, "sd": 0.04, "variance_mean": 0.02}
    with pytest.raises(jhmc.InputError, match=r"m\.observe: .* Y is continuous.*`observe: data`"):
        load_study(config(MARKET, jumps=jumps, m=method))
    (path,) = jhmc.sample_paths(config(MARKET, 5, jumps=jumps, m=method))
    assert path.jump.any()
