"""Which panels a figure has, and where: a panel for each value of the keys that no axis shows."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jhmc.analysis.summary import Row
from jhmc.errors import InputError
from jhmc.report.figures.request import Request
from jhmc.report.names import Names, Place, Values, place_of

_MOST_LINES = 6  # of panels, on a page
_NARROWEST = 1.5  # inches, for a panel with its labels


class Facet(NamedTuple):
    place: Place
    rows: list[Row]


class Facets(NamedTuple):
    """Those of one figure."""

    rows: list[Row]
    lines: list[list[Facet | None]]
    apart: Place  # what it does not share with the other figures of the same request


def arrange(request: Request, rows: list[Row], within: Sequence[str]) -> Iterator[Facets]:
    """The keys `within` stay inside a panel. There is one figure, if a page can hold it."""
    for key in request.panels:
        if key in within and key != "method":
            raise InputError(f"{key} is on an axis; choose another key for --panels, or for --x")
    return _arranged(request, rows, [key for key in within if key not in request.panels], {})


def _arranged(
    request: Request, rows: list[Row], within: list[str], apart: Place
) -> Iterator[Facets]:
    names = Names(rows)
    asked = [key for key in request.panels if key in names.varying]
    keys = [key for key in names.varying if key not in (*within, *asked)]
    keys = sorted(keys, key=lambda key: key != "parameter") + asked
    # The last key runs across. On a tie, each parameter has a line, along which a scale is shared.
    orders = [[*(k for k in keys if k != last), last] for last in asked[-1:] or keys[::-1]] or [[]]
    most = max(int(request.width / _NARROWEST), 1)
    keys, lines = min(((o, _lines(rows, o, names, most)) for o in orders), key=_untidiness)
    if len(lines) <= _MOST_LINES:
        yield Facets(rows, lines, apart)
    elif len(keys) > 1:
        for (value,), own in _grouped(rows, keys[:1], names).items():
            yield from _arranged(request, own, within, apart | {keys[0]: value})
    else:
        for first in range(0, len(lines), _MOST_LINES):
            page = lines[first : first + _MOST_LINES]
            facets = [facet for line in page for facet in line if facet]
            yield Facets([row for f in facets for row in f.rows], page, apart | facets[0].place)


def _untidiness(choice: tuple[list[str], list[list[Facet | None]]]) -> tuple[bool, bool, int]:
    _, lines = choice
    return len(lines) > _MOST_LINES, not all(map(all, lines)), len(lines)


def _lines(rows: list[Row], keys: list[str], names: Names, most: int) -> list[list[Facet | None]]:
    if not keys:
        return [[Facet({}, rows)]]
    values = names.values[keys[-1]]
    across = math.ceil(len(values) / math.ceil(len(values) / most))
    lines = []
    for outer, own in _grouped(rows, keys[:-1], names).items():
        by_value = _grouped(own, keys[-1:], names)
        facets = [
            Facet(dict(zip(keys, (*outer, value), strict=True)), by_value[value,])
            if (value,) in by_value
            else None
            for value in values
        ]
        facets += [None] * (-len(facets) % across)
        lines += [facets[i : i + across] for i in range(0, len(facets), across)]
    return [line for line in lines if any(line)]


def _grouped(rows: list[Row], keys: list[str], names: Names) -> dict[Values, list[Row]]:
    groups: dict[Values, list[Row]] = {}
    for row in rows:
        place = place_of(row)
        groups.setdefault(tuple(place[key] for key in keys), []).append(row)
    return {at: groups[at] for at in names.in_order(groups, keys)}
