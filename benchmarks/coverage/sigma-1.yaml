# A Feller ratio of 0.32, as fits to some real series give.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 1, rho: -0.7}
jumps: {law: normal, intensity: 3, mean: -0.04, sd: 0.04}
horizons: [10]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
