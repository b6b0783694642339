# Twenty years of a stock index, seen daily: what it costs not to see the jumps or the variance.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7}   # time is in years
jumps: {law: normal, intensity: 3, mean: -0.04, sd: 0.04}
horizons: [20]
paths: 400
seed: 1
measures: [bias, rmse, coverage]

methods:
  prices: {dt: 1/252/16, observe: prices}          # the MLE, which knows σ, ρ and the true jumps
  data: {observe: data, every: 1/252}              # price and variance
  price_only: {observe: price_only, every: 1/252}  # the same paths, without the variance
