"""A table that is ready to print, and what its formats share: spans, blanks and page width."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from jhmc.typeset.numbers import Entry
from jhmc.typeset.words import Text

Labels = tuple[Text, ...]  # of a row or a column, from the outermost


@dataclass(frozen=True)
class Tabular:
    caption: Text
    stub: Labels  # the headings over the rows' labels
    head: Sequence[Labels]  # for each column
    labels: Sequence[Labels]  # for each row
    cells: Sequence[Sequence[Entry | Text]]  # by row; "" is empty
    notes: Sequence[Text] = ()
    label: str = ""  # for LaTeX's \ref
    source: str = ""  # what it was made from, which a paper would not print

    def column(self, index: int) -> list[Entry | Text]:
        return [row[index] for row in self.cells]

    def header(self) -> list[list[tuple[Text, range]]]:
        """Each line of the header: its headings, with the columns that each one spans."""
        lines = []
        for depth in range(1, len(self.head[0]) + 1):
            groups = groupby(enumerate(self.head), key=lambda item: item[1][:depth])
            runs = [(labels[-1], [i for i, _ in items]) for labels, items in groups]
            lines.append([(text, range(own[0], own[-1] + 1)) for text, own in runs])
        return lines

    def repeats(self) -> list[int]:
        """For each row, how many of its first labels are those of the row above."""
        counts = [0]
        for above, row in zip(self.labels, self.labels[1:], strict=False):
            counts.append(next((i for i, x in enumerate(row) if x != above[i]), 0))
        return counts

    def shown_labels(self) -> list[Labels]:
        """With a repeated label left blank."""
        return [("",) * n + row[n:] for n, row in zip(self.repeats(), self.labels, strict=False)]

    def only(self, columns: Sequence[int]) -> "Tabular":
        """Those columns, and the rows that have something in them."""
        rows = [i for i, row in enumerate(self.cells) if any(row[j] for j in columns)]
        return replace(
            self,
            head=[self.head[j] for j in columns],
            labels=[self.labels[i] for i in rows],
            cells=[[self.cells[i][j] for j in columns] for i in rows],
        )

    def parts(self, fits: Callable[["Tabular"], bool]) -> Iterator["Tabular"]:
        """Columns that do not fit continue in another part. A group stays whole if it can."""
        taken: list[int] = []
        for _, group in self.header()[0]:
            for more in [[*group]] if fits(self.only(group)) else [[j] for j in group]:
                if taken and not fits(self.only(taken + more)):
                    yield self.only(taken)
                    taken = []
                taken += more
        yield self.only(taken)


def widened(
    widths: list[float],
    header: list[list[tuple[Text, range]]],
    size: Callable[[Text], float],
    gap: float,
) -> list[float]:
    """The columns' widths, once each heading has room."""
    widths = list(widths)
    for line in reversed(header):
        for text, span in line:
            room = sum(widths[j] for j in span) + gap * (len(span) - 1)
            widths[span[-1]] += max(size(text) - room, 0)
    return widths
