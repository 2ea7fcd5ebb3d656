"""Clusters of foci: Ray et al.'s mixture of Dirichlet processes."""
