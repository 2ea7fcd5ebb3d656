"""The statistics of Gibbs steps whose prior is truncated.

Such a step proposes from the untruncated conditional distribution. Its Metropolis–Hastings ratio
is therefore 1 within the prior's bounds and 0 outside them, and it needs no uniform variate.
"""

import math

from bayespot.jit.compiler import jit
from bayespot.mcmc.move_statistics import MoveResult, make_move_result


@jit
def make_truncation_result(is_in_bounds: bool) -> MoveResult:
    return make_move_result(is_in_bounds, 0.0 if is_in_bounds else -math.inf)
