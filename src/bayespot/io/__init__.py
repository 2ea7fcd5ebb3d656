"""Reading and writing images, tables, foci and results."""
