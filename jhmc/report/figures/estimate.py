"""The figure of `jhmc estimate --plot`: the series, the jumps and the residuals."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from jhmc.data.result import Result
from jhmc.data.series import Rows, Source
from jhmc.model.statistics import Array
from jhmc.report.figures.style import RED, literal, new_figure, save, series

COLUMNS = 2000  # about the dots across a printed panel
MAX_MARKS = 200

_LINE: dict[str, Any] = {"color": series(0)["color"], "linewidth": 0.6}
_MARK: dict[str, Any] = {"linestyle": "", "markersize": 4.5, "markeredgewidth": 0.8}


def plot_estimate(result: Result, file: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Draw `result` into a PNG, PDF or SVG file."""
    fit, obs, times = result.fit, result.observations, result.timeline.times
    panels = 1 + (obs.variance is not None) + len(fit.residuals)
    with new_figure(0.6 + 1.45 * panels, layout="constrained") as figure:
        axes = list(figure.subplots(panels, sharex=True))
        logs = result.price.kind != "price"
        price = obs.log_price if logs else np.exp(obs.log_price)
        _draw(axes[0], times, price, "log price" if logs else "price", result.price)
        if not logs and price.max() > 20 * price.min():
            axes[0].set_yscale("log")
        for sign, marker, name in ((-1, "v", "down"), (1, "^", "up")):
            chosen = sign * fit.jump_sizes > 0
            rows, sizes = fit.jump_steps[chosen] + 1, abs(fit.jump_sizes[chosen])
            _mark(axes[0], times, price, rows, sizes, marker, f"jumps {name}")
        if obs.variance is not None:
            _draw(axes[1], times, obs.variance, "variance", result.variance)
            rows = fit.variance_jump_steps + 1
            _mark(axes[1], times, obs.variance, rows, obs.variance[rows], "o", "variance jumps")
            if theta := fit.estimates.get("theta"):
                axes[1].axhline(theta.value, color="black", ls="--", lw=0.8, label=r"$\hat\theta$")
        for ax, (name, z) in zip(axes[-len(fit.residuals) :], fit.residuals.items(), strict=True):
            _draw(ax, times[1:], z, f"{name} residual", None)
            ax.lines[0].set_color("#7f8fa6")  # light enough for the bounds to show on it
            title = f"Standardised moves of the {name}" + ", without its jumps" * (name == "price")
            ax.set_title(title, loc="left")
            ax.axhline(-3, color="black", ls=":", lw=0.8)
            ax.axhline(3, color="black", ls=":", lw=0.8, label="±3")
        for ax in axes:
            if ax.get_legend_handles_labels()[0]:
                _legend(ax)
        if result.timeline.kind == "dates":
            axes[-1].xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
        else:
            axes[-1].set_xlabel("years" if result.timeline.kind == "years" else "row")
        figure.align_ylabels()
        return save(figure, Path(file), overwrite, result.files)


def _legend(ax: Axes) -> None:
    """Above the panel, where it hides no data."""
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        borderaxespad=0,
        borderpad=0.2,
        handletextpad=0.4,
        columnspacing=0.8,
    )


def _draw(ax: Axes, times: Any, values: Array, name: str, source: Source | None) -> None:
    ax.plot(*envelope(times, values), **_LINE)
    ax.set_ylabel(name)
    ax.margins(x=0.01, y=0.08)
    if source:
        title = f"{Path(source.file).name}: {source.column}" if source.file else name.capitalize()
        ax.set_title(literal(title if len(title) < 40 else f"…{title[-38:]}"), loc="left")


def envelope(times: Any, values: Array) -> tuple[Any, Array]:
    """The lowest and highest value in each dot's width: the same picture, from few points."""
    if len(values) <= 4 * COLUMNS:
        return times, values
    starts = np.arange(COLUMNS) * len(values) // COLUMNS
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
