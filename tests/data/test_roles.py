"""Returns and realised variance as input, and columns that are not what they are given as."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from jhmc.data.estimate import estimate, estimate_files
from tests.data.market import DAYS, assert_same, csv, frame, refusal, sessions

pytestmark = pytest.mark.usefixtures("unfitted")

MARKET = frame()
PRICE, VARIANCE = MARKET.Close, MARKET.Variance
SIMPLE, LOG = PRICE.pct_change(), np.log(PRICE).diff()
REALISED = VARIANCE / 252 * np.random.default_rng(1).gamma(39, 1 / 39, len(DAYS))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("percent", [False, True])
def test_returns_give_their_prices(log, percent):
    returns = (LOG if log else SIMPLE) * (100 if percent else 1)
    options = {"log": log, "percent": percent}
    for given in (returns, returns[1:], returns[:0:-1]):
        assert_same(result := estimate(returns=given, **options))
        np.testing.assert_array_equal(result.timeline.times, DAYS)
    assert_same(estimate(returns=returns[1:].to_numpy(), dt=1 / 252, **options))


def test_the_first_return_of_a_monday_starts_on_friday_and_of_a_session_the_day_before():
    assert estimate(returns=SIMPLE["2019-01-07":]).timeline.times[0] == np.datetime64("2019-01-04")
    returns = frame(sessions(), 1 / (252 * 78)).Close.pct_change()
    assert estimate(returns=returns[79:]).steps.ordinary[:2].tolist() == [False, True]


@pytest.mark.parametrize(("returns", "volatility"), [(100, 100), (100, 1), (1, 100)])
def test_percent_describes_whichever_series_is_in_percent(returns, volatility):
    given = {"returns": SIMPLE * returns, "volatility": VARIANCE**0.5 * volatility}
    assert_same(estimate(**given, percent=True))
    assert "percent=True" in refusal(estimate, **given)


def test_steps_fit_between_rows():
    returns, variance = SIMPLE[1:].to_numpy(), VARIANCE.to_numpy()
    assert_same(estimate(returns=returns, variance=variance, dt=1 / 252))
    assert_same(estimate(returns=returns, variance=variance[1:], dt=1 / 252), MARKET[1:])
    for price in ({"price": PRICE.to_numpy()}, {"returns": returns}):
        result = estimate(**price, realised=REALISED[1:].to_numpy(), dt=1 / 252)
        np.testing.assert_array_equal(result.observations.realised, REALISED[1:])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Return", SIMPLE),
        ("log_return", LOG),
        ("logreturns", LOG),
        ("lnret", LOG),
        ("Return (%)", 100 * SIMPLE),
        ("Return (%)", SIMPLE.map("{:.10%}".format, "ignore")),
        ("Return", SIMPLE.map(lambda r: f"({-r:.10%})" if r < 0 else f"{r:.10%}", "ignore")),
        ("RET", SIMPLE.map("{:.10%}".format, "ignore")),
    ],
)
def test_a_column_named_like_returns_needs_no_option(write, name, cells):
    assert_same(estimate_files(write(csv(cells.to_frame(name)))))


def test_a_lone_column_beside_returns_is_the_price_only_if_it_gives_them(write):
    rate = np.linspace(0.01, 0.02, len(DAYS))
    for name, cells, used in [("SP500", PRICE, "SP500"), ("rf", rate, "ret"), ("id", 7, "ret")]:
        table = SIMPLE.to_frame("ret").assign(**{name: cells})
        assert_same(result := estimate_files(write(csv(table))))
        assert result.price.column == used


def test_returns_in_doubtful_units_are_refused(write):
    # 7% a year in percent, which no decimal fall of 100% gives away.
    file = write(csv((SIMPLE.clip(-0.02) * 35).to_frame("Return")))
    assert "use --returns Return --percent" in refusal(estimate_files, file)
    assert "use --returns Return --percent" in refusal(estimate_files, file, returns="Return")
    either = write(csv((SIMPLE.clip(-0.02) * 7).to_frame("Return")))
    assert "--percent" in refusal(estimate_files, either)
    assert estimate_files(either, returns="Return").price.unit == "simple return"
    assert estimate_files(either, percent=True).price.unit == "simple return in percent"
    assert "leave out percent" in refusal(estimate, returns=SIMPLE, percent=True)


def test_returns_and_prices_are_not_taken_for_each_other():
    assert "use returns=" in refusal(estimate, LOG, log=True)
    assert "use returns=" in refusal(estimate, 1 + SIMPLE)
    assert "use price=" in refusal(estimate, returns=PRICE)
    assert "use price=" in refusal(estimate, returns=np.log(PRICE / PRICE.mean()), log=True)
    assert "subtract 1" in refusal(estimate, returns=1 + SIMPLE)
    assert "either price or returns" in refusal(estimate, PRICE, returns=SIMPLE)


def test_a_files_refusal_names_options_that_can_be_pasted(write):
    file = write(csv(LOG.to_frame("$ Return")))
    assert "use --returns '$ Return'." in refusal(estimate_files, file, price=2, log=True)
    with pytest.raises(ValueError, match=r"use returns='\$ Return'\. .* add trust_units=True"):
        estimate_files(file, price=2, log=True)
    made = long_market().assign(Variance=lambda t: 252 * MADE["ewma"](t.Close.pct_change()))
    assert "with --price-only" in refusal(estimate_files, write(csv(made)))


def test_short_walks_and_short_returns_are_told_apart():
    for moves in np.random.default_rng(0).normal(0, 0.01, (200, 60)):
        assert estimate(moves.cumsum(), log=True, dt=1 / 252).usable_steps == 59
        assert estimate(returns=moves, dt=1 / 252).usable_steps == 60
        assert "use returns=" in refusal(estimate, moves, log=True, dt=1 / 252)


def test_realised_variance_goes_with_the_step_that_ends_on_its_date(write):
    file = write(csv(MARKET[["Close"]].assign(rv5=REALISED * 1e4)))
    assert "use --realised rv5 --percent" in refusal(estimate_files, file, variance="rv5")
    given = estimate_files(file, realised="rv5", percent=True).observations
    assert given.variance is None
    np.testing.assert_allclose(given.realised, REALISED[1:])
    assert "not annualised" in refusal(estimate, PRICE, realised=REALISED * 252 * 4)
    assert "for only 9 steps" in refusal(estimate, PRICE, realised=REALISED[:10])


def test_a_day_without_a_reading_keeps_its_return_and_a_longer_step_sums_its_readings():
    assert_same(result := estimate(PRICE, realised=REALISED.drop(DAYS[50])))
    assert np.flatnonzero(np.isnan(result.observations.realised)).tolist() == [49]
    weekly = estimate(PRICE[::5], realised=REALISED).observations.realised
    np.testing.assert_allclose(weekly, REALISED.rolling(5).sum()[5::5])


@cache
def long_market(**model):
    return frame(pd.bdate_range("2010-01-04", periods=2000), jumps=(100, 900, 1500), **model)


def garch(returns, news, bad_news, memory):
    variance = [returns.var()]
    level = variance[0] * (1 - news - bad_news / 2 - memory)
    for r in returns.iloc[:-1]:
        variance.append(level + (news + bad_news * (r < 0)) * r * r + memory * variance[-1])
    return variance


MADE = {
    "ewma": lambda r: (r**2).ewm(alpha=0.06).mean(),
    "a week": lambda r: r.rolling(5).var(),
    "a month, lagged": lambda r: r.rolling(21).var().shift(),
    "a year": lambda r: r.rolling(252).var(),
    "centred": lambda r: r.rolling(63, center=True).var(),
    "absolute": lambda r: r.abs().rolling(21).mean() ** 2 * np.pi / 2,
    "median": lambda r: (r**2).rolling(21).median() / 0.455,
    "twice": lambda r: r.rolling(21).var().ewm(span=10).mean(),
    "gaussian": lambda r: gaussian_filter1d(r**2, 10),
    "each month's": lambda r: r.groupby(r.index.to_period("M")).transform("var"),
    "rounded": lambda r: r.rolling(21).std().round(4) ** 2,
    "garch": lambda r: garch(r, 0.08, 0, 0.9),
    "gjr": lambda r: garch(r, 0, 0.16, 0.9),
}


@pytest.mark.parametrize("kind", MADE)
def test_a_variance_made_from_the_prices_is_refused(kind):
    price = long_market().Close
    returns = np.log(price).diff()[1:]
    made = pd.Series(MADE[kind](returns), returns.index)
    assert "is made from the prices" in refusal(estimate, price, 252 * made)
    assert "is made from the prices" in refusal(estimate, price, realised=made)


@pytest.mark.parametrize("model", [{}, {"sigma": 0.8}, {"kappa": 25.0, "sigma": 1.0}])
def test_a_variance_of_its_own_is_not(model):
    table = long_market(**model)
    noise = np.random.default_rng(2).gamma(20, 1 / 20, len(table))
    for variance in (table.Variance, table.Variance * noise, table.Variance.ewm(span=5).mean()):
        for rows in (slice(None), slice(60), slice(500, 1000), slice(None, None, 21)):
            assert estimate(table.Close[rows], variance[rows] + 1e-7).variance
