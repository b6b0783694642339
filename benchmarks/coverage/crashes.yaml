# About four crashes in twenty years.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7}
jumps: {law: normal, intensity: 0.2, mean: -0.3, sd: 0.1}
horizons: [20]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
  price_only: {observe: price_only, every: 1/252}
