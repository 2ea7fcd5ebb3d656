"""Model selection for foci."""
