"""The picture of sample paths, with their jumps marked."""

import numpy as np
from matplotlib.figure import Figure

from jhmc.model.sample_path import SamplePath
from jhmc.report.figures.style import RED, new_figure, series

_MOST_MARKS = 100  # on a path: under infinite activity, nearly every step has a jump


def draw_paths(paths: list[SamplePath]) -> Figure:
    with new_figure(4.8, layout="constrained") as figure:
        price, variance, levy = axes = figure.subplots(3, sharex=True)
        marks = None
        for i, path in enumerate(paths):
            for ax, values in zip(axes, (path.log_S, path.Y, path.L), strict=True):
                ax.plot(path.t, values, color=series(i)["color"], lw=0.6)
            rows = np.flatnonzero(path.jump)
            rows = rows[np.argsort(-np.abs(path.jump[rows]))[:_MOST_MARKS]]
            if rows.size:
                (marks,) = price.plot(
                    path.t[rows], path.log_S[rows], "o", mfc="none", mec=RED, mew=0.6
                )
        if marks:
            many = any(np.count_nonzero(path.jump) > _MOST_MARKS for path in paths)
            label = f"the {_MOST_MARKS} largest jumps of a path" if many else "jumps"
            figure.legend([marks], [label], loc="outside upper right")
        price.set_ylabel(r"$\log S_t$")
        variance.set_ylabel("$Y_t$")
        levy.set(ylabel="$L_t$", xlabel="$t$")
    return figure
