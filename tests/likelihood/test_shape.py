"""The filter and the maximiser serve any model, and the fit keeps the numbers that it had."""

import re
from pathlib import Path

import pytest

from jhmc.estimators import likelihood
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.options import DECLARED
from tests.likelihood.series import FIVE, Sample


@pytest.mark.parametrize("folder", ["filter", "maximiser"])
def test_it_knows_no_parameter_and_no_part(folder):
    names = "|".join(DECLARED)
    files = list((Path(likelihood.__file__).parent / folder).glob("*.py"))
    assert len(files) > 3
    for file in files:
        pattern = rf"""["'.]({names})\b|likelihood\.(parts|models|inference|calendar)"""
        assert not re.search(pattern, file.read_text(encoding="utf-8")), file


# From jhmc 0.2.0, on series with no crisis: θ, κ, μ, σ and ρ, each with its se.
RELEASED = {
    "closes": [
        (0.0493, 0.00651),
        (4.604, 0.892),
        (0.07778, 0.0553),
        (0.4751, 0.0467),
        (-0.7383, 0.0573),
    ],
    "variance": [
        (0.04969, 0.00688),
        (3.584, 0.597),
        (0.05973, 0.0521),
        (0.3962, 0.00585),
        (-0.6772, 0.0109),
    ],
    "weekly": [
        (0.04596, 0.00743),
        (6.93, 1.85),
        (0.0723, 0.0585),
        (0.646, 0.116),
        (-0.7806, 0.0634),
    ],
    "intraday": [
        (0.03961, 0.00544),
        (4.312, 0.733),
        (0.1085, 0.054),
        (0.4118, 0.0148),
        (-0.7718, 0.0206),
    ],
}


@pytest.mark.parametrize("kind", RELEASED)
def test_ordinary_series_keep_their_released_estimates(kind):
    every = {"weekly": 1 / 52, "intraday": 1 / (252 * 26)}.get(kind, 1 / 252)
    obs = Sample(1, T=10, every=every).observations(kind == "variance")[0]
    result = fit(obs, intervals=False, states=False)
    for name, (value, se) in zip(FIVE, RELEASED[kind], strict=True):
        assert result.estimates[name].value == pytest.approx(value, abs=0.15 * se), name
        # The prior on the jumps' mean gives way to the weekly rows' largest returns.
        assert result.estimates[name].se == pytest.approx(se, rel=0.3 if kind == "weekly" else 0.1)
