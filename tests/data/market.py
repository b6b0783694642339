"""A simulated market, and ways to write it to a file."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from jhmc.errors import InputError, command_line

DAYS = pd.bdate_range("2019-01-02", periods=300)
JUMP_ROW = 100


@cache
def simulate(rows=300, dt=1 / 252, theta=0.04, kappa=4.0, sigma=0.4, jumps=(JUMP_ROW,)):
    """Euler steps with ρ = −0.7, and a jump of 15 standard deviations down into each given row."""
    dW, dB = np.random.default_rng(0).normal(0, dt**0.5, (2, rows))
    Y, log_S = np.full(rows, float(theta)), np.full(rows, np.log(1000))
    for i in range(1, rows):
        y = Y[i - 1]
        Y[i] = abs(y + kappa * (theta - y) * dt + sigma * y**0.5 * dW[i])
        move = (0.08 - y / 2) * dt + y**0.5 * (-0.7 * dW[i] + 0.51**0.5 * dB[i])
        log_S[i] = log_S[i - 1] + move - 15 * (theta * dt) ** 0.5 * (i in jumps)
    return log_S, Y


def frame(times=DAYS, dt=1 / 252, **model):
    log_S, Y = simulate(len(times), dt, **model)
    columns = {"Close": np.exp(log_S).round(2), "Variance": Y.round(7)}
    return pd.DataFrame(columns, pd.DatetimeIndex(times, name="Date"))


def sessions(days=12, minutes=range(570, 961, 5), start="2021-03-08"):
    """Five-minute rows from 9:30 to 16:00. New York's clocks change after the fifth day."""
    dates = pd.bdate_range(start, periods=days)
    return pd.DatetimeIndex([day + pd.Timedelta(minutes=m) for day in dates for m in minutes])


def csv(table=None, **options):
    return (frame() if table is None else table).to_csv(lineterminator="\n", **options)


def assert_same(result, table=None, dt=1 / 252):
    """The estimator gets just the table's numbers and step, and so gives their fit."""
    table, given = frame() if table is None else table, result.observations
    assert given.dt == pytest.approx(dt, rel=1e-9)
    assert (~given.ordinary).sum() == result.steps.breaks
    np.testing.assert_allclose(np.diff(given.log_price), np.diff(np.log(table.Close)), atol=1e-10)
    if given.variance is not None:
        np.testing.assert_allclose(given.variance, table.Variance, rtol=1e-9)


def refusal(function, *arguments, **options):
    """The message as it is on the command line."""
    try:
        with command_line():
            function(*arguments, **options)
    except InputError as error:
        return error.args[0]
    raise AssertionError("not refused")
