"""From a value and its standard error to a 95% interval, or to a reason for giving none."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from jhmc.estimators.likelihood.records import Estimate
from jhmc.model.parameters import PARAMETERS
from jhmc.theory.intervals import Z95


def student95(df: float) -> float:
    """The 97.5% point of t(df), by Fisher's expansion: within 0.001 from df = 4 on."""
    z = Z95
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / df**power for power, term in enumerate(terms, 1))


@dataclass
class Answers:
    """Each name ends up with a finite estimate or with a reason, never with both."""

    estimates: dict[str, Estimate] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)

    def in_order(self) -> dict[str, Estimate]:
        """The estimates, with the model's parameters first."""
        first = {name: self.estimates[name] for name in PARAMETERS if name in self.estimates}
        return first | self.estimates

    def withhold(self, reason: str, *names: str) -> None:
        """The first reason given for a name stands."""
        for name in names:
            self.withheld.setdefault(name, reason)

    def give(
        self,
        name: str,
        value: float,
        se: float,
        df: float,
        scale: Literal["plain", "log", "atanh", "correlation"] = "plain",
    ) -> None:
        """Record an estimate, unless withheld. Its interval is symmetric on `scale`.

        "correlation" is "plain", cut off at ±1: for a ρ whose error does not shrink near ±1.
        """
        if name in self.withheld:
            return
        value, reach = np.float64(value), np.array([-se, se]) * student95(df)
        if scale == "log":
            low, high = np.exp(np.log(value) + reach / value)
        elif scale == "atanh":
            low, high = np.tanh(np.arctanh(value) + reach / (1 - value**2))
        else:
            low, high = value + reach
        if scale == "correlation":
            low, high = max(low, -1), min(high, 1)
        estimate = Estimate(float(value), float(se), float(low), float(high))
        if all(map(math.isfinite, estimate)) and low < value < high:
            self.estimates[name] = estimate
        else:
            self.withhold("the data give it no usable standard error", name)
