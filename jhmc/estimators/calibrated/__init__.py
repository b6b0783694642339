"""Intervals for θ and κ, and a test of θκ = σ²/2, from the finite-sample law of the signed root.

docs/methods/calibrated-intervals.md has the method.

Inside this package time is in units of T and Y in units of
σ²T/2, so that neither σ nor T appears:

    dY = (F − κY)dt + √(2Y) dW on [0, 1],    F = θκ,

where F is the Feller ratio, and κ stands for κT.
"""
