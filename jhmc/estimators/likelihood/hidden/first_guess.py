"""Where the search starts when the variance is hidden: from the memory of the returns' sizes."""

import math

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood.hidden.likelihood import Periods
from jhmc.estimators.likelihood.parameters import (
    Coordinate,
    Crowd,
    Space,
    drift_coordinate,
    jump_coordinates,
    jump_day,
    variance_coordinates,
)
from jhmc.estimators.likelihood.steps import rough_variance
from jhmc.model.statistics import Array

MOST_RHO = 0.98  # the grid's size grows as 1/(1 − ρ²)


def hidden_space(periods: Periods, jumps: bool) -> Space:
    h, seen = periods.h, ~np.isnan(periods.returns)
    r = periods.returns[seen]
    centred = r - np.median(r)
    reach = 3.5 * np.sqrt(rough_variance(centred, 12))
    large, calm = np.abs(centred) > reach, np.clip(centred, -reach, reach)
    theta = float(calm @ calm) / (len(r) * h)
    if not (theta > 0 and r[~large].std() > 0):
        raise InputError(
            "the price hardly ever moves, or always by the same amount; check that the right "
            "column is the price, or use rows further apart"
        )
    size = np.abs(calm)
    if periods.realised is not None:
        known = ~np.isnan(periods.realised[seen])
        scale = float(np.mean(calm[known] ** 2) / np.mean(periods.realised[seen][known]))
        size[known] = np.sqrt(periods.realised[seen][known] * scale * 2 / np.pi)
    kappa_h, spread, leverage = _memory(size / size.mean() - 1, calm / calm.std())
    # √Y has a relative variance of about 1/(4F), and moves by σ√h/2 in a step.
    F = 1 / (4 * min(max(spread, 0.01), 0.25))
    sigma = math.sqrt(2 * theta * kappa_h / (h * F))
    rho = float(np.clip(leverage * math.sqrt(2 * F / kappa_h), -0.75, 0.75))
    most = math.atanh(MOST_RHO)
    coordinates = [
        *variance_coordinates(theta, kappa_h / h, sigma, h, len(seen)),
        Coordinate("rho", "tanh", 1.0, 2.0, -most, most, math.atanh(rho)),
        drift_coordinate(r[~large], h),
    ]
    if jumps:
        coordinates += jump_coordinates(theta, h, jump_day(h), len(r) * h, centred[large])
    if periods.nights is not None:
        coordinates.append(Coordinate("night_angle", "plain", 1.0, 1.0, -1.5, 1.5, 0.3))
        coordinates.append(Coordinate("night_mean", "plain"))
    if periods.realised is not None:
        readings = periods.realised[~np.isnan(periods.realised)]
        noise = max(float(np.median(np.abs(np.diff(np.log(readings))))), 0.05)
        coordinates.append(Coordinate("reading_noise", "exp", 0.8 * noise, 2.0, -4, 3))
    if periods.excess is not None:
        coordinates.append(Coordinate("scale", "exp", math.sqrt(scale)))
        coordinates.append(Coordinate("reading_slope", "plain"))
        coordinates.append(Coordinate("jump_reading_noise", "exp", 0.5, 0.5))
        coordinates.append(Coordinate("jump_reading_shift", "plain", 1.0, 0.5))
        coordinates.append(Coordinate("jump_reading_slope", "exp", 0.8, 0.3))
    crowd = Crowd(len(r) * h, math.sqrt(theta * jump_day(h)))
    return Space(coordinates, crowd if jumps else None)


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
