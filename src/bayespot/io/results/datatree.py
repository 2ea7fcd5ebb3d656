"""Assembling, writing and reading a result's tree, which carries its summary as an attribute."""

import json
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import xarray

from bayespot.errors import InputError
from bayespot.formatting import format_list
from bayespot.io.results import foci_schema, regions_schema
from bayespot.io.results.atomic_directory import SUMMARY_FILENAME
from bayespot.io.results.schema import FORMAT_VERSION, CommonSummary

TREE_FILENAME = "posterior.nc"
_GROUP_SCHEMAS = {"regions": regions_schema.GROUPS, "foci": foci_schema.GROUPS}


def make_tree(groups: dict[str, xarray.Dataset], summary: CommonSummary) -> xarray.DataTree:
    tree = xarray.DataTree.from_dict(groups)
    tree.attrs["summary"] = json.dumps(summary, allow_nan=False)
    return tree


def read_summary(tree: xarray.DataTree) -> Any:
    """Return the `RegionSummary` or `FociSummary` that the tree carries."""
    return json.loads(tree.attrs["summary"])


def write_tree(tree: xarray.DataTree, directory: Path) -> None:
    encoding = {
        node.path: {name: {"zlib": True, "complevel": 1} for name in node.data_vars}
        for node in tree.leaves
    }
    tree.to_netcdf(directory / TREE_FILENAME, engine="h5netcdf", encoding=encoding)
    (directory / SUMMARY_FILENAME).write_text(json.dumps(read_summary(tree), indent=2) + "\n")


def read_tree(directory: str | PathLike[str]) -> xarray.DataTree:
    path = Path(directory).expanduser() / TREE_FILENAME
    if not path.is_file():
        raise InputError(f"{directory}: it is not a result directory; it has no {TREE_FILENAME}.")
    corrupt_message = f"{path}: it is corrupt, or bayespot did not write it"
    try:
        with xarray.open_datatree(path, engine="h5netcdf") as lazy_tree:
            tree = lazy_tree.load()
        summary = read_summary(tree)
        saved_version = summary["format_version"]
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{corrupt_message}.") from error
    if saved_version > FORMAT_VERSION:
        raise InputError(
            f"{directory}: it has format version {saved_version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade bayespot."
        )
    if (analysis := summary.get("analysis")) not in _GROUP_SCHEMAS:
        raise InputError(f"{corrupt_message} (its analysis is {analysis!r}).")
    if missing := list(_find_missing_paths(tree, analysis)):
        raise InputError(f"{corrupt_message} (it lacks {format_list(missing)}).")
    return tree


def _find_missing_paths(tree: xarray.DataTree, analysis: str) -> Iterator[str]:
    for group, schema in _GROUP_SCHEMAS[analysis].items():
        if group in tree.children:
            names = schema.find_missing_names(tree.children[group].dataset)
            yield from (f"{group}/{name}" for name in names)
        elif not schema.is_optional:
            yield group
