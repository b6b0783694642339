"""The likelihood of prices seen at discrete times, with the variance observed, read or hidden.

`fit.py` is the entry, and `records.py` what it takes and gives. The work goes through:

    calendar/    rows and dates, to the steps that a model reads
    parts/       the variance's law, the jumps' laws and the channels, each with its parameters
    models/      likelihoods made of parts, which can be evaluated, smoothed and fitted
    filter/      the hidden Markov passes; they know nothing of the model
    maximiser/   the search and the profiles; they know no parameter by name
    inference/   estimates, tests, states and diagnostics
    rules.py     what is withheld
    findings.py  what is said of a misfit
"""
