"""Estimating the model from prices: from arrays, from pandas series or from files."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from jhmc.data.prepare import PriceData, prepare
from jhmc.data.reading.arrays import read_arrays
from jhmc.data.reading.options import ReadingOptions
from jhmc.data.result import Result
from jhmc.data.series import Kind, Source, price_kind
from jhmc.data.skip import Skip
from jhmc.errors import InputError, require
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.options import check as check_options
from jhmc.estimators.likelihood.records import JumpModel, Progress
from jhmc.model.fields import number
from jhmc.model.parameters import PARAMETERS


class _Model(NamedTuple):
    """What is to be fitted."""

    fix: Mapping[str, float] | None
    jumps: JumpModel | None
    intervals: bool

    @classmethod
    def checked(cls, fix: Any, jumps: Any, intervals: Any) -> Self:
        if not isinstance(intervals, bool | np.bool_):
            raise InputError(f"intervals must be True or False, not {intervals!r:.40}")
        check_options(fix, jumps)  # before a large file is read
        return cls(fix, jumps, bool(intervals))

    @property
    def only_filters(self) -> bool:
        return self.fix is not None and all(name in self.fix for name in PARAMETERS)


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
    fix: Mapping[str, float] | None = None,
    jumps: JumpModel | None = None,
    skip: Skip = None,
    intervals: bool = True,
    trust_units: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Fit the model and its jumps to prices or returns, with or without their variance.

    A pandas series indexed by date is sorted, joined to the other series by date, and gives the
    length of a step. An array must be oldest first, and needs `dt`. NaN marks a missing value.

    Args:
        price: Prices, or their logarithms with `log`.
        variance: A year's variance at the same times, such as 0.04. It is taken as exact.
        returns: In place of `price`: simple returns such as 0.01, or log returns with `log`.
        volatility: In place of `variance`: its square root, such as 0.2.
        realised: In place of `variance`: each step's realised variance, not annualised. It is
            taken as a noisy reading.
        percent: The returns or the volatility are in percent, or the variance in its square.
        dt: The years between rows, such as 1/252. Needed where there are no dates.
        log: The prices are natural logarithms, or the returns are log returns.
        fix: Parameters to hold at given values, such as `{"rho": -0.7}`. With all of an earlier
            fit's `parameters`, nothing is estimated and the data are only filtered.
        jumps: What jumps: `"none"`, `"price"`, or `"both"` the price and its variance. The
            default is `"price"`, unless `fix` holds the parameters of another model.
        skip: A date, or several. The step that ends there is left out, as a split's should be.
            Where the rows have no dates, give positions, counted from 0.
        intervals: False saves the time of the parameters' intervals, and leaves their standard
            errors.
        trust_units: Skip the checks that each series is what it was given as.
        progress: Called with the share of the fit that is done, from 0 to 1.

    Returns:
        The estimates, the variance through time and the checks of fit. It prints as a table.

    Raises:
        InputError: For data that cannot be used. The message names the place and the remedy.

    Example:
        Fit ten years of simulated closes, and then filter two more at those parameters.

        >>> import numpy as np
        >>> market = dict(theta=0.04, kappa=4, mu=0.08, sigma=0.4, rho=-0.7)
        >>> study = {"model": market, "horizons": [12], "paths": 2, "seed": 1}
        >>> closes = np.exp(jhmc.sample_paths(study, every=1 / 252)[0].log_S)
        >>> fit = jhmc.estimate(closes[:2521], dt="1/252")
        >>> value, se, low, high = fit.estimates["kappa"]
        >>> bool(low < 4 < high)
        True
        >>> later = jhmc.estimate(closes, dt="1/252", fix=fit.parameters)
        >>> len(later.states["variance"])
        3025
    """
    model = _Model.checked(fix, jumps, intervals)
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
    data = prepare(read_arrays(first, *others), step, trust_units, skip, model.only_filters)
    return _fitted(data, model, progress)


def estimate_files(
    *files: str | PathLike[str],
    dt: float | str | None = None,
    fix: Mapping[str, float] | None = None,
    jumps: JumpModel | None = None,
    skip: Skip = None,
    intervals: bool = True,
    trust_units: bool = False,
    progress: Progress | None = None,
    **reading: Any,
) -> Result:
    """Fit the model to one file, or to two that are joined by date. This is `jhmc estimate`.

    The columns, the dates and the step are found from the file. Where it leaves something open,
    the error names the flag that settles it, and that flag is a keyword here.

    Args:
        files: The prices, and perhaps their variance: CSV (also as .gz or .zip), Excel or Parquet.
        dt: The years between rows, such as 1/252. By default it comes from the dates.
        fix: Parameters to hold at given values, as for `estimate`.
        jumps: What jumps: `"none"`, `"price"` or `"both"`, as for `estimate`.
        skip: A date, or several. The step that ends there is left out.
        intervals: False saves the time of the parameters' intervals, and leaves their standard
            errors.
        trust_units: Skip the checks that each column is what it was given as.
        progress: Called with the share of the fit that is done, from 0 to 1.
        reading: How to read the files, with these keywords.

            - `price`, `returns`, `variance`, `volatility`, `realised`, `date`: the name of that
              column, or its number from 1, where the usual names do not settle it.
            - `log`, `percent`: the columns' units, as for `estimate`.
            - `price_only`: True leaves a variance column unused.
            - `start`, `end`: the first and last dates to use, such as "2010" or "2010-06-30".
            - `ticker`, `sheet`, `path`: which one to take from a file that holds several.
            - `day_first`: whether 01/02/2024 is in February, where no date shows it.
            - `decimal`: the decimal mark, "." or ",", where the numbers do not show it.
            - `encoding`: that of a text file, such as "gbk". The default is UTF-8.

    Returns:
        The estimates, the variance through time and the checks of fit. It prints as a table.

    Raises:
        InputError: For files that cannot be used. The message names the line and the remedy.

    Example:
        >>> import numpy as np, pandas as pd
        >>> market = dict(theta=0.04, kappa=4, mu=0.08, sigma=0.4, rho=-0.7)
        >>> study = {"model": market, "horizons": [10], "paths": 2, "seed": 1}
        >>> closes = np.exp(jhmc.sample_paths(study, every=1 / 252)[0].log_S)
        >>> days = pd.bdate_range("2010-01-04", periods=len(closes), name="Date")
        >>> pd.Series(closes, days, name="Close").to_csv("prices.csv")
        >>> result = jhmc.estimate_files("prices.csv", start="2012", fix={"mu": 0.08})
        >>> str(result.timeline.times[0]), result.estimates["mu"].value
        ('2012-01-02', 0.08)
    """
    require("pandas", "data")
    from jhmc.data.reading.files import read_files

    options = ReadingOptions.from_keywords(reading)
    model, step = _Model.checked(fix, jumps, intervals), _step(dt, "--dt")
    columns = read_files([Path(file).expanduser() for file in files], options)
    return _fitted(prepare(columns, step, trust_units, skip, model.only_filters), model, progress)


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


def _fitted(data: PriceData, model: _Model, progress: Progress | None) -> Result:
    try:
        fitted = fit(data.observations, **model._asdict(), progress=progress)
    except InputError as error:
        raise InputError(f"{data.price.file or 'estimate'}: {error}") from None
    return Result(**vars(data), fit=fitted)
