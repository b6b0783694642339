"""The picture of sample paths, with their jumps marked."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jhmc.model.sample_path import SamplePath
from jhmc.model.statistics import Array
from jhmc.report.figures.style import RED, RepeatableLayout, new_figure, series

_MOST_MARKS = 100  # on a path: under infinite activity, nearly every step has a jump
_MARK: dict[str, Any] = {"mfc": "none", "mec": RED, "mew": 0.6}


def draw_paths(paths: list[SamplePath]) -> Figure:
    with new_figure(4.8, layout=RepeatableLayout()) as figure:
        price, variance, levy = axes = figure.subplots(3, sharex=True)
        marks = None
        for i, path in enumerate(paths):
            for ax, values in zip(axes, (path.log_S, path.Y, path.L), strict=True):
                ax.plot(path.t, values, color=series(i)["color"], lw=0.6)
            sizes = _sizes(path)
            rows = np.flatnonzero(sizes)
            rows = rows[np.argsort(-sizes[rows])[:_MOST_MARKS]]
            if rows.size:
                (marks,) = price.plot(path.t[rows], path.log_S[rows], "o", **_MARK)
                if path.Y_jump is not None:
                    variance.plot(path.t[rows], path.Y[rows], "o", **_MARK)
        if marks:
            many = any(np.count_nonzero(_sizes(path)) > _MOST_MARKS for path in paths)
            label = f"the {_MOST_MARKS} largest jumps of a path" if many else "jumps"
            figure.legend([marks], [label], loc="outside upper right")
        price.set_ylabel(r"$\log S_t$")
        variance.set_ylabel("$Y_t$")
        levy.set(ylabel="$L_t$", xlabel="$t$")
    return figure


def _sizes(path: SamplePath) -> Array:
    """Of each row's jumps. The variance may jump while the price does not."""
    return np.abs(path.jump) + (0 if path.Y_jump is None else path.Y_jump)
