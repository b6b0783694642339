"""A fit's estimates as a table, and its outlook as sentences."""

import math
from collections import defaultdict
from collections.abc import Iterator

from jhmc.data.series import Timeline, label
from jhmc.estimators.likelihood.records import Estimate, Fit
from jhmc.text import decimals
from jhmc.typeset.tabular import Tabular


def estimates_table(fit: Fit) -> Tabular:
    names, cells, reasons = fit.names, [], defaultdict(list)
    for name in names:
        if name in fit.estimates:
            cells.append(_cells(name, fit.estimates[name], name in fit.held))
        else:
            cells.append(("withheld", "", ""))
            reasons[fit.withheld[name]].append(name)
    columns = 3 if any(interval for _, _, interval in cells) else 2
    return Tabular(
        caption="",
        stub=("",),
        head=[("estimate",), ("std. error",), ("95% interval",)][:columns],
        labels=[(name,) for name in names],
        cells=[row[:columns] for row in cells],
        notes=[f"No {', '.join(withheld)}: {why}." for why, withheld in reasons.items()],
    )


def _cells(name: str, estimate: Estimate, held: bool) -> tuple[str, str, str]:
    """The value, its standard error and its interval. An open end is not shown as a number."""
    value, se, low, high = estimate
    if se is None:
        return f"{value:.4g}", "held" if held else "", ""
    digits = decimals(se) if se > 0 else 9

    def rounded(x: float) -> str:
        if digits > 8 or abs(x) >= 1e7:
            return f"{x:.4g}"
        text = f"{x:z.{max(digits, 0)}f}"
        return text if float(text) else f"{x:z.1g}"  # whether an end is above 0 matters

    limits = (-1, 1) if name == "rho" else (0, math.inf, -math.inf)
    if low is None or high is None:
        interval = ""
    elif low in limits:
        interval = "any value" if high in limits else f"under {rounded(high)}"
    elif high in limits:
        interval = f"over {rounded(low)}"
    else:
        interval = f"{rounded(low)} to {rounded(high)}"
    return rounded(value), rounded(se), interval


def current_variance(fit: Fit) -> Estimate | None:
    if (states := fit.states) is None:
        return None
    low, high = float(states.variance_low[-1]), float(states.variance_high[-1])
    return Estimate(float(states.variance[-1]), None, low, high)


def outlook(fit: Fit, timeline: Timeline) -> Iterator[str]:
    if fit.log_likelihood is not None:
        sentence = f"The log likelihood is {fit.log_likelihood:,.1f}"
        if without := fit.no_jumps:
            verdict = "show jumps" if without.rejected else "do not show jumps"
            sentence += f", and {without.log_likelihood:,.1f} without jumps: the data {verdict}"
        yield f"{sentence}."
    if price_only := fit.no_variance_jumps:
        verdict = "show" if price_only.rejected else "do not show"
        yield (
            f"With jumps in the price alone it is {price_only.log_likelihood:,.1f}: the data "
            f"{verdict} jumps in the variance."
        )
    if now := current_variance(fit):
        when = "On" if timeline.kind == "dates" else "At time"
        band = f" (95% band {now.low:.3g} to {now.high:.3g})" if now.low < now.high else ""
        yield (
            f"{when} {label(timeline.times[-1])} the variance is {now.value:.3g}{band}, "
            f"a volatility of {math.sqrt(now.value):.1%}."
        )
    if ahead := fit.expected_volatility:
        each = ", ".join(f"{value:.1%} over the next {span}" for span, value in ahead.items())
        basis = "annualised" if fit.jumps == "none" else "annualised and with jumps"
        sentence = f"The price's expected volatility, {basis}, is {each}."
        if abs((scale := fit.parameters.get("scale", 1)) - 1) > 0.05:
            sentence += (
                f" That allows for its moving {scale:.2g} times as much as the variance says."
            )
        yield sentence


def fraction(dt: float, count: int = 1) -> str:
    """`count` steps of dt, as 1/252 where that is what it is. A config reads this form."""
    if dt < 1 and math.isclose(round(1 / dt) * dt, 1, rel_tol=1e-9):
        return f"{count}/{round(1 / dt)}"
    return f"{dt:.10g}" if count == 1 else f"{count} * {dt:.10g}"
