"""Reporting a missing, unreadable or corrupt file as a single `InputError`."""

import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayespot.errors import InputError

_STDERR_DESCRIPTOR = 2
_stderr_lock = threading.RLock()  # all threads write to the same descriptor


def check_file(path: Path) -> None:
    """Raise `InputError` if `path` is missing, unreadable or empty."""
    try:
        with path.open("rb") as file:
            is_empty = not file.read(1)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}).") from None
    if is_empty:
        raise InputError(f"{path.name}: the file is empty.")


@contextmanager
def translate_reader_errors(name: str, format_name: str) -> Iterator[None]:
    """Convert a library's exceptions to `InputError`, and discard its warnings and stderr output.

    The file descriptor is redirected, because C libraries bypass `sys.stderr`.
    """
    message = f"{name}: cannot be read as {format_name}; the data may be truncated or corrupt"
    with (
        _stderr_lock,
        Path(os.devnull).open("wb") as null_device,
        warnings.catch_warnings(action="ignore"),
    ):
        original_descriptor = os.dup(_STDERR_DESCRIPTOR)
        try:
            os.dup2(null_device.fileno(), _STDERR_DESCRIPTOR)
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each decoder raises different exception types
            raise InputError(f"{message} ({_format_cause(error)}).") from error
        finally:
            os.dup2(original_descriptor, _STDERR_DESCRIPTOR)
            os.close(original_descriptor)


def _format_cause(error: Exception) -> str:
    """Return the informative line of `error`, without ITK's source paths and addresses."""
    # MetaImage's "Reason" is a stale errno, such as "No such file" for a truncated file.
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Reason:")]
    if not lines:
        return type(error).__name__
    line = lines[-1] if isinstance(error, RuntimeError) else lines[0]
    return re.sub(r"^.*(ERROR:|0x\w+\):|\[nrrd\] \w+:)", "", line).strip(" .")
