"""Formatting of counts and lists for messages."""

from collections.abc import Iterable
from typing import Any

_IRREGULAR_PLURALS = {"focus": "foci", "study": "studies"}


def format_count(count: int, noun: str) -> str:
    """Return, for example, "1 focus" or "1,200 foci"."""
    return f"{count:,} {noun if count == 1 else _IRREGULAR_PLURALS.get(noun, noun + 's')}"


def format_list(values: Iterable[Any], max_items: int = 3, separator: str = ", ") -> str:
    """Return, for example, "a, b, c and 2 more"."""
    texts = [str(value) for value in values]
    suffix = f" and {len(texts) - max_items:,} more" if len(texts) > max_items else ""
    return separator.join(texts[:max_items]) + suffix
