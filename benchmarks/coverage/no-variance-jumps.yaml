# Jumps in the variance are fitted, though it has none.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7}
jumps: {law: normal, intensity: 3, mean: -0.04, sd: 0.04}
horizons: [20]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  both: {observe: price_only, every: 1/252, options: {jumps: both, intervals: false}}
