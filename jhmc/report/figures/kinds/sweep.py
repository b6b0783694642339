"""Any measure along any key."""

from collections.abc import Iterator

from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.trends import chosen_measure, free_keys, lines, measured

OPTIONS = ("measure", "x", "null")


def draw(request: Request) -> Iterator[Drawing]:
    rows = measured(request, chosen_measure(request))
    return lines(request, rows, request.x or [*free_keys(request, rows), "T"][0])
