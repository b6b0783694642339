"""A run's measures as tidy rows, computed one sample at a time."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jhmc.analysis.measures import MEASURES, Errors, Figure
from jhmc.analysis.run import Run, Sample, Where
from jhmc.config.study import Value
from jhmc.errors import InputError, unknown
from jhmc.runner.draw import Status

PAPER = ("relative_error", "median_abs_relative_error")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    run: str
    keys: dict[str, Value]  # the swept keys, `method` and `T`
    parameter: str
    measure: str
    value: float  # NaN where no path is usable
    mcse: float
    n: int  # the paths behind the value
    done: int  # the paths stored, failed ones included
    planned: int
    dominated: bool  # a few paths decide the value, so its MCSE is not to be trusted
    failures: str  # why paths failed
    source: tuple[object, ...]  # equal in cells where a method has the very same paths


def measure_names(measures: str | Iterable[str]) -> list[str]:
    names = [n.strip() for n in (measures.split(",") if isinstance(measures, str) else measures)]
    if names == ["all"]:
        return list(MEASURES)
    for name in names:
        if name not in MEASURES:
            raise InputError(unknown("measure", name, MEASURES))
    if "covariance" in names:
        names.insert(names.index("covariance") + 1, "limit_covariance")
    return list(dict.fromkeys(names))


def summarise(run: Run, measures: str | Iterable[str] = PAPER, where: Where = ()) -> list[Row]:
    names = measure_names(measures)
    rows = [row for sample in run.samples(where) for row in sample_rows(sample, names)]
    report_gaps(run, where)
    return rows


def report_gaps(run: Run, where: Where = ()) -> None:
    """Name damaged chunks, and say so if the run is partial."""
    counts = {(s.job, s.planned): s.done for s in run.samples(where)}
    for stock in run.stocks.values():
        while stock.damaged:
            log.warning(f"{stock.damaged.pop()} is damaged, and is left out.")
    done, planned = sum(counts.values()), sum(planned for _, planned in counts)
    if done < planned:
        log.warning(f"{run.name} is partial: {done:,} of {planned:,} paths. Simulate it again.")


def failures(sample: Sample) -> str:
    counts = sample.counts.items()
    failed = (s for s, n in counts if n and s not in (Status.OK, Status.WITHHELD))
    return " ".join(status.name.lower() for status in failed)


def sample_rows(s: Sample, names: list[str]) -> Iterator[Row]:
    def row(label: str, name: str, figure: Figure, n: int, dominated: bool) -> Row:
        source = s.job, s.name, s.T, s.planned
        where = s.run.name, s.keys, label, name
        return Row(*where, *figure, n, s.done, s.planned, dominated, failures(s), source)

    moments, dominated = any(MEASURES[name].moment for name in names), set()
    for parameter in s.method.parameters:
        e = Errors(s, parameter)
        if moments and e.x.size and e.dominated:
            dominated.add(parameter)
        for name in names:
            if function := MEASURES[name].marginal:
                flag = MEASURES[name].moment and parameter in dominated
                if figure := function(e) if e.x.size else Figure(math.nan, math.nan):
                    yield row(parameter, name, figure, e.x.size, flag)
        del e
    for name in names:
        measure = MEASURES[name]
        for label, figure, n in measure.joint(s) if measure.joint else ():
            flag = measure.moment and not dominated.isdisjoint(label.split(","))
            yield row(label, name, figure, n, flag)
