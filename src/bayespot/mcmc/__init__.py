"""What both samplers share: running chains, move statistics, diagnostics and intervals."""
