"""The three tables of critical values. They depend on |ρ| alone, and are built on first use."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jhmc.estimators.calibrated import roots
from jhmc.estimators.calibrated.calibration import Calibration, CriticalValues, Treatment
from jhmc.estimators.calibrated.candidates import ThetaCandidates
from jhmc.estimators.calibrated.roots import Tested
from jhmc.estimators.calibrated.simulation import Node, simulate_nodes
from jhmc.theory.intervals import Z95, two_sided

_SHAPE = (5, 8, 13)
_SCORES = (-two_sided(0.99), -Z95, -1.0, 0.0, 1.0, Z95, two_sided(0.99))
# The boundary has one F, and so time for more paths and for the scores that a p-value needs.
_BOUNDARY_SHAPE, _BOUNDARY_SHIFTS = (1, *_SHAPE[1:]), 4
_BOUNDARY_SCORES = [k * two_sided(0.9) / 3 for k in range(-5, 7)]

_LONG = 20.0  # from this κT on, estimating the nuisance moves no tail by more than 0.1%
# Below this κT a path hardly tells θ. A far θ is judged at these nodes, and their own wide values
# often accept it when nearer ones are rejected: intervals then cover up to 96.7% at κT = 5.
_BRIEF = 1.0

_KEPT = 256  # values of |ρ|, at 70 kB each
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
        treatment = _treatment(node)
        theta.add(node.q, _true_theta(node), "tempered" if node.kappa < _BRIEF else treatment)
        kappa.add(node.q, roots.for_kappa(node.q, node.kappa), treatment)
    return IntervalTables(theta.finish(), kappa.finish())


@lru_cache(_KEPT)
def _boundary_table(rho: float) -> CriticalValues:
    boundary = Calibration(_BOUNDARY_SHAPE, _BOUNDARY_SCORES)
    for node in simulate_nodes(rho, _BOUNDARY_SHAPE, _BOUNDARY_SHIFTS):
        boundary.add(node.q, roots.for_boundary(node.q), _treatment(node))
    return boundary.finish()


def _treatment(node: Node) -> Treatment:
    return "corrected" if node.kappa < _LONG else "plain"


def _true_theta(node: Node) -> Tested:
    """Near κT = 2, r often crosses its median more than once, so the way to the MLE is added."""
    theta = node.F / node.kappa
    if not _BRIEF < node.kappa < 3:
        return roots.for_theta(node.q, theta)
    candidates = ThetaCandidates(node.q)
    return candidates.test(np.linspace(candidates.position(theta), candidates.reaching(0), 4))
