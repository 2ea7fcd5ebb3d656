"""One parser per foci file format."""
