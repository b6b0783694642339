"""The likelihood of daily prices alone, on a wide grid that is laid out in advance.

It is the model of docs/methods/likelihood.md, written out: scipy's Bessel function for the
variance's move, and every return's own density. Nothing is binned, renormalised or corrected.
"""

from typing import NamedTuple

import numba
import numpy as np
from scipy import special, stats

REACH = 8.0  # sds of the move of √Y, on each side
NEGLIGIBLE = 1e-25  # a node's probability given the past, below which no move from it is followed
CRISIS_START = 0.1  # the weight of the half-Cauchy law in the start


class Grid(NamedTuple):
    """Nodes in x = √Y, and every move between them that a step can make."""

    x: np.ndarray
    width: np.ndarray  # each node's share of the axis
    source: np.ndarray  # of each move, in order
    target: np.ndarray
    first: np.ndarray  # the moves from node i are first[i]:first[i + 1]


def make_grid(top, h, sigmas, rho, kappa, fineness=1.0):
    """Up to x = `top`, for σ between `sigmas`, and a correlation and κ no larger than these.

    Nodes are evenly spaced, but shrink geometrically towards 0, where the density may be infinite.
    """
    least_sd, most_sd = np.multiply(sigmas, np.sqrt(h) / 2)
    spacing = 1.25 * least_sd * np.sqrt(1 - rho**2) / fineness  # a return narrows the move
    s = np.arange(-6, top / spacing)
    x, width = spacing * np.logaddexp(0, s), spacing * special.expit(s)
    shortfall = x[:, None] - x  # by source and target
    reachable = np.abs(shortfall) < REACH * most_sd + kappa * h / 2 * x[:, None]
    source, target = np.nonzero(reachable)
    return Grid(x, width, source, target, np.searchsorted(source, np.arange(len(x) + 1)))


def node_masses(p, grid):
    """What turns a density of Y into a node's probability.

    Near 0 any such density goes as Y^(F − 1), so the lowest node stands for a geometric series.
    """
    F = 2 * p["theta"] * p["kappa"] / p["sigma"] ** 2
    mass = 2 * grid.x * grid.width
    mass[0] /= -np.expm1(-2 * F)
    return mass


def start_law(p, grid):
    F = 2 * p["theta"] * p["kappa"] / p["sigma"] ** 2
    gamma = stats.gamma.pdf(grid.x**2, F, scale=p["theta"] / F) * node_masses(p, grid)
    half_cauchy = 2 / np.pi * np.sqrt(p["theta"]) / (p["theta"] + grid.x**2) * grid.width
    return (1 - CRISIS_START) * gamma + CRISIS_START * half_cauchy


def variance_moves(p, grid, h, moves):
    """For these moves: the log probability, and the mean and variance of ∫Y dt given both ends."""
    theta, kappa, sigma = p["theta"], p["kappa"], p["sigma"]
    y, y_next = grid.x[grid.source[moves]] ** 2, grid.x[grid.target[moves]] ** 2
    F, c = 2 * theta * kappa / sigma**2, 2 * kappa / (sigma**2 * -np.expm1(-kappa * h))
    u, v = c * y * np.exp(-kappa * h), c * y_next
    z = 2 * np.sqrt(u * v)
    bessel = np.maximum(special.ive(F - 1, z), 1e-300)
    log_density = np.log(c * bessel) - (np.sqrt(u) - np.sqrt(v)) ** 2 + (F - 1) / 2 * np.log(v / u)

    # Glasserman and Kim (2011), Proposition 3.1. A count η with the Bessel law adds bridges.
    eta = z / 2 * special.ive(F, z) / bessel
    eta_variance = np.maximum(z * z / 4 - (F - 1) * eta - eta**2, 0)
    a = np.longdouble(kappa * h / 2)  # these differences cancel to a⁴
    coth, csch2 = a / np.tanh(a), (a / np.sinh(a)) ** 2
    end_mean = float((coth - csch2) / (2 * a**2)) * h
    end_variance = float((coth + csch2 - 2 * coth * csch2) / (8 * a**4)) * sigma**2 * h**3
    bridge_mean = float((coth - 1) / (2 * a**2)) * sigma**2 * h**2
    bridge_variance = float((coth + csch2 - 2) / (8 * a**4)) * sigma**4 * h**4
    mean = (y + y_next) * end_mean + (eta + F / 2) * bridge_mean
    variance = (y + y_next) * end_variance + (eta + F / 2) * bridge_variance
    variance += eta_variance * bridge_mean**2
    log_probability = log_density + np.log(node_masses(p, grid))[grid.target[moves]]
    return log_probability, mean, variance, y_next - y


def step_terms(p, h, variance_move):
    """log p(move, r) = c0 + c1·r + c2·r², with the shape (3, 3, moves).

    The three terms are for no jump, for some, and for a step whose return is left out.
    """
    log_probability, area, area_variance, change = variance_move
    lever = p["rho"] / p["sigma"]
    mean = p["mu"] * h - area / 2 + lever * (change + p["kappa"] * (area - p["theta"] * h))
    variance = (1 - p["rho"] ** 2) * area + (lever * p["kappa"] - 0.5) ** 2 * area_variance

    rate = p["intensity"] * h
    some = -np.expm1(-rate)
    count = rate / some  # its mean and variance, given that there are some
    count_variance = (rate + rate**2) / some - count**2
    jump_variance = count * p["jump_sd"] ** 2 + count_variance * p["jump_mean"] ** 2
    terms = []
    for log_weight, m, v in [
        (-rate, mean, variance),
        (np.log(some), mean + count * p["jump_mean"], variance + jump_variance),
    ]:
        constant = log_probability + log_weight - np.log(2 * np.pi * v) / 2 - m * m / (2 * v)
        terms.append([constant, m / v, -1 / (2 * v)])
    return np.array([*terms, [log_probability, 0 * mean, 0 * mean]])


@numba.njit(fastmath=True, cache=True)
def _densities(c0, c1, c2, r, out):
    """exp(c0 + c1·r + c2·r²), as the 1024th power of a series, which the compiler can vectorise."""
    for k in range(len(out)):
        x = max(c0[k] + r * (c1[k] + r * c2[k]), -300.0) / 1024
        e = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))
        e = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * e)))
        for _ in range(10):
            e *= e
        out[k] = e


@numba.njit(fastmath=True, cache=True)
def _kernel(terms, r, used, first, weights, least, kernel):
    """Fill `kernel` for the moves from nodes whose weight is over `least`, and give their range."""
    low, high = 0, len(weights)
    while low < high - 1 and not weights[low] > least:
        low += 1
    while low < high - 1 and not weights[high - 1] > least:
        high -= 1
    a, b = first[low], first[high]
    kernel[1, a:b] = 0
    for row, n in enumerate(range(2) if used else range(2, 3)):
        _densities(terms[n, 0, a:b], terms[n, 1, a:b], terms[n, 2, a:b], r, kernel[row, a:b])
    return low, high


@numba.njit(fastmath=True, cache=True)
def _forward(returns, used, start, terms, first, target):
    filtered, density = np.zeros((len(returns) + 1, len(start))), np.empty(len(returns))
    filtered[0] = start
    kernel = np.empty((2, len(target)))
    for t, r in enumerate(returns):
        low, high = _kernel(terms, r, used[t], first, filtered[t], NEGLIGIBLE, kernel)
        for i in range(low, high):
            calm, jumped = kernel[0, first[i] : first[i + 1]], kernel[1, first[i] : first[i + 1]]
            reached, weight = filtered[t + 1, target[first[i]] :], filtered[t, i]
            for k in range(len(calm)):
                reached[k] += weight * (calm[k] + jumped[k])
        density[t] = filtered[t + 1].sum()
        filtered[t + 1] /= density[t]
    return filtered, density


@numba.njit(fastmath=True, cache=True)
def _backward(returns, used, filtered, density, terms, first, target):
    """The expected sums of 1, r and r² for each term, and the first node's law, given all rows."""
    sums, kernel = np.zeros_like(terms), np.empty((2, len(target)))
    later, shares = np.ones(filtered.shape[1]), np.empty(len(target))
    for t in range(len(returns) - 1, -1, -1):
        r = returns[t]
        # The moves that matter are those into nodes that are likely, given all rows.
        likely = np.flatnonzero(filtered[t + 1] * later > 1e-11)
        into = (target[first[:-1]] <= likely[-1]) & (target[first[1:] - 1] >= likely[0])
        low, high = _kernel(terms, r, used[t], first, filtered[t] * into, NEGLIGIBLE, kernel)
        earlier = np.zeros_like(later)
        for i in range(low, high):
            moves = slice(first[i], first[i + 1])
            calm, jumped, share = kernel[0, moves], kernel[1, moves], shares[moves]
            reached, weight, total = later[target[first[i]] :], filtered[t, i] / density[t], 0.0
            for k in range(len(calm)):
                total += (calm[k] + jumped[k]) * reached[k]
                share[k] = weight * reached[k]
            earlier[i] = total / density[t]
        moves = slice(first[low], first[high])
        for row, n in enumerate(range(2) if used[t] else range(2, 3)):
            ones, firsts, squares = sums[n, 0, moves], sums[n, 1, moves], sums[n, 2, moves]
            term, share = kernel[row, moves], shares[moves]
            for k in range(len(term)):
                ones[k] += term[k] * share[k]
                firsts[k] += term[k] * share[k] * r
                squares[k] += term[k] * share[k] * r * r
        later = earlier
    return sums, filtered[0] * later


class Evaluation(NamedTuple):
    log_likelihood: float
    changes: np.ndarray  # to first order, at each of the nearby parameters
    time_at_top: float  # the expected number of steps from the grid's highest tenth


def evaluate(returns, h, grid, p, nearby=()):
    """The log likelihood at p, and by Fisher's identity its changes at `nearby` parameters.

    A return that is NaN is left out, and its time passes.
    """
    returns, used = np.nan_to_num(returns), ~np.isnan(returns)
    move = variance_moves(p, grid, h, slice(None))
    terms, start = step_terms(p, h, move), start_law(p, grid)
    filtered, density = _forward(returns, used, start, terms, grid.first, grid.target)
    log_likelihood = float(np.log(density).sum())
    if not (len(nearby) and np.isfinite(log_likelihood)):
        return Evaluation(log_likelihood, np.full(len(nearby), np.nan), np.nan)
    sums, first_node = _backward(returns, used, filtered, density, terms, grid.first, grid.target)
    visits = sums[:, 0].sum(axis=0)
    made = np.flatnonzero(visits > 1e-7)
    sums, terms, move = sums[..., made], terms[..., made], [each[made] for each in move]
    changes = []
    for q in nearby:
        same_variance = all(q[name] == p[name] for name in ("theta", "kappa", "sigma"))
        other = move if same_variance else variance_moves(q, grid, h, made)
        change = np.sum(sums * (step_terms(q, h, other) - terms))
        if not same_variance:
            change += first_node @ np.log(start_law(q, grid) / start)
        changes.append(change)
    high = grid.x[grid.source] > 0.9 * grid.x[-1]
    return Evaluation(log_likelihood, np.array(changes), visits[high].sum())
