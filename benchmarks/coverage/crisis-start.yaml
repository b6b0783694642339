# A series that opens in a crisis, at ten times the usual variance.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7, y0: 0.4}
jumps: {law: normal, intensity: 3, mean: -0.04, sd: 0.04}
horizons: [5]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
  price_only: {observe: price_only, every: 1/252}
