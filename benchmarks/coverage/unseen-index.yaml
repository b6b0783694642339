# Strong leverage, a low Feller ratio and rare crashes. No setting was chosen on this case.
model: {theta: 0.035, kappa: 6, mu: 0.06, sigma: 0.58, rho: -0.85}
jumps: {law: normal, intensity: 0.7, mean: -0.06, sd: 0.03}
horizons: [10]
paths: 400
seed: 2
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
  price_only: {observe: price_only, every: 1/252}
