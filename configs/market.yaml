# Twenty years of a stock index, seen daily: what it costs not to see the jumps or the variance.
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7}   # time is in years
jumps: {law: normal, intensity: 3, mean: -0.04, sd: 0.04}
horizons: [20]
paths: 2000
seed: 1

# All three have the same scheme and step (every/16), so they see the same paths.
methods:
  prices: {scheme: implicit, dt: 1/252/16, observe: prices}          # and the true jumps
  data: {scheme: implicit, every: 1/252, observe: data}              # price and variance
  price_only: {scheme: implicit, every: 1/252, observe: price_only}
