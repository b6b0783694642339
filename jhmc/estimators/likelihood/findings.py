"""Plain words for what the data cannot tell, and for where the model does not fit them.

A misfit is reported only when it is both large enough to matter and well beyond chance.
"""

import math
from collections.abc import Iterator

from jhmc.estimators.likelihood.records import Fit
from jhmc.estimators.likelihood.steps import Steps

NO_MEMORY = (
    "the variance keeps no trace of its last value from one row to the next: the rows are too "
    "far apart, or the variance is mostly noise"
)
NO_LEVEL = "the variance shows no clear pull towards a positive level; a longer series may show one"
NO_CORRELATION = "its estimate does not lie between −1 and 1"
NO_REVERSION = (
    "the price alone does not show how fast the variance reverts (κ is not positive, or its "
    "standard error is over half of it); add the variance, or use intraday prices"
)
NO_SIGMA = "the variance's own moves cannot be told from the sampling noise of squared returns"
TOO_FEW = "there are too few unbroken stretches of rows to follow the variance from the price alone"

CHANCE = 4.0  # standard errors
MISFIT_KURTOSIS = 10
COARSE = 1 / 60  # years: steps of a week or more
RISK_PREMIUM = 2.576  # a test at 1%, since it has little power even on decades of data


def too_short(years: int) -> str:
    return (
        f"from the price alone it takes {years} years of such rows; mean_variance is the average "
        "variance over these"
    )


def with_variance(fit: Fit, steps: Steps) -> Iterator[str]:
    d, estimates, noise = fit.diagnostics, fit.estimates, CHANCE / math.sqrt(steps.n)
    s = d["scale"]
    if abs(s - 1) > max(0.1, CHANCE * d["scale_se"]):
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
    same_step = abs(estimates["rho"].value) if "rho" in estimates else 1.0
    for side, when in (("late", "next"), ("early", "previous")):
        shifted = d[f"correlation_variance_{side}"]
        if abs(shifted) > max(noise, 0.1, same_step):
            yield (
                f"The two series look misaligned: returns go with the variance's move on the "
                f"{when} row (correlation {shifted:.2f}) more than with that on their own. The "
                f"variance seems to be one row {side}; until that is mended, ρ is wrong."
            )
    if d["variance_unchanged"] > 0.25:
        yield (
            f"The variance does not change on {d['variance_unchanged']:.0%} of the steps, as if "
            "rounded or filled forward. That distorts ρ and the jumps; use rows further apart."
        )
    if abs(d["variance_autocorrelation"]) > max(noise, 0.15):
        cause = (
            "A variance measured with noise, such as a realised variance, does this, and it "
            "inflates κ and σ."
            if d["variance_autocorrelation"] < 0
            else "A smoothed variance, such as a rolling mean, does this, and it shrinks κ and σ."
        )
        yield (
            "The variance's residuals follow one another (autocorrelation "
            f"{d['variance_autocorrelation']:.2f}, where the model gives 0). {cause}"
        )
    if abs(d["risk_premium_z"]) > RISK_PREMIUM and steps.n >= 100:
        yield (
            "The price's drift depends on the variance, as with a risk premium "
            f"(z = {d['risk_premium_z']:.1f}; chance does this in 1 series of 100). The model has "
            "no such term, and it biases κ and θ: prefer kappa_variance_only and "
            "theta_variance_only. Rows in reverse order have the same effect."
        )
    if "kappa" in estimates and estimates["kappa"].value <= 0:
        yield (
            "κ is not positive, so the variance does not revert to a mean here. Check that the "
            "rows run from oldest to newest."
        )
    elif "kappa" in estimates and (spans := estimates["kappa"].value * d["years"]) < 20:
        yield (
            f"The series is short beside the variance's memory (κT = {spans:.2g}). κ tends to come "
            "out too high, and the intervals of κ and θ too narrow."
        )
    if steps.gaps and steps.clock is not None:
        yield (
            "Moves over nights and gaps are left out, so every estimate refers to trading hours "
            "alone. If the price and the variance also move overnight, μ, κ and σ are smaller "
            "than daily data would give."
        )
    yield from _either(fit, steps)


def price_alone(fit: Fit, steps: Steps) -> Iterator[str]:
    d = fit.diagnostics
    excess = d["variance_ratio"] - 1
    if abs(excess) > max(0.05, CHANCE * d["variance_ratio_se"]):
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
    # Jumps just over the limit of detection suggest twice as many spread evenly below it.
    limit = d["smallest_jump"]
    barely = int((abs(fit.jump_sizes) < 1.5 * limit).sum())
    if barely >= 10 and (theta := fit.estimates.get("theta")):
        hidden = 2 * barely * limit**2 / 3 / d["years"]
        if hidden > 0.75 * theta.se:
            yield (
                f"{barely} jumps were barely large enough to detect, so many smaller ones must "
                f"pass for diffusion. They may inflate θ by {hidden:.1g} or more, which its "
                "interval does not allow for. Rows closer together would help."
            )
    yield from _either(fit, steps)


def _either(fit: Fit, steps: Steps) -> Iterator[str]:
    if len(fit.jump_steps) > max(0.05 * steps.n, 5):
        yield (
            f"{len(fit.jump_steps) / steps.n:.0%} of the steps hold a jump. With so many, smaller "
            "ones pass for diffusion and bias the estimates; rows closer together would help."
        )
    d = fit.diagnostics
    if d["years"] / steps.n > COARSE and math.isfinite(d["smallest_jump"]):
        yield (
            f"With rows this far apart, a jump under about {d['smallest_jump']:.2g} in the log "
            "price passes for diffusion. Such jumps are counted in μ, shrink ρ, and from the price "
            "alone inflate θ; the intervals do not allow for that. mean_return is not affected."
        )
    feller = fit.estimates.get("feller_ratio")
    if feller and feller.high < 1:
        yield (
            f"The Feller ratio 2θκ/σ² is below 1 (at most {feller.high:.2f}), so the variance can "
            "reach 0. The paper's limit theorems do not cover that case."
        )
