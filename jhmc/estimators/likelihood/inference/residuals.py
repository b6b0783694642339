"""Diagnostics from the returns' normal scores, which the model makes independent N(0, 1)."""

import math

import numpy as np

from jhmc.estimators.likelihood.inference.analysis import Analysis
from jhmc.estimators.likelihood.records import States


def check(analysis: Analysis, states: States) -> None:
    z = np.nan_to_num(states.residual)
    largest, pairs = int(np.abs(z).argmax()), z[1:] * z[:-1]
    analysis.notes["tails"] = int(states.rows[largest])
    analysis.fitted_steps = np.count_nonzero(z)
    analysis.fit.diagnostics.update(
        largest_residual=z[largest],
        residual_autocorrelation=pairs.sum() / (z @ z),
        residual_autocorrelation_se=math.sqrt(pairs @ pairs) / (z @ z),
    )


def check_aftershocks(analysis: Analysis, states: States) -> None:
    pass
