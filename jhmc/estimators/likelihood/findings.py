"""Plain words for where the model does not fit the data.

A misfit is reported only when it is both large enough to matter and well beyond chance. A check is
made on any fit that has its diagnostic.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from jhmc.estimators.likelihood.calendar.stale import OFTEN_UNCHANGED, row_name
from jhmc.estimators.likelihood.inference.analysis import Analysis

BEYOND_CHANCE = 4.0  # standard errors
ONE_IN_100 = 2.576  # the same, for a test that has little power even on decades of data
MISFIT_KURTOSIS = 10
FAR_APART = 1.645  # standard errors of mean_return, from the model's: outside its 90% interval

Diagnostics = dict[str, float]
Words = Callable[[Analysis, Diagnostics], str | None]


class CheckOfFit(NamedTuple):
    key: str
    diagnostic: str  # that it needs, if any
    subject: str  # what it looks for, as a noun phrase; empty if it is no check of fit
    words: Words


CHECKS: list[CheckOfFit] = []  # in the order in which they are reported


def _check(diagnostic: str = "", subject: str = "") -> Callable[[Words], Words]:
    def register(words: Words) -> Words:
        CHECKS.append(CheckOfFit(words.__name__, diagnostic, subject, words))
        return words

    return register


def findings(a: Analysis) -> tuple[dict[str, str], tuple[str, ...]]:
    """By key, and the subjects of all the checks that were made."""
    d = a.fit.diagnostics
    made = [check for check in CHECKS if not check.diagnostic or check.diagnostic in d]
    texts = {check.key: text for check in made if (text := check.words(a, d))}
    return texts, tuple(dict.fromkeys(check.subject for check in made if check.subject))


def variance_misfits(a: Analysis) -> bool:
    """Whether an observed variance's moves rule out its exact law, even if it has no jumps."""
    return any(words(a, a.fit.diagnostics) for words in (filled_variance, correlated_variance))


@_check()
def failed_search(a: Analysis, d: Diagnostics) -> str | None:
    if a.fit.log_likelihood is not None:
        return None
    cause = "The data are far from any that the model makes; check the columns and the step."
    if a.unchanged > OFTEN_UNCHANGED:
        cause = (
            f"The price does not change on {a.unchanged:.0%} of the steps, which the model cannot "
            "explain; use rows further apart."
        )
    if a.fit.held:
        cause += " The values that are held may also be far from any that fit."
    return (
        "The search for the likelihood's maximum did not converge, so the model's parameters are "
        f"not given. {cause}"
    )


@_check()
def stale_stretch(a: Analysis, d: Diagnostics) -> str | None:
    if (stale := a.notes.get("stale_stretch")) is None:
        return None
    edges = np.flatnonzero(np.diff(stale, prepend=False, append=False)).reshape(-1, 2)
    spans = [f"from {row_name(a.obs, start)} to {row_name(a.obs, end)}" for start, end in edges[:3]]
    if len(edges) > 3:
        spans.append(f"in {len(edges) - 3} more stretches")
    return (
        f"The price mostly stands still {' and '.join(spans)}, which the model cannot explain. "
        f"Those {np.count_nonzero(stale)} steps are left out. To choose the rows yourself, use "
        "--from and --to."
    )


@_check()
def repeated_prices(a: Analysis, d: Diagnostics) -> str | None:
    if (repeats := a.notes.get("repeated_prices")) is None:
        return None
    return (
        "The price repeats itself so often that its ordinary moves would pass for jumps. So the "
        f"unchanged steps are left out, with the step after each: {np.mean(repeats):.0%} of all. "
        "If a coarse tick causes them, and not stale prices, θ is too high; use longer steps."
    )


@_check()
def unused_parameters(a: Analysis, d: Diagnostics) -> str | None:
    if not (names := a.notes.get("unused_parameters")):
        return None
    return f"The model of these data has no {', '.join(names)}, so that part of `fix` is not used."


@_check("noise_share")
def later_rows(a: Analysis, d: Diagnostics) -> str | None:
    if not {"theta", "kappa", "sigma"} <= set(a.fit.held):
        return None
    return (
        "Intraday rows are prepared with the whole series in view: the time of day's pattern, the "
        "nights' size, the noise, and each bar's neighbours on both sides. So these states are not "
        "strictly out of sample. For a backtest, end the rows at each date, or use daily rows."
    )


@_check("scale", "a variance in other units")
def scale(a: Analysis, d: Diagnostics) -> str | None:
    s = d["scale"]
    if not abs(s - 1) > max(0.1, BEYOND_CHANCE * d["scale_se"]):
        return None
    if s < 0.55:
        cause = "Check the units: a volatility given as a variance does this."
    elif s < 1:
        cause = "An implied volatility such as the VIX does this, as it carries a premium."
    else:
        cause = "Check that the variance is a year's, and that the step is right."
    return (
        f"The price moves {s:.3g} times as much as the variance says it should (the scale s, "
        f"which is 1 in the model). {cause} θ and σ describe the variance as given, not the "
        "price's own."
    )


@_check("kurtosis", "jumps in the variance")
def observed_variance_jumps(a: Analysis, d: Diagnostics) -> str | None:
    if not (count := len(a.fit.variance_jump_steps)):
        return None
    if d["kurtosis"] > MISFIT_KURTOSIS:
        return (
            f"The model does not fit: the variance jumps, on {count} of the steps. Its residuals "
            f"have kurtosis {d['kurtosis']:.0f}, where the model gives about 3. This inflates σ "
            "and distorts μ. Those steps get no price-jump size, nor do others on which the price "
            "merely failed to follow the variance."
        )
    return (
        f"On {count} of the steps the variance moved further than the model allows. Those "
        "variance jumps get no price-jump size."
    )


@_check("correlation_variance_late", "misaligned rows")
def misaligned(a: Analysis, d: Diagnostics) -> str | None:
    same_step = 0.0 if "rho" in a.withheld_by else abs(a.fit.parameters["rho"])
    for side, when in (("late", "next"), ("early", "previous")):
        shifted = d[f"correlation_variance_{side}"]
        if abs(shifted) > max(BEYOND_CHANCE / math.sqrt(a.fitted_steps), 0.1, same_step):
            return (
                f"The two series look misaligned: returns go with the variance's move on the "
                f"{when} row (correlation {shifted:.2f}) more than with that on their own. The "
                f"variance seems to be one row {side}; until that is mended, ρ is wrong."
            )
    return None


@_check("variance_unchanged", "a noisy, smoothed or filled variance")
def filled_variance(a: Analysis, d: Diagnostics) -> str | None:
    if not d["variance_unchanged"] > 0.25:
        return None
    return (
        f"The variance does not change on {d['variance_unchanged']:.0%} of the steps, as if "
        "rounded or filled forward. That distorts ρ and the jumps; use rows further apart."
    )


@_check("variance_autocorrelation", "a noisy, smoothed or filled variance")
def correlated_variance(a: Analysis, d: Diagnostics) -> str | None:
    correlation = d["variance_autocorrelation"]
    error = max(d["variance_autocorrelation_se"], a.fitted_steps**-0.5)
    if not abs(correlation) > max(BEYOND_CHANCE * error, 0.15):
        return None
    cause = "A smoothed variance, such as a rolling mean, does this, and it shrinks κ and σ."
    if correlation < 0:
        cause = (
            "A variance measured with noise, such as a realised variance, does this, and it "
            "inflates κ and σ. Give a realised variance as one (--realised)."
        )
    return (
        f"The variance's residuals follow one another (autocorrelation {correlation:.2f}, where "
        f"the model gives 0). {cause}"
    )


@_check("scale", "a risk premium")
def risk_premium(a: Analysis, d: Diagnostics) -> str | None:
    if not (abs(z := d.get("risk_premium_z", 0)) > ONE_IN_100 and a.fitted_steps >= 100):
        return None
    return (
        f"The price's drift depends on the variance, as with a risk premium (z = {z:.1f}; chance "
        "does this in 1 series of 100). The model has no such term, and it biases κ and θ: prefer "
        "kappa_variance_only and theta_variance_only. Rows in reverse order have the same effect."
    )


@_check("kurtosis")
def no_reversion(a: Analysis, d: Diagnostics) -> str | None:
    if a.withheld_by.get("theta") != "no_level":
        return None
    return (
        "κ is not positive, so the variance does not revert to a mean here. Check that the rows "
        "run from oldest to newest."
    )


@_check("kurtosis")
def trading_hours(a: Analysis, d: Diagnostics) -> str | None:
    if a.obs.clock is None or a.obs.ordinary is None or a.obs.ordinary.all():
        return None
    return (
        "Moves over nights and gaps are left out, so every estimate refers to trading hours "
        "alone. If the price and the variance also move overnight, μ, κ and σ are smaller than "
        "daily data would give."
    )


@_check("price_noise_z", "noise in the price")
def price_noise(a: Analysis, d: Diagnostics) -> str | None:
    if not (z := d["price_noise_z"]) > ONE_IN_100:
        return None
    return (
        f"What the variance leaves unexplained of a return tends to reverse on the next step (z = "
        f"{z:.1f}; chance does this in 1 series of 200). Noise in the price, such as bid-ask "
        "bounce or rounding, does this. It shrinks ρ and can pass for jumps; use longer steps."
    )


@_check("noise_share", "microstructure noise")
def noise_taken_out(a: Analysis, d: Diagnostics) -> str | None:
    if (share := d["noise_share"]) > 0.02:
        return (
            f"Microstructure noise (bid-ask bounce) makes {share:.0%} of the realised variance. "
            "It was measured from the reversal of neighbouring returns, and is taken out."
        )
    if share < -0.02:
        return (
            "Returns tend to continue, as with stale or averaged prices. The realised variance "
            f"was raised by {-share:.0%} to allow for that."
        )
    return None


def _cause_of_memory(reverse: bool) -> str:
    if reverse:
        return (
            "Returns tend to reverse, as with microstructure noise (bid-ask bounce), which "
            "inflates θ and shrinks ρ. Use rows further apart."
        )
    return (
        "Returns tend to continue, as with stale or averaged prices, which shrinks θ. Use rows "
        "further apart."
    )


@_check("variance_ratio", "returns that follow one another")
def variance_ratio(a: Analysis, d: Diagnostics) -> str | None:
    excess = d["variance_ratio"] - 1
    if noise_taken_out(a, {"noise_share": 0.0} | d):
        return None
    if not abs(excess) > max(0.05, BEYOND_CHANCE * d["variance_ratio_se"]):
        return None
    return (
        f"Realised variance is {d['variance_ratio']:.2f} times its value at five times the "
        f"spacing, where the model gives 1. {_cause_of_memory(excess > 0)}"
    )


@_check("residual_autocorrelation", "returns that follow one another")
def correlated_returns(a: Analysis, d: Diagnostics) -> str | None:
    correlation = d["residual_autocorrelation"]
    error = max(d["residual_autocorrelation_se"], a.fitted_steps**-0.5)
    if not abs(correlation) > max(0.05, 3 * error):
        return None
    return (
        f"The residuals have a lag-one autocorrelation of {correlation:.2f}, where the model gives "
        f"0. {_cause_of_memory(correlation < 0)}"
    )


@_check("largest_residual", "returns too large for the model")
def tails(a: Analysis, d: Diagnostics) -> str | None:
    if not abs(z := d["largest_residual"]) > -ndtri(0.001 / max(a.fitted_steps, 1)):
        return None
    return (
        f"The return to {row_name(a.obs, a.notes['tails'])} has a residual of {z:.1f} standard "
        "deviations, so the model all but rules it out, and its quantiles understate the risk. If "
        "that step is a split or an error, leave it out with --skip."
    )


@_check("aftershock_z", "jumps in the variance")
def variance_jumps(a: Analysis, d: Diagnostics) -> str | None:
    if a.fit.no_variance_jumps is not None:  # their own test has spoken
        return None
    if not (z := d["aftershock_z"]) > 3.3:  # it is skewed, and 1 series in 200 passes by chance
        return None
    return (
        "The variance does not follow the crashes: after a large return, the next weeks' are "
        f"larger than the model expects (z = {z:.1f}). The data ask for jumps in the variance, "
        "which --jumps both fits. Without them σ is too high, and the risk after a crash too low."
    )


@_check("overnight_share")
def nights(a: Analysis, d: Diagnostics) -> str | None:
    if not (share := d["overnight_share"]) > 0.005:
        return None
    if share >= 1:
        return "The price moves only overnight; use daily rows."
    return (
        f"Nights carry {share:.0%} of the price's variance, and are left out of θ, σ, μ and the "
        f"means, which refer to trading hours alone. For whole days, multiply θ by "
        f"{1 / (1 - share):.3g} and σ by {(1 - share) ** -0.5:.3g}. κ, ρ and the Feller ratio need "
        "no change."
    )


@_check("drift_gap", "a drift that is far from the mean return")
def drift(a: Analysis, d: Diagnostics) -> str | None:
    average = a.fit.estimates.get("mean_return")
    if average is None or "mu" in a.withheld_by:
        return None
    gap, z = d["drift_gap"], d["risk_premium_z"]
    if not (math.isfinite(z) and (abs(z) > ONE_IN_100 or abs(gap) > FAR_APART * average.se)):
        return None
    return (
        f"μ and the jumps give an expected return of {average.value - gap:.3f} a year, far "
        f"from mean_return, {average.value:.3f} (z = {z:.1f}). The price's drift may depend "
        "on the variance, as with a risk premium. The model has no such term, and its μ mostly "
        "reflects calm times: quote mean_return as the expected return. Through ρ this moves θ "
        "too; compare it with mean_variance."
    )


@_check("realised_scale", "a realised variance in other units")
def realised_scale(a: Analysis, d: Diagnostics) -> str | None:
    if 0.5 < (multiple := d["realised_scale"]) < 1.25:
        return None
    return (
        f"The realised variance is {multiple:.3g} times the variance of the returns. The fit "
        "allows for that, and θ and σ describe the price. Leaving out the night gives about "
        "0.5 to 0.9; far from that, check that it is each step's own and not annualised."
    )


@_check()
def low_feller_ratio(a: Analysis, d: Diagnostics) -> str | None:
    feller = a.fit.estimates.get("feller_ratio")
    if feller is None or feller.high is None or feller.high >= 1:
        return None
    return (
        f"The Feller ratio 2θκ/σ² is below 1 (at most {feller.high:.2f}), so the variance can "
        "reach 0. The paper's limit theorems do not cover that case."
    )
