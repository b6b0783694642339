# Daily closes, each with the realised variance of a session of 26 rows.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7}
jumps: {law: normal, intensity: 3, mean: -0.04, sd: 0.04}
horizons: [10]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  price_only: {observe: price_only, every: 1/252/32, options: {night: 6, realised: true}}
