"""Where the calibration misses its targets, by `python -m benchmarks.calibrated_coverage`."""

from collections.abc import Iterator

from jhmc.estimators.contract import Caveat, Setup

_THETA_FROM, _KAPPA_FROM = 2, 1  # the least κT at which each holds
_FURTHEST_START = 8  # y0/θ
_CODE = "uncalibrated"


def caveats(setup: Setup) -> Iterator[Caveat]:
    model = setup.model
    length = round(model.kappa * setup.T, 9)  # so that κ = 0.1 and T = 20 count as 2
    if length < _THETA_FROM:
        yield Caveat(
            _CODE,
            f"The calibration of θ does not hold below κT = {_THETA_FROM}: the estimate is not "
            "median-unbiased, and the interval can cover too little.",
            outputs=("theta",),
        )
    elif length < 3 and model.feller_ratio > 3 and abs(model.rho) < 0.5:
        yield Caveat(
            _CODE,
            "Below κT = 3, with a large Feller ratio and a weak correlation, as few as 1.6% of "
            "the calibrated intervals lie above θ.",
            outputs=("theta",),
            measures=("miss_above",),
        )
    if length < _KAPPA_FROM:
        yield Caveat(
            _CODE,
            f"The calibration of κ and the boundary test does not hold below κT = {_KAPPA_FROM}.",
            outputs=("kappa", "theta,kappa"),
        )
    if not isinstance(model.y0, str) and model.y0 > _FURTHEST_START * model.theta:
        yield Caveat(
            _CODE,
            f"The calibration can fail from a start above {_FURTHEST_START}θ: the estimates are "
            "not median-unbiased, and the intervals have unequal tails.",
            outputs=("theta", "kappa"),
        )
    yield Caveat(
        _CODE,
        "The estimate of μ and its interval are the MLE's, and are not calibrated.",
        outputs=("mu",),
        measures=("median_error", "below_truth", "miss_below", "miss_above"),
    )
