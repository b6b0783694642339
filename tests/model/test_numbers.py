import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jhmc import Model
from jhmc.model.fields import number
from tests.support import PAPER


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("-.5", -0.5),
        ("1/252", 1 / 252),
        ("1 - sqrt(e)", 1 - math.exp(0.5)),
        ("2*pi", math.tau),
        ("exp(log(3))", 3),
        ("-0.2^2", -0.04),
        ("−0.7", -0.7),
        ("10_000", 10_000),
    ],
)
def test_a_number_is_what_it_spells(text, value):
    assert number(text) == pytest.approx(value, rel=1e-15)


@pytest.mark.parametrize(
    "text",
    [
        *("no", "True", "1:30", ".nan", "nan", "1e999", "0,5", "010", "1/0", "sqrt(-1)", "", "2j"),
        *("9**9**9**9", "(-8)**0.5", "open('x', 'w')", "e.real", "[1]", "1+" * 200 + "1", "1\0"),
        *(True, None, math.nan, [1]),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="number"):
        number(text)


@given(st.floats(-1e200, 1e200))
def test_a_printed_float_reads_back(x):
    assert number(repr(x)) == x


@pytest.mark.parametrize(
    ("sigma", "critical"), [("sqrt(2)", True), (1.4142135623730951, True), (1.414, False)]
)
def test_the_boundary_is_recognised_despite_rounding(sigma, critical):
    assert Model(**PAPER | {"sigma": sigma}).critical is critical


@given(st.floats(1e-3, 10), st.floats(1e-2, 50))
def test_a_feller_ratio_of_one_is_critical(theta, kappa):
    model = Model(theta=theta, kappa=kappa, mu=0, feller_ratio=1, rho=0)
    assert model.critical
    assert model.y0 == theta
