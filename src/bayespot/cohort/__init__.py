"""Regions in many images: `run_cohort`."""
