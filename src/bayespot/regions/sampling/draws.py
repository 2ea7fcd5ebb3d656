"""The draws that a chain records."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.mcmc.move_statistics import allocate_outcome_counts
from bayespot.regions.model.parameters import FIELD_SIZE
from bayespot.regions.model.posterior import Posterior
from bayespot.regions.model.shapes import count_region_coordinates

# The move axis of `Draws.outcome_counts`. These names are saved in `sample_stats`.
MOVE_NAMES = (
    "birth_death",
    "split_merge",
    "replace",
    "hmc",
    "mode_jump",
    "boundary_walk",
    "centre_walk",
    "profile_walk",
    "background_pcn",
)
# Indices on that axis. They are NumPy integers because Numba compiles a callee again for each
# Python integer constant that is passed to it.
(
    BIRTH_DEATH,
    SPLIT_MERGE,
    REPLACE,
    HMC,
    MODE_JUMP,
    BOUNDARY_WALK,
    CENTRE_WALK,
    PROFILE_WALK,
    BACKGROUND_PCN,
) = np.arange(len(MOVE_NAMES))


class Draws(NamedTuple):
    """The leading axis is the draw, or the leading two are the chain and the draw."""

    lp: ndarray
    field: ndarray
    regions: ndarray  # (..., slot, coordinate), filled from slot 0
    sizes: ndarray  # (..., slot), 0 in empty slots
    counts: ndarray
    outcome_counts: ndarray  # (..., move, outcome), of the sweeps since the previous draw

    @property
    def is_active(self) -> ndarray:
        """Whether each slot holds a region."""
        return np.arange(self.sizes.shape[-1]) < self.counts[..., None]


def allocate_draws(posterior: Posterior, draw_count: int) -> Draws:
    state = posterior.state
    slot_count, coordinate_count = len(state.is_edited), count_region_coordinates(state.geometry)
    return Draws(
        lp=np.zeros(draw_count),
        field=np.zeros((draw_count, FIELD_SIZE)),
        regions=np.zeros((draw_count, slot_count, coordinate_count)),
        sizes=np.zeros((draw_count, slot_count)),
        counts=np.zeros(draw_count, np.int64),
        outcome_counts=allocate_outcome_counts(draw_count, len(MOVE_NAMES)),
    )
