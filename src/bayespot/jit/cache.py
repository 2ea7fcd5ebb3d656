"""A disk cache of compiled code, keyed by the package's source and safe for concurrent processes.

Numba's cache lists numbered files in an index, so two writers can leave one signature pointing at
another's code. Here each filename is derived from the entry's key, and each write is atomic. File
locks only prevent duplicate compilation: correctness does not depend on them.
"""

import gc
import hashlib
import inspect
import itertools
import logging
import pickle
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

_CHECKSUM_SIZE = hashlib.sha256().digest_size


def compute_source_digest(package_directory: Path) -> str:
    """Hash every source file of a package, and the versions of Numba and NumPy.

    Compiled code includes its callees, so a change to any file may invalidate it.
    """
    sources = b"".join(path.read_bytes() for path in sorted(package_directory.rglob("*.py")))
    versions = f"{numba.__version__} {np.__version__}"
    return hashlib.sha256(sources + versions.encode()).hexdigest()[:16]


CODE_DIGEST = compute_source_digest(Path(__file__).parent.parent)


def _generate_cache_roots() -> Iterator[Path]:
    """Yield NUMBA_CACHE_DIR, if it is set, and then the user's cache directory.

    The temporary directory is never used: anyone who can write to the cache can execute code in
    the processes that read it.
    """
    if configured_root := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        yield Path(configured_root).absolute()
    with suppress(RuntimeError):  # the user has no home directory
        if (default_root := platformdirs.user_cache_path("bayespot")).is_absolute():
            yield default_root


def _find_cache_directories() -> tuple[list[Path], Path | None]:
    """Return the directories to read, and the first writable one, if any.

    Read-only directories are included, because they may be prepopulated.
    """
    directories = []
    for root in _generate_cache_roots():
        directory = root / CODE_DIGEST
        directories.append(directory)
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=directory).close()
            return directories, directory
    return directories, None


_READ_DIRECTORIES, _WRITE_DIRECTORY = _find_cache_directories()


def enable_disk_cache(dispatcher: Any) -> None:
    """Make a Numba dispatcher load code that any process has compiled, and save its new code."""
    function = dispatcher.py_func
    source_path = Path(inspect.getfile(function))
    if function.__closure__ or not source_path.is_file():
        return  # its code is not determined by source files, so it has no cache key
    function_cache = dispatcher._cache = _FunctionCache(dispatcher, source_path.read_bytes())
    load_or_compile = dispatcher.compile

    def compile_with_lock(signature: Any) -> Any:
        # Numba's lock is acquired first, so that only one thread of a process holds file locks.
        with global_compiler_lock:
            if signature in dispatcher.overloads:
                return load_or_compile(signature)
            _randomise_symbol_ids()
            filename = function_cache.compute_filename(signature)
            with _CompileLock.acquire(filename), _pause_garbage_collection():
                return load_or_compile(signature)

    dispatcher.compile = compile_with_lock


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Disable the collector, whose scans of long-lived objects add 10% to the compile time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _randomise_symbol_ids() -> None:
    """Restart, at a random value, the counter that distinguishes functions of the same name.

    Numba starts it at 1 in every process, so one process's cached `np.nanmax` could be linked to
    another's `np.nanmin`. Once at import is not sufficient: forked workers inherit the counter.
    """
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


class _CompileLock:
    """A file lock under which one process compiles an entry, while the others wait to load it.

    Each entry has a separate lock, so unrelated analyses compile concurrently. A process holds one
    lock at a time, and the operating system releases it if the process is killed.
    """

    timeout_seconds: ClassVar[float] = 300.0  # far more than any function's compile time

    @classmethod
    @contextmanager
    def acquire(cls, filename: str) -> Iterator[None]:
        """Lock `filename` if it is not cached. Proceed without the lock if it is unavailable."""
        with ExitStack() as exit_stack:
            if _WRITE_DIRECTORY and not _is_cached(filename):
                import filelock  # slow to import, and not needed with a warm cache

                # A soft lock would not be released if its process were killed.
                lock_path = _WRITE_DIRECTORY / f"{filename}.lock"
                lock = filelock.FileLock(lock_path, fallback_to_soft=False)
                try:
                    exit_stack.enter_context(lock.acquire(timeout=cls.timeout_seconds))
                except filelock.Timeout:
                    cls.timeout_seconds = 0  # the lock's owner is suspended, so never wait again
                except (OSError, NotImplementedError):
                    pass  # the file system does not support locks
            yield


def _is_cached(filename: str) -> bool:
    with suppress(OSError):
        return any((directory / filename).exists() for directory in _READ_DIRECTORIES)
    return False


class _FunctionCache(NullCache):
    """The cache entries of one function, with the interface that a Numba dispatcher requires."""

    def __init__(self, dispatcher: Any, source: bytes) -> None:
        function = dispatcher.py_func
        self._name = f"{function.__module__}.{function.__name__}"
        self._source_key = hashlib.sha256(source).hexdigest(), function.__code__.co_firstlineno
        self._target_context = dispatcher.targetctx

    def compute_filename(self, signature: Any) -> str:
        interpreter_key = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
        processor_key = self._target_context.codegen().magic_tuple()
        key = repr((self._source_key, interpreter_key, processor_key, signature))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}.nbc"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        filename = self.compute_filename(sig)
        for directory in _READ_DIRECTORIES:
            cached_signature, code = _read_entry(directory / filename) or (None, ())
            # Distinct types can have the same repr, as named tuples from two modules do.
            if cached_signature == sig:
                return CompileResult._rebuild(target_context, *code)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            logging.getLogger(__name__).warning(
                "%s is not cached, because its compiled code contains memory addresses.", self._name
            )
        elif not (
            _WRITE_DIRECTORY
            and _write_entry(_WRITE_DIRECTORY / self.compute_filename(sig), (sig, cres._reduce()))
        ):
            _warn_cache_unwritable_once()


def _read_entry(path: Path) -> Any:
    """Return the entry, or None if it is missing or corrupt.

    The checksum is verified because corrupt machine code would crash the process.
    """
    # Unpickling raises ImportError or AttributeError for a type that this process lacks.
    with suppress(OSError, ImportError, AttributeError):
        content = path.read_bytes()
        checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        if hashlib.sha256(payload).digest() == checksum:
            return pickle.loads(payload)
    return None


def _write_entry(path: Path, entry: Any) -> bool:
    """Write `entry` atomically, after its checksum. Return whether the write succeeded."""
    payload = serialize.dumps(entry)
    # Only the owner can read a file from `tempfile`, but a cache that root writes in a container
    # image is usually read by another user.
    temporary_path = path.with_suffix(f".{secrets.token_hex(8)}.tmp")
    try:
        temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
        temporary_path.replace(path)
    except OSError:
        with suppress(OSError):
            temporary_path.unlink()
        return False
    return True


@cache
def _warn_cache_unwritable_once() -> None:
    logging.getLogger(__name__).warning(
        "bayespot cannot save its compiled code, so every run will recompile it. "
        "Set NUMBA_CACHE_DIR to a directory that only you can write to."
    )
