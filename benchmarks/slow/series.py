"""Daily log prices on which the model is false, in the ways that real markets are.

Each function takes a numpy generator and a number of days. `draw` gives a case by name and seed.
"""

import numpy as np

DAY = 1 / 252


def _prices(rng, days, push, tail_df=None):
    """A log-normal volatility with leverage. `push` is added to its logarithm, day by day."""
    level, memory = rng.uniform(0.12, 0.3), np.exp(-rng.uniform(2, 6) * DAY)
    spread, leverage = rng.uniform(0.25, 0.45), rng.uniform(-0.7, -0.1)
    z, other = rng.standard_normal((2, days))
    shocks = spread * np.sqrt(1 - memory**2) * (leverage * z + np.sqrt(1 - leverage**2) * other)
    state = np.empty(days)
    state[0] = spread * rng.standard_normal()
    for t in range(1, days):
        state[t] = memory * state[t - 1] + shocks[t - 1]
    volatility = level * np.exp(state + push)
    if tail_df:
        z = z * np.sqrt((tail_df - 2) / rng.chisquare(tail_df, days))
    returns = (0.07 - volatility**2 / 2) * DAY + volatility * np.sqrt(DAY) * z
    return np.log(100) + np.append(0, np.cumsum(returns))


def _surge(rng, days, peak_day):
    """Volatility grows 3 to 7 times within weeks, and falls back over months."""
    t = np.arange(days) - peak_day
    rise, fall = rng.uniform(5, 30), rng.uniform(60, 200)
    return np.log(rng.uniform(3, 7)) * np.exp(-np.abs(t) / np.where(t < 0, rise, fall))


def crisis(rng, days):
    return _prices(rng, days, _surge(rng, days, rng.integers(days // 5, days)))


def crisis_at_start(rng, days):
    return _prices(rng, days, _surge(rng, days, 0))


def crashes(rng, days):
    """One to four falls of 10% to 40% in the log price, among returns with Student's tails."""
    log_price = _prices(rng, days, 0.0, tail_df=10)
    for day in rng.integers(1, days, rng.integers(1, 5)):
        log_price[day:] -= rng.uniform(0.1, 0.4)
    return log_price


def rounded(rng, days):
    """To a tick of 0.1% to 0.6% of the typical price, as when shares traded in eighths."""
    price = np.exp(_prices(rng, days, 0.0))
    tick = min(rng.uniform(0.001, 0.006) * np.median(price), 0.015 * price.min())
    return np.log(tick * np.round(price / tick))


def stale(rng, days):
    """On 3% to 15% of the days the last price is repeated, and the next row catches up."""
    log_price = _prices(rng, days, 0.0)
    fresh = rng.random(days + 1) > rng.uniform(0.03, 0.15)
    return log_price[np.maximum.accumulate(np.where(fresh, np.arange(days + 1), 0))]


KINDS = {kind.__name__: kind for kind in (crisis, crisis_at_start, crashes, rounded, stale)}


def draw(kind, seed):
    """Of 5, 10 or 15 years, by the seed."""
    rng = np.random.default_rng([list(KINDS).index(kind), seed])
    return KINDS[kind](rng, 252 * 5 * (1 + seed % 3))


def real_prices():
    """The daily closes that ship in the `arch` package, as pandas series."""
    from arch.data import nasdaq, sp500, wti

    return {
        "S&P 500": sp500.load()["Adj Close"],
        "NASDAQ": nasdaq.load()["Adj Close"],
        "WTI": wti.load()["DCOILWTICO"].dropna(),
    }


def real_windows():
    """The log prices of each of those, whole and in every ten calendar years, by name."""
    windows = {}
    for name, price in real_prices().items():
        first, last = price.index[0].year, price.index[-1].year
        for start, end in [(first, last), *((year, year + 9) for year in range(first, 2010))]:
            windows[f"{name} {start}-{end}"] = np.log(price[str(start) : str(end)].to_numpy())
    return windows
