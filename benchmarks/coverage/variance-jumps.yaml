# Each jump also raises the variance.
model: {theta: 0.02, kappa: 6, mu: 0.1, sigma: 0.3, rho: -0.6}
jumps: {law: normal, intensity: 1.5, mean: -0.03, sd: 0.035, variance_mean: 0.05}
horizons: [20]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  both: {observe: price_only, every: 1/252, options: {jumps: both}}
