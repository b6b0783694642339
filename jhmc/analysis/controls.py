"""Control variates: the mean of a sample, less the noise that its paths' martingales explain.

docs/methods/control-variates.md has the method.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import compress

import numpy as np

from jhmc.analysis.mcse import Measured
from jhmc.analysis.sample import Mask, Sample
from jhmc.model.statistics import Array

# With fewer paths than these, the residuals understate the Monte Carlo error.
PATHS_PER_CONTROL = 20
PATHS_FOR_PRODUCTS = 300
EFFECTIVE_PATHS = 10  # that carry a control, as a number of equal shares of its variance
OFF_CENTRE = 5  # standard errors of a control's own mean, beyond which it is taken to be wrong
_COLLINEAR = 1e-9  # the share of its variance that a control must not have in common with others
_AT_ONCE = 8000  # paths
_MOST_HELD = 2**24  # numbers; any more are read again for each pass

Pieces = Callable[[], Iterator[Array]]  # arrays of the shape (controls, some paths), in order


class Controls:
    """Numbers of each path whose mean is exactly 0, and the regression on them.

    Attributes:
        used: The names of the controls in the regression.
        off_centre: The names of those whose mean is far from 0. If there are any, none is used.
    """

    def __init__(self, names: Sequence[str], pieces: Pieces, paths: int) -> None:
        self._pieces, self.paths = pieces, paths
        sums, fourth_powers = np.zeros((2, len(names)))
        products = np.zeros((len(names), len(names)))
        for Z in pieces():
            sums += Z.sum(axis=1)
            products += Z @ Z.T
            squares = Z * Z
            fourth_powers += np.einsum("ij,ij->i", squares, squares)
        self._means = sums / paths
        covariance = products / paths - np.outer(self._means, self._means)
        # Where a few paths carry a control, as with rare jumps, such paths may be most of the
        # error that the controls leave, and so few cannot show its size.
        on_few = (paths * np.diag(covariance)) ** 2 < EFFECTIVE_PATHS * fourth_powers
        trusted = all(map(_is_product, compress(names, on_few)))
        most = paths // PATHS_PER_CONTROL if trusted else 0
        chosen, self._whitening = _orthonormal(covariance, self._means, most)
        z_scores = math.sqrt(paths) * np.maximum(
            np.abs(self._whitening @ self._means),
            np.abs(self._means[chosen]) / np.sqrt(covariance[chosen, chosen]),
        )
        self.off_centre = [
            names[i] for i, z in zip(chosen, z_scores, strict=True) if z > OFF_CENTRE
        ]
        self.used = [] if self.off_centre else [names[i] for i in chosen]

    @classmethod
    def of(cls, sample: Sample) -> "Controls | None":
        """None where the run has none for these paths."""
        if not sample.done or (stored := sample.controls()) is None:
            return None
        names = list(stored.stored_columns)
        if sample.done < PATHS_FOR_PRODUCTS:
            names = [name for name in names if not _is_product(name)]
        read = partial(_evenly, stored, names)
        small = len(names) * sample.done <= _MOST_HELD
        return cls(names, list(read()).__iter__ if small else read, sample.done)

    def suffice_for(self, paths: int) -> bool:
        """Whether a mean over that many of the paths has enough of them for each control."""
        return 2 * paths >= PATHS_PER_CONTROL * len(self.used)

    def mean(self, values: Array, among: Mask | None = None) -> Measured:
        """The mean of `values`, which belong to the paths that `among` picks."""
        centre = float(values.mean())
        # The controls have mean 0 over all paths, and not over a selection. So the mean is taken
        # as a ratio, in which each path that is left out counts with a deviation of 0.
        if values.size < self.paths:
            deviations = np.zeros(self.paths)
            deviations[among] = (values - centre) * (self.paths / values.size)
            return self._mean(deviations, 0.0).shifted(centre)
        return self._mean(values, centre)

    def _mean(self, values: Array, centre: float) -> Measured:
        """Of one value for every path. `centre` is their plain mean."""
        products = sum(Z @ (values[some] - centre) for some, Z in self._numbered())
        slopes = self._whitening.T @ (self._whitening @ products) / self.paths
        intercept = centre - float(slopes @ self._means)

        def residuals() -> Iterator[tuple[slice, Array, Array]]:
            for some, Z in self._numbered():
                yield some, Z, (values[some] - intercept - slopes @ Z) * self._leave_one_out[some]

        def pull() -> Array:
            whole = np.empty(self.paths)
            for some, _, r in residuals():
                whole[some] = r
            return whole

        total, squares, weighted = 0.0, 0.0, np.zeros((slopes.size, slopes.size))
        for _, Z, r in residuals():
            total += float(r.sum())
            squares += float(r @ r)
            weighted += (Z * r) @ Z.T
        n = self.paths
        variance = max(squares - total**2 / n, 0) / (n - 1)
        # Each residual's slopes come from the other paths, which makes the residuals covary.
        covariance = float(np.square(self._whitening @ weighted @ self._whitening.T / n).sum()) / n
        return Measured(intercept + total / n, math.sqrt((variance + covariance) / n), pull)

    @cached_property
    def _leave_one_out(self) -> Array:
        """(1 − H_i0)/(1 − h_i): it takes a residual to one with slopes from the other paths."""
        factors, offset = np.empty(self.paths, np.float32), self._whitening @ self._means
        for some, Z in self._numbered():
            white = self._whitening @ Z - offset[:, None]
            leverage = (1 + np.einsum("ij,ij->j", white, white)) / self.paths
            factors[some] = (1 - (1 - offset @ white) / self.paths) / (1 - leverage)
        return factors

    def _numbered(self) -> Iterator[tuple[slice, Array]]:
        start = 0
        for Z in self._pieces():
            yield slice(start, start + Z.shape[1]), Z
            start += Z.shape[1]


def _is_product(name: str) -> bool:
    return "*" in name


def _evenly(stored: Sample, names: list[str]) -> Iterator[Array]:
    """Pieces that end at fixed numbers of paths, so that no rounding depends on the chunks."""
    Z, filled = np.empty((len(names), _AT_ONCE)), 0
    for paths, columns in stored.pieces(names):
        taken = 0
        while taken < len(paths):
            count = min(len(paths) - taken, _AT_ONCE - filled)
            for row, values in zip(Z, columns.values(), strict=True):
                row[filled : filled + count] = values[taken : taken + count]
            taken, filled = taken + count, filled + count
            if filled == _AT_ONCE:
                yield Z
                Z, filled = np.empty_like(Z), 0
    if filled:
        yield Z[:, :filled].copy()


def _orthonormal(covariance: Array, means: Array, most: int) -> tuple[list[int], Array]:
    """Gram–Schmidt: the first controls that add to those before, and what makes those white."""
    chosen: list[int] = []
    rows = np.empty((0, len(means)))
    for i, row in enumerate(np.eye(len(means))):
        for _ in range(2):  # the second time removes the first one's rounding
            row = row - rows.T @ (rows @ covariance @ row)
        variance = row @ covariance @ row
        if len(chosen) < most and variance > _COLLINEAR * (covariance[i, i] + means[i] ** 2):
            chosen.append(i)
            rows = np.vstack([rows, row / math.sqrt(variance)])
    return chosen, rows
