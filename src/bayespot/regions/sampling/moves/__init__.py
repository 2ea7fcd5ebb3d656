"""The moves. Each leaves the posterior invariant, returns its statistics and adapts nothing."""
