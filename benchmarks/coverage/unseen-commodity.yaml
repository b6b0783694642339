# A high, slow variance, and jumps that are mostly up. No setting was chosen on this case.
model: {theta: 0.15, kappa: 2.5, mu: -0.05, sigma: 0.55, rho: 0.25}
jumps: {law: normal, intensity: 6, mean: 0.02, sd: 0.07}
horizons: [15]
paths: 400
seed: 2
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
  price_only: {observe: price_only, every: 1/252}
