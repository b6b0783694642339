# The size and the power of a test for jumps, over one day of prices:
#   jhmc simulate configs/jump_test.yaml --plugin configs/jump_test.py
#   jhmc table jump_test --measures size_adjusted_power --null jumps.intensity=0
#   jhmc table jump_test --measures rejection_rate --given "jump_count>0"
#   jhmc plot jump_test --kind sweep --measure rejection_rate
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7, y0: stationary}
jumps: {law: normal, intensity: 0, sd: 0.01}
horizons: 1/252
paths: 2000
seed: 1
measures: [rejection_rate]

methods:
  1 minute: {observe: price_only, every: 1/252/390, estimator: bipower_test}
  5 minutes: {observe: price_only, every: 1/252/78, estimator: bipower_test}

# With no jumps the rejection rate is the size. An intensity of 252 is one jump a day, on average.
sweep: {jumps.intensity: [0, 63, 126, 252, 504]}
