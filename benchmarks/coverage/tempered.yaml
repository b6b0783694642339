# Infinitely many small jumps, which the estimator does not assume.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7}
jumps: {law: tempered_stable, index: 0.8, c_up: 0.3, c_down: 0.6, decay_up: 30, decay_down: 15}
horizons: [10]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
