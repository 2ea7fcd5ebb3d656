"""How many hot spots are there, where are their edges, and how sure are we?"""

from typing import Any

import lazy_loader

# __init__.pyi lists the exports. They load lazily, so `bayespot --help` does not import Numba.
_import_export, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    return _import_export(name)
