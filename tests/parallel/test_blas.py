import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bayespot
from bayespot.parallel.blas import limit_blas_threads


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_limit_lasts_until_last_overlapping_context_exits():
    with threadpool_limits(2, "blas"):
        first_context, second_context = limit_blas_threads(), limit_blas_threads()
        first_context.__enter__()
        second_context.__enter__()
        first_context.__exit__(None, None, None)
        assert get_blas_thread_counts() == {1}
        second_context.__exit__(None, None, None)
        assert get_blas_thread_counts() == {2}


@pytest.mark.parametrize(
    ("entry_point", "package"), [("find_regions", "regions"), ("cluster_foci", "foci")]
)
def test_entry_point_runs_with_one_blas_thread(entry_point, package, monkeypatch):
    def raise_thread_counts(rng):
        raise LookupError(get_blas_thread_counts())

    monkeypatch.setattr(f"bayespot.{package}.api.resolve_seed", raise_thread_counts)
    with threadpool_limits(2, "blas"), pytest.raises(LookupError) as exception_info:
        getattr(bayespot, entry_point)(np.eye(3))
    assert exception_info.value.args == ({1},)
