"""A user's jump law is refused unless its jumps arrive as a Poisson process, from `rng`."""

from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jhmc
from jhmc.model.jumps import Normal, TemperedStable
from jhmc.model.jumps.checks import why_unusable
from tests.support import config

COUNTS = {
    "one a day": lambda rng, mean: round(mean),
    "one a day, from a random hour": lambda rng, mean: int(mean + rng.random()),
    "on half of the days": lambda rng, mean: rng.binomial(round(2 * mean), 0.5),
    "in pairs": lambda rng, mean: 2 * rng.poisson(mean / 2),
    "at a random rate": lambda rng, mean: rng.poisson(mean * rng.gamma(20, 1 / 20)),
    "whatever the duration": lambda rng, mean: rng.poisson(5),
    "poisson": lambda rng, mean: rng.poisson(mean),
}


class Arriving(jhmc.JumpLaw):
    law: Literal["arriving"] = "arriving"
    how: str
    per_year: float = 252
    stated: float = 1  # its `rate` over the true one

    def draw(self, rng, duration):
        return rng.normal(0, 0.01, COUNTS[self.how](rng, self.per_year * duration))

    def rate(self):
        return self.stated * self.per_year


@pytest.mark.parametrize("how", [how for how in COUNTS if how != "poisson"])
def test_a_law_that_is_not_poisson_is_refused_before_anything_is_written(how):
    method = {"observe": "prices", "dt": 1 / 252}
    with pytest.raises(jhmc.InputError, match=r"jumps: .*Arriving\.draw.*Poisson process"):
        jhmc.simulate(config(jumps=Arriving(how=how), m=method), "run")
    assert not Path("run").exists()


def test_sample_paths_refuses_it_too():
    with pytest.raises(jhmc.InputError, match="Poisson process"):
        jhmc.sample_paths(config(jumps=Arriving(how="one a day")))


@given(st.floats(0, 1e6), st.floats(0.1, 1e4) | st.just(0))
def test_a_poisson_law_passes_however_rough_its_stated_rate(per_year, stated):
    per_year = min(per_year, 100) if not stated else per_year
    assert Arriving(how="poisson", per_year=per_year, stated=stated).refusal() is None


OWN_GENERATOR = np.random.default_rng(0)
SIZES = {
    "numpy's generator": (lambda rng, n: np.random.normal(size=n), "the same `rng`"),  # noqa: NPY002
    "its own generator": (lambda rng, n: OWN_GENERATOR.normal(size=n), "from the same `rng`"),
    "one number": (lambda rng, n: rng.normal(), "array of n = "),
    "a column": (lambda rng, n: rng.normal(size=(n, 1)), "array of n = "),
    "too few": (lambda rng, n: (x := rng.normal(size=n))[x < 0], "redraw or clip"),
    "an error": (lambda rng, n: rng.normal(sd=n), "raised TypeError"),
    "not a number": (lambda rng, n: np.full(n, np.nan), "no NaN"),
    "nothing": (lambda rng, n: None, "array of n = "),
}


class Sized(jhmc.CompoundPoisson):
    law: Literal["sized"] = "sized"
    how: str

    def sizes(self, rng, n):
        return SIZES[self.how][0](rng, n)


@pytest.mark.parametrize("how", SIZES)
def test_sizes_that_are_not_an_array_drawn_from_rng_are_refused(how):
    with pytest.raises(jhmc.InputError, match=SIZES[how][1]):
        jhmc.sample_paths(config(jumps=Sized(intensity=1, how=how)))


def test_the_built_in_laws_would_pass():
    stable = TemperedStable(index=0.8, c_up=1, c_down=2, decay_up=10, decay_down=5)
    assert why_unusable(stable) is why_unusable(Normal(intensity=0.01, sd=1)) is None
