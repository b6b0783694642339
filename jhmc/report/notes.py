"""The footnotes of a table or a figure: each is printed once, and marks what it bears on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from textwrap import shorten
from typing import NamedTuple

from jhmc.analysis.flags import CONTROLS
from jhmc.analysis.question import Question
from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.model.status import Status
from jhmc.report.captions import critical_values, stated_conditions
from jhmc.report.names import Names, place_of
from jhmc.text import printable
from jhmc.typeset.words import Symbol, Text, joined, listed

_LETTERS = [
    Symbol(above, rf"\mathrm{{{letter}}}")
    for above, letter in zip("ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖ", "abcdefghijklmnop", strict=True)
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
_MOST_GAIN = 1e10


class _Note(NamedTuple):
    text: Text
    rows: list[Row]  # that it bears on
    mark: str = ""


class Notes:
    """A note that bears on every row needs no mark.

    One that bears on all the rows of some labels marks those, if their key is among `carriers`.
    Any other marks each entry, as a flag with a sign of its own always does.
    """

    def __init__(
        self, rows: Sequence[Row], names: Names, carriers: Iterable[str], question: Question
    ) -> None:
        self._marks: dict[object, list[Symbol]] = {}  # by a row's id, or by (key, value)
        letters = chain(_LETTERS, (Symbol(f"[{n}]", f"[{n}]") for n in count(1)))
        carriers = list(carriers)
        notes = [*_flags(rows), *_unpaired(rows), *_warnings(rows)]
        notes += [*_conditions(rows, names, question), *_missing_paths(rows, names)]
        self.lines = list(critical_values(question, rows, names))
        self.lines += [note.text for note in notes if len(note.rows) == len(rows) and not note.mark]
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
        flagged = [row for row in rows if flag in row.flags]
        gains = _gains(flagged) if flag == CONTROLS else ""
        yield _Note(flag.note + gains, flagged, flag.mark)


def _gains(rows: list[Row]) -> str:
    """Those that are beyond belief come from an estimate that is itself a control."""
    gains = [float(f"{row.gain:.2g}") for row in rows if row.gain < _MOST_GAIN]
    if len(gains) < len(rows):
        return ""
    ends = " to ".join(f"{gain:,.10g}" for gain in sorted({min(gains), max(gains)}))
    return f" One path is worth {ends} plain ones."


def _unpaired(rows: Sequence[Row]) -> Iterator[_Note]:
    if apart := [row for row in rows if row.versus and not row.paired]:
        why = "The two methods see different paths, since their schemes or steps differ."
        yield _Note(why, apart)


def _warnings(rows: Sequence[Row]) -> Iterator[_Note]:
    """Methods share a note if they gave the same warnings."""
    texts: dict[Value, Counter[str]] = {}
    warned = [row for row in rows if row.warnings]
    for row in warned:
        texts.setdefault(row.keys["method"], Counter()).update(row.warnings)
    groups: dict[str, list[Row]] = {}
    for row in warned:
        commonest = (text for text, _ in texts[row.keys["method"]].most_common())
        groups.setdefault(_quoted(commonest), []).append(row)
    for quoted, own in groups.items():
        yield _Note(f"The estimator warned ({quoted}).", own)


def _conditions(rows: Sequence[Row], names: Names, question: Question) -> Iterator[_Note]:
    if question.given:
        counts = _counts([(row, row.eligible, row.done) for row in rows], _keys(names), names)
        only = "Only the paths with ", stated_conditions(question.given), " count: "
        yield _Note((only, counts, "."), list(rows))


def _keys(names: Names) -> list[str]:
    """Those that tell samples apart."""
    return [key for key in names.varying if key not in ("parameter", "measure")]


def _missing_paths(rows: Sequence[Row], names: Names) -> Iterator[_Note]:
    keys = _keys(names)
    for failed in _by_cause([row for row in rows if row.n < row.eligible and row.failures]):
        counts = _counts([(row, _survivors(row), row.eligible) for row in failed], keys, names)
        why = f"Some paths failed: they {_reasons(failed)}. Only the survivors count: "
        yield _Note((why, counts, "."), failed)
    if short := [row for row in rows if row.n < _survivors(row)]:
        by_output = [*({"parameter"} & {*names.varying}), *keys]
        counts = _counts([(row, row.n, row.eligible) for row in short], by_output, names)
        why = "Some values were withheld. Only the paths that gave one count: "
        yield _Note((why, counts, "."), short)
    if partial := [row for row in rows if row.done < row.planned]:
        counts = _counts([(row, row.done, row.planned) for row in partial], keys, names)
        yield _Note(("Partial run. The paths that are stored: ", counts, "."), partial)


def _survivors(row: Row) -> int:
    """In a pair, a path that failed under both methods is counted twice among the failures."""
    return max(row.eligible - sum(row.failures.values()), row.n)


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
            messages.setdefault(status, {})[message] = None
    quoted = {status: _quoted(own) for status, own in messages.items()}
    return " or ".join(
        f"{_REASONS[status]} ({text})" if text else _REASONS[status]
        for status, text in quoted.items()
    )


def _quoted(messages: Iterable[str]) -> str:
    """The first few of an estimator's own messages."""
    texts = [
        shorten(printable(text), _LONGEST_MESSAGE, placeholder="...") for text in messages if text
    ]
    if len(texts) > _MOST_MESSAGES:
        texts[_MOST_MESSAGES:] = ["and others"]
    return "; ".join(texts)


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
