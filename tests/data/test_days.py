"""Daily rows that are stamped with an hour, in any zone."""

from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jhmc.data.estimate import estimate, estimate_files
from tests.data.market import DAYS, assert_same, csv, frame, refusal

pytestmark = pytest.mark.usefixtures("unfitted")

ZONES = sorted(available_timezones() - {"Factory", "localtime"})
WEEKS = {"weekdays": "1111100", "from Sunday": "1111001", "every day": "1111111"}


def market(first="2019-01-02", week="weekdays"):
    days = pd.bdate_range(first, periods=300, freq="C", weekmask=WEEKS[week])
    return frame(days, 1 / 365 if week == "every day" else 1 / 252)


def in_utc(series, zone, hours=0):
    """Where the clocks skip that hour, the next one stands for it."""
    times = series.index + pd.Timedelta(hours=hours)
    summer = np.ones(len(times), bool)
    local = times.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward")
    return series.set_axis(local.tz_convert("UTC"))


def assert_as_with_plain_dates(result, price, variance):
    plain = estimate(price, variance)
    np.testing.assert_array_equal(result.timeline.times, plain.timeline.times)
    np.testing.assert_allclose(result.observations.log_price, plain.observations.log_price)
    np.testing.assert_allclose(result.observations.variance, plain.observations.variance)
    assert result.observations.dt == plain.observations.dt


def test_every_zones_midnight_joins_as_a_plain_date_does():
    table, tried = market(), set()
    for zone in ZONES:
        price = in_utc(table.Close, zone)
        if (stamps := price.index.asi8.tobytes()) not in tried:
            tried.add(stamps)
            assert_as_with_plain_dates(
                estimate(price, table.Variance[9:]), table.Close, table.Variance[9:]
            )
            np.testing.assert_array_equal(estimate(price).timeline.times, DAYS, zone)
    assert len(tried) > 50


FORMS = {
    "offset": lambda times: times,
    "z": lambda times: times.strftime("%Y-%m-%dT%H:%M:%SZ"),
    "bare": lambda times: times.tz_localize(None),
    "unix": lambda times: times.as_unit("s").asi8,
}


@pytest.mark.parametrize("examples", [40, pytest.param(400, marks=pytest.mark.slow)])
def test_midnights_in_utc_join_as_plain_dates_do_in_files_and_series(write, examples):
    @settings(max_examples=examples, suppress_health_check=[HealthCheck.function_scoped_fixture])
    @given(
        zones=st.tuples(*[st.none() | st.sampled_from(ZONES)] * 2),
        first=st.sampled_from(["2001-02-05", "2013-01-09", "2018-06-01", "2023-09-14"]),
        week=st.sampled_from(list(WEEKS)),
        holidays=st.sets(st.integers(5, 290), max_size=6),
        late=st.integers(0, 20),
        form=st.sampled_from(list(FORMS)),
        suffix=st.sampled_from(["csv", "parquet"]),
    )
    def check(zones, first, week, holidays, late, form, suffix):
        table = market(first, week)
        table = table.drop(table.index[list(holidays)])
        # With a row on every day, only a common span shows the day.
        plain = table.Close, table.Variance[0 if week == "every day" else late :]
        stamped = [in_utc(s, zone) if zone else s for s, zone in zip(plain, zones, strict=True)]
        files = [f"prices.{suffix}", f"variance.{suffix}"]
        for series, zone, file in zip(stamped, zones, files, strict=True):
            dates = pd.Index(FORMS[form](series.index) if zone else series.index, name="Date")
            getattr(series.set_axis(dates).to_frame(), f"to_{suffix}")(file)
        for result in (estimate(*stamped), estimate_files(*files)):
            if week == "every day" and all(zones):  # no plain date shows which day it is
                np.testing.assert_allclose(result.observations.variance, table.Variance)
                np.testing.assert_allclose(np.exp(result.observations.log_price), table.Close)
            else:
                assert_as_with_plain_dates(result, *plain)

    check()


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("America/New_York", 16), ("America/New_York", 9.5), ("Asia/Kolkata", 15.5), ("UTC", 23)],
)
@pytest.mark.parametrize("week", WEEKS)
def test_a_real_close_in_utc_keeps_its_day(zone, hours, week):
    table = market(week=week)
    result = estimate(in_utc(table.Close, zone, hours), table.Variance)
    assert_as_with_plain_dates(result, table.Close, table.Variance)
    assert result.notes == []


def test_midnights_in_a_third_zone_join_too_but_a_markets_own_time_is_kept():
    table = market()
    converted = in_utc(table.Close, "Asia/Tokyo").tz_convert("America/Los_Angeles")
    assert_as_with_plain_dates(estimate(converted, table.Variance), table.Close, table.Variance)
    price = market(week="from Sunday").Close
    riyadh = in_utc(price, "Asia/Riyadh", 15).tz_convert("Asia/Riyadh")
    np.testing.assert_array_equal(estimate(riyadh).timeline.times, price.index)


def test_a_day_that_nothing_settles_is_refused():
    table = market(week="every day")
    price = in_utc(table.Close, "Asia/Seoul")
    message = refusal(estimate, price, table.Variance[9:])
    assert "2019-01-01 15:00 may be a close on 2019-01-01, or the local midnight" in message
    assert_same(estimate(price.tz_convert("Asia/Seoul"), table.Variance[9:]), table[9:], 1 / 365)
    assert_same(estimate(price, in_utc(table.Variance[9:], "Asia/Seoul")), table[9:], 1 / 365)


def test_the_local_day_is_noted_and_is_the_one_that_options_name(write):
    table = market()
    price = in_utc(table.Close, "Europe/Berlin")
    live = price.index[:-1].append(price.index[-1:] + pd.Timedelta("15h 32min"))
    file = write(csv(price.set_axis(live)))
    np.testing.assert_array_equal(estimate_files(file).timeline.times, DAYS)
    result = estimate_files(file, start="2019-02-05", end="2019-12-03", skip="2019-06-04")
    assert_same(result, table["2019-02-05":"2019-12-03"])
    assert result.timeline.times[result.skipped_steps + 1] == np.datetime64("2019-06-04")
    assert "2019-01-01 23:00 is 2019-01-02" in result.notes[0]
