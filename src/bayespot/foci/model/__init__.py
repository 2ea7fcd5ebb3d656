"""Priors, state and likelihood of the foci model."""
