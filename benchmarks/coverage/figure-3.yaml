# The model of Figure 3 in arXiv:1509.08869, whose variance hardly moves.
model: {theta: 2, kappa: 0.5, mu: 1 - sqrt(e), sigma: 0.2, rho: 0.5, y0: 1}
jumps: {law: normal, intensity: 1, mean: 0, sd: 1}
horizons: [300]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 0.01}
  price_only: {observe: price_only, every: 0.01}
