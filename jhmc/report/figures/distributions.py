"""Figures of one cell and horizon: the errors against their limit law, with methods overlaid."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jhmc.analysis.errors import Errors
from jhmc.analysis.sample import Sample
from jhmc.model.parameters import DRIFT, Model
from jhmc.model.statistics import Array
from jhmc.report.figures.panels import entry, panels
from jhmc.report.figures.style import RED, series
from jhmc.theory import limits
from jhmc.theory.laws import Law, NormalProduct
from jhmc.theory.limits import Scaling

_LIMIT = "limit law"
_ERROR = {name: rf"(\hat\{name}_T-\{name})" for name in DRIFT}
_KAPPA = r"\sqrt{\frac{T}{2\kappa(1-\rho^2)}}"
_FACTORS = {
    False: [
        r"\sqrt{\frac{2\kappa^3T}{\sigma^2(2\theta\kappa-\rho^2\sigma^2)}}",  # (6.1)
        _KAPPA,  # (6.2)
        r"\sqrt{\frac{2\kappa T}{2\theta\kappa-\sigma^2}}",  # (6.3)
    ],
    True: [r"\sqrt{\frac{2\kappa^3T}{\sigma^4(1-\rho^2)}}", _KAPPA, "T"],  # (6.4)–(6.6)
}
_RANDOM = [  # (5.9)
    r"\frac{\sigma T^2}{2\sqrt{1-\rho^2}I_1^{3/2}}",
    r"\frac{\sqrt{I_1}}{\sigma\sqrt{1-\rho^2}}",
    r"\frac{\sigma T^2}{2I_1}",
]


def histogram(
    samples: list[Sample], path: Path, title: str, scaling: Scaling, label: str | None = None
) -> None:
    model, entries = samples[0].model, [entry(sample, label) for sample in samples]
    with panels(path, 3, title, [*entries, _LIMIT]) as axes:
        for ax, name, drawn in _each_panel(axes, samples, scaling):
            law = limits.limit_law(model, name, scaling) if model.feller_ratio >= 1 else None
            ranges = [_range(x, law) for x in drawn]
            low, high = min(r[0] for r in ranges), max(r[1] for r in ranges)
            outside, peak = [], 0.0
            for i, (x, own) in enumerate(zip(drawn, ranges, strict=True)):
                edges, density = _density(x, own[1] - own[0], low, high)
                style = {"linestyle": series(i)["linestyle"], "edgecolor": series(i)["color"]}
                style |= {"fill": True, "facecolor": "#d5dce6"} if i == 0 else {"zorder": 3}
                ax.stairs(density, edges, lw=0.9, gid=entries[i], **style)
                outside.append(f"{np.count_nonzero((x < low) | (x > high)):,}")
                peak = max(peak, density.max())
            if law:
                grid = np.linspace(low, high, 600)
                ax.plot(grid, law.pdf(np.where(grid, grid, 1e-9)), color=RED, lw=1.3, gid=_LIMIT)
                peak = max(peak, float(law.pdf((high - low) / 200)))  # (D.1) is infinite at 0
            ax.set(xlim=(low, high), ylim=(0, 1.08 * peak or 1))
            ax.set_xlabel(_label(model, name, scaling), fontsize=10.5)
            note = f"outside the range: {', '.join(outside)}"
            ax.text(1, 1.02, note, transform=ax.transAxes, ha="right", size=8)
        axes[0].set_ylabel("density")


def _density(x: Array, spread: float, low: float, high: float) -> tuple[Array, Array]:
    """Edges that cover the range with 0 in the middle of a bin, and the density in each bin."""
    width = max(spread / np.clip(2.5 * x.size ** (1 / 3), 10, 120), (high - low) / 400)
    edges = width * (np.arange(np.floor(low / width - 0.5), np.ceil(high / width + 0.5)) + 0.5)
    inside = np.histogram(x, edges.size - 1, (edges[0], edges[-1]))[0]
    # Over all the paths, so that those outside the range do not inflate it.
    return edges, inside / max(x.size, 1) / width


def qq(samples: list[Sample], path: Path, title: str, scaling: Scaling) -> None:
    model, entries = samples[0].model, [entry(sample) for sample in samples]
    p = 1 / (1 + np.exp(-np.linspace(-6.9, 6.9, 47)))  # from 0.1% to 99.9%
    with panels(path, 3, title, [*entries, _LIMIT]) as axes:
        for ax, name, drawn in _each_panel(axes, samples, scaling):
            limit = limits.limit_law(model, name, scaling).ppf(p)
            ax.plot(limit, limit, color=RED, gid=_LIMIT)
            for i, x in enumerate(drawn):
                seen = np.minimum(p, 1 - p) * x.size >= 1
                quantiles = np.quantile(x, p[seen], overwrite_input=True) if seen.any() else []
                ax.plot(
                    limit[seen],
                    quantiles,
                    mfc="none",
                    mew=0.7,
                    gid=entries[i],
                    **series(i, linestyle=""),
                )
            ax.set_xlabel(f"limit of {_label(model, name, scaling)}", fontsize=10)
        axes[0].set_ylabel("sample quantile")


def scatter(samples: list[Sample], path: Path, title: str, scaling: Scaling) -> None:
    model, most = samples[0].model, 3000
    points = [np.array([s.estimates[name][:most] for name in ("theta", "kappa")]) for s in samples]
    points = [xy[:, ~np.isnan(xy).any(axis=0)] for xy in points]
    entries = [entry(sample) for sample in samples]
    with panels(path, 1, title, [*entries, "truth"], height=3) as (ax,):
        both = np.concatenate([*points, [[model.theta], [model.kappa]]], axis=1)
        low, high = np.array([_bulk(values) for values in both]).T
        for i, xy in enumerate(points):
            style = series(i, linestyle="", mfc="none", mew=0.4, ms=2.4, alpha=0.6)
            ax.plot(*xy, gid=entries[i], **style)
        ax.plot(model.theta, model.kappa, "P", color=RED, mec="white", ms=9, gid="truth")
        outside = [((low > xy.T) | (high < xy.T)).any(axis=1).sum() for xy in points]
        first = f"first {most:,} paths; " if samples[0].done > most else ""
        note = f"{first}outside the range: {', '.join(map(str, outside))}"
        ax.text(1, 1.02, note, transform=ax.transAxes, ha="right", size=8)
        ax.set(xlabel=r"$\hat\theta_T$", ylabel=r"$\hat\kappa_T$")
        if both.shape[1] > 1:
            ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))


def _each_panel(
    axes: list[Axes], samples: list[Sample], scaling: Scaling
) -> Iterator[tuple[Axes, str, list[Array]]]:
    for ax, name in zip(axes, DRIFT, strict=True):
        samples = [sample for sample in samples if name in sample.outputs]
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if samples:
            yield ax, name, [_scaled(sample, name, scaling) for sample in samples]


def _scaled(s: Sample, name: str, scaling: Scaling) -> Array:
    index = DRIFT.index(name)
    if scaling == "random":
        x = limits.scaled_errors(s.statistics(), s.model, scaling)[index]
        return x[~np.isnan(x)]
    x = Errors(s, name).x
    if s.model.feller_ratio >= 1:  # below that there is no theorem to scale by
        x *= limits.normalisers(s.model, s.T)[index]
    return x


def _label(model: Model, name: str, scaling: Scaling) -> str:
    index = DRIFT.index(name)
    if model.feller_ratio < 1:
        return f"${_ERROR[name][1:-1]}$"
    if scaling == "random" and not model.critical:  # (5.3)
        return rf"$[R_TQ_T(\hat\psi_T-\psi)]_{index + 1}$"
    factor = (_RANDOM if scaling == "random" else _FACTORS[model.critical])[index]
    return rf"${factor}\,{_ERROR[name]}$"


def _bulk(x: Array) -> tuple[float, float]:
    """A range for nearly all of x, which a heavy tail cannot stretch."""
    least, low, high, most = np.quantile(x[:100_000], [0.001, 0.05, 0.95, 0.999]).tolist()
    width = high - low
    return max(least, low - width) - width / 10, min(most, high + width) + width / 10


def _range(x: Array, law: Law | None) -> tuple[float, float]:
    """The bulk of both the sample and its limit law."""
    ends = list(_bulk(x)) if x.size > 1 else []
    if law or not ends:
        reach = 3.6 * (law.scale if isinstance(law, NormalProduct) else 1.0)
        ends += [-reach, reach]
    return min(ends), max(ends)
