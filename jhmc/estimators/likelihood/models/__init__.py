"""The likelihoods, each made of parts: with the variance hidden or observed, and of bars."""
