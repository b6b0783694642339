"""Estimating the model from prices: from arrays, from pandas series or from files."""

from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from jhmc.data.prepare import PriceData, prepare
from jhmc.data.reading.arrays import read_arrays
from jhmc.data.reading.options import ReadingOptions
from jhmc.data.result import Result
from jhmc.data.series import Kind, Source, price_kind
from jhmc.errors import InputError, require
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Progress
from jhmc.model.fields import number


def estimate(
    price: ArrayLike | None = None,
    variance: ArrayLike | None = None,
    *,
    returns: ArrayLike | None = None,
    volatility: ArrayLike | None = None,
    realised: ArrayLike | None = None,
    percent: bool = False,
    dt: float | str | None = None,
    log: bool = False,
    trust_units: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Fit the model and its jumps to prices or returns, with or without their variance.

        result = jhmc.estimate(closes)                       # a pandas series indexed by date
        result = jhmc.estimate(returns=array, dt="1/252")    # oldest first
        print(result)
        result.estimates["kappa"]                            # value, se, low, high
        pandas.DataFrame(result.states)                      # the variance on each date

    Series with dates are sorted and joined by them. NaN marks a missing value.

    Args:
        price: Prices, or their logarithms with `log`.
        returns: In place of `price`: simple returns such as 0.01, or log returns with `log`.
        variance: A year's variance at the same times, such as 0.04.
        volatility: In place of `variance`: its square root, such as 0.2.
        realised: In place of `variance`: each step's realised variance, not annualised.
        percent: The returns or the volatility are in percent, or the variance in its square.
        dt: The years between rows, such as 1/252. Needed where there are no dates.
        trust_units: Skip the checks that each series is what it was given as.
        progress: Called with the share of the fit that is done, from 0 to 1.

    Raises:
        InputError: For data that cannot be used. The message names the place and the remedy.
    """
    if (price is None) == (returns is None):
        raise InputError("give either price or returns")
    kinds: dict[Kind, ArrayLike | None] = {
        "variance": variance,
        "volatility": volatility,
        "realised variance": realised,
    }
    others = [
        (values, Source(None, kind.split()[0], kind, percent))
        for kind, values in kinds.items()
        if values is not None
    ]
    if len(others) > 1:
        raise InputError(f"give {others[0][1]} or {others[1][1]}, not both")
    if returns is not None:
        first = returns, Source(None, "returns", price_kind(True, log), percent)
    elif price is not None and (others or not percent):
        first = price, Source(None, "price", price_kind(False, log))
    else:
        raise InputError("percent describes returns or a variance; give one, or leave it out")
    step = _step(dt, "dt")
    return _fitted(prepare(read_arrays(first, *others), step, trust_units), progress)


def estimate_files(
    *files: str | PathLike[str],
    dt: float | str | None = None,
    trust_units: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Fit the model to one file, or to two joined by date. This is `jhmc estimate`.

        result = jhmc.estimate_files("prices.csv", start="2010")

    `percent`, `dt`, `log`, `trust_units` and `progress` are as for `estimate`.

    Args:
        files: The prices, and perhaps their variance: CSV, gzipped CSV, Excel or Parquet.
        price, returns, variance, volatility, realised, date: A column's name, or its number
            from 1, where the usual names do not settle it.
        price_only: Leave a variance column unused.
        day_first: Whether 01/02/2024 is in February, where no date in the file shows it.
        start, end: The first and last dates to use, such as "2010" or "2010-06-30".
        ticker, path, sheet: Which one to take from a file that holds several.
        encoding: That of a text file, such as "gbk".
        decimal: The decimal mark, "." or ",", where the numbers do not show it.

    Raises:
        InputError: For files that cannot be used. The message names the line and the remedy.
    """
    require("pandas", "data")
    from jhmc.data.reading.files import read_files

    choices = ReadingOptions.from_keywords(options)
    step = _step(dt, "--dt")
    reading = read_files([Path(file).expanduser() for file in files], choices)
    return _fitted(prepare(reading, step, trust_units), progress)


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


def _fitted(data: PriceData, progress: Progress | None) -> Result:
    try:
        fitted = fit(data.observations, progress=progress)
    except InputError as error:
        raise InputError(f"{data.price.file or 'estimate'}: {error}") from None
    return Result(**vars(data), fit=fitted)
