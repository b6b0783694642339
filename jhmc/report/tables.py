"""`table`: the measures of stored runs, in every format."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace

from jhmc.analysis.measures import MEASURES, PAPER, measure_names
from jhmc.analysis.run import Run, Runs, open_runs, selected
from jhmc.analysis.selection import Where, conditions
from jhmc.analysis.summary import Row, summarise
from jhmc.errors import InputError, unknown
from jhmc.report.pivot import Pivot, TableOptions
from jhmc.report.records import RECORDS, Record
from jhmc.text import printable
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
    def tabulars(self) -> list[Tabular]: ...

    @abstractmethod
    def records(self) -> list[Record]:
        """Tidy rows, as `pandas.DataFrame` takes them."""

    def render(self, format: str = "text") -> str:
        """As text, markdown, html, latex, tabular (LaTeX with no caption), csv or json."""
        if format in RECORDS:
            return RECORDS[format](self.records())
        if format not in _PRINTED:
            raise InputError(unknown("format", format, [*_PRINTED, *RECORDS]))
        return "\n".join(map(_PRINTED[format], self.tabulars()))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


@dataclass(frozen=True, repr=False)
class Table(Printable):
    """What `table` returns. `rows` has a `value` and an `mcse` for each entry."""

    rows: list[Row]
    measures: list[str]
    runs: list[Run]
    layout: TableOptions

    def render(self, format: str = "text") -> str:
        caption = "" if self.layout.raw_caption else self.layout.caption or ""
        if format == "latex" and (typed := unset_latex(with_maths(caption))):
            log.warning(
                f"The caption will show {' and '.join(typed)} as typed. To have LaTeX read the "
                "whole caption, add --raw-caption."
            )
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
            return [Pivot(self.runs, self.rows, self.measures, layout).tabular()]
        found = []
        for i, run in enumerate(self.runs, 1):
            rows = [row for row in self.rows if row.run == run.name]
            own = replace(layout, label=layout.label and f"{layout.label}-{i}")
            tabular = Pivot([run], rows, self.measures, own).tabular()
            found.append(replace(tabular, source=f"Run {printable(run.name)}."))
        return found


def table(
    runs: Runs = None,
    measures: Several = PAPER,
    where: Where = (),
    parameter: Several | None = None,
    *,
    versus: str | None = None,
    rows: Several | None = None,
    columns: Several | None = None,
    caption: str | None = None,
    raw_caption: bool = False,
    label: str | None = None,
    digits: int | None = None,
) -> Table:
    """Measures of stored runs, each with its Monte Carlo standard error (MCSE).

        t = jhmc.table("results/feller", "bias,coverage", {"T": [30, 300]}, "kappa")
        print(t)                       # a notebook shows it as HTML
        t.render("latex")              # or tabular, markdown, html, csv, json
        pandas.DataFrame(t.records())  # tidy, and not rounded

    runs: A `Run`, a folder or several. By default, all under results/.
    measures: Such as "bias,sd,rmse,coverage", or "all". By default, the paper's relative errors.
    where: Keeps these values of `T`, `method` or a swept key, whose last part is enough.
    parameter: Keeps these outputs, such as "kappa".
    versus: A method. Each other one's measure less its measure, with the paired MCSE.
    rows, columns: The keys down the side and across the top, from the outermost: swept keys,
        `method`, `T`, `parameter`, `measure` and `run`. Those left out go to the other side.
    caption, label: Your own, in place of one that states the model; and a name for LaTeX's \\ref.
    digits: Decimals in every column. By default, each has those that its MCSEs warrant.
    """
    if label is not None and not re.fullmatch(r"[A-Za-z0-9:._/+-]+", label):
        raise InputError("--label: use letters, digits and : . _ - only, as in tab:bias")
    if digits is not None and not (isinstance(digits, int) and 0 <= digits <= _MOST_DIGITS):
        raise InputError(f"--digits: give a whole number from 0 to {_MOST_DIGITS}")
    if raw_caption and caption is None:
        raise InputError("--raw-caption passes a caption on as LaTeX; give one with --caption")
    names, where = measure_names(measures), conditions(where)
    opened = list({run.name: run for run in selected(open_runs(runs), where)}.values())
    found = [row for run in opened for row in summarise(run, names, where, versus)]
    if not found:
        hint = MEASURES[names[0]].remedy if names else "name a measure, such as bias"
        if versus:
            hint = f"with --versus, both {versus} and another method must have it"
        raise InputError(f"{', '.join(names)}: not defined for these methods and outputs; {hint}")
    if parameter is not None:
        kept = chosen_outputs(parameter, dict.fromkeys(row.parameter for row in found))
        found = [row for row in found if row.parameter in kept]
    side, top = (None if keys is None else split(keys) for keys in (rows, columns))
    shown = {row.run for row in found}
    return Table(
        found,
        list(dict.fromkeys([*names, *(row.measure for row in found)])),
        [run for run in opened if run.name in shown],
        TableOptions(side, top, caption, raw_caption, label, digits),
    )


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
