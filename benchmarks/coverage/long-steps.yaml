# A century of monthly rows, each nearly as long as the variance's memory.
model: {theta: 0.04, kappa: 11, mu: 0.08, sigma: 0.5, rho: -0.8}
horizons: [100]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/12}
