"""Text, plots and viewer data for region results."""
