"""Thread pools and the BLAS thread limit."""
