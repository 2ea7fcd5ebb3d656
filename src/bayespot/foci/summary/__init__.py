"""Posterior summaries of clusters."""
