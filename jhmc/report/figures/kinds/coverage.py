"""The coverage of the 95% intervals, along T or another key."""

from collections.abc import Iterator

from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.trends import free_keys, lines, measured

OPTIONS = ("x",)


def draw(request: Request) -> Iterator[Drawing]:
    rows = measured(request, "coverage")
    free = free_keys(request, rows)
    return lines(request, rows, request.x or (free[0] if free and "T" not in free else "T"))
