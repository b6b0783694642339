"""Figures of a measure along T or a swept key, or over two keys as a heat map."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import LogFormatter, NullFormatter

from jhmc.analysis.measures import MEASURES
from jhmc.analysis.summary import Row
from jhmc.config.study import Value, show
from jhmc.model.parameters import DRIFT, Model
from jhmc.report.figures.panels import counts, panels, words
from jhmc.report.figures.style import RED, literal, series
from jhmc.report.layout import GREEK
from jhmc.report.tables import short_keys
from jhmc.theory import limits
from jhmc.theory.intervals import Z95

_THEORY = "limit theorem"


def lines(rows: list[Row], path: Path, title: str, x: str, model: Model | None = None) -> None:
    """A line for each value of the other keys. With `model`, on log axes beside its theory."""
    measure, short = MEASURES[rows[0].measure], short_keys(rows[0].keys)
    groups = _groups(rows, x, short)
    entries = [name + _worst(group) for name, group in groups.items()]
    parameters = list(dict.fromkeys(row.parameter for row in rows))
    ticks = _values(rows, x)
    numeric = not any(isinstance(tick, str) for tick in ticks)
    title = f"{measure.title}, with bars of ±1.96 MCSE. {title}{_daggers(rows)}"
    with panels(
        path, len(parameters), title, entries + [_THEORY] * bool(model), _height(len(parameters))
    ) as axes:
        for ax, parameter in zip(axes, parameters, strict=True):
            for i, (label, group) in enumerate(zip(entries, groups.values(), strict=True)):
                own = [row for row in group if row.parameter == parameter]
                own.sort(key=lambda row: ticks.index(row.keys[x]))
                at: list[Any] = [
                    row.keys[x] if numeric else ticks.index(row.keys[x]) for row in own
                ]
                ax.plot(at, [row.value for row in own], gid=label, **series(i))
                for position, row in zip(at, own, strict=True):
                    if row.dominated:
                        ax.annotate("†", (position, row.value), (4, 2), textcoords="offset points")
                reach = np.array(
                    [[row.value - Z95 * row.mcse, row.value + Z95 * row.mcse] for row in own]
                )
                ax.vlines(at, *reach.reshape(-1, 2).T, color=series(i)["color"], lw=0.7)
            if measure.target is not None:
                ax.axhline(measure.target, color=RED, lw=0.7, zorder=1)
            _x_axis(ax, ticks, numeric, log=model is not None)
            if model:
                _theory(ax, model, parameter, np.array(ticks, dtype=float))
            ax.set_xlabel(_name(short[x]))
            ax.set_title(_symbols(parameter), pad=3, y=1)


def _groups(rows: list[Row], x: str, short: dict[str, str]) -> dict[str, list[Row]]:
    """Each line's rows, by its label. A key that does not affect a method adds no lines."""
    others = [key for key in rows[0].keys if key != x and len(_values(rows, key)) > 1] or ["method"]
    lines: dict[tuple[Value, ...], list[Row]] = {}
    for row in rows:
        lines.setdefault(tuple(row.keys[key] for key in others), []).append(row)
    alike: dict[tuple[Any, ...], list[list[Row]]] = {}
    for line in lines.values():
        alike.setdefault(tuple(row.source for row in line), []).append(line)
    groups = {}
    for first, *twins in alike.values():
        keys = first[0].keys
        own = (key for key in others if all(twin[0].keys[key] == keys[key] for twin in twins))
        groups[words({key: keys[key] for key in own}, short) or "any"] = first
    return groups


def heatmap(rows: list[Row], path: Path, title: str, x: str, y: str) -> None:
    measure, short = MEASURES[rows[0].measure], short_keys(rows[0].keys)
    parameters = list(dict.fromkeys(row.parameter for row in rows))
    xs, ys = _values(rows, x), _values(rows, y)
    away = "larger" if measure.target is None else f"further from {measure.target:g}"
    written = len(xs) <= (4 if len(parameters) > 1 else 10) and len(ys) <= 14
    if measure.target is not None and not written:
        away += ", and the scale shows that distance"
    title = f"{measure.title}; darker is {away}. {title}{_worst(rows)}{_daggers(rows)}"
    with panels(path, len(parameters), title, [], max(_height(len(parameters)), 2.0)) as axes:
        for ax, parameter in zip(axes, parameters, strict=True):
            own = {
                (ys.index(r.keys[y]), xs.index(r.keys[x])): r
                for r in rows
                if r.parameter == parameter
            }
            values = np.full((len(ys), len(xs)), np.nan)
            for place, row in own.items():
                values[place] = row.value
            # Shading by distance keeps its order in greyscale; a diverging map would not.
            shade = values if measure.target is None else np.abs(values - measure.target)
            trusted = [shade[p] for p, r in own.items() if r.n and not r.dominated] or [0.0]
            noise = float(np.median([r.mcse for r in own.values() if r.mcse > 0] or [1e-6]))
            least = min(trusted) if measure.target is None else 0
            # Differences of a few MCSEs must stay pale, or noise would look like structure.
            norm = Normalize(least, max(*trusted, least + 30 * noise), clip=True)
            decimals = int(np.clip(-np.floor(np.log10(3 * noise)), 0, 8))
            image = ax.imshow(
                shade, "Blues", norm, origin="lower", aspect="auto", interpolation="none"
            )
            for (i, j), row in own.items():
                text = f"{row.value:.{decimals}f}" * written
                colour = "white" if row.n and norm(shade[i, j]) > 0.6 else "black"
                text = (text if row.n else "–").replace("-", "−") + "†" * row.dominated
                ax.text(j, i, text, ha="center", va="center", size=7, color=colour)
            if not written:
                box = ax.get_position()
                ax.set_position((box.x0, box.y0, box.width * 0.75, box.height))
                ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.05, 1))).ax.tick_params(
                    labelsize=7
                )
            for axis, key, ticks, most in ((ax.xaxis, x, xs, 5), (ax.yaxis, y, ys, 12)):
                step = 1 if written else -(-len(ticks) // most)
                axis.set_ticks(range(0, len(ticks), step), [_tick(tick) for tick in ticks[::step]])
                axis.set_label_text(_name(short[key]))
            ax.set_title(_symbols(parameter), pad=3, y=1)


def _theory(ax: Axes, model: Model, parameter: str, T: Any) -> None:
    """The limit law's root mean square: slope −1/2, or −1 for μ at the boundary."""
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(_Decimals(minor_thresholds=(2, 0.5)))
    if parameter in DRIFT and model.feller_ratio >= 1:
        i = DRIFT.index(parameter)
        fast = model.critical and parameter == "mu"
        mean = model.rho * model.sigma / model.kappa if fast else 0.0
        size = np.sqrt(limits.limit_covariance(model)[i, i] + mean**2)
        ax.plot(T, size / limits.rates(model, T)[i], color=RED, lw=0.8, zorder=1, gid=_THEORY)
        ax.text(0.04, 0.04, f"slope {'−1' if fast else '−1/2'}", color=RED, transform=ax.transAxes)


class _Decimals(LogFormatter):
    """Labels the ticks that a log axis would, as 0.02 and not as 2e−02."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def _x_axis(ax: Axes, ticks: list[Any], numeric: bool, log: bool) -> None:
    if not numeric:
        ax.set_xticks(
            range(len(ticks)), [_tick(tick) for tick in ticks], rotation=20 * (len(ticks) > 3)
        )
    elif log or (ticks[0] > 0 and ticks[-1] >= 20 * ticks[0]):
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.xaxis.set_major_formatter("{x:g}")
        if len(ticks) <= 5 or ticks[-1] < 100 * ticks[0]:
            # The values themselves, less those that would crowd the one before.
            shown = ticks[:1]
            for tick in ticks[1:]:
                shown += [tick] * (tick / shown[-1] >= (ticks[-1] / ticks[0]) ** 0.15)
            ax.set_xticks(shown, [_tick(tick) for tick in shown])


def _values(rows: list[Row], key: str) -> list[Value]:
    values = list(dict.fromkeys(row.keys[key] for row in rows))
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def _tick(value: Value) -> str:
    return f"{value:.3g}" if isinstance(value, float) and value % 1 else literal(show(value))


def _name(key: str) -> str:
    typeset = {"T": "$T$", "y0": "$y_0$", "feller_ratio": r"Feller ratio $2\theta\kappa/\sigma^2$"}
    return _symbols(key) or typeset.get(key, literal(key))


def _height(count: int) -> float:
    return 2.4 if count == 1 else 1.6


def _symbols(parameter: str) -> str:
    return ", ".join(rf"$\{name}$" for name in parameter.split(",") if name in GREEK)


def _worst(rows: list[Row]) -> str:
    """The counts of the sample that lacks the most paths."""
    row = min(rows, key=lambda row: row.n / row.planned)
    return counts(row.n, row.done, row.planned, "at worst ", "gave no value")


def _daggers(rows: list[Row]) -> str:
    return " † A few paths dominate." if any(row.dominated for row in rows) else ""
