"""The moves. Each leaves the posterior invariant, and none adapts.

A move with one accept/reject step returns a `MoveResult`. One that loops over components or studies
adds the result of each step to its `outcome_counts` argument.
"""
