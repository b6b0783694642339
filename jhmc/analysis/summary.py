"""A run's measures as tidy rows, computed one sample at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from jhmc.analysis import flags
from jhmc.analysis.entries import Entry, Measurer, difference
from jhmc.analysis.errors import ALPHA
from jhmc.analysis.flags import Flag
from jhmc.analysis.given import Given
from jhmc.analysis.measures import MEASURES, PAPER, check_null, measure_names
from jhmc.analysis.precision import target_of
from jhmc.analysis.question import Question
from jhmc.analysis.run import Run
from jhmc.analysis.sample import Failures, Sample
from jhmc.analysis.selection import Where
from jhmc.config.study import Value
from jhmc.errors import InputError, unknown


@dataclass(frozen=True)
class Row:
    """One entry of a table: a measure of one output, in one sample.

    Attributes:
        run: The name of the run.
        keys: The values of the swept keys, of `method` and of `T`.
        parameter: The output, or several with commas between them.
        measure: The name of the measure.
        value: Its value, which is NaN where no path is usable.
        mcse: Its Monte Carlo standard error.
        n: How many paths the value is from.
        done: How many paths are stored, failed ones included.
        planned: How many the finished run has.
        flags: What a reader must know of it. Each has a `code` and a `note`.
        failures: How many eligible paths failed, by their status and the estimator's message.
        source: Equal for rows whose method has the very same paths, as in cells that differ only
            in another method's key.
        label: The output's own symbol, as LaTeX.
        versus: The method whose value was subtracted from this one's.
        paired: Whether those two methods see the same paths.
        excluded: How many of the stored paths `given` left out.
        gain: How many plain paths one path is worth, with its control variates. Without, it is 1.
        alpha: The level, for a measure of a test.
        warnings: For the measure `warned`, how many paths gave each text.
    """

    run: str
    keys: dict[str, Value]
    parameter: str
    measure: str
    value: float
    mcse: float
    n: int
    done: int
    planned: int
    flags: tuple[Flag, ...]
    failures: Failures
    source: tuple[object, ...]
    label: str | None = None
    versus: str | None = None
    paired: bool = False
    excluded: int = 0
    gain: float = 1.0
    alpha: float | None = None
    warnings: dict[str, int] = field(default_factory=dict)

    @property
    def eligible(self) -> int:
        """How many of the stored paths `given` does not leave out."""
        return self.done - self.excluded

    @property
    def dominated(self) -> bool:
        """Whether a few paths decide it."""
        return flags.DOMINATED in self.flags

    @property
    def codes(self) -> list[str]:
        """Its flags, and what its counts show, as CSV and JSON name them."""
        codes = [flag.code for flag in self.flags]
        if self.done < self.planned:
            codes.append("partial")
        if self.n < self.eligible:
            codes += ["survivors", *sorted({status.name.lower() for status, _ in self.failures})]
        return codes


def default_measures(run: Run) -> list[str]:
    """What `simulate` prints: the config's, or else the paper's and what its outputs need."""
    setting = run.cells[0].setting
    if setting.measures:
        return list(setting.measures)
    samples = list(run.samples(run.cells[0].values))
    estimated = [(s, name) for s in samples for name in s.outputs if name not in s.tests]
    names = list(PAPER)
    if not all(s.about.recomputed or np.all(s.truth(name)) for s, name in estimated):
        names += ["mean", "sd"]
    if any(s.method.every for s in samples):  # whether the intervals hold is the first question
        names += ["sd", "coverage"]
    if any(s.tests for s in samples):
        names.append("rejection_rate")
    return measure_names([*names, *(setting.precision or ())])


def summarise(
    run: Run,
    measures: str | Iterable[str] = PAPER,
    where: Where = (),
    versus: str | None = None,
    *,
    controls: bool = True,
    alpha: float = ALPHA,
    null: Where | None = None,
    given: Given = None,
    samples: Iterable[Sample] | None = None,
) -> list[Row]:
    """With `versus`, each other method's measure less that one's, over the paths both have.

    A caller that holds the run's `samples` already may pass them in place of `where`.
    """
    names, question = measure_names(measures), Question.of(run, controls, alpha, null, given)
    check_null(names, has_null=question.null is not None)
    samples = run.samples(where) if samples is None else samples
    if versus is None:
        return [row for sample in samples for row in _rows(sample, names, question)]
    if versus not in (methods := run.manifest.jobs[0]):
        raise InputError(f"--versus: {unknown('method', versus, methods)}")
    if len(methods) == 1:
        raise InputError(f"--versus needs another method to compare, and {run.name} has only one")
    others = (sample for sample in samples if sample.name != versus)
    return [row for s in others for row in _differences(s, s.of_method(versus), names, question)]


def _rows(sample: Sample, names: list[str], question: Question) -> Iterator[Row]:
    without_grid = _without_grid(sample, names, question)
    measurer = Measurer(sample, question)
    blank = _blank_row(measurer)
    # A target is for the entry as the run judged it.
    as_judged = not question.given and question.alpha == ALPHA
    targets = sample.cell.setting.precision if as_judged else None
    for outputs, own in measurer.applicable(names):
        for name in own:
            entry = measurer.entry(outputs, name)
            marks = list(measurer.flags(outputs, name, entry))
            if (twin := without_grid.get((outputs, name))) and flags.moved(entry[:2], twin[:2]):
                marks.append(flags.GRID)
            if (target := target_of(targets, name, outputs)) and not entry.mcse <= target:
                marks.append(flags.IMPRECISE)
            yield replace(
                _with_entry(blank, entry, [*marks, *blank.flags]),
                parameter=outputs,
                measure=name,
                label=sample.about.labels.get(outputs),
                alpha=question.alpha if MEASURES[name].of_test else None,
                warnings=sample.warnings(measurer.meets) if name == "warned" else {},
            )


def _without_grid(
    sample: Sample, names: list[str], question: Question
) -> dict[tuple[str, str], Entry]:
    """The entries of the same estimator in continuous time. They are all that is kept of it."""
    if (twin := sample.without_grid()) is None:
        return {}
    measurer = Measurer(twin, question)
    # The null's sample is on the grid, and a time says nothing of the grid.
    comparable = [name for name in names if name not in ("size_adjusted_power", "seconds")]
    return {
        (outputs, name): measurer.entry(outputs, name)
        for outputs, own in measurer.applicable(comparable)
        for name in own
    }


def _blank_row(measurer: Measurer) -> Row:
    """What all the rows of a sample have in common."""
    sample = measurer.sample
    excluded = int(np.count_nonzero(~measurer.eligible))
    return Row(
        run=sample.run_name,
        keys=sample.keys,
        parameter="",
        measure="",
        value=np.nan,
        mcse=np.nan,
        n=0,
        done=sample.done,
        planned=sample.planned,
        flags=tuple(flags.sample_flags(sample)),
        failures=sample.failures_among(measurer.eligible) if excluded else sample.failures,
        source=(sample.job, sample.name, sample.T, sample.planned, *measurer.other_sources),
        excluded=excluded,
    )


def _with_entry(row: Row, entry: Entry, marks: list[Flag]) -> Row:
    if entry.gain > 1:
        marks = [flags.CONTROLS, *marks]
    marks_once = tuple(dict.fromkeys(marks))
    return replace(
        row, value=entry.value, mcse=entry.mcse, n=entry.n, gain=entry.gain, flags=marks_once
    )


def _differences(
    sample: Sample, base: Sample, names: list[str], question: Question
) -> Iterator[Row]:
    sample, base = sample.shared_with(base), base.shared_with(sample)
    # Each by itself, for its flags. These copies let go of what they read.
    own_rows = list(_rows(replace(sample), names, question))
    base_rows = {(r.parameter, r.measure): r for r in _rows(replace(base), names, question)}
    a, b = Measurer(sample, question, base), Measurer(base, question, sample)
    blank, base_blank = _blank_row(a), _blank_row(b)
    for row in own_rows:
        if (other := base_rows.get((row.parameter, row.measure))) is None:
            continue
        of_a_term = (flags.CONTROLS, flags.IMPRECISE)
        marks = [flag for flag in (*row.flags, *other.flags) if flag not in of_a_term]
        yield replace(
            _with_entry(row, difference(a, b, row.parameter, row.measure), marks),
            excluded=blank.excluded,
            failures=dict(Counter(blank.failures) + Counter(base_blank.failures)),
            warnings=dict(Counter(row.warnings) + Counter(other.warnings)),
            source=(*row.source, *other.source),
            versus=base.name,
            paired=sample.method.shares_paths_with(base.method),
        )
