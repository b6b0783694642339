"""Where the nodes of a hidden variance lie: evenly spaced in x = √Y, as far as the data go.

The spacing follows the parameters smoothly. Only the number of nodes changes in jumps, and the
nodes that come and go have next to no weight, so the likelihood hardly notices.
"""

import math
from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.filter.records import BLOCK, Expected
from jhmc.model.statistics import Array

REACH = 5.0  # sds of x′ given x that a step may go on each side, until the data ask for more
# The expected number of steps at a node, given the data, above which the grid must keep it, and
# above which, at an edge, the grid is too small.
VISITED, PRESSED = 1e-4, 0.02
MARGIN = 1.5  # sds of a step that the grid must leave beyond the visited nodes
MAX_ENTRIES = 16_000  # of a kernel, in a search; an index needs about 1000
MOST_COARSE = 1.3  # the factor on the spacing from which the grid's error moves σ and ρ


class Scales(NamedTuple):
    """What the parameters say of the grid."""

    spacing: float
    step_sd: float
    centre: float  # √θ
    pull: float  # the share of the way to the centre that a step goes


class Extent(NamedTuple):
    low: float
    high: float
    reach: float = REACH


class NodeGrid(NamedTuple):
    extent: Extent  # what the data were last seen to need
    first: int  # the lowest node, in spacings from the anchor
    nodes: int
    reach: int  # of a step, in nodes
    at_zero: bool  # whether the anchor is 0. Else it is the centre, so that a narrow law stays put.
    coarse: float  # the factor by which the limit on entries widens the spacing

    def places(self, centre: Array, spacing: Array) -> Array:
        """Of the nodes and of `reach` more at each end, in spacings from 0."""
        anchor = 0 * spacing if self.at_zero else centre / spacing
        return anchor + (self.first + np.arange(-self.reach, self.nodes + self.reach))


def lay_out(scales: Scales, extent: Extent, most: float = MAX_ENTRIES) -> NodeGrid:
    low, high = _ends(scales, extent, 2 * MARGIN)
    step = _longest_step(scales, extent)
    # Allowing for the fewest diagonals that a kernel can have.
    needed = max(math.sqrt(2 * step * (high - low) / most), 11 * (high - low) / most)
    coarse = max(1.0, needed / scales.spacing)
    spacing = coarse * scales.spacing
    at_zero = low < 4 * spacing
    anchor = 0.0 if at_zero else scales.centre
    first = 0 if at_zero else math.floor((low - anchor) / spacing)
    reach = max(math.ceil(step / spacing - 0.5), 2)
    nodes = max(math.ceil((high - anchor) / spacing) - first + 1, 2 * reach + 1)
    return NodeGrid(extent, first, BLOCK * math.ceil(nodes / BLOCK), reach, at_zero, coarse)


def moved(grid: NodeGrid, scales: Scales) -> NodeGrid:
    """For other parameters: the same grid while it serves, which keeps the likelihood smooth."""
    new = lay_out(scales, grid.extent)
    if grid.coarse > 1 or new.coarse > 1:
        return grid if abs(new.coarse / grid.coarse - 1) < 0.02 and _covers(grid, scales) else new
    wasteful = grid.nodes > new.nodes + BLOCK or grid.reach > new.reach + 1
    return grid if _covers(grid, scales) and not wasteful else new


def left_behind(grid: NodeGrid, scales: Scales) -> bool:
    """Whether a narrow law has moved so far from the grid that a step would be mostly drift."""
    return _longest_step(scales, grid.extent) > 3 * grid.extent.reach * scales.step_sd


def surveyed(grid: NodeGrid, x: Array, expected: Expected) -> tuple[NodeGrid, bool]:
    """With the extent that the `expected` visits need, and whether they press on an edge."""
    visits = expected.features[0].sum(axis=0)  # by diagonal and node
    # The start's tail has no end, and where the data follow it the next steps show that.
    by_node = visits.sum(axis=0) - expected.start
    used = x[by_node > VISITED]
    if not len(used):
        return grid, False
    low, high, reach = float(used[0]), float(used[-1]), grid.extent.reach
    below, above = by_node[0] > PRESSED and not grid.at_zero, by_node[-1] > PRESSED
    if below:
        low -= (x[-1] - x[0]) / 2
    if above:
        high += (x[-1] - x[0]) / 2
    # The chance of a step falls so fast with its length that this edge can bear more.
    furthest = visits[[0, -1]].sum() if grid.extent.reach < 4 * REACH else 0
    if furthest > 5 * PRESSED:
        reach *= 1.25
    elif visits[[0, 1, -2, -1]].sum() < PRESSED:
        reach = max(reach / 1.1, REACH)
    return grid._replace(extent=Extent(low, high, reach)), bool(
        below or above or furthest > 25 * PRESSED
    )


def _ends(scales: Scales, extent: Extent, margin: float) -> tuple[float, float]:
    return max(extent.low - margin * scales.step_sd, 0), extent.high + margin * scales.step_sd


def _longest_step(scales: Scales, extent: Extent) -> float:
    furthest = max(extent.high - scales.centre, scales.centre - max(extent.low, 0))
    return extent.reach * scales.step_sd + scales.pull * furthest


def _covers(grid: NodeGrid, scales: Scales) -> bool:
    low, high = _ends(scales, grid.extent, MARGIN)
    spacing = grid.coarse * scales.spacing
    first = 0.0 if grid.at_zero else scales.centre + grid.first * spacing
    return (
        (grid.at_zero or 2 * spacing < first <= low)
        and high <= first + (grid.nodes - 1) * spacing
        and 0.9 * _longest_step(scales, grid.extent) <= (grid.reach + 0.5) * spacing
    )
