"""Binning, scaling and data-dependent priors."""
