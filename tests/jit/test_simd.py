import numba
import numpy as np
import pytest

from bayespot.jit.simd import allocate_aligned, apply_log, sum_weighted_pairs


@numba.njit
def call_sum_weighted_pairs(weights, weight_indices, pairs, pair_indices):
    return sum_weighted_pairs(weights, weight_indices, pairs, pair_indices)


@pytest.mark.parametrize("shape", [(1,), (3, 5), (7, 64)])
def test_allocate_aligned_starts_on_cache_line(shape):
    arrays = [allocate_aligned(*shape) for _ in range(20)]
    assert all(array.ctypes.data % 64 == 0 for array in arrays)
    np.testing.assert_array_equal(arrays[0], np.ones(shape), strict=True)


def test_apply_log_matches_numpy_over_float_range():
    rng = np.random.default_rng(0)
    edge_cases = np.sqrt([0.25, 0.5, 1, 2, 4])
    values = np.r_[10 ** rng.uniform(-300, 300, 999), rng.uniform(0.5, 2, 999), edge_cases]
    actual = values.copy()
    apply_log(actual)
    np.testing.assert_allclose(actual, np.log(values), rtol=1e-14, atol=1e-15)


@pytest.mark.parametrize("length", [0, 1, 11, 61])
def test_sum_weighted_pairs_matches_numpy(length):
    rng = np.random.default_rng(length)
    weights, pairs = rng.normal(size=100), rng.normal(size=(100, 2))
    weight_indices, pair_indices = rng.integers(100, size=(2, length), dtype=np.int32)
    np.testing.assert_allclose(
        call_sum_weighted_pairs(weights, weight_indices, pairs, pair_indices),
        weights[weight_indices] @ pairs[pair_indices],
    )
    np.testing.assert_allclose(
        call_sum_weighted_pairs(weights, None, pairs, pair_indices),
        weights[:length] @ pairs[pair_indices],
    )
