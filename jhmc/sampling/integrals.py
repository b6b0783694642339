"""From a sampler's paths to their sufficient statistics, for each way to get I4 and I5.

Each function returns an array of shape (horizons, 6, paths), with the rows Y_T and I1 to I5. If it
is given a dict as `controls`, it also puts the paths' control variates there.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.statistics import STATISTICS, Array, ito_i3
from jhmc.sampling import martingales
from jhmc.sampling.grid import Grid, Tick
from jhmc.sampling.jump_slabs import Listener
from jhmc.sampling.loops import terms
from jhmc.sampling.loops.martingale_terms import OF_PRICES, OF_Y, MartingaleTally
from jhmc.sampling.martingales import Columns, Pair
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.streams import Role, batches, paths_of, stream
from jhmc.sampling.walk import BATCH, Walk


def from_brownian(
    grid: Grid,
    horizons: Sequence[float],
    blocks: range,
    tick: Tick,
    controls: Columns | None = None,
) -> Array:
    """I4 and I5 from W and B, by (3.12). The jumps drop out."""
    tally = None if controls is None else OF_Y
    out, control_sums, Y_0 = _sums(grid, horizons, blocks, terms.BROWNIAN, tick, tally)
    out[:, 4:] *= grid.dt**0.5
    if not SCHEMES[grid.scheme].has_dw:
        _infer_w(out, grid.model, Y_0, horizons)
    B = _add_b(out, grid.model, horizons, grid.seed, blocks)
    if controls is not None:
        (of_w,) = martingales.on_grid(grid, horizons, control_sums)
        controls |= martingales.with_products(of_w, _pair_of_b(out, horizons, B))
        controls |= martingales.of_start(grid.model, Y_0)
    return out


def from_prices(
    grid: Grid,
    horizons: Sequence[float],
    blocks: range,
    tick: Tick,
    controls: Columns | None = None,
) -> Array:
    """I4 and I5 from price ratios less ΔL, as for Figure 3. The price itself would underflow."""
    if controls is None:
        return _sums(grid, horizons, blocks, terms.PRICES, tick)[0]
    of_jumps = martingales.JumpControls(grid, horizons, paths_of(blocks, terms.BLOCK))
    out, control_sums, Y_0 = _sums(
        grid, horizons, blocks, terms.PRICES, tick, OF_PRICES, [of_jumps.listener]
    )
    controls |= martingales.with_products(*martingales.on_grid(grid, horizons, control_sums))
    controls |= martingales.of_start(grid.model, Y_0) | of_jumps.columns()
    return out


def _sums(
    grid: Grid,
    horizons: Sequence[float],
    blocks: range,
    tally: terms.Tally,
    tick: Tick,
    controls: MartingaleTally | None = None,
    listeners: Sequence[Listener] = (),
) -> tuple[Array, Array, Array]:
    """Y_T, I1, I2, the sum form of I3 and two more sums; then the controls' sums; then Y_0."""
    pieces, starts = [], []
    for some, _ in batches(paths_of(blocks, terms.BLOCK), terms.BLOCK, BATCH[grid.engine]):
        walk = Walk(grid, some, tally, tick, controls=controls, listeners=listeners)
        starts.append(walk.values[0].copy())
        pieces.append(walk.at_horizons(horizons))
    values = np.concatenate(pieces, axis=-1)
    values[:, 1:3] *= grid.dt
    return values[:, : len(STATISTICS)], values[:, len(STATISTICS) :], np.concatenate(starts)


def from_gridfree(
    drawn: Array,
    model: Model,
    Y_0: Array | float,
    horizons: Sequence[float],
    seed: int,
    block: int,
    controls: Columns | None = None,
) -> Array:
    """In continuous time, (Y_T, I1, I2) and two normals give the rest."""
    out = np.empty((len(horizons), 6, drawn.shape[-1]))
    out[:, :3] = drawn
    _infer_w(out, model, Y_0, horizons)
    if controls is not None:  # before B's integrals join W's
        I1, I2, _, root_dW, dW_by_root = out.swapaxes(0, 1)[1:]
        of_w = martingales.in_continuous_time(model, horizons, I1, I2, root_dW, dW_by_root)
    B = _add_b(out, model, horizons, seed, range(block, block + 1))
    out[:, 3] = ito_i3(model.sigma, Y_0, out[:, 0], out[:, 2])
    if controls is not None:
        controls |= martingales.with_products(of_w, _pair_of_b(out, horizons, B))
        controls |= martingales.of_start(model, Y_0)
    return out


def _infer_w(out: Array, m: Model, Y_0: Array | float, horizons: Sequence[float]) -> None:
    """Put ∫√Y dW and ∫dW/√Y in the last two rows, from the equation of Y and (3.13)."""
    excess = (m.feller_ratio - 1) * m.sigma**2 / 2  # θκ − σ²/2, which must be exactly 0 at F = 1
    for row, T in zip(out, horizons, strict=True):
        Y_T, I1, I2 = row[:3]
        row[4] = (Y_T - Y_0 + m.kappa * (I1 - m.theta * T)) / m.sigma
        row[5] = (np.log(Y_T / Y_0) - excess * I2 + m.kappa * T) / m.sigma


def _add_b(
    out: Array, m: Model, horizons: Sequence[float], seed: int, blocks: range
) -> list[tuple[Array, Array]]:
    """Turn the last two rows from W's integrals into I4 and I5, by (3.12), and return B's.

    Given Y, (∫√Y dB, ∫dB/√Y) is normal with covariance [[I1, T], [T, I2]], for left-point sums
    too. So B needs two normals for each stretch between horizons, and no grid.
    """
    size = (len(horizons), 2, out.shape[-1] // len(blocks))
    normals = np.concatenate([stream(seed, Role.B, k).standard_normal(size) for k in blocks], -1)
    B1 = B2 = I1 = I2 = np.zeros(())
    by_horizon = []
    for row, (z1, z2), (before, T) in zip(out, normals, pairwise([0, *horizons]), strict=True):
        root = np.sqrt(row[1] - I1)
        slope = (T - before) / root
        # Below 0 only by rounding, as in a stretch of one step.
        rest = np.maximum(row[2] - I2 - slope * slope, 0)
        B1, B2, I1, I2 = B1 + root * z1, B2 + slope * z1 + np.sqrt(rest) * z2, row[1], row[2]
        row[4] = m.mu * T + m.rho * row[4] + (1 - m.rho**2) ** 0.5 * B1
        row[5] = m.mu * I2 + m.rho * row[5] + (1 - m.rho**2) ** 0.5 * B2
        by_horizon.append((B1, B2))
    return by_horizon


def _pair_of_b(out: Array, horizons: Sequence[float], B: list[tuple[Array, Array]]) -> Pair:
    root_dB, dB_by_root = np.array(B).swapaxes(0, 1)
    return martingales.given_y(horizons, out[:, 0], out[:, 1], out[:, 2], root_dB, dB_by_root)
