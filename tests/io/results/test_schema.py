"""Results saved by earlier releases pin the schema: renaming a key in it fails these tests."""

from pathlib import Path
from typing import get_args, get_type_hints, is_typeddict

import numpy as np
import pytest
import xarray

import bayespot
from bayespot.io.results import foci_schema, regions_schema
from bayespot.io.results.datatree import read_summary, read_tree, write_tree
from bayespot.io.results.schema import GroupSchema

RELEASED_DIRECTORIES = sorted(Path(__file__).parents[2].glob("*/format_*"))
SCHEMAS = {
    "regions": (regions_schema.RegionSummary, regions_schema.GROUPS),
    "foci": (foci_schema.FociSummary, foci_schema.GROUPS),
}
for_each_release = pytest.mark.parametrize(
    "directory", RELEASED_DIRECTORIES, ids=lambda path: f"{path.parent.name}-{path.name}"
)


def assert_keys_match(record, record_type):
    hints = get_type_hints(record_type)
    assert record_type.__required_keys__ <= record.keys() <= hints.keys()
    for key, value in record.items():
        for hint in (hints[key], *get_args(hints[key])):
            if is_typeddict(hint) and isinstance(value, dict):
                assert_keys_match(value, hint)


@for_each_release
def test_released_summary_has_declared_keys(directory):
    summary = read_summary(read_tree(directory))
    assert_keys_match(summary, SCHEMAS[summary["analysis"]][0])


@for_each_release
def test_schema_rebuilds_released_groups(directory):
    tree = read_tree(directory)
    analysis = read_summary(tree)["analysis"]
    for name, node in tree.children.items():
        if (analysis, name) == ("foci", "observed_data"):  # its variables are the user's columns
            continue
        schema = SCHEMAS[analysis][1][name]
        rebuilt = schema.build_dataset(
            {key: variable.data for key, variable in node.data_vars.items()},
            {key: node.attrs[key] for key in schema.attributes},
        )
        xarray.testing.assert_equal(rebuilt, node.to_dataset())


@pytest.mark.parametrize(
    ("variables", "attributes", "name"),
    [
        ({"size": [1], "area": [1]}, {}, "area"),
        ({"size": None}, {}, "size"),
        ({"size": [1]}, {"unit": "mm"}, "unit"),
    ],
)
def test_build_dataset_rejects_undeclared_and_missing_names(variables, attributes, name):
    with pytest.raises(KeyError, match=name):
        GroupSchema(required={"size": ("region",)}).build_dataset(variables, attributes)


def test_ellipsis_expands_to_image_axes():
    schema = GroupSchema(required={"inner": ("region", ...)}, has_coordinates=True)
    dataset = schema.build_dataset({"inner": np.zeros((2, 3, 4, 5))})
    assert dataset["inner"].dims == ("region", "axis_0", "axis_1", "axis_2")
    assert dataset["region"].values.tolist() == [1, 2]


@for_each_release
def test_load_names_missing_groups_and_variables(directory, tmp_path):
    tree = read_tree(directory)
    del tree["sample_stats"], tree["posterior"]["count"]
    write_tree(tree, tmp_path)
    with pytest.raises(bayespot.InputError, match="lacks posterior/count, sample_stats"):
        bayespot.load(tmp_path)
