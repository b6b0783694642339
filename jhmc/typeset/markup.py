"""A table as Markdown or HTML, neither of which has a page's width to keep to."""

import html
import re
from collections.abc import Iterable
from dataclasses import replace

from jhmc.typeset.numbers import Entry
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.words import Text, joined, plain

_DATA = "text-align: right; white-space: nowrap; padding-right: 1.5em"


def as_markdown(table: Tabular) -> str:
    """Markdown has no spanning headings, so each column's are joined."""

    def escaped(text: Text) -> str:
        return re.sub(r"([\\`*\[\]<>|$&~#]|(?<!\w)_|_(?!\w))", r"\\\1", plain(text))

    def line(cells: Iterable[Text]) -> str:
        return f"| {' | '.join(escaped(cell).strip() for cell in cells)} |"

    rows = zip(table.shown_labels(), table.cells, strict=True)
    body = [
        line([*table.stub, *(joined(labels, ": ") for labels in table.head)]),
        "|" + "---|" * len(table.stub) + "--:|" * len(table.head),
        *(line([*labels, *map(_inline, cells)]) for labels, cells in rows),
    ]
    title = escaped(joined([table.source, table.caption], " "))
    return "\n\n".join(filter(None, [title, "\n".join(body), *map(escaped, table.notes)])) + "\n"


def _inline(cell: Entry | Text) -> Text:
    if not isinstance(cell, Entry):
        return cell
    return cell.value, f" ({cell.error})" if cell.error else "", cell.marks


def as_html(table: Tabular) -> str:
    def escaped(text: Text) -> str:
        # A notebook would set what lies between two dollar signs of one piece of text as maths.
        return html.escape(plain(text)).replace("$", "<span>$</span>")

    def heading(text: Text, align: str, span: int = 1) -> str:
        return f'<th colspan="{span}" style="text-align: {align}">{escaped(text)}</th>'

    def data(cell: Entry | Text) -> str:
        hanging = ""
        if isinstance(cell, Entry) and cell.marks:  # they take no room, so that digits line up
            hanging = f'<span style="display: inline-block; width: 0">{escaped(cell.marks)}</span>'
            cell = replace(cell, marks="")
        return f'<td style="{_DATA}">{escaped(_inline(cell))}{hanging}</td>'

    header, head, body = table.header(), [], []
    for headings in header:
        last = headings is header[-1]
        stub = [heading(text if last else "", "left") for text in table.stub]
        head.append(stub + [heading(text, "center", len(span)) for text, span in headings])
    for labels, cells in zip(table.shown_labels(), table.cells, strict=True):
        body.append([heading(text, "left") for text in labels] + [*map(data, cells)])
    title = escaped(joined([table.source, table.caption], " "))
    lines = [
        *([f"<p>{title}</p>"] if title else []),
        '<table style="font-variant-numeric: tabular-nums">',
        *("<thead>", *(f"<tr>{''.join(row)}</tr>" for row in head), "</thead>"),
        *("<tbody>", *(f"<tr>{''.join(row)}</tr>" for row in body), "</tbody>"),
        "</table>",
        *(f"<p><small>{escaped(note)}</small></p>" for note in table.notes),
    ]
    return "\n".join(["<div>", *lines, "</div>"]) + "\n"
