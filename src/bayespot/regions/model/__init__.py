"""Priors, likelihoods and the posterior density of the regions model."""
