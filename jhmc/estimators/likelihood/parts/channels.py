"""What is seen of a step: its return, the night that opens it, a reading of its variance.

Given the variance's move and the number of jumps, each is normal. So its log density is linear
in a few features of the data (1, r, r², ...), with coefficients that depend on the move.
"""

import math
from typing import Any, ClassVar

import numpy as np

from jhmc.estimators.likelihood.calendar.periods import Periods
from jhmc.estimators.likelihood.maximiser.space import Coordinate, Parameters
from jhmc.estimators.likelihood.parts.jumps import Mixture
from jhmc.estimators.likelihood.parts.part import LOG_2PI, Part
from jhmc.estimators.likelihood.parts.variance import Move
from jhmc.model.statistics import Array

MOST_RHO = math.atanh(0.98)  # of its coordinate: the grid's size grows as 1/(1 − ρ²)
RHO = Coordinate("rho", "tanh", spread=2.0, low=-MOST_RHO, high=MOST_RHO)
MU = Coordinate("mu", "plain")
REALISED_NOISE = Coordinate(
    "realised_noise", "exp", spread=2.0, low=-4, high=3
)  # a reading's relative sd
REALISED_SCALE = Coordinate(
    "realised_scale", "exp", spread=10.0, low=-20, high=20
)  # its multiple of ∫Y dt


def return_law(p: Parameters, m: Move, h: Any, slope: Any, rest: Any) -> tuple[Array, Array]:
    """The mean and variance of the log return without its jumps, given the variance's move.

    In the model `slope` is ρ, and `rest` is 1 − ρ².
    """
    mean = p.mu * h - m.integral / 2 + slope * m.shock
    return mean, rest * m.integral + (slope * p.kappa / p.sigma - 0.5) ** 2 * m.integral_variance


def drift_coordinate(returns: Array, h: float) -> Coordinate:
    """μ, in units of about ten standard errors."""
    unit = 10 * returns.std() / (h * math.sqrt(len(returns)))
    start = returns.mean() / (h * unit)
    reach = 10 + 2 * abs(start)
    return MU._replace(unit=unit, spread=10 * reach, low=-reach, high=reach, start=start)


class Channel(Part):
    log_jacobian: Any = 0.0  # for each step, if the features are of transformed data

    def features(self) -> list[Array]:
        """Each has a value for each step, which is 0 where nothing is seen."""
        raise NotImplementedError

    def coefficients(self, p: Parameters, m: Move, jumps: Mixture) -> list[Array]:
        """One for each feature: by row of `p`, term of `jumps` and move."""
        raise NotImplementedError

    def precision(self, p: Parameters) -> Any:
        """What it adds to the precision of √Y′, in units of the step's own. The grid follows."""
        raise NotImplementedError


class Returns(Channel):
    declared: ClassVar[tuple[Coordinate, ...]] = (RHO, MU)

    def __init__(self, periods: Periods, rho: float, calm: Array) -> None:
        self.periods = periods
        self.coordinates = [RHO._replace(start=math.atanh(rho)), drift_coordinate(calm, periods.h)]

    def features(self) -> list[Array]:
        return _features(self.periods.returns)

    def coefficients(self, p: Parameters, m: Move, jumps: Mixture) -> list[Array]:
        return _normal(*self.law(p, m, jumps))

    def precision(self, p: Parameters) -> Any:
        return p.rho**2 / (1 - p.rho**2) + 0.8  # through its sign, and through its size

    def law(self, p: Parameters, m: Move, jumps: Mixture) -> tuple[Array, Array]:
        """The return's mean and variance, given no other channel."""
        slope = self._correlation(p)
        return self._law(p, m, jumps, slope, 1 - slope**2)

    def night(self, p: Parameters) -> Any:
        """The correlation of the night's return with the variance's move."""
        return None

    def _correlation(self, p: Parameters) -> Any:
        return p.rho * self.periods.coverage

    def _law(
        self, p: Parameters, m: Move, jumps: Mixture, slope: Any, rest: Any
    ) -> tuple[Array, Array]:
        mean, variance = return_law(p, m, self.periods.h * self.periods.coverage, slope, rest)
        added = jumps.variance + self.periods.return_noise
        return mean[:, None] + jumps.mean, variance[:, None] + added


class ReturnsAndNights(Returns):
    """The session's return has the correlation ρ·cos(angle), and the night's ρ·sin(angle)."""

    declared = (
        *Returns.declared,
        Coordinate("night_angle", "plain", spread=1.0, low=-1.5, high=1.5, start=0.3),
        Coordinate("night_mean", "plain"),
    )

    def __init__(self, periods: Periods, nights: Array, rho: float, calm: Array) -> None:
        super().__init__(periods, rho, calm)
        self.nights, self.coordinates = nights, [*self.coordinates, *self.declared[2:]]

    def features(self) -> list[Array]:
        return _features(self.periods.returns, self.nights) + _features(self.nights)

    def coefficients(self, p: Parameters, m: Move, jumps: Mixture) -> list[Array]:
        day, night, root = self._correlation(p), self.night(p), np.sqrt(m.integral)
        slope = day / (1 - night**2)
        mean, variance = self._law(p, m, jumps, slope, 1 - day * slope)
        on_night = (-slope * night * root)[:, None]
        session = _normal(mean - on_night * p.night_mean[:, None], variance, on_night)
        night_mean = p.night_mean + night * m.shock / root
        return session + _normal(night_mean[:, None], (1 - night**2)[:, None])

    def night(self, p: Parameters) -> Any:
        return p.rho * np.sin(p.night_angle)

    def _correlation(self, p: Parameters) -> Any:
        return super()._correlation(p) * np.cos(p.night_angle)


class Realised(Channel):
    """A noisy reading of the step's ∫Y dt. Its Box–Cox transform with this `power` is normal."""

    declared: ClassVar[tuple[Coordinate, ...]] = (REALISED_NOISE,)
    power = 1 / 3  # Wilson and Hilferty's, for a χ²

    def __init__(self, periods: Periods, realised: Array) -> None:
        self.periods, self.realised, known = periods, realised, realised[~np.isnan(realised)]
        self.unit = float(np.median(known))
        noise = max(float(np.median(np.abs(np.diff(np.log(known))))), 0.05)
        self.coordinates = [REALISED_NOISE._replace(unit=0.8 * noise)]
        slope = (realised / self.unit) ** (self.power - 1) / self.unit
        self.log_jacobian = np.nan_to_num(np.log(slope))

    def features(self) -> list[Array]:
        return _features(self._transform(self.realised))

    def coefficients(self, p: Parameters, m: Move, jumps: Mixture) -> list[Array]:
        return _normal(*self._law(p, m))

    def precision(self, p: Parameters) -> Any:
        return 6.0

    def _transform(self, realised: Array) -> Array:
        log = np.log(realised / self.unit)
        return np.expm1(self.power * log) / self.power if self.power else log

    def _law(self, p: Parameters, m: Move, scale: Any = 1.0) -> tuple[Array, Array]:
        level = scale * m.integral + self.periods.noise
        relative = p.realised_noise**2 + m.integral_variance * (scale / level) ** 2
        stretch = (level / self.unit) ** self.power
        mean = self._transform(level) + stretch * (self.power - 1) * relative / 2
        return mean[:, None], (stretch**2 * relative)[:, None]


class RealisedAfterNight(Realised):
    """The session follows the night, so it shows all of the night's move and not half."""

    def __init__(self, periods: Periods, realised: Array, returns: ReturnsAndNights) -> None:
        super().__init__(periods, realised)
        self.returns = returns

    def features(self) -> list[Array]:
        return _features(self._transform(self.realised), self.returns.nights)

    def coefficients(self, p: Parameters, m: Move, jumps: Mixture) -> list[Array]:
        mean, variance = self._law(p, m)
        level = m.integral + self.periods.noise
        shift = self.returns.night(p) * p.sigma * self.periods.h * np.sqrt(m.integral) / 2
        slope = ((level / self.unit) ** self.power * shift / level)[:, None]
        return _normal(mean - slope * p.night_mean[:, None], variance, slope)


class RealisedFromFile(Realised):
    """Lognormal about a multiple of ∫Y dt. It may hold the step's return, and its jumps too."""

    declared = (
        REALISED_NOISE,
        REALISED_SCALE,
        Coordinate("realised_slope", "plain"),  # of its logarithm, on `Periods.excess`
        # What a jump adds to that slope, to the logarithm and to its sd.
        Coordinate("realised_jump_slope", "exp", 0.8, 0.3, needs="intensity"),
        Coordinate("realised_jump_shift", "plain", 1.0, 0.5, needs="intensity"),
        Coordinate("realised_jump_noise", "exp", 0.5, 0.5, needs="intensity"),
    )
    power = 0.0

    def __init__(self, periods: Periods, realised: Array, scale: float) -> None:
        super().__init__(periods, realised)
        self.coordinates = [
            *self.coordinates,
            REALISED_SCALE._replace(unit=scale),
            *self.declared[2:],
        ]

    def features(self) -> list[Array]:
        return _features(self._transform(self.realised), self.periods.excess)

    def coefficients(self, p: Parameters, m: Move, jumps: Mixture) -> list[Array]:
        mean, variance = self._law(p, m, p.realised_scale)
        slope = p.realised_slope[:, None]
        if (terms := jumps.mean.shape[1]) > 1:
            jumped = (np.arange(terms) > 0)[:, None]
            mean = mean + jumped * p.realised_jump_shift[:, None]
            variance = variance + jumped * p.realised_jump_noise[:, None] ** 2
            slope = slope + jumped * p.realised_jump_slope[:, None]
        return _normal(mean, variance, slope)


def _features(y: Array, w: Array | None = None) -> list[Array]:
    """Those of a normal y whose mean is linear in w."""
    known, y = 1.0 * ~np.isnan(y), np.nan_to_num(y)
    if w is None:
        return [known, y, y * y]
    w = np.nan_to_num(w) * known
    return [known, y, y * y, w, w * y, w * w]


def _normal(mean: Array, variance: Array, slope: Array | None = None) -> list[Array]:
    """The coefficients of `_features` in the log density of N(mean + slope·w, variance)."""
    precision = 1 / variance
    pull = mean * precision
    columns: list[Array] = [(np.log(precision) - LOG_2PI - mean * pull) / 2, pull, precision / -2]
    if slope is not None:
        columns += [-slope * pull, slope * precision, slope**2 * precision / -2]
    return columns
