"""Model selection for regions."""
