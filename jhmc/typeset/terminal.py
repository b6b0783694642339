"""A table as plain text, within 80 columns."""

from collections.abc import Sequence

from rich.cells import cell_len, chop_cells

from jhmc.text import WIDTH, wrap
from jhmc.typeset.numbers import Entry
from jhmc.typeset.tabular import Tabular, widened
from jhmc.typeset.words import Text, plain

_GAP = "  "


def as_text(table: Tabular) -> str:
    """Errors stand beside their values, or below them if the table then fits in one part."""
    if fits_terminal(table, below=False):
        bodies = [_lines(table, below=False)]
    elif fits_terminal(table, below=True):
        bodies = [_lines(table, below=True)]
    else:
        parts = table.parts(lambda part: fits_terminal(part, below=False))
        bodies = [_lines(part, below=not fits_terminal(part, below=False)) for part in parts]
    title = [_wrapped(text) for text in (table.source, plain(table.caption)) if text]
    notes = [_wrapped(plain(note)) for note in table.notes]
    blocks = ["\n".join(map(_folded, lines)) for lines in (title, *bodies, notes) if lines]
    return "\n\n".join(blocks) + "\n"


def fits_terminal(table: Tabular, below: bool) -> bool:
    return all(cell_len(line) <= WIDTH for line in _lines(table, below))


def _wrapped(text: str) -> str:
    """No line ends inside "T = 300"."""
    return wrap(text.replace(" = ", "\0=\0")).replace("\0", " ")


def _folded(text: str) -> str:
    """The last resort, for a word or a row of labels that is wider than the screen."""
    return "\n".join(part for line in text.split("\n") for part in chop_cells(line, WIDTH))


def _lines(table: Tabular, below: bool) -> list[str]:
    header = table.header()
    columns = [_column(table.column(j), below) for j in range(len(table.head))]
    natural = [float(max(cell_len(line) for cell in c for line in cell)) for c in columns]
    widths = [int(width) for width in widened(natural, header, _size, len(_GAP))]
    margins = [max(map(_size, texts)) for texts in zip(table.stub, *table.labels, strict=True)]

    def line(labels: Sequence[Text], cells: list[str]) -> str:
        left = [plain(x) + " " * (n - _size(x)) for x, n in zip(labels, margins, strict=True)]
        return _GAP.join(left + cells).rstrip()

    blank, lines = [""] * len(margins), []
    for headings in header:
        last = headings is header[-1]
        rooms = [sum(widths[j] + len(_GAP) for j in span) - len(_GAP) for _, span in headings]
        texts = [_placed(plain(x), n, last) for (x, _), n in zip(headings, rooms, strict=True)]
        lines.append(line(table.stub if last else blank, texts))
        lines.append(line(["-" * n for n in margins] if last else blank, ["-" * n for n in rooms]))
    for labels, *cells in zip(table.shown_labels(), *columns, strict=True):
        for i, texts_of_line in enumerate(zip(*cells, strict=True)):
            texts = [_placed(x, n, True) for x, n in zip(texts_of_line, widths, strict=True)]
            if text := line(blank if i else labels, texts):
                lines.append(text)
    return lines


def _column(cells: list[Entry | Text], below: bool) -> list[list[str]]:
    """Each cell's lines, padded on the right so that decimal points line up. Marks hang."""
    entries = [cell if isinstance(cell, Entry) else Entry(plain(cell)) for cell in cells]
    errors = [f"({e.error})" if e.error else "" for e in entries]
    widest = max(
        len(error + e.padding) if error else 0 for e, error in zip(entries, errors, strict=True)
    )
    hang = max(int(below and widest > 0), *(_size(e.marks) for e in entries))
    lines = []
    for e, error in zip(entries, errors, strict=True):
        padding = " " * len(e.padding)
        marks = plain(e.marks) + " " * (hang - _size(e.marks)) + padding
        if below:
            lines.append([e.value + marks, error + " " * (hang - 1) + padding])
        elif error:
            lines.append([f"{e.value}{padding} {error:>{widest - len(padding)}}{marks}"])
        else:
            lines.append([e.value + marks + " " * (widest + 1 if widest else 0)])
    return lines


def _placed(text: str, width: int, right: bool) -> str:
    """Flush right, or else centred."""
    spare = width - cell_len(text)
    return " " * spare + text if right else " " * (spare // 2) + text + " " * (spare - spare // 2)


def _size(text: Text) -> int:
    return cell_len(plain(text))
