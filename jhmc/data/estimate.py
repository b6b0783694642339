"""Estimating the model from prices: from arrays, from pandas series or from CSV files."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jhmc.data import units
from jhmc.data.arrays import read_arrays
from jhmc.data.join import Dropped, join
from jhmc.data.result import Result
from jhmc.data.series import Series
from jhmc.data.steps import find_steps
from jhmc.errors import InputError, require
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.fields import number


def estimate(
    price: ArrayLike,
    variance: ArrayLike | None = None,
    *,
    volatility: ArrayLike | None = None,
    percent: bool = False,
    dt: float | str | None = None,
    log: bool = False,
    trust_units: bool = False,
) -> Result:
    """Estimate θ, κ, μ, σ and ρ from prices and their variance, or from prices alone.

    Arrays run from oldest to newest and need `dt`. pandas series indexed by date are sorted and
    joined by it, and their step and gaps come from the dates. NaN marks a missing value.

    Args:
        price: Prices, or their logarithms if `log` is true.
        variance: A year's variance at the same times, such as 0.04.
        volatility: Its square root, such as 0.2, in place of `variance`.
        percent: Whether the volatility is in percent (20), or the variance its square (400).
        dt: The years between rows, as a number or as text such as "1/252".
        trust_units: Skip the checks of the variance's units and of thousandfold price moves.

    Raises:
        InputError: For data that cannot be used. The message names the place and the remedy.
    """
    if variance is not None and volatility is not None:
        raise InputError("give variance or volatility, not both")
    given = volatility if variance is None else variance
    if percent and given is None:
        raise InputError("percent describes a variance or volatility; give one, or leave it out")
    unit = units.unit_of(volatility is not None, percent)
    step = _step(dt, "dt")
    prices, variances = read_arrays(price, "log price" if log else "price", given, unit)
    return _estimate(prices, variances, step, trust_units)


def estimate_files(
    *files: str | PathLike[str],
    price: str | None = None,
    variance: str | None = None,
    volatility: str | None = None,
    percent: bool = False,
    dt: float | str | None = None,
    log: bool = False,
    price_only: bool = False,
    date: str | None = None,
    day_first: bool | None = None,
    path: int | None = None,
    trust_units: bool = False,
) -> Result:
    """Estimate from one CSV file, or from two joined by date. This is `jhmc estimate`.

    `percent`, `dt`, `log` and `trust_units` are as for `estimate`. It needs the `data` extra.

    Args:
        files: The prices, and perhaps a second file with their variance. Either may be gzipped.
        price, variance, volatility, date: Column names, where the usual ones do not settle it.
        price_only: Leave a variance column unused.
        day_first: Whether 01/02/2024 is in February, where no date in the file shows it.
        path: Which path to take from a file of `jhmc paths` that holds several.

    Raises:
        InputError: For files that cannot be used. The message names the line and the remedy.
    """
    require("pandas", "data")
    from jhmc.data.reader import Choices, read_files

    if not 1 <= len(files) <= 2:
        raise InputError(f"give one file, or two to join by date, not {len(files)}")
    if variance is not None and volatility is not None:
        raise InputError("give --variance or --volatility, not both")
    if price_only and (variance or volatility or percent or len(files) == 2):
        raise InputError(
            "--price-only takes one file, and no --variance, --volatility or --percent"
        )
    step = _step(dt, "--dt")
    choices = Choices(price, variance, volatility, percent, log, price_only, date, day_first, path)
    read = read_files([Path(file).expanduser() for file in files], choices)
    trust_units |= read.simulated and not (dt or percent or volatility or variance or price)
    return _estimate(read.price, read.variance, step, trust_units, read.dropped, read.notes)


def _step(dt: float | str | None, option: str) -> float | None:
    if dt is None:
        return None
    try:
        step = float(number(dt))
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
    if not 1e-12 <= step <= 1e6:
        raise InputError(f"{option} is {step:g}; give the years between rows, such as 1/252")
    return step


def _estimate(
    price: Series,
    variance: Series | None,
    dt: float | None,
    trust_units: bool,
    dropped: Sequence[Dropped] = (),
    notes: Sequence[str] = (),
) -> Result:
    joined = join(price, variance)
    price, variance = joined.price, joined.variance
    steps = find_steps(joined, dt)
    log_price = price.values if price.source.unit == "log price" else np.log(price.values)
    notes = [*notes, *steps.notes, *units.check_price(log_price, price, steps, trust_units)]
    if variance and not trust_units:
        units.check_variance(log_price, variance, steps)
    Y = units.as_variance(variance.values, variance.source.unit) if variance else None
    observations = Observations(log_price, Y, steps.dt, steps.ordinary, steps.clock)
    try:
        fitted = fit(observations)
    except InputError as error:
        raise InputError(f"{price.source.file or 'estimate'}: {error}") from None
    return Result(
        fitted,
        observations,
        price.timeline,
        price.source,
        variance.source if variance else None,
        steps,
        [*joined.dropped, *dropped],
        notes,
    )
