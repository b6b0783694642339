"""The three tables of critical values. They depend on |ρ| alone, and are built on first use."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jhmc.estimators.calibrated import lattice, roots
from jhmc.estimators.calibrated.calibration import Calibration, CriticalValues
from jhmc.estimators.calibrated.candidates import ThetaCandidates
from jhmc.estimators.calibrated.roots import Tested
from jhmc.estimators.calibrated.simulation import Node, simulate_nodes
from jhmc.theory.intervals import two_sided

_SHAPE = (5, len(lattice.KAPPAS), 13)
_LEVELS = (0.7, 0.9, 0.95, 0.99)  # others are interpolated
_SCORES = sorted([0.0, *(sign * two_sided(level) for level in _LEVELS for sign in (-1, 1))])
# The boundary has one F, and so time for more paths and for the scores that a p-value needs.
_BOUNDARY_SHAPE, _BOUNDARY_SHIFTS = (1, *_SHAPE[1:]), 4
_BOUNDARY_SCORES = [k * two_sided(0.9) / 3 for k in range(-5, 7)]

# From this κT on, estimating the nuisance hardly matters, except for θ at an F so near 1.
_LONG, _NEAR_BOUNDARY = 20.0, 1.5
_BRIEF = 1.0  # below this κT a path hardly tells θ, and correcting θ's table only distorts it

_KEPT = 256  # values of |ρ|, at 90 kB each
_building = threading.Lock()  # so that threads wait for one build, and do not each repeat it


class IntervalTables(NamedTuple):
    theta: CriticalValues
    kappa: CriticalValues


def interval_tables(rho: float) -> IntervalTables:
    with _building:
        return _interval_tables(abs(float(rho)))


def boundary_table(rho: float) -> CriticalValues:
    with _building:
        return _boundary_table(abs(float(rho)))


@lru_cache(_KEPT)
def _interval_tables(rho: float) -> IntervalTables:
    theta, kappa = Calibration(_SHAPE, _SCORES), Calibration(_SHAPE, _SCORES)
    for node in simulate_nodes(rho, _SHAPE, shifts=1):
        short = node.kappa < _LONG
        matters = short or node.F < _NEAR_BOUNDARY
        theta.add(node.q, _true_theta(node), corrected=matters and node.kappa > _BRIEF)
        kappa.add(node.q, roots.for_kappa(node.q, node.kappa), corrected=short)
    return IntervalTables(_tempered(theta), kappa.corrected())


@lru_cache(_KEPT)
def _boundary_table(rho: float) -> CriticalValues:
    boundary = Calibration(_BOUNDARY_SHAPE, _BOUNDARY_SCORES)
    for node in simulate_nodes(rho, _BOUNDARY_SHAPE, _BOUNDARY_SHIFTS):
        boundary.add(node.q, roots.for_boundary(node.q), corrected=node.kappa < _LONG)
    return boundary.corrected()


def _tempered(theta: Calibration) -> CriticalValues:
    """Keep θ's tail values within the widest quantile that r has from κT = 2 on.

    A far θ is judged at the brief nodes. Their own wider values often accept it when nearer ones
    are rejected, and the intervals that span those gaps cover up to 96.7% at κT = 5.
    """
    scores, values = theta.corrected()
    quantiles = theta.quantiles()[:, :, np.array(lattice.KAPPAS) > _BRIEF]
    for row, plain, score in zip(values, quantiles, scores, strict=True):
        if score > 0:
            np.minimum(row, plain.max(), out=row)
        elif score < 0:
            np.maximum(row, plain.min(), out=row)
    return CriticalValues(scores, np.sort(values, axis=0))


def _true_theta(node: Node) -> Tested:
    """Below κT = 5, r often crosses its median more than once, so the way to the MLE is added."""
    theta = node.F / node.kappa
    if not _BRIEF < node.kappa < 5:
        return roots.for_theta(node.q, theta)
    candidates = ThetaCandidates(node.q)
    return candidates.test(np.linspace(candidates.position(theta), candidates.reaching(0), 4))
