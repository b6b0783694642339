"""The answer of `jhmc estimate`, as text for people and as JSON for programs."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jhmc import __version__
from jhmc.data.result import Result
from jhmc.data.series import Rows, Source, label, listing
from jhmc.data.wording import fraction
from jhmc.errors import InputError
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, Estimate, Fit, NoJumps
from jhmc.model.parameters import PARAMETERS
from jhmc.text import wrap
from jhmc.typeset import terminal
from jhmc.typeset.tabular import Tabular

if TYPE_CHECKING:
    from jhmc.estimators.forecast.law import Forecast

LEVELS = (0.01, 0.05)  # of a forecast's quantiles and shortfalls
DRIFTS_DIFFER = 0.5  # standard errors of mean_return, beyond which the answer gives both drifts
MAX_JUMPS = 10  # listed in the text; the JSON has them all
MAX_EXAMPLES = 3
SUFFIXES = {"config": (".yaml", ".yml"), "states": (".csv",), "plot": (".png", ".pdf", ".svg")}


def check_suffix(path: Path, output: str) -> None:
    """Of a file that is written beside the answer."""
    if path.suffix.lower() not in SUFFIXES[output]:
        raise InputError(
            f"{path}: the name of the {output} must end in {' or '.join(SUFFIXES[output])}"
        )


def as_text(result: Result, forecasts: Sequence["Forecast"] = ()) -> str:
    """At most 80 columns wide. `result.notes` are left to the caller."""
    sections = [
        [wrap(text, f"{title:<10}") for title, text in _data(result)],
        [result.table()],
        [wrap(" ".join(_meanings(result)))],
        [wrap(sentence) for sentence in result.outlook()],
        list(_forecasts(result, forecasts)),
        list(_jumps(result)),
        _findings(result.fit),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _meanings(result: Result) -> Iterator[str]:
    fit = result.fit
    yield "Time is in years."
    if fit.jumps != "none":
        yield "mu is the drift between jumps, and mean_return includes them."
    if fit.jumps != "none" and fit.estimates.keys() & JUMP_PARAMETERS:
        yield "intensity is the number of jumps a year; their mean and sd are of the log price."
        if "intensity" in fit.estimates and "intensity" not in fit.held:
            yield "Their law is taken as normal: under another, the intensity can be too low."
    if fit.jumps == "both":
        yield "At each jump the variance rises too, by variance_jump_mean on average."
    if "kappa_variance_only" in result.names:
        yield "The variance_only rows do not use the price, so no risk premium biases them."
    if fit.held and set(fit.parameters) - set(fit.held):
        yield "The standard errors take the held values as exact."


def _findings(fit: Fit) -> list[str]:
    if fit.findings:
        return ["Findings", *(wrap(finding, "- ") for finding in fit.findings)]
    if not fit.checked:
        return ["No check of fit could be made."]
    *others, last = fit.checked
    checked = f"{', '.join(others)}, and {last}" if others else last
    return [wrap(f"The checks of fit found nothing. They looked only for {checked}.")]


def _forecasts(result: Result, forecasts: Sequence["Forecast"]) -> Iterator[str]:
    if not forecasts:
        return
    table = Tabular(
        caption=f"Forecasts of the log return from {label(result.timeline.times[-1])} on",
        stub=("steps",),
        head=[("volatility",)]
        + [(f"{p:.0%} {name}",) for p in LEVELS for name in ("quantile", "shortfall")],
        labels=[(f"{ahead.steps:,}",) for ahead in forecasts],
        cells=[
            [f"{ahead.volatility:.1%}"]
            + [f"{x:#.3g}" for p in LEVELS for x in (ahead.quantile(p), ahead.shortfall(p))]
            for ahead in forecasts
        ],
    )
    yield terminal.as_text(table).rstrip()
    meaning = "The volatility is a year's rate. A shortfall is the mean below its quantile."
    yield wrap(f"{meaning} {_drift(result, forecasts[0])}")
    if doubtful := [name for name in PARAMETERS if name in result.fit.withheld]:
        yield wrap(
            f"They rest on the fitted {', '.join(doubtful)}, which these data do not identify; "
            "give a longer series, or hold those with --fix."
        )


def _drift(result: Result, ahead: "Forecast") -> str:
    """Which of the two estimates of the price's growth the forecasts use."""
    text = (
        "The forecasts use the model's drift, from mu, at which the mean price grows by "
        f"{ahead.mean_return:.3g} a year."
    )
    observed = result.estimates.get("mean_return")
    # The estimate counts the sessions alone, and a forecast of intraday rows the nights too.
    if observed is None or result.observations.clock is not None:
        return text
    if abs(difference := observed.value - ahead.mean_return) > DRIFTS_DIFFER * observed.se:
        # With mu alone held, the jumps' mean would take up part of the change.
        mu = result.parameters["mu"] + difference
        text += (
            f" These rows grew by {observed.value:.3g} a year (mean_return); to forecast with "
            f"that, hold the rest of this fit with --parameters, and add --fix mu={mu:.3g}."
        )
    return text


def _count(n: int, thing: str) -> str:
    return f"1 {thing}" if n == 1 else f"{n:,} {thing}s"


def _describe(source: Source) -> str:
    return f"{source}, read as a {source.unit}"


def _data(result: Result) -> Iterator[tuple[str, str]]:
    times, steps = result.timeline.times, result.steps
    yield "Price", _describe(result.price)
    yield "Variance", _describe(result.variance) if result.variance else "none: the price alone"
    yield "Step", f"{fraction(steps.dt)} year ({steps.basis})"
    span = f"{label(times[0])} to {label(times[-1])}"
    usable = f"{result.usable_steps:,} ordinary steps make {result.years:.3g} years"
    yield "Rows", f"{len(times):,} used, {span}; {usable}"
    for dropped in result.dropped:
        total = len(dropped.rows)
        where = listing(map(str, np.sort(dropped.rows)), total, MAX_EXAMPLES)
        place = dropped.row_word if total == 1 else f"{dropped.row_word}s"
        yield (
            "Dropped",
            f"{_count(total, 'row')} of {dropped.source} {dropped.reason} ({place} {where})",
        )

    def left_out(chosen: Rows) -> str:
        spans = (f"{label(times[i])} to {label(times[i + 1])}" for i in chosen)
        return (
            f"{_count(len(chosen), 'step')} left out: {listing(spans, len(chosen), MAX_EXAMPLES)}"
        )

    if steps.breaks:
        yield "Breaks", f"{_count(steps.breaks, 'step')} over nights and usual breaks, left out"
    yield "Gaps", left_out(steps.gaps) if len(steps.gaps) else "none"
    if len(result.skipped_steps):
        yield "Skipped", left_out(result.skipped_steps)


def _jumps(result: Result) -> Iterator[str]:
    fit, ends = result.fit, result.timeline.times[1:]
    total = len(fit.jump_steps)
    if total:
        largest = np.sort(np.argsort(-abs(fit.jump_sizes))[:MAX_JUMPS])
        which = f" The {MAX_JUMPS} largest:" if total > MAX_JUMPS else ""
        count = _count(total, "jump" if fit.jumps == "both" else "price jump")
        yield f"{count} found, with a probability over one half.{which}"
        title = "date" if result.timeline.kind == "dates" else "time"
        steps, moves = fit.jump_steps[largest], np.diff(result.observations.log_price)
        sizes = zip(fit.jump_sizes[largest], moves[steps], strict=True)
        table = Tabular(
            caption="",
            stub=(title,),
            head=[("jump in log S",), ("whole move",)],
            labels=[(label(end),) for end in ends[steps]],
            cells=[[f"{size:+.4f}" for size in pair] for pair in sizes],
        )
        yield terminal.as_text(table).rstrip()
        if result.observations.variance is not None:
            yield "A jump is the part of the move that the variance's own move does not explain."
    elif fit.no_jumps and not fit.no_jumps.rejected:
        yield "No price jump is listed, since the data as a whole do not show jumps."
    elif fit.jumps != "none" and fit.states and not (fit.states.jump_probability > 0.5).any():
        yield "No single step is likely to hold a price jump."
    if fit.jumps != "both" and (total := len(fit.variance_jump_steps)):
        dates = listing(map(label, ends[fit.variance_jump_steps]), total, MAX_JUMPS)
        yield wrap(f"{_count(total, 'variance jump')} found: {dates}")


def as_json(result: Result, forecasts: Sequence["Forecast"] = ()) -> str:
    """Strict JSON. An infinite end is null, as is all of a withheld estimate but its `reason`."""
    fit, steps, times = result.fit, result.steps, result.timeline.times

    def when(row: int) -> str | float:
        return label(times[row]) if result.timeline.kind == "dates" else float(times[row])

    def entry(name: str) -> dict[str, Any]:
        if name in fit.estimates:
            numbers = fit.estimates[name]._asdict().items()
            finite = {key: x if x is not None and math.isfinite(x) else None for key, x in numbers}
            return finite | {"reason": None}
        return {**dict.fromkeys(Estimate._fields), "reason": fit.withheld[name]}

    def origin(source: Source) -> dict[str, Any]:
        return {"file": source.file, "column": source.column, "unit": source.unit}

    now = result.current_variance
    document = {
        "estimates": {name: entry(name) for name in result.names},
        "model": {"jumps": fit.jumps, "held": fit.held},
        "parameters": fit.parameters or None,
        "log_likelihood": fit.log_likelihood,
        "no_jumps": _comparison(fit.no_jumps),
        "no_variance_jumps": _comparison(fit.no_variance_jumps),
        "current_variance": now
        and {"time": when(-1), "value": now.value, "low": now.low, "high": now.high},
        "expected_volatility": fit.expected_volatility,
        "forecasts": [_forecast_entry(ahead) for ahead in forecasts],
        "findings": fit.findings,
        "checked": fit.checked,
        "notes": result.notes,
        "diagnostics": fit.diagnostics,
        "jumps": [
            {"time": when(i + 1), "size": float(size)}
            for i, size in zip(fit.jump_steps, fit.jump_sizes, strict=True)
        ],
        "variance_jumps": [{"time": when(i + 1)} for i in fit.variance_jump_steps],
        "data": {
            "price": origin(result.price),
            "variance": result.variance and origin(result.variance),
            "dt": steps.dt,
            "dt_basis": steps.basis,
            "rows": len(times),
            "first": when(0),
            "last": when(-1),
            "ordinary_steps": result.usable_steps,
            "years": result.years,
            "breaks": steps.breaks,
            "gaps": [{"from": when(i), "to": when(i + 1)} for i in steps.gaps],
            "skipped": [{"from": when(i), "to": when(i + 1)} for i in result.skipped_steps],
            "dropped": [
                {"source": rows.source, "reason": rows.reason, "count": len(rows.rows)}
                for rows in result.dropped
            ],
        },
        "version": __version__,
    }
    return json.dumps(document, indent=2, allow_nan=False)


def _comparison(test: NoJumps | None) -> dict[str, Any] | None:
    return None if test is None else test._asdict() | {"rejected": bool(test.rejected)}


def _forecast_entry(ahead: "Forecast") -> dict[str, Any]:
    return {
        "steps": ahead.steps,
        "years": ahead.years,
        "mean": ahead.mean,
        "mean_return": ahead.mean_return,
        "volatility": ahead.volatility,
        "quantile": {str(p): ahead.quantile(p) for p in LEVELS},
        "shortfall": {str(p): ahead.shortfall(p) for p in LEVELS},
    }
