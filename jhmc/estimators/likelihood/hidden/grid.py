"""The hidden variance as a Markov chain on evenly spaced nodes in x = √Y.

The spacing follows the parameters smoothly. Only the `Layout` changes in whole numbers, and it
leaves out next to no probability, so the likelihood hardly notices when it does.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammainccinv, gammaincinv, gammaln, zeta

from jhmc.estimators.likelihood.parameters import Parameters
from jhmc.estimators.likelihood.transition import Move, feller_ratio, move
from jhmc.model.statistics import Array

REACH = 5.5  # sds of x′ given x, on each side
TAIL = 1e-8  # of the gamma law, beyond each end
MAX_NODES, MAX_ENTRIES = 400, 10_000  # of a kernel; an index needs 50 and 500


class Mesh(NamedTuple):
    """Nodes are about `width` sds of x′ apart, given x and the step's data.

    A sum over them then misses its integral by about 2·exp(−2π²/width²).
    """

    width: float
    sharpness: float  # what a reading adds to the precision of x′, in units of the step's own


class Layout(NamedTuple):
    first: float  # the lowest node, in spacings from the anchor
    nodes: int
    reach: int  # of a step, in nodes
    anchored_at_zero: bool  # or else at √θ, so that a narrow law stays on its grid
    coarse: float  # the factor by which those limits widen the spacing


class Chain(NamedTuple):
    """A row for each row of the parameters. Entry (d, i) is flattened, as in `recursion`."""

    x: Array  # the nodes
    log_start: Array  # the gamma law
    log_transition: Array
    move: Move


def _step_sd(p: Parameters, h: float) -> Any:
    return p.sigma / 2 * np.sqrt(-np.expm1(-p.kappa * h) / p.kappa)


def _spacing(p: Parameters, h: float, mesh: Mesh) -> Any:
    # Near 0 the return pins x′ down more closely, and the lower F is, the more time is spent there.
    width = mesh.width * np.interp(feller_ratio(p), (0.5, 1.8), (0.65, 1.0))
    return width * _step_sd(p, h) / np.sqrt(1 / (1 - p.rho**2) + 0.8 + mesh.sharpness)


def lay_out(p: Parameters, h: float, mesh: Mesh, seen: tuple[float, float]) -> Layout:
    """Cover the gamma law, but not far beyond the least and greatest x that were `seen`."""
    F, sd, spacing = feller_ratio(p), _step_sd(p, h), _spacing(p, h, mesh)
    low, high = (math.sqrt(p.theta / F * q(F, TAIL)) for q in (gammaincinv, gammainccinv))
    least, most = seen[0] / 2 - REACH * sd, 1.3 * seen[1] + REACH * sd
    if least < high and low < most:
        low, high = max(low, least), min(high, most)
    step = min(REACH * sd - math.expm1(-p.kappa * h / 2) * (high - low) / 2, high - low)
    needed = max((high - low) / MAX_NODES, math.sqrt(2 * step * (high - low) / MAX_ENTRIES))
    coarse = max(1.0, needed / spacing)
    spacing *= coarse
    at_zero = low < 4 * spacing
    anchor = 0.0 if at_zero else math.sqrt(p.theta)
    first = 0 if at_zero else math.floor((low - anchor) / spacing)
    nodes = math.ceil((high - anchor) / spacing) - first + 1
    reach = max(math.ceil(step / spacing - 0.5), 2)
    return Layout(first, max(nodes, 2 * reach + 1), reach, at_zero, coarse)


def chain(p: Parameters, h: float, mesh: Mesh, layout: Layout) -> Chain:
    F, spacing = feller_ratio(p), _spacing(p, h, mesh) * layout.coarse
    place = layout.first + np.arange(layout.nodes)
    x = spacing * place + (0 if layout.anchored_at_zero else np.sqrt(p.theta))
    # Every density of x is x^(2F − 1) times a smooth, even function.
    log_weight = (2 * F - 1) * np.log(np.maximum(x / spacing, 1e-100))
    if layout.anchored_at_zero:
        log_weight[:, :2] = np.log(_weights_near_zero(F))
    rate = F / p.theta
    log_start = log_weight + F * np.log(rate * spacing**2) - gammaln(F) - rate * x * x + math.log(2)

    target = np.arange(layout.nodes) + np.arange(-layout.reach, layout.reach + 1)[:, None]
    inside = np.clip(target, 0, layout.nodes - 1).ravel()
    moves = move(p, np.tile(x, len(target)), x[:, inside], h)
    off_grid = np.where(inside == target.ravel(), 0, -1e3)
    log_p = (moves.log_density + log_weight[:, inside]).reshape(-1, *target.shape)
    log_p += off_grid.reshape(target.shape)
    log_p -= log_p.max(axis=1, keepdims=True)
    log_p -= np.log(np.exp(log_p).sum(axis=1, keepdims=True))
    return Chain(x, log_start, log_p.reshape(len(x), -1), moves)


def _weights_near_zero(F: Array) -> Array:
    """Of nodes 0 and 1: Navot's correction of the trapezoid rule for the factor x^(2F − 1).

    It keeps the rule of fourth order however low F is. It vanishes at F = 1.5, and is not
    needed above.
    """
    F = np.minimum(F, 1.5)
    second = -zeta(-1 - 2 * F)
    return np.hstack([np.maximum(-zeta(1 - 2 * F) - second, 1e-30), 1 + second])
