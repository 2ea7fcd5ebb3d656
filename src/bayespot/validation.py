"""Validation of scalar arguments. Each function returns the value or raises `InputError`."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from bayespot.errors import InputError


def validate_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def validate_count(name: str, value: Any, minimum: int, maximum: int) -> int:
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_integer and minimum <= int(value) <= maximum):
        raise InputError(f"{name} must be an integer from {minimum} to {maximum}, not {value!r}.")
    return int(value)


def validate_distance(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise InputError(f"{name} must be a distance of 0 or more, not {value!r}.")
    return float(value)
