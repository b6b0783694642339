"""Plain words for what the data cannot tell, and for where the model does not fit them.

A misfit is reported only when it is both large enough to matter and well beyond chance.
"""

import math
from collections.abc import Iterator

from jhmc.estimators.likelihood.maximum.intervals import Answers
from jhmc.estimators.likelihood.records import Fit
from jhmc.estimators.likelihood.steps import Steps

NO_MEMORY = (
    "the variance shows no trace of its last value from one row to the next, as when the rows "
    "are far apart or the variance is mostly noise"
)
NO_LEVEL = "the variance shows no pull towards a positive level; a longer series may show one"
STEADY = "the returns do not show that the variance moves; more rows, or closer ones, may"
TOO_SLOW = "the variance moves too little in a step for the filter's grid; use rows further apart"
NEAR_ZERO = (
    "the variance spends so long near 0 that the filter's normal law for a return fails; give the "
    "variance too"
)
TOO_COARSE = "the rows are too far apart to tell jumps from the variance's own moves"
NO_JUMPS = "the data show no jumps, since the model without them fits about as well"
TOO_SMALL = (
    "the jumps that fit best are no larger than an ordinary day's move, so that few of them "
    "cannot be told from many smaller ones"
)
NOT_CONVERGED = "the search for the likelihood's maximum did not converge"
FAILED = (
    "The search for the likelihood's maximum did not converge, so the model's parameters are not "
    "given. The data are far from any that the model makes; check the columns and the step."
)

CHANCE = 4.0  # standard errors
MISFIT_KURTOSIS = 10
RISK_PREMIUM = 2.576  # a test at 1%, since it has little power even on decades of data


def _filled(d: dict[str, float]) -> bool:
    return d["variance_unchanged"] > 0.25


def _correlated(d: dict[str, float], n: int) -> bool:
    error = max(d["variance_autocorrelation_se"], n**-0.5)
    return abs(d["variance_autocorrelation"]) > max(CHANCE * error, 0.15)


def variance_misfit(diagnostics: dict[str, float], n: int) -> bool:
    """Whether the variance's n moves rule out its exact law, even if it has no jumps."""
    return _filled(diagnostics) or _correlated(diagnostics, n)


def with_variance(fit: Fit, answers: Answers, steps: Steps, n: int) -> Iterator[str]:
    """n counts the steps that were fitted, which may each hold several of `steps`."""
    d, estimates, noise = fit.diagnostics, answers.estimates, CHANCE / math.sqrt(n)
    s = d.get("scale", 1)
    if abs(s - 1) > max(0.1, CHANCE * d.get("scale_se", 0)):
        if s < 0.55:
            cause = "Check the units: a volatility given as a variance does this."
        elif s < 1:
            cause = "An implied volatility such as the VIX does this, as it carries a premium."
        else:
            cause = "Check that the variance is a year's, and that the step is right."
        yield (
            f"The price moves {s:.3g} times as much as the variance says it should (the scale s, "
            f"which is 1 in the model). {cause} θ and σ describe the variance as given, not the "
            "price's own."
        )
    if d["kurtosis"] > MISFIT_KURTOSIS and len(fit.variance_jump_steps):
        yield (
            f"The model does not fit: the variance jumps, on {len(fit.variance_jump_steps)} of "
            f"the steps. Its residuals have kurtosis {d['kurtosis']:.0f}, where the model gives "
            "about 3. This inflates σ and distorts μ. Those steps get no price-jump size, "
            "nor do others on which the price merely failed to follow the variance."
        )
    elif len(fit.variance_jump_steps):
        yield (
            f"On {len(fit.variance_jump_steps)} of the steps the variance moved further than the "
            "model allows. Those variance jumps get no price-jump size."
        )
    same_step = abs(estimates["rho"].value) if "rho" in estimates else 0.0
    for side, when in (("late", "next"), ("early", "previous")):
        shifted = d[f"correlation_variance_{side}"]
        if abs(shifted) > max(noise, 0.1, same_step):
            yield (
                f"The two series look misaligned: returns go with the variance's move on the "
                f"{when} row (correlation {shifted:.2f}) more than with that on their own. The "
                f"variance seems to be one row {side}; until that is mended, ρ is wrong."
            )
    if _filled(d):
        yield (
            f"The variance does not change on {d['variance_unchanged']:.0%} of the steps, as if "
            "rounded or filled forward. That distorts ρ and the jumps; use rows further apart."
        )
    if _correlated(d, n):
        cause = (
            "A variance measured with noise, such as a realised variance, does this, and it "
            "inflates κ and σ. Give a realised variance as one (--realised)."
            if d["variance_autocorrelation"] < 0
            else "A smoothed variance, such as a rolling mean, does this, and it shrinks κ and σ."
        )
        yield (
            "The variance's residuals follow one another (autocorrelation "
            f"{d['variance_autocorrelation']:.2f}, where the model gives 0). {cause}"
        )
    if abs(d.get("risk_premium_z", 0)) > RISK_PREMIUM and n >= 100:
        yield (
            "The price's drift depends on the variance, as with a risk premium "
            f"(z = {d['risk_premium_z']:.1f}; chance does this in 1 series of 100). The model has "
            "no such term, and it biases κ and θ: prefer kappa_variance_only and "
            "theta_variance_only. Rows in reverse order have the same effect."
        )
    if answers.withheld.get("theta") == NO_LEVEL:
        yield (
            "κ is not positive, so the variance does not revert to a mean here. Check that the "
            "rows run from oldest to newest."
        )
    if steps.gaps and steps.clock is not None:
        yield (
            "Moves over nights and gaps are left out, so every estimate refers to trading hours "
            "alone. If the price and the variance also move overnight, μ, κ and σ are smaller "
            "than daily data would give."
        )
    yield from _either(answers)


def price_alone(fit: Fit, answers: Answers) -> Iterator[str]:
    d = fit.diagnostics
    excess = d["variance_ratio"] - 1
    if abs(share := d.get("noise_share", 0)) > 0.02:
        yield (
            f"Microstructure noise (bid-ask bounce) makes {share:.0%} of the realised variance. "
            "It was measured from the reversal of neighbouring returns, and is taken out."
            if share > 0
            else "Returns tend to continue, as with stale or averaged prices. The realised "
            f"variance was raised by {-share:.0%} to allow for that."
        )
    elif abs(excess) > max(0.05, CHANCE * d["variance_ratio_se"]):
        cause = (
            "Returns tend to reverse, as with microstructure noise (bid-ask bounce), which "
            "inflates θ and shrinks ρ."
            if excess > 0
            else "Returns tend to continue, as with stale or averaged prices, which shrinks θ."
        )
        yield (
            f"Realised variance is {d['variance_ratio']:.2f} times its value at five times the "
            f"spacing, where the model gives 1. {cause} Use rows further apart."
        )
    if (share := d.get("overnight_share", 0)) > 0.005:
        yield (
            f"Nights carry {share:.0%} of the price's variance, and are left out of θ, σ, μ and "
            "the means, which refer to trading hours alone. For whole days, multiply θ by "
            f"{1 / (1 - share):.3g} and σ by {(1 - share) ** -0.5:.3g}. κ, ρ and the Feller ratio "
            "need no change."
            if share < 1
            else "The price moves only overnight; use daily rows."
        )
    if abs(z := d.get("risk_premium_z", 0)) > RISK_PREMIUM:
        yield (
            f"μ and the jumps do not add up to mean_return (z = {z:.1f}; chance does this in 1 "
            "series of 100). The price's drift seems to depend on the variance, as with a risk "
            "premium. The model has no such term, and its μ mostly reflects calm times: quote "
            "mean_return as the expected return. Through ρ this moves θ too; compare it with "
            "mean_variance."
        )
    if not 0.5 < (scale := d.get("realised_scale", 1)) < 1.25:
        yield (
            f"The realised variance is {scale:.3g} times the variance of the returns. The fit "
            "allows for that, and θ and σ describe the price. Leaving out the night gives about "
            "0.5 to 0.9; far from that, check that it is each step's own and not annualised."
        )
    yield from _either(answers)


def _either(answers: Answers) -> Iterator[str]:
    feller = answers.estimates.get("feller_ratio")
    if feller and feller.high < 1:
        yield (
            f"The Feller ratio 2θκ/σ² is below 1 (at most {feller.high:.2f}), so the variance can "
            "reach 0. The paper's limit theorems do not cover that case."
        )
