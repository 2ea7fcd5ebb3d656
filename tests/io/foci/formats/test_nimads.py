import json

import numpy as np
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import read_foci
from tests.io.foci.helpers import AXES
from tests.io.tables.helpers import write_file


def build_nimads_json(*points):
    """Return a study set with one analysis per point, and a study without analyses."""
    analyses = [{"name": "pain", "points": [point]} for point in points]
    return json.dumps({"studies": [{"id": "s", "analyses": analyses}, {"id": "empty"}]})


def build_nimare_json(**coordinates):
    contrast = {"coords": coordinates, "metadata": {"sample_sizes": [10, 12]}}
    return json.dumps({"s": {"year": 2001, "contrasts": {"1": contrast, "images only": {}}}})


def test_nimads_points_are_parsed_in_both_layouts(tmp_path):
    list_point = {"coordinates": [1, 2, 3], "space": None, "values": [{"kind": "t", "value": 4.5}]}
    keyed_point = {"x": -1.0423, "y": -1.394, "z": 3.6475, "space": "TAL"}
    path = write_file(tmp_path / "a.json", build_nimads_json(list_point, keyed_point))
    table = read_foci(path, space="mni")
    assert np.allclose(table[AXES], [[1, 2, 3], [0, 0, 0]])
    assert (set(table.study), table.experiment.nunique(), table.t_value[0]) == ({"s"}, 2, 4.5)


def test_nimare_dataset_is_parsed_with_statistics_and_metadata(tmp_path):
    text = build_nimare_json(space="MNI", x=[0, 4], y=[2, 5], z=[3, 6], z_stat=[3.5, 4.5])
    table = read_foci(write_file(tmp_path / "a.json.gz", text))
    columns = ["x", "y", "z", "z_stat", "Subjects", "year"]
    assert table[columns].to_numpy().tolist() == [
        [0, 2, 3, 3.5, 22, 2001],
        [4, 5, 6, 4.5, 22, 2001],
    ]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (build_nimads_json({"coordinates": [1, 2]}), r"study 's': the coordinates \[1, 2\]"),
        (build_nimads_json({"coordinates": [1, None, 3]}), "point 1 of 's: pain': y is missing"),
        (build_nimads_json({"coordinates": [1, 2, 3]}), "the space is unknown for 1 of 1 focus"),
        (build_nimads_json("7ee2"), "'points' must be a list of objects"),
        (build_nimads_json(), "contains no foci"),
        (build_nimare_json(x=[1, 2], y=[1], z=[1, 2]), "contrast '1': x, y and z differ in length"),
        (build_nimare_json(x=[1], y=["a"], z=[1]), "y is 'a'"),
        ('{"s": {"contrasts": {}}, "s": {"contrasts": {}}}', "the key 's' appears twice"),
        ('{"notes": []}', "neither a NIMADS study set"),
        ("[1]", "neither a NIMADS study set"),
        ('{\n"studies": [', "line 2: invalid JSON"),
    ],
)
def test_malformed_studyset_is_rejected(tmp_path, text, pattern):
    with pytest.raises(InputError, match=pattern):
        read_foci(write_file(tmp_path / "a.json", text))
