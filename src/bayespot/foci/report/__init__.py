"""Text, plots and viewer data for foci results."""
