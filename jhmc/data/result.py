"""Estimates, with everything that says what they were made from."""

import math
from dataclasses import dataclass

from jhmc.data.join import Dropped
from jhmc.data.series import Source, Timeline
from jhmc.data.steps import Steps
from jhmc.estimators.likelihood.records import Estimate, Fit, Observations
from jhmc.model.parameters import PARAMETERS
from jhmc.text import decimals, wrap


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What `estimate` and `estimate_files` return. It prints as a table.

    Step i runs from row i to row i + 1 of `observations`, so a jump in `fit.jump_steps` shows in
    the price at `timeline.times[i + 1]`. `jhmc.report.estimate` has the full text and the JSON.
    """

    fit: Fit
    observations: Observations  # the rows used, oldest first, in the model's units
    timeline: Timeline  # their dates
    price: Source
    variance: Source | None
    steps: Steps
    dropped: list[Dropped]
    notes: list[str]  # doubts about the data; `fit.findings` has those about the model

    @property
    def estimates(self) -> dict[str, Estimate]:
        """By name, such as `estimates["kappa"].se`. `fit.withheld` says why a name is absent."""
        return self.fit.estimates

    @property
    def names(self) -> list[str]:
        """Of all estimates, given or withheld, with the model's parameters first."""
        return list(
            dict.fromkeys([*PARAMETERS, "feller_ratio", *self.estimates, *self.fit.withheld])
        )

    @property
    def usable_steps(self) -> int:
        return int(self.steps.ordinary.sum())

    @property
    def years(self) -> float:
        """The time that the ordinary steps cover."""
        return self.usable_steps * self.steps.dt

    def table(self) -> str:
        lines = [f"{'':<20}{'estimate':>12}{'std. error':>12}   95% interval"]
        reasons: dict[str, list[str]] = {}
        for name in self.names:
            if name in self.estimates:
                value, se, low, high = _rounded(self.estimates[name])
                lines.append(f"{name:<20}{value:>12}{se:>12}   {low} to {high}")
            else:
                lines.append(f"{name:<20}{'withheld':>12}")
                reasons.setdefault(self.fit.withheld[name], []).append(name)
        lines += [wrap(f"No {', '.join(names)}: {why}.") for why, names in reasons.items()]
        return "\n".join(lines)

    def __repr__(self) -> str:
        head = f"{self.usable_steps:,} steps of {fraction(self.steps.dt)} year ({self.steps.basis})"
        remarks = [wrap(text, "- ") for text in (*self.fit.findings, *self.notes)]
        return "\n".join([wrap(head), self.table(), *remarks])


def fraction(dt: float, count: int = 1) -> str:
    """`count` steps of dt, as 1/252 where that is what it is. A config reads this form."""
    if dt < 1 and math.isclose(round(1 / dt) * dt, 1, rel_tol=1e-9):
        return f"{count}/{round(1 / dt)}"
    return f"{dt:.10g}" if count == 1 else f"{count} * {dt:.10g}"


def _rounded(estimate: Estimate) -> list[str]:
    digits = decimals(estimate.se)
    if digits > 8 or max(map(abs, estimate)) >= 1e7:
        return [f"{x:.4g}" for x in estimate]
    return [f"{x:z.{max(digits, 0)}f}" for x in estimate]
