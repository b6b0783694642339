"""`table`: the measures of stored runs, in every format."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from jhmc.analysis.errors import ALPHA
from jhmc.analysis.given import Given
from jhmc.analysis.measures import MEASURES, PAPER, measure_names
from jhmc.analysis.question import Question
from jhmc.analysis.run import Run, Runs, open_runs, selected
from jhmc.analysis.selection import Where, conditions
from jhmc.analysis.summary import Row, summarise
from jhmc.errors import InputError, advice, unknown
from jhmc.report.pivot import Pivot, TableOptions
from jhmc.report.records import RECORDS, Record
from jhmc.text import printable
from jhmc.typeset.characters import beyond_pdflatex
from jhmc.typeset.latex import as_latex, as_tabular
from jhmc.typeset.markup import as_html, as_markdown
from jhmc.typeset.maths import unset_latex, with_maths
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.terminal import as_text

_PRINTED = {
    "text": as_text,
    "markdown": as_markdown,
    "html": as_html,
    "latex": as_latex,
    "tabular": as_tabular,
}
_MOST_DIGITS = 15

Several = str | Iterable[str]  # names, in a list or with commas between them

log = logging.getLogger(__name__)


class Printable(ABC):
    """Something that prints as a table, and comes in every format."""

    @abstractmethod
    def tabulars(self) -> list[Tabular]:
        """Lay it out, for the formats that are printed."""

    @abstractmethod
    def records(self) -> list[Record]:
        """Give the entries as tidy rows, which are not rounded.

        Returns:
            A dict for each entry, in a list that `pandas.DataFrame` takes.
        """

    def render(self, format: str = "text") -> str:
        """Write it out in one format.

        Args:
            format: "text", "markdown", "html", "latex", or "tabular", which is LaTeX with no float
                and no caption. "csv" and "json" are tidy and not rounded.

        Returns:
            The text of the table.

        Raises:
            InputError: The format is unknown.
        """
        if format in RECORDS:
            return RECORDS[format](self.records())
        if format not in _PRINTED:
            raise InputError(unknown("format", format, [*_PRINTED, *RECORDS]))
        text = "\n".join(map(_PRINTED[format], self.tabulars()))
        if format in ("latex", "tabular") and (foreign := beyond_pdflatex(text)):
            log.warning(
                f"pdflatex cannot set {' '.join(dict.fromkeys(foreign))} with its default fonts. "
                "Use a preamble or an engine that can, such as lualatex."
            )
        return text

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


@dataclass(frozen=True, repr=False)
class Table(Printable):
    """Measures of stored runs, as `jhmc.table` returns them.

    It prints as text, and a notebook shows it as HTML. `render` gives any other format, and
    `records` the numbers.

    Attributes:
        rows: A record for each entry. It has the `keys` of its sample, its `parameter` and its
            `measure`; its `value` and `mcse`; the number `n` of paths behind it; and its `flags`.
        measures: The names of the measures that were asked for.
        runs: The runs that it is of.
    """

    rows: list[Row]
    measures: list[str]
    runs: list[Run]
    layout: TableOptions
    question: Question

    def render(self, format: str = "text") -> str:
        caption = "" if self.layout.raw_caption else self.layout.caption or ""
        if format == "latex" and (typed := unset_latex(with_maths(caption))):
            remedy = advice("To have LaTeX read the whole caption, add --raw-caption.")
            log.warning(f"The caption will show {' and '.join(typed)} as typed. {remedy}")
        return super().render(format)

    def records(self) -> list[Record]:
        swept = {key: None for row in self.rows for key in row.keys if key not in ("method", "T")}
        return [
            {"run": row.run, **swept, **row.keys}
            | {key: getattr(row, key) for key in ("parameter", "measure", "value", "mcse", "n")}
            | {"done": row.done, "planned": row.planned, "flags": " ".join(row.codes)}
            for row in self.rows
        ]

    def tabulars(self) -> list[Tabular]:
        """Runs differ in their models, so each has its own unless `run` is a key of the layout."""
        layout = self.layout
        if len(self.runs) == 1 or "run" in (*(layout.rows or ()), *(layout.columns or ())):
            return [Pivot(self.runs, self.rows, self.measures, layout, self.question).tabular()]
        tabulars = []
        for i, run in enumerate(self.runs, 1):
            rows = [row for row in self.rows if row.run == run.name]
            own = replace(layout, label=layout.label and f"{layout.label}-{i}")
            tabular = Pivot([run], rows, self.measures, own, self.question).tabular()
            tabulars.append(replace(tabular, source=f"Run {printable(run.name)}."))
        return tabulars


def table(
    runs: Runs = None,
    measures: Several | None = None,
    where: Where = (),
    parameter: Several | None = None,
    *,
    versus: str | None = None,
    controls: bool = True,
    alpha: float = ALPHA,
    null: Where | None = None,
    given: Given = None,
    rows: Several | None = None,
    columns: Several | None = None,
    caption: str | None = None,
    raw_caption: bool = False,
    label: str | None = None,
    digits: int | None = None,
) -> Table:
    """Measure stored runs, and give each entry its Monte Carlo standard error (MCSE).

    Args:
        runs: A `Run`, a folder, or several of either. By default, all the runs under `results/`.
        measures: Names such as "bias,sd,rmse,coverage", or "all". By default, the paper's
            relative error and the median absolute one, and the rejection rate of any test.
        where: Keeps these values of `T`, `method` or a swept key, as in {"T": [30, 300]}. The
            last part of a swept key is enough.
        parameter: Keeps these outputs, such as "kappa".
        versus: A method. Each entry is then another method's measure less this one's, over the
            paths that both have.
        controls: False gives the plain averages of a run that has control variates.
        alpha: The level of the tests, for `rejection_rate` and `size_adjusted_power`.
        null: The cell of a sweep in which the hypothesis holds, as in {"jumps.intensity": 0}.
            `size_adjusted_power` takes its critical values from there.
        given: Keeps the paths that meet a condition such as "jump_count>0", or all of several.
        rows: The keys down the side, from the outermost. They are the swept keys, `method`, `T`,
            `parameter`, `measure` and `run`. Keys that are left out go to the other side.
        columns: The keys across the top, likewise.
        caption: Replaces the caption, which by default states the study. Text between dollar
            signs is set as mathematics, and the rest is escaped.
        raw_caption: Passes the caption to LaTeX as it is, so that it may hold any command.
        label: A LaTeX label for the table.
        digits: The decimals in every column. By default, those that the MCSEs warrant.

    Returns:
        A `Table`, which prints as text and renders as LaTeX, Markdown, HTML, CSV or JSON.

    Raises:
        InputError: A name is unknown, nothing matches, or no output has those measures.

    Example:
        >>> model = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7}
        >>> run = jhmc.simulate({"model": model, "horizons": [10, 40], "paths": 1000}, "study")
        >>> table = jhmc.table(run, "bias,coverage", parameter="kappa")
        >>> [(row["T"], row["measure"]) for row in table.records()]
        [(10.0, 'bias'), (10.0, 'coverage'), (40.0, 'bias'), (40.0, 'coverage')]
        >>> latex = table.render("latex")
    """
    if label is not None and not re.fullmatch(r"[A-Za-z0-9:._/+-]+", label):
        raise InputError("--label: use letters, digits and : . _ - only, as in tab:bias")
    if digits is not None and not (isinstance(digits, int) and 0 <= digits <= _MOST_DIGITS):
        raise InputError(f"--digits: give a whole number from 0 to {_MOST_DIGITS}")
    if raw_caption and caption is None:
        raise InputError("--raw-caption passes a caption on as LaTeX; give one with --caption")
    where = conditions(where)
    opened = list({run.name: run for run in selected(open_runs(runs), where)}.values())
    names = measure_names(_by_default(opened, null) if measures is None else measures)
    asked: dict[str, Any] = {"controls": controls, "alpha": alpha, "null": null, "given": given}
    entries = [row for run in opened for row in summarise(run, names, where, versus, **asked)]
    if not entries:
        hint = MEASURES[names[0]].remedy if names else "name a measure, such as bias"
        if versus:
            hint = f"with --versus, both {versus} and another method must have it"
        raise InputError(f"{', '.join(names)}: not defined for these methods and outputs; {hint}")
    if parameter is not None:
        kept = chosen_outputs(parameter, dict.fromkeys(row.parameter for row in entries))
        entries = [row for row in entries if row.parameter in kept]
    side, top = (None if keys is None else split(keys) for keys in (rows, columns))
    shown = {row.run for row in entries}
    return Table(
        entries,
        names,
        [run for run in opened if run.name in shown],
        TableOptions(side, top, caption, raw_caption, label, digits),
        Question.of(opened[0], **asked),
    )


def _by_default(runs: list[Run], null: Where | None) -> list[str]:
    names = list(PAPER)
    if null or any(s.tests for run in runs for s in run.samples(run.cells[0].values)):
        names.append("rejection_rate")
    return [*names, "size_adjusted_power"] if null else names


def split(names: Several) -> list[str]:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(names)


def chosen_outputs(parameter: Several, valid: Iterable[str]) -> list[str]:
    """A joint measure is of such as "theta,kappa", which then stands for itself."""
    valid = list(valid)
    chosen = [parameter] if isinstance(parameter, str) and parameter in valid else split(parameter)
    for name in chosen or [""]:
        if name not in valid:
            raise InputError(unknown("parameter", name, valid))
    return list(dict.fromkeys(chosen))
