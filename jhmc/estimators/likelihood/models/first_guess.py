"""Where the search starts when the variance is hidden: from the memory of the returns' sizes."""

import math
from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood.calendar.periods import Periods
from jhmc.estimators.likelihood.calendar.stale import MOST_JUMPS_IF_STALE, OFTEN_UNCHANGED
from jhmc.estimators.likelihood.calendar.steps import rough_variance
from jhmc.estimators.likelihood.parts.jumps import JumpGuess, jump_day
from jhmc.model.statistics import Array


class Guess(NamedTuple):
    theta: float
    kappa: float
    sigma: float
    rho: float
    calm: Array  # the returns that do not stand out
    jumps: JumpGuess
    realised_scale: float


def first_guess(periods: Periods) -> Guess:
    h, known = periods.h, ~np.isnan(periods.returns)
    r = periods.returns[known]
    centred = r - np.median(r)
    reach = 3.5 * np.sqrt(rough_variance(centred, 12))
    large, clipped = np.abs(centred) > reach, np.clip(centred, -reach, reach)
    theta = float(clipped @ clipped) / (len(r) * h)
    if not (theta > 0 and r[~large].std() > 0):
        raise InputError(
            "the price hardly ever moves, or always by the same amount; check that the right "
            "column is the price, or use rows further apart"
        )
    size, scale = np.abs(clipped), 1.0
    if periods.realised is not None:
        read = ~np.isnan(realised := periods.realised[known])
        scale = float(np.mean(realised[read]) / np.mean(clipped[read] ** 2))
        size[read] = np.sqrt(realised[read] / scale * 2 / np.pi)
    kappa_h, spread, leverage = _memory(size / size.mean() - 1, clipped / clipped.std())
    # √Y has a relative variance of about 1/(4F), and moves by σ√h/2 in a step.
    F = 1 / (4 * min(max(spread, 0.01), 0.25))
    sigma = math.sqrt(2 * theta * kappa_h / (h * F))
    rho = float(np.clip(leverage * math.sqrt(2 * F / kappa_h), -0.75, 0.75))
    jumps = JumpGuess(h, len(r) * h, jump_day(h), theta, centred[large])
    if np.mean(r == 0) > OFTEN_UNCHANGED:
        jumps = jumps._replace(most=MOST_JUMPS_IF_STALE)
    return Guess(theta, kappa_h / h, sigma, rho, r[~large], jumps, scale)


def _memory(size: Array, z: Array) -> tuple[float, float, float]:
    """κh, and the covariance of a size with the next size and of a return with the next size.

    Both covariances fade as exp(−κh·lag), which is fitted to the first by least squares.
    """
    n = len(size)
    lags = np.arange(1, min(max(n // 10, 3), 500))
    length = 1 << (n + len(lags)).bit_length()
    later = np.fft.rfft(size, length)
    own, cross = (
        np.fft.irfft(later * np.conj(x), length)[lags] / n for x in (later, np.fft.rfft(z, length))
    )
    rates = np.geomspace(min(max(5 / n, 0.002), 0.5), 1.5, 30)
    fading = np.exp(-rates[:, None] * lags)
    # Far lags are mostly noise, and in real prices they fade more slowly than the model's.
    weighted = fading / np.sqrt(lags)
    norms = np.vecdot(weighted, fading)
    best = int(np.argmax(weighted @ own / np.sqrt(norms)))
    spread, leverage = (float(weighted[best] @ x / norms[best]) for x in (own, cross))
    return float(rates[best]), spread, leverage
