"""The RMSE along T on log axes, beside that of the MLE's limit law."""

from collections.abc import Iterator

import numpy as np

from jhmc.model.parameters import DRIFT
from jhmc.report.figures.page import Page, Panel
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import RED
from jhmc.report.figures.trends import lines, measured
from jhmc.theory import limits

OPTIONS = ()


def draw(request: Request) -> Iterator[Drawing]:
    rows = measured(request, "rmse")
    if request.versus:  # a difference has a sign, and no theorem
        return lines(request, rows, "T")
    return lines(request, rows, "T", log=True, beneath=_theory)


def _theory(page: Page, panel: Panel) -> list[float]:
    """The limit law's root mean square: slope −1/2, or −1 for μ at the boundary."""
    row = panel.rows[0]
    model = page.request.run.sample(row.keys).model
    if row.parameter not in DRIFT or model.feller_ratio < 1:
        return []
    T, i = np.array(page.names.values["T"], dtype=float), DRIFT.index(row.parameter)
    fast = model.critical and row.parameter == "mu"
    mean = model.rho * model.sigma / model.kappa if fast else 0.0
    size = np.sqrt(limits.limit_covariance(model)[i, i] + mean**2)
    rmse = [size / limits.rates(model, horizon)[i] for horizon in T]
    label = "limit theorem for the MLE"
    marks = "_" if T.size == 1 else "-"
    (page.legend[label],) = panel.ax.plot(T, rmse, marks, color=RED, lw=0.6, ms=14, label=label)
    return rmse
