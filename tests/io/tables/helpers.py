"""Helpers for the tests of readers of tables and text."""

import gzip

import pytest

from bayespot.errors import InputError
from bayespot.io.images.reader import read_image


def write_file(path, content):
    """Write text or bytes to `path`, gzipped if its suffix is .gz, and return `path`."""
    path.parent.mkdir(exist_ok=True)
    content = content.encode() if isinstance(content, str) else content
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def assert_image_is_rejected(source, pattern, capfd, **options):
    """Assert that `read_image` raises a one-line error matching `pattern`, and prints nothing."""
    capfd.readouterr()
    with pytest.raises(InputError, match=pattern) as exception_info:
        read_image(source, **options)
    assert "\n" not in str(exception_info.value)
    assert capfd.readouterr() == ("", "")
