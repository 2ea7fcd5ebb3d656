"""Reading and writing tabular data."""
