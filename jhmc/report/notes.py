"""The footnotes of a table or a figure: each is printed once, and marks what it bears on."""

from collections.abc import Iterable, Iterator, Sequence
from string import ascii_lowercase
from textwrap import shorten
from typing import NamedTuple

from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.model.status import Status
from jhmc.report.names import Names, place_of
from jhmc.text import printable
from jhmc.typeset.words import Symbol, Text, joined, listed

_LETTERS = [
    Symbol(above, rf"\mathrm{{{letter}}}")
    for above, letter in zip("ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖ", ascii_lowercase, strict=False)
]
SIGNS = {"†": Symbol("†", r"\dagger"), "‡": Symbol("‡", r"\ddagger")}
_REASONS = {
    Status.NONPOSITIVE_Y: "reached Y ≤ 0",
    Status.NOT_FINITE: "gave a number that is not finite",
    Status.RAISED: "made the estimator raise an error",
    Status.NO_FIT: "could not be fitted",
}
_MOST_COUNTS = 8  # in a note; beyond that it gives ranges
_MOST_MESSAGES = 2  # of an estimator's own, for each reason
_LONGEST_MESSAGE = 90


class _Note(NamedTuple):
    text: Text
    rows: list[Row]  # that it bears on
    mark: str = ""


class Notes:
    """A note that bears on every row needs no mark.

    One that bears on all the rows of some labels marks those, if their key is among `carriers`.
    Any other marks each entry, as a flag with a sign of its own always does.
    """

    def __init__(self, rows: Sequence[Row], names: Names, carriers: Iterable[str]) -> None:
        self._marks: dict[object, list[Symbol]] = {}  # by a row's id, or by (key, value)
        letters, carriers = iter(_LETTERS), list(carriers)
        notes = [*_flags(rows), *_missing_paths(rows, names)]
        self.lines = [note.text for note in notes if len(note.rows) == len(rows) and not note.mark]
        for note in (note for note in notes if len(note.rows) < len(rows) or note.mark):
            mark = SIGNS.get(note.mark) or next(letters)
            labels = [] if note.mark else _labels(note.rows, rows, carriers)
            for bearer in labels or map(id, note.rows):
                self._marks.setdefault(bearer, []).append(mark)
            self.lines.append((raised([mark]), " ", note.text))

    def of_row(self, row: Row) -> Text:
        return raised(self._marks.get(id(row), []))

    def of_label(self, key: str, value: Value) -> Text:
        return raised(self._marks.get((key, value), []))


def raised(marks: Sequence[Symbol]) -> Text:
    if not marks:
        return ""
    above = "".join(mark.typeset for mark in marks)
    return Symbol("".join(mark.plain for mark in marks), f"{{}}^{{{above}}}")


def _labels(own: list[Row], rows: Sequence[Row], keys: list[str]) -> list[tuple[str, Value]]:
    """The values of one key that have all of `own` and no other row."""
    for key in keys:
        values = {place_of(row).get(key, "") for row in own}
        if sum(place_of(row).get(key, "") in values for row in rows) == len(own):
            return [(key, value) for value in values]
    return []


def _flags(rows: Sequence[Row]) -> Iterator[_Note]:
    flags = dict.fromkeys(flag for row in rows for flag in row.flags)
    for flag in sorted(flags, key=lambda flag: flag.mark or "\uffff"):
        yield _Note(flag.note, [row for row in rows if flag in row.flags], flag.mark)


def _missing_paths(rows: Sequence[Row], names: Names) -> Iterator[_Note]:
    keys = [key for key in names.varying if key not in ("parameter", "measure")]
    for failed in _by_cause([row for row in rows if row.n < row.done and row.failures]):
        counts = _counts([(row, _survivors(row), row.done) for row in failed], keys, names)
        why = f"Some paths failed: they {_reasons(failed)}. Only the survivors count: "
        yield _Note((why, counts, "."), failed)
    if short := [row for row in rows if row.n < _survivors(row)]:
        by_output = [*({"parameter"} & {*names.varying}), *keys]
        counts = _counts([(row, row.n, row.done) for row in short], by_output, names)
        why = "Some values were withheld. Only the paths that gave one count: "
        yield _Note((why, counts, "."), short)
    if partial := [row for row in rows if row.done < row.planned]:
        counts = _counts([(row, row.done, row.planned) for row in partial], keys, names)
        yield _Note(("Partial run. The paths that are stored: ", counts, "."), partial)


def _survivors(row: Row) -> int:
    """In a pair, a path that failed under both methods is counted twice among the failures."""
    return max(row.done - sum(row.failures.values()), row.n)


def _by_cause(rows: list[Row]) -> list[list[Row]]:
    """Methods share a note if their paths failed in the same ways."""
    causes: dict[Value, set[Status]] = {}
    for row in rows:
        causes.setdefault(row.keys["method"], set()).update(status for status, _ in row.failures)
    groups: dict[frozenset[Status], list[Row]] = {}
    for row in rows:
        groups.setdefault(frozenset(causes[row.keys["method"]]), []).append(row)
    return list(groups.values())


def _reasons(rows: list[Row]) -> str:
    messages: dict[Status, dict[str, None]] = {}
    for row in rows:
        for status, message in row.failures:
            messages.setdefault(status, {})[printable(message)] = None
    reasons = []
    for status, found in messages.items():
        texts = [shorten(text, _LONGEST_MESSAGE, placeholder="...") for text in found if text]
        quoted = "; ".join(texts[:_MOST_MESSAGES] + ["and others"] * (len(texts) > _MOST_MESSAGES))
        reasons.append(_REASONS[status] + f" ({quoted})" * bool(quoted))
    return " or ".join(reasons)


def _counts(counts: list[tuple[Row, int, int]], keys: list[str], names: Names) -> Text:
    """Such as "for euler, 212 of 400 (T = 2) and 0 of 400 (T = 20)".

    It uses as many of the keys as a footnote can hold, and gives ranges over the rest.
    """
    for kept in (keys, {"method", "parameter"}, {"method"}, ()):
        groups: dict[Text, dict[Text, list[tuple[int, int]]]] = {}
        for row, part, whole in counts:
            place = place_of(row)
            own = {key: place[key] for key in keys if key in kept and key in place}
            method = names.full("method", own.pop("method")) if "method" in own else ""
            groups.setdefault(method, {}).setdefault(names.phrase(own), []).append((part, whole))
        if sum(map(len, groups.values())) <= _MOST_COUNTS:
            break
    sentences = (
        (("for ", method, ", ") if method else "", listed(map(_share, own, own.values())))
        for method, own in groups.items()
    )
    return joined(sentences, "; ")


def _share(label: Text, counts: list[tuple[int, int]]) -> Text:
    ranges = (sorted({min(side), max(side)}) for side in zip(*counts, strict=True))
    text = " of ".join("–".join(f"{n:,}" for n in ends) for ends in ranges)
    return (text, " (", label, ")") if label else text
