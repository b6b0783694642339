"""A table as LaTeX that fits a plain `article`, with only amsmath, booktabs and longtable.

Those packages cannot scale a table, so its width is estimated here, in widths of a digit.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from jhmc.typeset.characters import split_off_maths
from jhmc.typeset.numbers import Entry
from jhmc.typeset.tabular import Tabular, widened
from jhmc.typeset.words import Symbol, Text, Verbatim, plain, spans

_NEEDS = r"% Needs \usepackage{amsmath, booktabs, longtable}"
_BLACKBOARD = r"\providecommand{\mathbb}{\mathbf}"  # for a document without amssymb
_DIGIT = 0.5  # em
_GAP = 1.6  # between columns, which is twice \tabcolsep
_WIDEST_GAP = 3  # where there is room
_LONG_WORD = r"\S{25,}"  # which may break anywhere
_PAGE = 48  # lines of \small text on a page
_UNBROKEN = 34  # lines: a longer group of rows may run over a page's end

_ESCAPES = str.maketrans(
    {
        **{c: f"\\{c}" for c in "&%$#_{}"},
        **{c: f"{{{c}}}" for c in "[]*"},  # else read as arguments of the \\ before them
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "␣": r"\textvisiblespace{}",
        "–": r"\textendash{}",
    }
)
# Computer Modern's, rounded up. Any other character counts as a capital.
_WIDTHS = {
    **dict.fromkeys("0123456789acegozvxyk$*/θλρ²₀†‡ᵃᵇᶜᵈᵉᶠᵍʰ", 1.05),
    **dict.fromkeys("0123456789", 1.0),
    **dict.fromkeys("bdhnpquκμσ", 1.2),
    **dict.fromkeys(".,:;'!il[]|", 0.56),
    **dict.fromkeys(" fjrst()I-_", 0.8),
    **dict.fromkeys("mMW%", 2.1),
}


class _Style(NamedTuple):
    size: str
    room: float  # the line's width, in whichever of 10, 11 and 12 pt has the least
    leading: float  # the height of a line, against that of \small
    below: bool  # errors go under their values
    gap: float = _GAP


_STYLES = [
    _Style(size, room, leading, below)
    for below in (False, True)
    for size, room, leading in ((r"\small", 71, 1), (r"\footnotesize", 77.5, 0.9))
]


def as_latex(table: Tabular) -> str:
    """A float, or a longtable if it is longer than a page. All its parts have one number."""
    style, parts = _fitted(table)
    caption = rf"\caption{{{_escaped(table.caption)}}}"
    if table.label:
        caption += rf"\label{{{table.label}}}"
    notes = [rf"\noindent {_escaped(note)}\par" for note in table.notes]
    if _height(table, parts, style) <= _PAGE:
        lines = [r"\begin{table}[htbp]", r"\centering\setlength{\belowcaptionskip}{6pt}", caption]
        lines += [_set_up(style), "\n\\par\\medskip\n".join(_tabular(p, style) for p in parts)]
        if notes:
            lines += [r"\par\smallskip", *_parbox(r"\linewidth", notes)]
        lines.append(r"\end{table}")
    else:
        # It does not float, so the floats before it are placed first, to keep them in order.
        lines = [r"\clearpage\begingroup", _set_up(style), r"\setlength{\LTcapwidth}{\linewidth}"]
        for i, part in enumerate(parts):
            if i:
                lines.append(r"\addtocounter{table}{-1}")
            own_notes = notes if part is parts[-1] else []
            lines += _longtable(part, style, "" if i else caption, own_notes)
        lines.append(r"\endgroup")
    return _file(table, lines)


def as_tabular(table: Tabular) -> str:
    """With no float or caption, for a document's own. The notes are its last row."""
    style, parts = _fitted(table)
    notes = [rf"\noindent {_escaped(note)}\par" for note in table.notes]
    bodies = [_tabular(part, style, notes if part is parts[-1] else []) for part in parts]
    return _file(table, [f"{{{_set_up(style)}%", "\n\\par\\medskip\\noindent\n".join(bodies) + "}"])


def fits_page(table: Tabular) -> bool:
    return _fits(table, _STYLES[-1])


def _file(table: Tabular, lines: list[str]) -> str:
    opening = [_NEEDS]
    if table.source:
        opening.append(f"% {plain(table.source)}")
    if any(r"\mathbb" in line for line in lines):
        opening.append(_BLACKBOARD)
    return "\n".join([*opening, *lines]) + "\n"


def _set_up(style: _Style) -> str:
    return rf"{style.size}\setlength{{\tabcolsep}}{{{style.gap * _DIGIT / 2:.2f}em}}"


def _parbox(width: str, notes: list[str]) -> list[str]:
    return [rf"\parbox[t]{{{width}}}{{\footnotesize\raggedright", *notes, "}"]


def _tabular(table: Tabular, style: _Style, notes: list[str] | None = None) -> str:
    lines = [rf"\begin{{tabular}}{{{_columns(table, style)}}}", *_header(table)]
    lines += [*_body(table, style, breaks=False), r"\bottomrule"]
    if notes:
        width = f"{max(0.9 * _DIGIT * _width(table, style.below), 16):.1f}em"
        lines += _across(table, "l", _parbox(width, notes))
    return "\n".join([*lines, r"\end{tabular}"])


def _longtable(table: Tabular, style: _Style, caption: str, notes: list[str]) -> list[str]:
    continued, header = r"\caption[]{(continued)}", _header(table)
    return [
        rf"\begin{{longtable}}{{{_columns(table, style)}}}",
        *(rf"{caption or continued} \\", *header, r"\endfirsthead"),
        *(rf"{continued} \\", *header, r"\endhead"),
        *(r"\bottomrule", r"\endfoot", r"\bottomrule"),
        *(_across(table, "c", _parbox(r"\linewidth", notes)) if notes else ()),
        r"\endlastfoot",
        *_body(table, style, breaks=True),
        r"\end{longtable}",
    ]


def _across(table: Tabular, side: str, lines: list[str]) -> list[str]:
    """A row that takes no part in the columns' widths."""
    count = len(table.stub) + len(table.head)
    start = rf"\addlinespace\multicolumn{{{count}}}{{@{{}}{side}@{{}}}}{{\makebox[0pt][{side}]{{%"
    return [start, *lines[:-1], lines[-1] + r"}} \\"]


def _columns(table: Tabular, style: _Style) -> str:
    """Flush right with one precision, which aligns decimal points, and with room for what hangs."""
    hangs = (_hang(table.column(j)) for j in range(len(table.head)))
    data = (
        rf"r@{{\hspace{{{(hang + style.gap) * _DIGIT:.2f}em}}}}" if hang else "r" for hang in hangs
    )
    return "l" * len(table.stub) + "".join(data)


def _header(table: Tabular) -> list[str]:
    header, lines, first = table.header(), [r"\toprule"], len(table.stub) + 1
    for headings in header:
        last = headings is header[-1]
        stub = [_escaped(text) if last else "" for text in table.stub]
        cells = [rf"\multicolumn{{{len(span)}}}{{c}}{{{_escaped(x)}}}" for x, span in headings]
        rules = (rf"\cmidrule(lr){{{span[0] + first}-{span[-1] + first}}}" for _, span in headings)
        lines += [" & ".join(stub + cells) + r" \\", r"\midrule" if last else " ".join(rules)]
    return lines


def _body(table: Tabular, style: _Style, breaks: bool) -> list[str]:
    columns = [_column(table.column(j), style.below) for j in range(len(table.head))]
    repeats, depth = table.repeats(), _depth_of_breaks(table, style)
    grouped, blank, lines = any(repeats), [""] * len(table.stub), []
    for i, (labels, *cells) in enumerate(zip(table.shown_labels(), *columns, strict=True)):
        if i and grouped and repeats[i] < len(labels) - 1:
            lines.append(r"\addlinespace[0.25em]" if repeats[i] else r"\addlinespace")
        first, *others = zip(*cells, strict=True)
        own = [[*map(_escaped, labels), *first], *([*blank, *row] for row in others if any(row))]
        goes_on = i + 1 < len(repeats) and repeats[i + 1] > depth
        for row in own:
            held = breaks and (goes_on or row is not own[-1])
            lines.append(" & ".join(row) + (r" \\*" if held else r" \\"))
    return lines


def _depth_of_breaks(table: Tabular, style: _Style) -> int:
    """A page ends only where one of the labels up to this one changes."""
    repeats = table.repeats()
    for depth in range(len(table.stub)):
        starts = [i for i, count in enumerate(repeats) if count <= depth] + [len(repeats)]
        if max(b - a for a, b in pairwise(starts)) * (1 + style.below) <= _UNBROKEN:
            return depth
    return len(table.stub)


def _column(cells: list[Entry | Text], below: bool) -> list[list[str]]:
    """Each cell's lines."""
    errors = (cell.error + cell.padding for cell in cells if isinstance(cell, Entry) and cell.error)
    longest = max(errors, key=len, default="")
    return [
        _entry(cell, longest, below)
        if isinstance(cell, Entry)
        else [_escaped(cell), ""][: 1 + below]
        for cell in cells
    ]


def _entry(cell: Entry, longest_error: str, below: bool) -> list[str]:
    """Blanks on the right of a number line it up with the others of its column."""
    value, error = _number(cell.value), _number(cell.error)
    marks = rf"\rlap{{{_escaped(cell.marks)}}}" if cell.marks else ""
    padding = _blank(cell.padding)
    if below:
        under = rf"$({error}$\rlap{{)}}{padding}" if error else ""
        return [f"${value}${marks}{padding}", under]
    if error:
        spare = len(longest_error) - len(cell.error + cell.padding)
        gap = _blank(cell.padding) + r"\ " + _blank(_number(longest_error[:spare]))
        return [f"${value}{gap}({error})${marks}{padding}"]
    room = rf"\phantom{{$\ ({_number(longest_error)})$}}" if longest_error else ""
    return [f"${value}${marks}{padding}{room}"]


def _blank(text: str) -> str:
    return rf"\phantom{{{text}}}" if text else ""


def _number(text: str) -> str:
    text = re.sub(r"e(-?\d+)$", r"{\\times}10^{\1}", text)
    return text.replace("<", "{<}").replace("∞", r"\infty").replace("–", r"\text{--}")


def _escaped(text: Text) -> str:
    parts = []
    for span in spans(text):
        if isinstance(span, Verbatim):
            parts.append(span.typeset)
        elif isinstance(span, Symbol) and span.math:
            parts.append(f"${span.typeset}$")
        else:
            words = span.typeset if isinstance(span, Symbol) else span
            parts += (f"${maths}$" if maths else _words(x) for x, maths in split_off_maths(words))
    return "".join(parts)


def _words(words: str) -> str:
    words = re.sub(_LONG_WORD, lambda word: "\0".join(word[0]), words)
    words = re.sub(r"-(?=-)", "-{}", words.translate(_ESCAPES))
    return words.replace("\0", r"\allowbreak{}")


def _fitted(table: Tabular) -> tuple[_Style, list[Tabular]]:
    """The first style that holds it whole, or else the last, with the parts that it needs."""
    style = next((style for style in _STYLES if _fits(table, style)), _STYLES[-1])
    parts = [table] if _fits(table, style) else list(table.parts(lambda part: _fits(part, style)))
    spare = min((style.room - _width(p, style.below)) / (len(p.stub) + len(p.head)) for p in parts)
    return style._replace(gap=min(_GAP + max(spare, 0), _WIDEST_GAP)), parts


def _fits(table: Tabular, style: _Style) -> bool:
    return _width(table, style.below) <= style.room


def _height(table: Tabular, parts: list[Tabular], style: _Style) -> float:
    """In lines, with the caption and the notes. A rule or a space is about a third of one."""
    words = 1.1 * (len(plain(table.caption)) // 65 + 2)
    words += 0.9 * sum(len(plain(note)) // 78 + 1 for note in table.notes)
    lines = [line for part in parts for line in _tabular(part, style).splitlines()]
    return words + sum(style.leading if line.endswith(r"\\") else 0.35 for line in lines)


def _width(table: Tabular, below: bool) -> float:
    natural = [_column_width(table.column(j), below) for j in range(len(table.head))]
    labels = [max(map(_size, {*texts})) for texts in zip(table.stub, *table.labels, strict=True)]
    return sum(width + _GAP for width in labels + widened(natural, table.header(), _size, _GAP))


def _column_width(cells: list[Entry | Text], below: bool) -> float:
    def number(text: str) -> float:
        return _size(text) + 0.8 * text.count("-") + 2.5 * text.count("e")  # a minus, and ×10

    entries = [cell for cell in cells if isinstance(cell, Entry)]
    value = max((number(e.value) + len(e.padding) for e in entries), default=0)
    error = max((number(f"({e.error}") + len(e.padding) for e in entries if e.error), default=0)
    numbers = max(value, error) if below else value + (error + _size(" )") if error else 0)
    hang = _hang(cells)
    words = (_size(cell) for cell in cells if not isinstance(cell, Entry))
    return max([numbers, *words]) + (hang + _GAP / 2 if hang else 0)


def _hang(cells: list[Entry | Text]) -> float:
    """The room for marks, beyond what the gap between columns can spare."""
    marks = max((len(plain(cell.marks)) for cell in cells if isinstance(cell, Entry)), default=0)
    return 0.9 * max(marks - 1, 0)


def _size(text: Text) -> float:
    size = 0.0
    for span in spans(text):
        if isinstance(span, Symbol):  # a command sets about one character, and braces none
            visible = re.sub(r"\\(phantom|mathrm|text)\b", "", span.typeset).replace("-", "+")
            span = re.sub(r"[{}_^]", "", re.sub(r"\\[A-Za-z]+", "n", visible))
        size += sum(_WIDTHS.get(c, 1.6) for c in span)
    return size
