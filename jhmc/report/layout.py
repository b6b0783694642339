"""A laid-out table as text, Markdown or LaTeX. Whatever a user named stays text in each."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rich.cells import cell_len

from jhmc.text import WIDTH, decimals, printable, wrap

GREEK = {"theta": "θ", "kappa": "κ", "mu": "μ", "sigma": "σ", "rho": "ρ"}

_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{letter: f"$\\{name}$" for name, letter in GREEK.items()},
    **{c: f"{{{c}}}" for c in "[]*"},  # else read as arguments of the \\ before them
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
    "–": "--",
    "≤": r"$\le$",
    "†": r"\dag{}",
}


class Typeset(NamedTuple):
    """Our own text, with a form of its own for LaTeX. A plain `str` is always escaped."""

    plain: str
    latex: str


Text = str | Typeset


@dataclass(frozen=True)
class Block:
    title: list[Text]  # sentences
    header: list[Text]
    rows: list[list[Text]]
    labels: int  # the first columns, which say what a row is
    notes: list[str] = field(default_factory=list)


def with_mcse(value: float, mcse: float, dagger: bool = False) -> Text:
    """Such as 0.2803 (0.0081)."""
    if not math.isfinite(value):
        return "–"
    power = ""
    if not (mcse > 0 and math.isfinite(mcse)):
        text = f"{value:.4g}"
    else:
        place = -decimals(mcse)
        if not -8 <= place <= 4:
            exponent = math.floor(math.log10(max(abs(value), mcse)))
            value, mcse, place = value / 10.0**exponent, mcse / 10.0**exponent, place - exponent
            power = f"e{exponent}"
        shown = [f"{round(x, -place) + 0.0:.{max(-place, 0)}f}" for x in (value, mcse)]
        text = f"{shown[0]} ({shown[1]}){power}"
    latex = re.sub(r"e\+?(-?)0?(\d+)$", r"\\times10^{\1\2}", text).replace(" ", r"\ ")
    return Typeset(text + "†" * dagger, f"${latex}$" + r"\rlap{\dag}" * dagger)


def _pages(block: Block) -> list[Block]:
    """Columns that do not fit the width continue in another block, with the labels again."""
    grid = [[_plain(cell) for cell in row] for row in (block.header, *block.rows)]
    widths = [max(map(cell_len, column)) + 2 for column in zip(*grid, strict=True)]
    groups: list[list[int]] = [[]]
    for i in range(block.labels, len(widths)):
        taken = sum(widths[: block.labels]) + sum(widths[j] for j in groups[-1])
        if groups[-1] and taken + widths[i] - 2 > WIDTH:
            groups.append([])
        groups[-1].append(i)
    pages = []
    for group in groups:
        rows = (row for row in (block.header, *block.rows) if any(row[i] for i in group))
        header, *body = (row[: block.labels] + [row[i] for i in group] for row in rows)
        pages.append(replace(block, header=header, rows=body))
    return pages


def as_text(blocks: list[Block]) -> str:
    parts = []
    for block in blocks:
        title, notes = ("\n".join(wrap(_plain(t)) for t in ts) for ts in (block.title, block.notes))
        parts += [title, *("\n".join(_aligned(page)) for page in _pages(block)), notes]
    return "\n\n".join(filter(None, parts)) + "\n"


def _aligned(block: Block) -> Iterator[str]:
    columns = []
    for i, cells in enumerate(zip(block.header, *block.rows, strict=True)):
        texts = [_plain(cell) for cell in cells]
        if any(text.endswith("†") for text in texts):  # daggers hang, so that digits line up
            texts = [text if text.endswith("†") else f"{text} " for text in texts]
        width = max(map(cell_len, texts))
        pads = [" " * (width - cell_len(text)) for text in texts]
        sides = (texts, pads) if i < block.labels else (pads, texts)
        head, *body = map("".join, zip(*sides, strict=True))
        columns.append([head, "-" * width, *body])
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def as_markdown(blocks: list[Block]) -> str:
    def escaped(text: Text) -> str:
        return re.sub(r"([\\`*\[\]<>|$&~#]|(?<!\w)_|_(?!\w))", r"\\\1", _plain(text))

    def line(cells: list[Text]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    parts = []
    for b in blocks:
        rule = "|" + "---|" * b.labels + "--:|" * (len(b.header) - b.labels)
        title = " ".join([f"**{escaped(b.title[0])}**", *map(escaped, b.title[1:])])
        table = "\n".join([line(b.header), rule, *map(line, b.rows)])
        parts += [title, table, *map(escaped, b.notes)]
    return "\n\n".join(parts) + "\n"


def as_latex(blocks: list[Block]) -> str:
    def escaped(text: Text) -> str:
        if isinstance(text, Typeset):
            return text.latex
        return _plain(text).translate(str.maketrans(_LATEX))

    def line(cells: list[Text]) -> str:
        return "  " + " & ".join(map(escaped, cells)) + r" \\"

    lines = [r"% Needs \usepackage{amsmath, booktabs, longtable}"]
    for b in (page for block in blocks for page in _pages(block)):
        lines += [
            r"\begingroup\small\setlength{\tabcolsep}{4pt}",
            rf"\begin{{longtable}}{{{'l' * b.labels}{'r' * (len(b.header) - b.labels)}}}",
            rf"  \caption{{{' '.join(map(escaped, [*b.title, *b.notes]))}}} \\",
            *(r"  \toprule", line(b.header), r"  \midrule \endfirsthead"),
            *(r"  \toprule", line(b.header), r"  \midrule \endhead"),
            *map(line, b.rows),
            *(r"  \bottomrule", r"\end{longtable}", r"\endgroup", ""),
        ]
    return "\n".join(lines)


LAYOUTS = {"text": as_text, "markdown": as_markdown, "latex": as_latex}


def _plain(text: Text) -> str:
    return text.plain if isinstance(text, Typeset) else printable(text)
