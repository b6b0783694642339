# Table 1 and Figure 1 of arXiv:1509.08869: theta*kappa > sigma^2/2 (Theorem 5.1).
model:
  theta: 2            # long-run variance
  kappa: 0.5          # speed of mean reversion
  mu: 1 - sqrt(e)     # drift of the price; a number may be arithmetic
  sigma: 0.2          # volatility of the variance, taken as known
  rho: 0.5            # correlation of the price and the variance, taken as known
  y0: 1               # variance at time 0
  s0: 100             # price at time 0

horizons: [10, 100, 300]   # nested: one pass along a path gives all three
paths: 4000
seed: 1

methods:
  # The drift-implicit scheme. Table 1 matches the Ito form of I3; the other form is `sum`.
  paper: {scheme: implicit, dt: 0.01, i3: ito}
