"""A hidden Markov chain on a grid. It knows nothing of the model, nor of what is observed."""
