"""Diagnostics from the returns' normal scores, which the model makes independent N(0, 1)."""

import math

import numpy as np

from jhmc.estimators.likelihood.calendar.steps import past_mean
from jhmc.estimators.likelihood.inference.analysis import Analysis
from jhmc.estimators.likelihood.records import States


def check(analysis: Analysis, states: States) -> None:
    z = np.nan_to_num(states.residual)
    largest, pairs = int(np.abs(z).argmax()), z[1:] * z[:-1]
    analysis.notes["tails"] = int(states.rows[largest])
    analysis.fitted_steps = int(np.count_nonzero(z))
    analysis.fit.diagnostics.update(
        largest_residual=z[largest],
        residual_autocorrelation=pairs.sum() / (z @ z),
        residual_autocorrelation_se=float(np.linalg.norm(pairs) / (z @ z)),
    )


def check_aftershocks(analysis: Analysis, states: States) -> None:
    """Whether the residuals stay large in the weeks after a large one, as a z statistic."""
    z = np.nan_to_num(states.residual)
    shocks = past_mean(np.maximum(np.abs(z) - 2, 0), 0.9)
    sizes = np.minimum(z * z, 9)  # so that a second crash does not count for more than a wild day
    correlation = np.corrcoef(shocks[z != 0], sizes[z != 0])[0, 1]
    analysis.fit.diagnostics["aftershock_z"] = correlation * math.sqrt(np.count_nonzero(z))
