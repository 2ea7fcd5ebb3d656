"""Reading foci. docs/foci-formats.md specifies the behaviour.

`dispatch` detects each file's format, and a parser in `formats` returns its foci as a `Batch`.
`reader` concatenates the batches, selects rows, and resolves the studies and the space.
"""
