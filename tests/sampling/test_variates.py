"""What the compiled loop does in place of numpy: its draws, and e^x."""

import math
import platform
import sys

import numba
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from benchmarks.draws import VARIATES, differences
from jhmc.sampling import arithmetic, loops
from jhmc.sampling.loops import compiled, variates
from jhmc.sampling.streams import Role, Variate, stream

NORMAL = Variate(Role.W, "standard_normal")
ROUNDING = 1e-9  # a fused multiply-add moves a last bit, and a cube or a high power magnifies it

EACH_VARIATE = pytest.mark.parametrize("variate", VARIATES, ids=lambda v: f"{v.law}{v.arguments}")


@EACH_VARIATE
def test_the_draws_are_numpys_bit_for_bit(variate):
    assert differences(variate, 10**7 if variate == NORMAL else 800_000) == 0
    rng = stream(3, variate.role, 5)
    wanted = getattr(rng, variate.law)(*variate.arguments, size=1001)
    np.testing.assert_array_equal(compiled.draw(variate, 3, 5, 1001), wanted)


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"),
    reason="elsewhere numpy may be built with fused multiply-adds, and the fallback is right",
)
@EACH_VARIATE
def test_the_inline_draws_are_the_ones_in_use(variate):
    assert compiled.matches_numpy(variate)


def test_where_one_side_fuses_its_multiply_adds_the_loops_still_agree(monkeypatch):
    """As on ARM. Here it is the inline gamma that is compiled with them, and numpy's without."""

    def fill(stored, arguments, out):
        words, i = (stored[0], stored[1], stored[2], stored[3]), 0
        while i < out.size:
            out.flat[i], words, kept = gamma(words, arguments)
            i += kept

    variate = Variate(Role.CHI2, "standard_gamma", (1.5,))
    assert differences(variate, 80_000) == 0  # this registers the functions that gamma calls
    gamma = numba.njit(fastmath={"contract"})(variates.gamma)
    fused = numba.njit(fill)
    monkeypatch.setattr(variates, "filler", lambda *law: fused)
    monkeypatch.setattr(compiled, "matches_numpy", compiled.matches_numpy.__wrapped__)
    compiled._inline(variate, stream(1, Role.W, 0))(ours := np.empty((1, 10_000)))
    numpys = stream(1, Role.W, 0).standard_gamma(1.5, ours.shape)
    np.testing.assert_allclose(ours, numpys, rtol=ROUNDING)
    assert compiled.matches_numpy(variate) == np.array_equal(ours, numpys)
    test_the_draws_are_numpys_bit_for_bit(variate)


@given(st.floats(1e-3, 1e3), st.integers(0, 2**64), st.lists(st.integers(0, 40), max_size=4))
def test_a_stream_goes_on_where_it_stopped(shape, seed, counts):
    fill = compiled._inline(Variate(Role.W, "standard_gamma", (shape,)), stream(seed, Role.W, 0))
    rng = stream(seed, Role.W, 0)
    for count in counts:
        fill(out := np.empty((count, 3)))
        wanted = rng.standard_gamma(shape, out.shape)
        np.testing.assert_allclose(out, wanted, rtol=ROUNDING, atol=1e-300)


@pytest.mark.parametrize("fault", ["other numbers", "no tables", "no such law"])
def test_numpy_draws_where_the_inline_form_cannot(fault, monkeypatch):
    variate = NORMAL
    monkeypatch.setattr(compiled, "matches_numpy", compiled.matches_numpy.__wrapped__)
    if fault == "other numbers":
        monkeypatch.setattr(variates, "normal", variates.exponential)
    elif fault == "no tables":
        monkeypatch.delattr(loops, "variates")
        monkeypatch.setitem(sys.modules, variates.__name__, None)
    else:
        variate = Variate(Role.W, "standard_t", (4.0,))
    compiled.source(variate, 1, range(1))(out := np.empty((5, 80)))
    wanted = getattr(stream(1, Role.W, 0), variate.law)(*variate.arguments, size=out.shape)
    np.testing.assert_array_equal(out, wanted)


@given(st.floats(-700, 700) | st.floats(-1, 1))
@example(1e-200)
@example(math.log(2) / 2)
def test_the_exponential_is_right_to_rounding(x):
    # A last-place error in x itself moves e^x by |x| such units.
    tolerance = {"rel": 3e-16 * (2 + abs(x)), "abs": 1e-307}
    assert arithmetic.expm1(x) == pytest.approx(math.expm1(x), **tolerance)
    assert arithmetic.exp(x) == pytest.approx(math.exp(x), **tolerance)


def test_the_exponential_at_its_ends():
    with np.errstate(all="ignore"):
        ends = arithmetic.expm1(np.array([-np.inf, -1e5, 0, 1e5, np.inf, np.nan]))
    np.testing.assert_array_equal(ends, [-1, -1, 0, np.inf, np.inf, np.nan])
