"""Text, plotting and HTML utilities shared by the reports of all analyses."""
