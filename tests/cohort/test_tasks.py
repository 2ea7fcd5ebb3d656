import pytest

from bayespot import InputError
from bayespot.cohort.case_table import Case
from bayespot.cohort.tasks import TaskContext, read_value_range, run_task
from bayespot.jit.cache import CODE_DIGEST


def make_context(directory, code_digest=CODE_DIGEST):
    return TaskContext(
        settings={},
        seed=0,
        cases_directory=directory / "cases",
        staging_directory=directory / "staging",
        code_digest=code_digest,
    )


def test_run_task_rejects_worker_with_different_code(tmp_path):
    with pytest.raises(InputError, match="different version"):
        run_task(read_value_range, make_context(tmp_path, code_digest="other"), Case("a"))


def test_run_task_rejects_worker_without_output_directory(tmp_path):
    with pytest.raises(InputError, match=r"cannot write to .*unmounted"):
        run_task(read_value_range, make_context(tmp_path / "unmounted"), Case("a"))


def test_run_task_returns_failure_on_memory_error(tmp_path):
    def exhaust_memory(context, case):
        raise MemoryError

    assert "out of memory" in run_task(exhaust_memory, make_context(tmp_path), Case("a")).message
