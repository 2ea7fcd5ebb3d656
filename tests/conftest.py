import pytest

# The foci worker runs these last, to balance the load.
DEFERRED_FILES = ("test_api_volumes.py", "test_result.py", "test_likelihoods.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Assign one worker to each analysis, so that the two samplers compile in parallel."""

    def is_deferred(item):
        return item.path.name in DEFERRED_FILES

    items.sort(key=is_deferred)
    for item in items:
        is_foci = "foci" in item.nodeid.split("::")[0] or is_deferred(item)
        item.add_marker(pytest.mark.xdist_group("foci" if is_foci else "regions"))
