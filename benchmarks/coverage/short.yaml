# Two years of daily rows, which say little about the variance.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7}
jumps: {law: normal, intensity: 3, mean: -0.04, sd: 0.04}
horizons: [2]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
  price_only: {observe: price_only, every: 1/252}
