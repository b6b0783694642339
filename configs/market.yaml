# Twenty years of a stock index, seen daily: what it costs not to see the jumps or the variance.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7}   # time is in years
jumps: {law: normal, intensity: 3, mean: -0.04, sd: 0.04}
horizons: [20]
paths: 400
seed: 1
measures: [bias, rmse, coverage]

# With one scheme and one dt, all three see the same paths.
methods:
  # The MLE, which sees every step and knows σ, ρ and the true jumps.
  prices: {scheme: chi2, dt: 1/252/16, observe: prices}
  # The likelihood of each day's price and variance, and of its price alone.
  data: {scheme: chi2, dt: 1/252/16, observe: data, every: 1/252}
  price_only: {scheme: chi2, dt: 1/252/16, observe: price_only, every: 1/252}
