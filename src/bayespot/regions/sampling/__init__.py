"""The reversible-jump sampler."""
