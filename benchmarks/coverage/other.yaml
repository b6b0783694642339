# Other parameters and another jump law.
model: {theta: 0.09, kappa: 2, mu: 0.03, feller_ratio: 1.5, rho: -0.3}
jumps: {law: kou, intensity: 5, p_up: 0.4, mean_up: 0.05, mean_down: 0.05}
horizons: [20]
paths: 400
seed: 1
measures: [bias, sd, rmse, coverage, no_estimate]
methods:
  data: {observe: data, every: 1/252}
  price_only: {observe: price_only, every: 1/252}
