"""The time that each future row takes."""

import numpy as np
import pytest

from jhmc.estimators.forecast.schedule import schedule
from jhmc.estimators.likelihood.records import Observations

# A day's steps, from the open: two bars, lunch, two bars and the night.
VARIANCES = np.array([4, 1, 0.5, 1, 2, 3.5])
ORDINARY = np.array([True, True, False, True, True, False])
CLOCK = np.array([0, 1, 2, 4, 5, 6])


def observations(steps, split=None):
    returns = np.sqrt(np.resize(VARIANCES, steps)) * np.random.default_rng(0).normal(0, 1e-3, steps)
    skipped = np.arange(steps) == split
    log_price = np.append(0, np.cumsum(returns - 0.7 * skipped))
    ordinary, clock = np.resize(ORDINARY, steps), np.resize(CLOCK, steps)
    return Observations(log_price, None, 1 / 252 / 4, ordinary, clock, skipped=skipped)


@pytest.mark.parametrize("into_the_day", [1, 2, 4, 5])
def test_rows_take_time_as_their_variance_does_from_the_last_row_on(into_the_day):
    rows = schedule(observations(6 * 5000 + into_the_day, split=11), noise_share=0.0)
    shares = np.roll(VARIANCES, -into_the_day) / VARIANCES.sum()
    assert rows.lengths == pytest.approx(shares / 252, rel=0.09)
    assert rows.day_over_session == pytest.approx(12 / 8, rel=0.04)
    assert rows.years(13) == pytest.approx(2 / 252 + rows.lengths[0])


def test_one_night_is_enough_to_know_that_there_are_nights():
    assert len(schedule(observations(11), noise_share=0.0).lengths) == 6


def test_daily_rows_all_take_one_step():
    assert schedule(Observations(np.zeros(30), None, 1 / 252), 0.0).years(21) == 21 / 252
