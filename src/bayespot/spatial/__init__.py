"""Coordinate systems: image grids, lattices and MNI space."""
