# A low, fast variance, and jumps with heavy tails. No setting was chosen on this case.
model: {theta: 0.01, kappa: 9, mu: 0, sigma: 0.25, rho: -0.1}
jumps: {law: scipy, intensity: 8, name: t, arguments: {df: 4, scale: 0.012}}
horizons: [12]
paths: 400
seed: 2
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
  price_only: {observe: price_only, every: 1/252}
