"""The sampler of the foci model."""
