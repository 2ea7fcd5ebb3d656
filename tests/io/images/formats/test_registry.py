"""Tests that the modules registered in `bayespot.io.images.formats` implement its protocols."""

import importlib
import inspect

import pytest

from bayespot.io.images import formats


@pytest.mark.parametrize(
    ("module_name", "protocol"),
    [
        *[(name, formats.FileFormat) for name in sorted(set(formats.MODULE_BY_SUFFIX.values()))],
        *[(name, formats.ObjectFormat) for name in formats.MODULE_BY_LIBRARY.values()],
        ("arrays", formats.ObjectFormat),
    ],
)
def test_registered_module_implements_protocol(module_name, protocol):
    module = importlib.import_module(f"{formats.__name__}.{module_name}")
    function_names = [name for name in vars(protocol) if not name.startswith("_")]
    assert function_names
    for function_name in function_names:
        _, *expected_parameters = inspect.signature(getattr(protocol, function_name)).parameters
        parameters = inspect.signature(getattr(module, function_name)).parameters
        assert list(parameters) == expected_parameters
