"""Fit arch's S&P 500, NASDAQ and WTI prices, whole and in every ten calendar years.

Run: python -m benchmarks.real_prices

For each it shows the five estimates, the most that any of four other starts gains, and what a crowd
of tiny jumps would gain if it were not penalised. With five more years to follow, it shows the mean
log density of their returns, each given the past, over that of GARCH(1,1) and of GJR-GARCH with t
errors. All three keep the window's parameters.
"""

import numpy as np
from arch import arch_model
from arch.data import nasdaq, sp500, wti

from jhmc import compiling
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.hidden.first_guess import hidden_space
from jhmc.estimators.likelihood.hidden.likelihood import FINE, ROUGH, HiddenLikelihood, Periods
from jhmc.estimators.likelihood.hidden.states import return_scores
from jhmc.estimators.likelihood.maximum.search import Objective, maximise, refine
from jhmc.estimators.likelihood.parameters import Space
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.parameters import PARAMETERS

DAY = 1 / 252
# In the search's coordinates: θ, κ, σ, ρ, μ, and the jumps' intensity, mean and sd.
CROWD = (0, 0, 0, -1, 0, 4, 0, -1.6)
OTHER_STARTS = [
    (0, 0, 0, 0, 0, -2, -1, 0.5),  # a few crashes
    CROWD,
    (0.5, 1.5, 1, 0, 0, 0, 1, 0),  # a fast variance
    (-0.5, -1, -0.5, 0.5, 0, 1, -0.5, -1),  # a slow one, with small jumps
]
PEERS = {"GARCH": {}, "GJR-t": {"o": 1, "dist": "t"}}


def likelihood(returns, resolution):
    return HiddenLikelihood(Periods(DAY, returns), compiling.available(), resolution)


def maxima(returns):
    """The fit's own; the most that another start gains on it; a crowd's, and its gain."""
    space = hidden_space(Periods(DAY, returns), jumps=True)
    rough, fine = likelihood(returns, ROUGH), likelihood(returns, FINE)

    def search(space, start):
        top = maximise(Objective(rough, space), np.array(start, float))
        return top and refine(top, fine)

    def height(top):
        if top is None:
            return np.nan
        return Objective(fine, top.objective.space).at(top.x, gradient=False).value

    own = search(space, space.start)
    other = np.nanmax([height(search(space, start)) for start in OTHER_STARTS])
    crowd = search(Space(space.coordinates), CROWD)
    return own, other - height(own), crowd, height(crowd) - height(own)


def out_of_sample(top, returns, n):
    """Of the returns after the first n."""
    space, longer = top.objective.space, likelihood(returns, FINE)
    ours = return_scores(top, longer.periods, longer.smooth(space, top.x))[0][n:].mean()
    gains = []
    for options in PEERS.values():
        fitted = arch_model(100 * returns[:n], **options).fit(disp="off")
        model = arch_model(100 * returns, **options)
        fixed = model.fix(fitted.params)
        shape = fitted.params.to_numpy()[len(fitted.params) - model.distribution.num_params :]
        each = model.distribution.loglikelihood(
            shape, fixed.resid, fixed.conditional_volatility**2, True
        )
        gains.append(ours - each[n:].mean() - np.log(100))
    return gains


def main() -> None:
    files = {
        "S&P 500": sp500.load()["Adj Close"],
        "NASDAQ": nasdaq.load()["Adj Close"],
        "WTI": wti.load()["DCOILWTICO"].dropna(),
    }
    print(f"{'':<18}", *(f"{x:>7}" for x in (*PARAMETERS, "starts", "crowd", *PEERS)))
    given, restarts, gains = [], [], []
    for name, price in files.items():
        first, last = price.index[0].year, price.index[-1].year
        for start, end in [(first, last), *((year, year + 9) for year in range(first, 2010))]:
            log_price = np.log(price[str(start) : str(end)].to_numpy())
            estimates = fit(Observations(log_price, None, DAY), states=False).estimates
            values = [estimates[p].value if p in estimates else np.nan for p in PARAMETERS]
            top, restart, crowd, crowd_gain = maxima(np.diff(log_price))
            given.append(np.isfinite(values).all())
            restarts.append(restart)
            row = [*values, restart, crowd_gain]
            returns = np.diff(np.log(price[str(start) : str(end + 5)].to_numpy()))
            if len(returns) > len(log_price) + 1200:
                gains.append(out_of_sample(top, returns, len(log_price) - 1))
                row += gains[-1]
            print(f"{f'{name} {start}-{end}':<18}", *(f"{x:>7.3f}" for x in row), flush=True)
            if end == last and start == first and crowd:
                space = crowd.objective.space
                pairs = zip(space.coordinates, crowd.x, strict=True)
                print("  with no such penalty:", *(f"{c.name} {c.value(x):.3g}" for c, x in pairs))
    print(f"All five are given on {sum(given)} of {len(given)}")
    print(f"Another start gains {max(restarts):.3f} at most")
    for peer, gain in zip(PEERS, np.transpose(gains), strict=True):
        print(f"Beats {peer} on {sum(gain > 0)} of {len(gain)}, by {gain.mean():+.4f} on average")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
