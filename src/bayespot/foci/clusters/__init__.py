"""Clusters within a draw, and their matching across draws."""
