"""Estimates, with everything that says what they were made from."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from jhmc.data import wording
from jhmc.data.prepare import PriceData
from jhmc.errors import InputError, advice, unknown
from jhmc.estimators.likelihood.records import Estimate, Fit
from jhmc.model.statistics import Array
from jhmc.typeset.markup import as_html
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.terminal import as_text

if TYPE_CHECKING:
    from jhmc.estimators.forecast.law import Forecast


class _Estimates(dict[str, Estimate]):
    """A dict whose KeyError says why a name is absent."""

    def __init__(self, fit: Fit) -> None:
        super().__init__(fit.estimates)
        self.withheld = fit.withheld

    def __missing__(self, name: str) -> Estimate:
        if name in self.withheld:
            raise KeyError(f"{name} is withheld: {self.withheld[name]}")
        raise KeyError(unknown("estimate", name, self))


@dataclass(frozen=True, repr=False, eq=False)
class Result(PriceData):
    """A model fitted to prices, as `estimate` and `estimate_files` return it.

    It prints as a table, with the variance's outlook and any doubts. Time is in years.

    Attributes:
        fit: The estimator's own record. `fit.findings` lists the ways in which the model does not
            fit, `fit.withheld` says why a name has no estimate, and `fit.held` names what `fix`
            held. `fit.jump_steps` has the steps that probably hold a jump, and `fit.jump_sizes`
            their sizes in the log price. `fit.no_jumps` compares the model without jumps.
        notes: Doubts about the data, and the choices that were made in reading them.
        timeline: `timeline.times` has the date of each row that was used. Step i ends at
            `timeline.times[i + 1]`.
        steps: `steps.dt` is the length of a step in years, and `steps.gaps` lists the steps
            across missing rows.

    Example:
        >>> import numpy as np, pandas as pd
        >>> market = dict(theta=0.04, kappa=4, mu=0.08, sigma=0.4, rho=-0.7)
        >>> study = {"model": market, "horizons": [10], "paths": 2, "seed": 1}
        >>> closes = np.exp(jhmc.sample_paths(study, every=1 / 252)[0].log_S)
        >>> result = jhmc.estimate(closes, dt="1/252", jumps="none")
        >>> round(result.estimates["theta"].value, 2)
        0.04
        >>> volatility = np.sqrt(pd.DataFrame(result.states).variance)
        >>> result.forecast(10).quantile(0.01) < 0
        True
        >>> result.scenarios(steps=252, paths=100, seed=1).shape
        (100, 253)
    """

    fit: Fit

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The estimates by name, each with a `value`, an `se`, and its interval's `low` and `high`.

        An end that the data leave open is the parameter's limit. A held parameter has a value
        alone. Asking for a name that was withheld raises a KeyError with the reason.
        """
        return _Estimates(self.fit)

    @property
    def parameters(self) -> dict[str, float]:
        """The whole fitted model by name, with the values that `estimates` withholds.

        Give it as `fix` to filter other rows with this model.
        """
        if not self.fit.parameters:  # as `fix`, an empty dict would have every parameter refitted
            raise InputError(
                "the search for the maximum failed, so there are no parameters; see the findings"
            )
        return dict(self.fit.parameters)

    @property
    def log_likelihood(self) -> float | None:
        """The log likelihood at the estimates, or None if the search for its maximum failed."""
        return self.fit.log_likelihood

    @property
    def expected_volatility(self) -> dict[str, float]:
        """The price's volatility over the next "day", "month" and "year", as a year's rate."""
        return self.fit.expected_volatility

    @property
    def states(self) -> dict[str, NDArray[Any]]:
        """The variance through time, as arrays of one length, ready for `pandas.DataFrame`.

        - `date`, or `time` where the rows have no dates.
        - `variance`, `variance_low`, `variance_high`: its mean and 95% band, given the rows so far.
        - `smoothed_variance`, `jump_probability`: given all the rows.
        - `log_density`: that of the log return, given the rows before it.
        - `residual`: the normal quantile of the return's place in that law.
        """
        if self.fit.states is None:
            return {}
        arrays = {name: x for name, x in vars(self.fit.states).items() if x is not None}
        times = self.timeline.times[arrays.pop("rows")]
        return {"date" if self.timeline.kind == "dates" else "time": times, **arrays}

    @property
    def current_variance(self) -> Estimate | None:
        """The variance at the last row: its mean as `value`, and its 95% band `low` to `high`."""
        return wording.current_variance(self.fit)

    @property
    def names(self) -> list[str]:
        """The names of all estimates, given or withheld, with the model's parameters first."""
        return self.fit.names

    def forecast(self, steps: int) -> "Forecast":
        """Forecast the log return from the last row to a later one.

        The forecast starts from the filtered law of the variance, and takes the parameters as
        known. Its drift is the model's: `mu` and the jumps, and not the estimate `mean_return`.

        Args:
            steps: How many rows ahead, such as 10 for ten trading days.

        Returns:
            The return's law, with its `volatility`, `quantile(p)` and `shortfall(p)`.

        Raises:
            InputError: If `steps` is not a positive whole number or is over 1000 years, or if
                the fit failed.
        """
        from jhmc.estimators.forecast.law import forecast  # with scipy's slow imports

        return forecast(self.fit, self.observations, steps)

    def scenarios(self, steps: int, paths: int = 1000, seed: int | None = None) -> Array:
        """Simulate prices from the last row on, with the law that `forecast` has.

        Args:
            steps: How many rows ahead.
            paths: How many scenarios.
            seed: The same seed gives the same prices. None gives new ones at each call.

        Returns:
            Prices with the shape (paths, steps + 1). The first column is the last price. After a
            fit to returns, that is what 1 at the first row has grown to.

        Raises:
            InputError: For counts that are not positive whole numbers, for more than 200 million
                prices, or if the fit failed.
        """
        from jhmc.estimators.forecast.scenarios import scenarios  # with the samplers

        return scenarios(self.fit, self.observations, steps, paths, seed)

    def table(self) -> str:
        """Lay out the estimates alone.

        Returns:
            The table as plain text.
        """
        return as_text(wording.estimates_table(self.fit)).rstrip()

    def outlook(self) -> list[str]:
        """Describe the likelihood, and the variance from the last date on.

        Returns:
            The sentences that are printed below the table.
        """
        return list(wording.outlook(self.fit, self.timeline))

    def _in_full(self) -> Tabular:
        table = wording.estimates_table(self.fit)
        steps = f"{self.usable_steps:,} steps of {wording.fraction(self.steps.dt)} year"
        remarks = self.outlook()
        remarks += [f"Finding: {advice(text)}" for text in self.fit.findings]
        remarks += [f"Note: {advice(text)}" for text in self.notes]
        return replace(
            table,
            caption=f"From {self.sources}: {steps} ({self.steps.basis})",
            notes=[*table.notes, *remarks],
        )

    def __repr__(self) -> str:
        return as_text(self._in_full()).rstrip()

    def _repr_html_(self) -> str:
        return as_html(self._in_full())
