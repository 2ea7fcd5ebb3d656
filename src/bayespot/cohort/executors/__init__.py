"""Local and distributed execution of cases."""
