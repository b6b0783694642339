"""The grid-free sampler of (Y_T, I1, I2), derived in docs/methods/gridfree.md.

Inside this package time is in units of 1/κ, and the process is X = 2F·Y/θ, so that

    dX = (2F − X)dt + 2√X dW,    F = 2θκ/σ²,    ν = F − 1.

A step of length h goes from X to X′, and has the integrals A = ∫X du and H = ∫du/X.
"""
