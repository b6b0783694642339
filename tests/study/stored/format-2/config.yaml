model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.3, rho: -0.7}
jumps: {law: uniform, intensity: 3, width: 0.1}
horizons: [1, 2]
paths: 6
seed: 1
methods:
  free: {}
  prices: {dt: 0.01, observe: prices}
  calibrated: {estimator: calibrated}
  daily: {observe: data, every: 1/252}
  weekly: {observe: data, every: 1/52, estimator: regression, options: {skip: 1}}
