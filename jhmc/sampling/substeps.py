"""How many steps a scheme takes between two observations, where a config gives no `dt`."""

from jhmc.model.parameters import Model

SUBSTEPS = 16  # seeing an inexact scheme at its own step biases σ and ρ


def substeps(scheme: str, model: Model, every: float) -> int:
    return SUBSTEPS
