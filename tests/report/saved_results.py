"""Editable copies of the saved sample results, so that report tests need no sampling."""

import json
from functools import cache
from pathlib import Path

import bayespot

SLICE = "regions/format_1"  # one region in a 2-D image, with a spacing of 0.5 × 0.8 mm
VOLUME = "regions/format_2"  # one region in a 3-D image, with a spacing of 1 × 1 × 1.5 mm
POINTS = "foci/format_1"  # two clusters of 30 points in 2-D, from six studies


@cache
def _load_sample(sample):
    return bayespot.load(Path(__file__).parents[1] / sample)


def copy_tree(sample):
    return _load_sample(sample).to_datatree()


def build_result(tree, **summary_updates):
    """Return the result of `tree`, with its summary updated. A dict is merged into its record."""
    summary = json.loads(tree.attrs["summary"])
    for key, value in summary_updates.items():
        summary[key] = summary[key] | value if isinstance(value, dict) else value
    tree.attrs["summary"] = json.dumps(summary)
    result_type = bayespot.FociResult if summary["analysis"] == "foci" else bayespot.RegionResult
    return result_type(tree)


def load_result(sample, **summary_updates):
    return build_result(copy_tree(sample), **summary_updates)
