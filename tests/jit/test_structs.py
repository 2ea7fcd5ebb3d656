import copy
from typing import NamedTuple

import numba
import numpy as np
import pytest

from bayespot.jit.structs import make_struct


class Step(NamedTuple):
    size: float
    is_positive: bool


class RowUpdate(NamedTuple):
    matrix: np.ndarray
    row_index: int
    step: Step


@numba.njit
def apply_update(update):
    increment = update.step.size if update.step.is_positive else -update.step.size
    for column_index in range(update.matrix.shape[1]):
        update.matrix[update.row_index, column_index] += increment


@pytest.mark.parametrize("is_positive", [False, True])
def test_compiled_code_reads_nested_fields_and_writes_through_strided_arrays(is_positive):
    matrix, expected = np.zeros((2, 3, 4))
    update = make_struct(RowUpdate(matrix[:, ::2], row_index=-2, step=Step(0.25, is_positive)))
    apply_update(update)
    expected[-2, ::2] = 0.25 if is_positive else -0.25
    np.testing.assert_array_equal(matrix, expected)
    assert update.step == Step(0.25, is_positive)


def test_copying_struct_raises_type_error():
    """A copy's addresses would point at the original's memory."""
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(make_struct(Step(1.0, True)))
