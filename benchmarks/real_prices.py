"""Forecast arch's S&P 500, NASDAQ and WTI prices out of sample, beside three of arch's models.

Run: python -m benchmarks.real_prices

Each model is fitted to ten calendar years, and keeps those parameters for the next five. It is
scored by the mean log density of those years' returns, each given the days before it, and by how
often they fall below its 1% and 5% quantiles.
"""

from collections import defaultdict

import numpy as np
from arch import arch_model
from scipy.special import ndtr

import jhmc
from benchmarks.slow.series import real_prices

OURS = {"jhmc": "price", "jhmc, jumps both": "both"}
PEERS = {
    "GARCH(1,1)": {},
    "GJR-GARCH, t": {"o": 1, "dist": "t"},
    "EGARCH, skewed t": {"vol": "EGARCH", "o": 1, "dist": "skewt"},
}
SHOWN = ("theta", "kappa", "mu", "sigma", "rho", "intensity", "variance_jump_mean")


def fit(price, **options):
    """Without dates, so that every model scores the same returns, those over gaps too."""
    return jhmc.estimate(price.to_numpy(), dt=1 / 252, **options)


def our_scores(price, fitted_rows, jumps):
    """Each later return's log density, and its place in the forecast's law, from 0 to 1."""
    parameters = fit(price[:fitted_rows], jumps=jumps, intervals=False).parameters
    states = fit(price, fix=parameters).states
    return states["log_density"][fitted_rows:], ndtr(states["residual"][fitted_rows:])


def peer_scores(price, fitted_rows, options):
    percent = 100 * np.diff(np.log(price.to_numpy()))
    model = arch_model(percent, **options)
    fitted = model.fit(last_obs=fitted_rows - 1, disp="off")
    whole, law = model.fix(fitted.params), model.distribution
    shape = fitted.params.to_numpy()[len(fitted.params) - law.num_params :]
    errors, sd = whole.resid[fitted_rows - 1 :], whole.conditional_volatility[fitted_rows - 1 :]
    return law.loglikelihood(shape, errors, sd**2, True) + np.log(100), law.cdf(errors / sd, shape)


def show(head, rows):
    for row in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def whole_series(prices):
    rows = []
    for name, price in prices.items():
        for jumps in OURS.values():
            result = fit(price, jumps=jumps)
            estimates = (result.estimates.get(parameter) for parameter in SHOWN)
            cells = [f"{e.value:.3g} ({e.se:.2g})" if e else "–" for e in estimates]
            rows.append([name, f"`{jumps}`", *cells, f"{result.log_likelihood:.1f}"])
    show(["Series", "Jumps", *"θκμσρλm", "Log likelihood"], rows)


def out_of_sample(prices):
    rows = []
    for name, price in prices.items():
        scores = defaultdict(list)
        for start in range(price.index[0].year, 2005):
            window = price[str(start) : str(start + 14)]
            fitted_rows = len(window[: str(start + 9)])
            for model, jumps in OURS.items():
                scores[model].append(our_scores(window, fitted_rows, jumps))
            for model, options in PEERS.items():
                scores[model].append(peer_scores(window, fitted_rows, options))
        ours = np.array([density.mean() for density, _ in scores["jhmc"]])
        for model, windows in scores.items():
            lead = ours - [density.mean() for density, _ in windows]
            places = np.concatenate([place for _, place in windows])
            against = [f"{np.sum(lead > 0)} of {len(lead)}", f"{lead.mean():+.4f}"]
            breaches = [f"{100 * np.mean(places < p):.2f}" for p in (0.01, 0.05)]
            rows.append([name, model, *(["", ""] if model == "jhmc" else against), *breaches])
    show(["Series", "Model", "jhmc is ahead in", "By, a day", "Below 1%", "Below 5%"], rows)


if __name__ == "__main__":
    whole_series(real_prices())
    out_of_sample(real_prices())
