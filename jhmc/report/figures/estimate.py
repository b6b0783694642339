"""The figure of `jhmc estimate --plot`: the price, its volatility and jumps, and the residuals."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from scipy.special import betaincinv, ndtri

from jhmc.data.result import Result
from jhmc.data.series import Rows, Source
from jhmc.estimators.likelihood.records import States
from jhmc.model.statistics import Array
from jhmc.report.estimate import check_suffix
from jhmc.report.figures.style import RED, literal, new_figure, save, series

COLUMNS = 2000  # about the dots across a printed panel
MAX_MARKS = 200
LAGS = 50

_COLOUR, _BAND = series(0)["color"], "#c3cddb"
_LINE: dict[str, Any] = {"color": _COLOUR, "linewidth": 0.6}
_MARK: dict[str, Any] = {"linestyle": "", "markersize": 4.5, "markeredgewidth": 0.8}


def plot_estimate(result: Result, file: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Draw the price, its volatility, its jumps and the residuals into a PNG, PDF or SVG file.

    This is `--plot`. The lower panels check the fit: a QQ plot of the returns' residuals, and the
    autocorrelations of their sizes, each with the 95% band that holds under the model.

    Args:
        result: A fit.
        file: Where to write. Its name ends in .png, .pdf or .svg.
        overwrite: Replace a file that jhmc did not write, or that has changed since.

    Returns:
        The file's path.

    Raises:
        InputError: If the file may not be replaced.
    """
    check_suffix(path := Path(file), "plot")
    states = result.fit.states
    with new_figure(7.2 if states else 2.2, layout="constrained") as figure:
        if states is None:  # the search failed, and the findings say so
            through_time = [figure.subplots()]
        else:
            halves = figure.add_gridspec(2, height_ratios=(2.3, 1))
            upper, lower = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
            through_time = list(upper.subplots(3, sharex=True, height_ratios=(1, 1.25, 0.6)))
            _volatility(through_time[1], result, states)
            _probabilities(through_time[2], result, states)
            variance = result.fit.residuals.get("variance")
            checks = lower.subplots(1, 2 if variance is None else 3)
            _quantiles(checks[0], states.residual, "Returns, given the past")
            _clustering(checks[1], states.residual)
            if variance is not None:
                _quantiles(checks[2], variance, "Moves of the variance")
            upper.align_ylabels()
        _price(through_time[0], result)
        for ax in through_time:
            ax.margins(x=0.01)
            _legend(ax)
        last = through_time[-1]
        if result.timeline.kind == "dates":
            last.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
        else:
            last.set_xlabel("years" if result.timeline.kind == "years" else "row")
        return save(figure, path, overwrite, result.files)


def _price(ax: Axes, result: Result) -> None:
    fit, times, log_price = result.fit, result.timeline.times, result.observations.log_price
    logs = result.price.kind != "price"
    price = log_price if logs else np.exp(log_price)
    ax.plot(*envelope(times, price), **_LINE)
    ax.set_ylabel("log price" if logs else "price")
    ax.set_title(_title(result.price), loc="left")
    if not logs and price.max() > 20 * price.min():
        ax.set_yscale("log")
    for sign, marker, name in ((-1, "v", "down"), (1, "^", "up")):
        chosen = sign * fit.jump_sizes > 0
        rows, sizes = fit.jump_steps[chosen] + 1, abs(fit.jump_sizes[chosen])
        _mark(ax, times, price, rows, sizes, marker, f"jumps {name}")


def _volatility(ax: Axes, result: Result, states: States) -> None:
    all_times, observed = result.timeline.times, result.observations.variance
    times = all_times[states.rows]
    if observed is None or result.variance is None:
        starts = _starts(len(times))
        low = np.fmin.reduceat(states.variance_low, starts)
        high = np.fmax.reduceat(states.variance_high, starts)
        ax.fill_between(times[starts], low**0.5, high**0.5, color=_BAND, lw=0, label="95% band")
        ax.plot(*envelope(times, np.sqrt(states.variance)), **_LINE)
        if result.fit.jumps == "both":
            entries = np.searchsorted(states.rows, result.fit.jump_steps + 1)
            volatility = np.sqrt(states.variance)
            _mark(ax, times, volatility, entries, volatility[entries], "o", "variance jumps")
        ax.set_title("Filtered volatility, given the rows so far", loc="left")
    else:
        ax.plot(*envelope(all_times, np.sqrt(observed)), **_LINE)
        rows = result.fit.variance_jump_steps + 1
        _mark(ax, all_times, np.sqrt(observed), rows, observed[rows], "o", "variance jumps")
        ax.set_title(_title(result.variance), loc="left")
    if (theta := result.estimates.get("theta")) and theta.value > 0:
        name = r"$\theta^{1/2}$" if "theta" in result.fit.held else r"$\hat\theta^{1/2}$"
        ax.axhline(theta.value**0.5, color="black", ls="--", lw=0.8, label=name)
    ax.set_ylabel("volatility a year")
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")


def _probabilities(ax: Axes, result: Result, states: States) -> None:
    starts = _starts(len(states.rows))
    highest = np.fmax.reduceat(states.jump_probability, starts)
    spikes = np.outer(np.nan_to_num(highest), [0, 1, 0]).ravel()  # one line is quick to draw
    ax.plot(result.timeline.times[states.rows[starts]].repeat(3), spikes, **_LINE)
    ax.set(ylim=(0, 1.05), yticks=(0, 0.5, 1), ylabel="probability")
    title = "Probability of a jump, given all rows"
    if result.fit.jumps == "none":
        title += " (the model has no jumps)"
    elif result.fit.no_jumps and not result.fit.no_jumps.rejected:
        title += " (the data do not show jumps)"
    ax.set_title(title, loc="left")


def _quantiles(ax: Axes, residuals: Array, title: str) -> None:
    """A QQ plot against N(0, 1). The k-th of n uniform values has a beta law: hence the band."""
    ordered = np.sort(residuals[np.isfinite(residuals)])
    n = len(ordered)
    # Every point in the tails, and fewer where they would overlap.
    half = np.geomspace(1, n / 2 + 1, 400).astype(np.intp)
    k = np.unique(np.concatenate([half, n + 1 - half]).clip(1, n)) if n else half[:0]
    normal = ndtri((k - 0.375) / (n + 0.25))  # Blom's positions
    low, high = (ndtri(betaincinv(k, n + 1 - k, p)) for p in (0.025, 0.975))
    ax.fill_between(normal, low, high, color=_BAND, lw=0)
    ax.plot(normal, normal, color=RED, lw=0.7)
    ax.plot(normal, ordered[k - 1], ".", color=_COLOUR, markersize=2.5)
    ax.set(xlabel="normal quantile", ylabel="residual")
    ax.set_title(title, loc="left")


def _clustering(ax: Axes, residuals: Array) -> None:
    """Autocorrelations of the residuals' sizes: what the fitted variance has failed to explain."""
    sizes = abs(residuals[np.isfinite(residuals)])
    ax.set(xlabel="lag in steps", ylabel="autocorrelation")
    ax.set_title("Sizes of the returns' residuals", loc="left")
    if len(sizes) < 8 or not np.ptp(sizes):
        return
    sizes = sizes - sizes.mean()
    lags = np.arange(1, min(LAGS, len(sizes) // 4) + 1)
    bound = 1.96 / np.sqrt(len(sizes))
    ax.axhspan(-bound, bound, color=_BAND, lw=0)
    correlations = [sizes[lag:] @ sizes[:-lag] / (sizes @ sizes) for lag in lags]
    ax.vlines(lags, 0, correlations, color=_COLOUR, lw=1)
    ax.axhline(0, color=RED, lw=0.7)


def _legend(ax: Axes) -> None:
    """Above the panel, where it hides no data."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=3,
            borderaxespad=0,
            borderpad=0.2,
            handletextpad=0.4,
            columnspacing=0.8,
        )


def _title(source: Source) -> str:
    title = f"{Path(source.file).name}: {source.column}" if source.file else source.column.title()
    return literal(title if len(title) < 40 else f"…{title[-38:]}")


def _starts(count: int) -> Rows:
    """The first of the values in each dot's width, or every value if there are few."""
    return np.arange(count) if count <= 4 * COLUMNS else np.arange(COLUMNS) * count // COLUMNS


def envelope(times: Any, values: Array) -> tuple[Any, Array]:
    """The lowest and highest value in each dot's width: the same picture, from few points."""
    starts = _starts(len(values))
    if len(starts) == len(values):
        return times, values
    ends = [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
    return times[starts].repeat(2), np.column_stack(ends).ravel()


def _mark(
    ax: Axes, times: Any, values: Array, rows: Rows, sizes: Array, marker: str, name: str
) -> None:
    if not len(rows):
        return
    shown = rows[np.argsort(-sizes)[:MAX_MARKS]]
    count = f"{len(rows):,}" if len(shown) == len(rows) else f"top {MAX_MARKS} of {len(rows):,}"
    face = RED if marker == "v" else "white"
    ax.plot(
        times[shown],
        values[shown],
        marker=marker,
        color=RED,
        markerfacecolor=face,
        label=f"{name} ({count})",
        **_MARK,
    )
