"""Posterior summaries of regions."""
