"""The step, the gaps and the units, through the function for arrays and series."""

import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jhmc.data.estimate import estimate
from tests.data.market import DAYS, assert_same, frame, refusal, sessions, simulate

pytestmark = pytest.mark.usefixtures("unfitted")

MARKET = frame()
PRICE, VARIANCE = MARKET.Close, MARKET.Variance
FIVE_MINUTES = 1 / (252 * 78)


@pytest.mark.parametrize(
    ("frequency", "dt"),
    [
        ("B", 1 / 252),
        (pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu"), 1 / 252),
        ("D", 1 / 365),
        ("W-FRI", 1 / 52),
        ("BME", 1 / 12),
        ("14D", 14 / 365.25),
        ("h", 1 / (365 * 24)),
    ],
)
def test_the_step_comes_from_the_dates(frequency, dt):
    table = frame(pd.date_range("1990-01-01", periods=300, freq=frequency), dt)
    steps = estimate(table.Close, table.Variance).steps
    assert steps.dt == pytest.approx(dt)
    assert steps.ordinary.all()


@pytest.mark.parametrize("start", ["2015-01-04", "2015-01-07"])
def test_the_years_agree_with_the_calendar_whichever_weekdays_have_rows(start):
    every_day = frame(pd.date_range(start, periods=731), 1 / 365).Close
    for week in range(1, 2**7):
        price = every_day[week >> every_day.index.day_of_week.to_numpy() & 1 == 1]
        # 252 trading days leave room for 9 holidays, which these rows do not have.
        assert estimate(price).years == pytest.approx(2.03, abs=0.06), f"{week:07b}"


@pytest.mark.parametrize("every", [2, 3, 4, 5, 6])
def test_every_so_many_trading_days(every):
    result = estimate(frame(pd.bdate_range("2015-01-05", periods=523)).Close[::every])
    assert result.years == pytest.approx(2.03, abs=0.06)


@pytest.mark.parametrize(
    ("days", "hours"),
    [(range(4), range(9, 17)), (range(6), range(9, 17)), (range(7), range(9, 17))],
)
def test_sessions_add_up_to_the_calendar_too(days, hours):
    times = pd.date_range("2015-01-05", "2015-12-31", freq="h")
    times = times[times.day_of_week.isin(days) & times.hour.isin(hours)]
    assert estimate(frame(times, 1 / len(times)).Close).years == pytest.approx(1, abs=0.04)


def test_a_few_hours_of_sunday_are_part_of_monday():
    sundays = PRICE[DAYS.day_of_week == 4].shift(2, "D") * 1.001
    both = pd.concat([PRICE, sundays]).sort_index()
    assert_same(result := estimate(both))
    assert "on a Sunday" in result.dropped[0].reason
    assert_same(estimate(returns=both.pct_change()))
    assert estimate(both, dt="1/302").usable_steps == len(both) - 1
    assert_same(estimate(PRICE.asfreq("D", "ffill")))
    hours = pd.date_range("2021-01-03 22:00", periods=2000, freq="h")
    hours = hours[(hours + pd.Timedelta(hours=2)).day_of_week < 5]
    assert estimate(frame(hours, 1 / 6048).Close).steps.dt == pytest.approx(1 / (252 * 24))


def test_holidays_are_ordinary_and_a_closed_week_is_not():
    easter, week = ["2019-04-19", "2019-04-22"], DAYS[200:205]
    result = estimate(PRICE.drop(pd.to_datetime(easter)).drop(week))
    assert result.timeline.times[~np.append(result.observations.ordinary, True)] == DAYS[199]
    assert len(result.steps.gaps) == 1


def test_a_day_with_only_a_price_is_no_holiday():
    result = estimate(PRICE, VARIANCE.drop(DAYS[50]))
    assert result.steps.gaps.tolist() == [49]
    assert [(d.source, d.rows.tolist()) for d in result.dropped] == [("price", [50])]


def test_too_many_absent_weekdays_are_gaps():
    result = estimate(PRICE.drop(DAYS[3::7]))
    assert len(result.steps.gaps) == len(DAYS[3::7])
    assert "Too many weekdays" in result.notes[0]


def test_the_moves_tell_lost_rows_from_as_many_holidays():
    price, verdicts = frame(pd.bdate_range("2010-01-04", periods=2520)).Close, []
    for seed in range(20):
        kept = price[np.random.default_rng(seed).random(len(price)) > 0.08]
        holidays = price[: len(kept)].set_axis(kept.index)
        verdicts.append(["moves too far" in " ".join(estimate(p).notes) for p in (kept, holidays)])
    lost, closed = np.sum(verdicts, axis=0)
    assert lost >= 18
    assert closed == 0


@pytest.mark.parametrize("name", ["sp500", "nasdaq", "wti"])
def test_real_holidays_are_no_gaps(name):
    table = import_module(f"arch.data.{name}").load()
    result = estimate(table.get("Close", table.iloc[:, 0]))
    assert len(result.steps.gaps) <= 1  # September 2001
    assert not [note for note in result.notes if "gaps" in note or "filled" in note]


@pytest.mark.parametrize(
    ("frequency", "dt", "absent"),
    [
        ("B", 1 / 252, 21),
        ("D", 1 / 365, 30),
        ("W-FRI", 1 / 52, 4),
        ("BME", 1 / 12, 7),
        (None, 1 / 252, 5),
    ],
)
def test_a_gap_has_its_own_length_and_the_dates_go_with_it(frequency, dt, absent):
    price = frame(pd.date_range("1990-01-01", periods=300, freq=frequency), dt).Close
    price = price.mask(np.isin(np.arange(300), 100 + np.arange(absent)))
    given = (
        estimate(price.dropna()) if frequency else estimate(price.to_numpy(), dt=dt)
    ).observations
    assert (given.lengths[99], given.lengths.sum()) == (absent + 1, 299)
    if frequency:
        np.testing.assert_array_equal(given.dates, price.dropna().index)


def test_filled_holidays_are_noted_and_rounding_is_not():
    price = frame(pd.bdate_range("2010-01-04", periods=1500), jumps=()).Close
    filled = price.mask(np.arange(1500) % 30 == 20).ffill()
    assert "on 50 days, more than its rounding explains (2010-02-01" in estimate(filled).notes[0]
    rounded = price.round()
    assert 0.02 < np.mean(rounded.diff() == 0) < 0.1
    assert estimate(rounded).notes == []


def test_every_split_is_noted():
    rows = np.arange(300)
    notes = estimate(PRICE / 2.0 ** (rows // 40), trust_units=True).notes
    assert all(f"{day:%F}" in " ".join(notes) for day in DAYS[40::40])
    assert f"skip='{DAYS[40]:%F}'" in notes[0]


def test_nights_are_left_out_whatever_the_price_does_in_them():
    table = frame(sessions(), FIVE_MINUTES)
    result = estimate(table.Close, table.Variance)
    assert result.steps.dt == pytest.approx(FIVE_MINUTES)
    assert np.flatnonzero(~result.observations.ordinary).tolist() == list(range(78, 11 * 79, 79))
    assert result.observations.clock[79:157].tolist() == list(range(78))
    assert (result.steps.breaks, len(result.steps.gaps)) == (11, 0)
    leaps = 1.05 ** (np.arange(len(table)) // 79)
    moves = [np.diff(r.observations.log_price) for r in (result, estimate(table.Close * leaps))]
    np.testing.assert_allclose(*(m[result.steps.ordinary] for m in moves), atol=1e-12)


def test_lunch_a_half_day_and_a_missing_row_leave_the_step_alone():
    times = sessions(minutes=[*range(540, 691, 5), *range(750, 901, 5)])
    steps = estimate(frame(times[:-20].delete(100), 1 / (252 * 60)).Close).steps
    assert steps.dt == pytest.approx(1 / (252 * 60))
    assert (steps.breaks, steps.gaps.tolist()) == (11 + 12, [99])


def test_time_zones_are_joined_by_the_instant():
    table = frame(sessions(), FIVE_MINUTES)
    local = table.tz_localize("America/New_York")
    joined = estimate(local.Close, local.Variance.tz_convert("America/Chicago"))
    assert_same(joined, table, FIVE_MINUTES)
    assert_same(estimate(local.Close.tz_convert("UTC")), table, FIVE_MINUTES)
    assert "has a time zone" in refusal(estimate, local.Close, table.Variance)
    assert "cannot join" in refusal(estimate, table.Close, VARIANCE)


def test_ticks_are_refused():
    seconds = np.random.default_rng(0).exponential(30, 300).cumsum()
    ticks = PRICE.set_axis(DAYS[0] + pd.to_timedelta(seconds, "s"))
    assert "unevenly spaced" in refusal(estimate, ticks)


def test_dt_overrides_the_length_but_not_the_gaps():
    result = estimate(PRICE.drop(DAYS[200:205]), dt="1/52")
    assert (result.observations.dt, result.steps.gaps.tolist()) == (1 / 52, [199])
    assert "the times give a step of 0.003968" in result.notes[0]


@given(st.sets(st.integers(1, 298), max_size=20))
def test_no_ordinary_step_spans_a_missing_value(missing):
    variance = VARIANCE.to_numpy(copy=True)
    variance[list(missing)] = np.nan
    result = estimate(PRICE.to_numpy(), variance, dt=1 / 252)
    kept = np.flatnonzero(~np.isnan(variance))
    np.testing.assert_array_equal(result.observations.ordinary, np.diff(kept) == 1)


@pytest.mark.parametrize(
    "price",
    [
        PRICE[::-1],
        PRICE.to_frame(),
        PRICE.astype("Float64"),
        PRICE.to_period("D"),
        PRICE.set_axis(DAYS.date),
        PRICE.set_axis(DAYS.strftime("%Y-%m-%d"))[::-1],
        PRICE.tolist(),
    ],
)
def test_series_of_every_kind(price):
    assert_same(estimate(price, VARIANCE))


def test_arrays_that_cannot_be_used():
    price = PRICE.to_numpy()
    assert "with dt, such as 1/252" in refusal(estimate, price)
    assert "300 values and variance has 299" in refusal(estimate, price, price[1:], dt=1)
    assert "shape (300, 2)" in refusal(estimate, MARKET)
    assert "use estimate_files" in refusal(estimate, "prices.csv")
    assert "for returns use returns=" in refusal(estimate, np.diff(price), dt=1)
    numbered = MARKET.reset_index()
    assert "different indexes" in refusal(estimate, numbered.Close, numbered.Variance[::-1], dt=1)


def test_arrays_need_no_pandas():
    code = (
        "import sys; sys.modules['pandas'] = None\n"
        "import numpy as np; from jhmc.data.estimate import estimate\n"
        "print(estimate(np.random.default_rng(0).normal(0, .01, 99).cumsum(), dt=.01, log=True))"
    )
    assert "98 steps of 1/100" in subprocess.check_output([sys.executable, "-c", code], text=True)


UNITS = {
    "variance=...": VARIANCE,
    "variance=..., percent=True": VARIANCE * 1e4,
    "volatility=...": VARIANCE**0.5,
    "volatility=..., percent=True": VARIANCE**0.5 * 100,
}


@pytest.mark.parametrize("claimed", UNITS)
@pytest.mark.parametrize("true", UNITS)
def test_wrong_units_are_refused_with_the_right_ones(true, claimed):
    options = {claimed.split("=")[0]: UNITS[true], "percent": "percent" in claimed}
    if true == claimed:
        assert_same(estimate(PRICE, **options))
    else:
        remedy = refusal(estimate, PRICE, **options).split("use ")[1]
        assert remedy.startswith((f"{true}.", f"{true} without"))
        assert not remedy.startswith(f"{true}, percent")


def test_a_days_variance_is_refused_unless_trusted():
    assert "use realised=" in refusal(estimate, PRICE, VARIANCE / 252)
    assert "a year's variance" in refusal(estimate, PRICE, VARIANCE / 1e6)
    trusted = estimate(PRICE, VARIANCE / 252, trust_units=True)
    np.testing.assert_array_equal(trusted.observations.variance, VARIANCE / 252)


def test_a_large_variance_is_right_where_the_price_agrees():
    log_S, Y = simulate(dt=0.01, theta=2, kappa=0.5, sigma=1)
    assert estimate(log_S, Y, dt=0.01, log=True).variance.unit == "variance"
    assert estimate(PRICE, VARIANCE * 2).variance.unit == "variance"  # an index's premium


def test_a_split_and_a_coarse_tick_are_noted():
    assert "On 2019-10-09" in estimate(PRICE / np.where(DAYS[200] <= DAYS, 2, 1)).notes[0]
    assert "stands still in" in estimate(PRICE.round(-1)).notes[0]
