"""Tidy rows as one table: which keys go down the side, which across the top, and what is where."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jhmc.analysis.measures import MEASURES
from jhmc.analysis.question import Question
from jhmc.analysis.run import Run
from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.errors import InputError, unknown
from jhmc.report.captions import ERRORS, design, less, measure_title, percent
from jhmc.report.names import ANY, Names, Values, heading, place_of
from jhmc.report.notes import Notes
from jhmc.report.rounding import Rounding
from jhmc.text import printable
from jhmc.typeset.latex import fits_page
from jhmc.typeset.maths import with_maths
from jhmc.typeset.numbers import Entry, times_ten
from jhmc.typeset.tabular import Labels, Tabular
from jhmc.typeset.terminal import fits_terminal
from jhmc.typeset.words import Symbol, Text, Verbatim, joined, listed, plain

_MOST_COLUMNS = 8  # more never fit a page
_POWERS = "Multiply an entry by the power of ten in its heading."
_MOST_TITLES = 4  # in a caption; with more measures, the notes have them


@dataclass(frozen=True)
class TableOptions:
    """What a user may choose. None leaves it to jhmc."""

    rows: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    caption: str | None = None
    raw_caption: bool = False
    label: str | None = None
    digits: int | None = None


class Pivot:
    def __init__(
        self,
        runs: list[Run],
        rows: list[Row],
        measures: list[str],
        layout: TableOptions,
        question: Question,
    ) -> None:
        self.runs, self.rows, self.layout, self.question = runs, rows, layout, question
        present = dict.fromkeys(row.measure for row in rows)  # which may have some unasked
        self.measures = [name for name in dict.fromkeys([*measures, *present]) if name in present]
        self.names = self._names()
        self._shared = _unaffected(rows, self.names)

    def tabular(self) -> Tabular:
        if self.layout.rows is not None or self.layout.columns is not None:
            return self._built(*self._chosen())
        for top in self._tops():
            if len({tuple(place_of(r).get(k) for k in top) for r in self.rows}) <= _MOST_COLUMNS:
                table = self._built(self._rest(top), top)
                if fits_page(table) and fits_terminal(table, below=True):
                    return table
        return self._built(self._rest(["measure"]), ["measure"])

    def _names(self) -> Names:
        names = Names(self.rows)
        names.values["measure"] = [*self.measures]
        return names

    def _tops(self) -> Iterator[list[str]]:
        """The keys that an author would put across the top, best first."""
        varying = self.names.varying
        # A sweep of one method's keys reads best with that method beside it.
        if "method" in varying and not any(self._shared.values()):
            yield ["method", "measure"] if "measure" in varying else ["method"]
        if "measure" not in varying:  # which would leave a single column
            for key in ("parameter", "T"):
                if key in varying and self._rest([key]):
                    yield [key]

    def _rest(self, taken: Sequence[str]) -> list[str]:
        """The other keys that vary: a method's own come after it."""
        order = {"run": 0, "parameter": 1, "T": 3, "method": 4, "measure": 6}
        keys = (key for key in self.names.varying if key not in taken)
        return sorted(keys, key=lambda key: order.get(key, 5 if key.startswith("methods.") else 2))

    def _chosen(self) -> tuple[list[str], list[str]]:
        side = [self._key("--rows", name) for name in self.layout.rows or ()]
        top = [self._key("--columns", name) for name in self.layout.columns or ()]
        named = side + top
        if twice := [key for key in named if named.count(key) > 1]:
            raise InputError(f"{twice[0]} is in --rows and --columns twice; name it once")
        if self.layout.columns is None:
            top = self._rest(named)
        else:
            side = self._rest(named) + side
        return side, top if top or "measure" in side else ["measure"]

    def _key(self, option: str, name: str) -> str:
        key = name if name in self.names.values else None
        for run in self.runs:
            key = key or run.key(name)
        if key is None:
            raise InputError(f"{option}: {unknown('key', name, self.names.values)}")
        return "T" if key == "horizons" else key

    def _built(self, side: list[str], top: list[str]) -> Tabular:
        names = self._names()  # anew, as it remembers which labels it has shortened
        side = side or [key for key in ("parameter", "T", "method") if key not in top][:1]
        carriers = sorted(side + top, key=lambda key: key != "method")
        notes = Notes(self.rows, names, carriers, self.question)
        placed = {(self._at(row, side), self._at(row, top)): row for row in self.rows}
        down = names.in_order({at for at, _ in placed}, side)
        across = names.in_order({at for _, at in placed}, top)
        # The columns of one measure and parameter are rounded alike, to be compared.
        levels = [i for i, key in enumerate(top) if key in ("measure", "parameter")]
        rounding = self._roundings(placed, levels)
        aligned = {key: _aligned(names, key) for key in side}

        def cell(at: Values, column: Values) -> Entry | Text:
            row = placed.get((at, column))
            return rounding[column].entry(row, notes.of_row(row)) if row else ""

        def headings(column: Values) -> Labels:
            pairs = list(zip(top, column, strict=True))
            texts = [names.stated(*pair, short=True) for pair in pairs] or ["Value"]
            level = max(levels, default=-1)
            texts[level] = texts[level], times_ten(rounding[column].power)
            return tuple(zip(texts, [notes.of_label(*pair) for pair in pairs] or [""], strict=True))

        def labels(at: Values) -> Labels:
            pairs = zip(side, at, strict=True)
            return tuple((aligned[key][value], notes.of_label(key, value)) for key, value in pairs)

        head, stub = [*map(headings, across)], tuple(map(names.stub, side))
        powers = [_POWERS] if any(own.power for own in rounding.values()) else []
        return Tabular(
            caption=self._caption(side + top),
            stub=stub,
            head=head,
            labels=[*map(labels, down)],
            cells=[[cell(at, column) for column in across] for at in down],
            notes=[*names.abbreviations(), *self._definitions(side + top), *powers, *notes.lines],
            label=self.layout.label or "",
        )

    def _at(self, row: Row, keys: list[str]) -> Values:
        """Beside its method, a key that does not affect it has the one value `any`."""
        place = place_of(row)
        shared = self._shared[id(row)] if "method" in keys else ()
        return tuple(ANY if key in shared else place.get(key, ANY) for key in keys)

    def _roundings(
        self, placed: dict[tuple[Values, Values], Row], levels: list[int]
    ) -> dict[Values, Rounding]:
        """By column. Those whose headings agree at these levels share one."""
        family = {column: tuple(column[i] for i in levels) for _, column in placed}
        rows: dict[Values, list[Row]] = {}
        for (_, column), row in placed.items():
            rows.setdefault(family[column], []).append(row)
        shared = {key: Rounding.of(own, self.layout.digits) for key, own in rows.items()}
        return {column: shared[key] for column, key in family.items()}

    def _caption(self, shown: list[str]) -> Text:
        if self.layout.caption is not None:
            own = self.layout.caption
            return Verbatim(printable(own), own) if self.layout.raw_caption else with_maths(own)
        titles = [measure_title(name, not i, self.rows) for i, name in enumerate(self.measures)]
        what = listed(titles) if len(titles) <= _MOST_TITLES else "Monte Carlo results"
        if "parameter" not in shown:
            output = self.names.full("parameter", self.rows[0].parameter)
            what = what, ", for " if len(titles) > 1 else " for ", output
        about = design(self.runs, self.rows, self.names)
        return what, less(self.rows), ". ", about, ". ", ERRORS

    def _definitions(self, shown: list[str]) -> Iterator[Text]:
        """What the caption leaves unsaid."""
        if len(self.measures) > _MOST_TITLES and "measure" in shown:
            own = (name for name in self.measures if heading(name) != MEASURES[name].title)
            yield (
                joined(((heading(n), ": ", measure_title(n, False, self.rows)) for n in own), "; "),
                ".",
            )
        if self.layout.caption is None:
            return
        if self.rows[0].versus:
            yield f"Each entry is a method's measure{less(self.rows)}."
        if any(row.alpha for row in self.rows):
            yield f"Tests are at the {percent(self.question.alpha)} level."


def _aligned(names: Names, key: str) -> dict[Value, Text]:
    """The labels of a key, with numbers indented so that their decimal points line up."""
    labels = {value: names.label(key, value) for value in (*names.values[key], ANY)}
    wholes = {
        value: match[1]
        for value, text in labels.items()
        if not isinstance(value, str) and (match := re.fullmatch(r"(-?\d+)(\.\d+)?", plain(text)))
    }
    signed = any(whole.startswith("-") for whole in wholes.values())
    digits = max((len(whole.lstrip("-")) for whole in wholes.values()), default=0)
    for value, whole in wholes.items():
        sign = "-" if signed and not whole.startswith("-") else ""
        pad = sign + "0" * (digits - len(whole.lstrip("-")))
        if pad:
            text = plain(labels[value])
            number = text.replace("-", "{-}")  # else set as a subtraction
            labels[value] = Symbol(" " * len(pad) + text, rf"\phantom{{{pad}}}{number}")
    return labels


def _unaffected(rows: list[Row], names: Names) -> dict[int, set[str]]:
    """By each row's id, the keys at every value of which its method has the very same paths."""
    alike: dict[object, list[Row]] = {}
    for row in rows:
        alike.setdefault((row.run, row.source, row.parameter, row.measure, row.flags), []).append(
            row
        )
    unaffected: dict[int, set[str]] = {}
    for group in alike.values():
        counts = {key: len({row.keys[key] for row in group}) for key in group[0].keys}
        keys = {k for k, count in counts.items() if count > 1 and count == len(names.values[k])}
        whole = len(group) == math.prod(counts.values())
        unaffected |= dict.fromkeys(map(id, group), keys if whole else set())
    return unaffected
