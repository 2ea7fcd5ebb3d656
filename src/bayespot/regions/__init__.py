"""Regions in an image: Masotti et al.'s BFSP-M."""
