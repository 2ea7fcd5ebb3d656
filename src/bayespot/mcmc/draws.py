"""Operations on draws: named tuples of arrays whose leading axes are (draw) or (chain, draw)."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

Draws = TypeVar("Draws", bound=tuple)


def concatenate_draws(chunks: Sequence[Draws]) -> Draws:
    """Join chunks along the draw axis."""
    return type(chunks[0])(*map(np.concatenate, zip(*chunks, strict=True)))


def stack_draws(items: Sequence[Draws]) -> Draws:
    """Join single draws, or whole chains, along a new leading axis."""
    return type(items[0])(*map(np.stack, zip(*items, strict=True)))


def pool_chains(draws: Draws) -> Draws:
    """Merge the chain and draw axes."""
    return type(draws)(*(array.reshape(-1, *array.shape[2:]) for array in draws))


def select_evenly_spaced(count: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced indices into range(count)."""
    return np.linspace(0, count - 1, min(count, max_count)).astype(int)
