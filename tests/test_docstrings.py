import doctest
import inspect
import re

import pytest
from numpydoc.docscrape import NumpyDocString

import bayespot
from bayespot import simulate

EXPORTS = [getattr(bayespot, name) for name in bayespot.__all__]
ENTRY_POINTS = [
    *filter(inspect.isfunction, EXPORTS),
    simulate.lesion_image,
    simulate.lesion_volume,
    simulate.brain_foci,
]
METHODS = [
    method
    for result_type in (bayespot.RegionResult, bayespot.FociResult)
    for name, method in inspect.getmembers(result_type, inspect.isfunction)
    if not name.startswith("_")
]


@pytest.mark.parametrize("function", ENTRY_POINTS + METHODS, ids=lambda f: f.__qualname__)
def test_docstring_documents_every_parameter_and_the_return_value(function):
    docstring = NumpyDocString(inspect.getdoc(function))
    documented = {name for p in docstring["Parameters"] for name in re.findall(r"\w+", p.name)}
    assert documented == inspect.signature(function).parameters.keys() - {"self"}
    assert docstring["Returns"]


@pytest.mark.slow
@pytest.mark.parametrize("function", ENTRY_POINTS, ids=lambda f: f.__name__)
def test_example_runs_as_written(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(function.__doc__, {}, function.__name__, None, 0)
    failed_count, attempted_count = doctest.DocTestRunner().run(test)
    assert attempted_count and not failed_count
