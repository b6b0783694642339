"""Estimates, with everything that says what they were made from."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from jhmc.data.prepare import PriceData
from jhmc.data.series import label
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, Estimate, Fit
from jhmc.model.parameters import PARAMETERS
from jhmc.text import decimals
from jhmc.typeset.markup import as_html
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.terminal import as_text


@dataclass(frozen=True, repr=False, eq=False)
class Result(PriceData):
    """What `estimate` and `estimate_files` return. It prints as a table. Time is in years.

    Attributes:
        estimates: By name, each with `value`, `se`, `low` and `high`. An end that the data leave
            open is the parameter's limit. `fit.withheld` says why a name is absent.
        states: Arrays with an entry for each `date`, ready for `pandas.DataFrame`.
        current_variance: On the last date, with `value`, `low` and `high`.
        expected_volatility: Over the next "day", "month" and "year", annualised.
        log_likelihood: At the estimates. `fit.no_jumps` compares it with that without jumps.
        fit.findings, notes: Doubts about the model, and about the data.
        fit.jump_steps: The likely jumps. Step i ends at `timeline.times[i + 1]`.
    """

    fit: Fit

    @property
    def estimates(self) -> dict[str, Estimate]:
        return self.fit.estimates

    @property
    def log_likelihood(self) -> float | None:
        return self.fit.log_likelihood

    @property
    def expected_volatility(self) -> dict[str, float]:
        return self.fit.expected_volatility

    @property
    def states(self) -> dict[str, NDArray[Any]]:
        """`date` (or `time`, without dates), then for each:

        variance, variance_low, variance_high: Its mean and 95% band, given the rows so far.
        smoothed_variance, jump_probability: Given all rows.
        log_density, residual: Of the log return given the past, and its normal quantile.
        """
        if self.fit.states is None:
            return {}
        arrays = dict(vars(self.fit.states))
        times = self.timeline.times[arrays.pop("rows")]
        return {"date" if self.timeline.kind == "dates" else "time": times, **arrays}

    @property
    def current_variance(self) -> Estimate | None:
        if (states := self.fit.states) is None:
            return None
        low, high = float(states.variance_low[-1]), float(states.variance_high[-1])
        return Estimate(float(states.variance[-1]), None, low, high)

    @property
    def names(self) -> list[str]:
        """Of all estimates, given or withheld, with the model's parameters first."""
        known = [*self.estimates, *self.fit.withheld]
        first = [name for name in (*PARAMETERS, "feller_ratio", *JUMP_PARAMETERS) if name in known]
        return list(dict.fromkeys([*first, *known]))

    def table(self) -> str:
        """The estimates alone, as text."""
        return as_text(self._tabular()).rstrip()

    def outlook(self) -> list[str]:
        """Sentences on the likelihood, and on the variance from the last date on."""
        sentences = []
        if self.log_likelihood is not None:
            sentence = f"The log likelihood is {self.log_likelihood:,.1f}"
            if without := self.fit.no_jumps:
                verdict = "show jumps" if without.rejected else "do not show jumps"
                sentence += f", and {without.log_likelihood:,.1f} without jumps: the data {verdict}"
            sentences.append(f"{sentence}.")
        if now := self.current_variance:
            when = "On" if self.timeline.kind == "dates" else "At time"
            band = f" (95% band {now.low:.3g} to {now.high:.3g})" * (now.low < now.high)
            sentences.append(
                f"{when} {label(self.timeline.times[-1])} the variance is {now.value:.3g}{band}, "
                f"a volatility of {math.sqrt(now.value):.1%}."
            )
        if ahead := self.expected_volatility:
            each = ", ".join(f"{value:.1%} over the next {span}" for span, value in ahead.items())
            sentence = f"The price's expected volatility, annualised and with jumps, is {each}."
            if abs((scale := self.fit.diagnostics.get("scale", 1)) - 1) > 0.05:
                sentence += (
                    f" That allows for its moving {scale:.2g} times as much as the variance says."
                )
            sentences.append(sentence)
        return sentences

    def _tabular(self) -> Tabular:
        cells, reasons = [], defaultdict(list)
        for name in self.names:
            if name in self.estimates:
                cells.append(_cells(name, self.estimates[name]))
            else:
                cells.append(("withheld", "", ""))
                reasons[self.fit.withheld[name]].append(name)
        return Tabular(
            caption="",
            stub=("",),
            head=[("estimate",), ("std. error",), ("95% interval",)],
            labels=[(name,) for name in self.names],
            cells=cells,
            notes=[f"No {', '.join(names)}: {why}." for why, names in reasons.items()],
        )

    def _in_full(self) -> Tabular:
        table = self._tabular()
        steps = f"{self.usable_steps:,} steps of {fraction(self.steps.dt)} year"
        remarks = self.outlook()
        remarks += [f"Finding: {text}" for text in self.fit.findings]
        remarks += [f"Note: {text}" for text in self.notes]
        return replace(
            table,
            caption=f"From {self.sources}: {steps} ({self.steps.basis})",
            notes=[*table.notes, *remarks],
        )

    def __repr__(self) -> str:
        return as_text(self._in_full()).rstrip()

    def _repr_html_(self) -> str:
        return as_html(self._in_full())


def fraction(dt: float, count: int = 1) -> str:
    """`count` steps of dt, as 1/252 where that is what it is. A config reads this form."""
    if dt < 1 and math.isclose(round(1 / dt) * dt, 1, rel_tol=1e-9):
        return f"{count}/{round(1 / dt)}"
    return f"{dt:.10g}" if count == 1 else f"{count} * {dt:.10g}"


def _cells(name: str, estimate: Estimate) -> tuple[str, str, str]:
    """The value, its standard error and its interval. An open end is not shown as a number."""
    value, se, low, high = estimate
    digits = decimals(se) if se > 0 else 9

    def rounded(x: float) -> str:
        if digits > 8 or abs(x) >= 1e7:
            return f"{x:.4g}"
        text = f"{x:z.{max(digits, 0)}f}"
        return text if float(text) else f"{x:z.1g}"  # whether an end is above 0 matters

    limits = (-1, 1) if name == "rho" else (0, math.inf, -math.inf)
    if low in limits:
        interval = "any value" if high in limits else f"under {rounded(high)}"
    else:
        interval = (
            f"over {rounded(low)}" if high in limits else f"{rounded(low)} to {rounded(high)}"
        )
    return rounded(value), rounded(se), interval
