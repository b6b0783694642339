"""The answer of `jhmc estimate`, as text for people and as JSON for programs."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jhmc import __version__
from jhmc.data.result import Result, fraction
from jhmc.data.series import Source, label
from jhmc.errors import InputError
from jhmc.estimators.likelihood.records import Estimate
from jhmc.text import wrap
from jhmc.typeset import terminal
from jhmc.typeset.tabular import Tabular

MAX_JUMPS = 10  # listed in the text; the JSON has them all
MAX_EXAMPLES = 3
SUFFIXES = {"config": (".yaml", ".yml"), "states": (".csv",), "plot": (".png", ".pdf", ".svg")}


def check_suffix(path: Path, output: str) -> None:
    """Of a file that is written beside the answer."""
    if path.suffix.lower() not in SUFFIXES[output]:
        raise InputError(
            f"{path}: the name of the {output} must end in {' or '.join(SUFFIXES[output])}"
        )


def as_text(result: Result) -> str:
    """At most 80 columns wide. `result.notes` are left to the caller."""
    meaning = (
        "Time is in years. mu is the drift between jumps, and mean_return includes them. "
        "intensity is the number of jumps a year; their mean and sd are of the log price."
    )
    if "intensity" in result.estimates:
        meaning += " Their law is taken as normal: under another, the intensity can be too low."
    if "kappa_variance_only" in result.names:
        meaning += " The variance_only rows do not use the price, so no risk premium biases them."
    findings = [wrap(finding, "- ") for finding in result.fit.findings]
    sections = [
        [wrap(text, f"{title:<10}") for title, text in _data(result)],
        [result.table()],
        [wrap(meaning)],
        [wrap(sentence) for sentence in result.outlook()],
        list(_jumps(result)),
        ["Findings", *findings] if findings else ["The checks of fit found nothing to report."],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _count(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"


def _some(examples: Sequence[str], total: int) -> str:
    return ", ".join(examples) + ", ..." * (total > len(examples))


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
        where = _some([str(row) for row in np.sort(dropped.rows)[:MAX_EXAMPLES]], total)
        place = dropped.row_word + "s" * (total > 1)
        yield (
            "Dropped",
            f"{_count(total, 'row')} of {dropped.source} {dropped.reason} ({place} {where})",
        )
    if steps.breaks:
        yield "Breaks", f"{_count(steps.breaks, 'step')} over nights and usual breaks, left out"
    spans = [f"{label(times[i])} to {label(times[i + 1])}" for i in steps.gaps[:MAX_EXAMPLES]]
    left_out = f"{_count(len(steps.gaps), 'step')} left out: {_some(spans, len(steps.gaps))}"
    yield "Gaps", left_out if spans else "none"


def _jumps(result: Result) -> Iterator[str]:
    fit, ends = result.fit, result.timeline.times[1:]
    total = len(fit.jump_steps)
    if total:
        largest = np.sort(np.argsort(-abs(fit.jump_sizes))[:MAX_JUMPS])
        which = f" The {MAX_JUMPS} largest:" if total > MAX_JUMPS else ""
        yield f"{_count(total, 'price jump')} found, with a probability over one half.{which}"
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
    else:
        yield "No single step is likely to hold a price jump."
    if total := len(fit.variance_jump_steps):
        dates = [label(time) for time in ends[fit.variance_jump_steps[:MAX_JUMPS]]]
        yield wrap(f"{_count(total, 'variance jump')} found: {_some(dates, total)}")


def as_json(result: Result) -> str:
    """Strict JSON. An infinite end is null, as is all of a withheld estimate but its `reason`."""
    fit, steps, times = result.fit, result.steps, result.timeline.times

    def when(row: int) -> str | float:
        return label(times[row]) if result.timeline.kind == "dates" else float(times[row])

    def entry(name: str) -> dict[str, Any]:
        if name in fit.estimates:
            numbers = fit.estimates[name]._asdict()
            return {key: x if math.isfinite(x) else None for key, x in numbers.items()} | {
                "reason": None
            }
        return {**dict.fromkeys(Estimate._fields), "reason": fit.withheld[name]}

    def origin(source: Source) -> dict[str, Any]:
        return {"file": source.file, "column": source.column, "unit": source.unit}

    now = result.current_variance
    document = {
        "estimates": {name: entry(name) for name in result.names},
        "log_likelihood": fit.log_likelihood,
        "no_jumps": fit.no_jumps and fit.no_jumps._asdict(),
        "current_variance": now
        and {"time": when(-1), "value": now.value, "low": now.low, "high": now.high},
        "expected_volatility": fit.expected_volatility,
        "findings": fit.findings,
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
            "dropped": [
                {"source": rows.source, "reason": rows.reason, "count": len(rows.rows)}
                for rows in result.dropped
            ],
        },
        "version": __version__,
    }
    return json.dumps(document, indent=2, allow_nan=False)
