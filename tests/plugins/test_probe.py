"""After an upgrade, a fit may stop elsewhere by a small part of its standard error, and no more."""

from dataclasses import replace

import pytest

import jhmc
from jhmc.estimators.likelihood import estimator as likelihood
from jhmc.runner import probe
from tests.plugins.support import WEEKLY, study


def stand_in(shift, revision=1):
    def fit(x, known, **options):
        return {"theta": jhmc.Estimate(x.variance.mean() + shift * 0.01, se=0.01)}

    fit.__module__ = likelihood.__name__
    return replace(likelihood.LIKELIHOOD, function=fit, revision=revision)


@pytest.mark.parametrize(
    ("shift", "revision", "said"),
    [
        (0.02, 1, None),
        (0.2, 1, "no longer gives its stored numbers"),
        (0, 2, r"gives other numbers in this version of jhmc.* redo=\['m'\]"),
    ],
)
def test_a_fit_is_resumed_on_other_libraries(monkeypatch, shift, revision, said):
    monkeypatch.setattr(likelihood, "LIKELIHOOD", stand_in(0))
    jhmc.simulate(study(5, m=WEEKLY), "run", workers=1)
    upgraded = probe.versions() | {"scipy": "99"}
    monkeypatch.setattr(probe, "versions", lambda: upgraded)
    monkeypatch.setattr(likelihood, "LIKELIHOOD", stand_in(shift, revision))
    if said is None:
        assert jhmc.simulate(study(8, m=WEEKLY), "run", workers=1).sample().done == 8
    else:
        with pytest.raises(jhmc.InputError, match=said):
            jhmc.simulate(study(8, m=WEEKLY), "run", workers=1)
