"""Study sets in JSON: NIMADS, as Neurostore exports it, and NiMARE's Dataset.

A `location` parameter is the prefix of error messages, such as "set.json, study 'Lee'".
"""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from bayespot.errors import InputError
from bayespot.io.foci.batch import AXES, STANDARD_COLUMNS, Batch, check_focus_count
from bayespot.io.tables.delimited import Table

_PUBLICATION_FIELDS = ("title", "authors", "year", "journal", "publication", "doi", "pmid")

JsonObject = dict[str, Any]


class _Experiment(NamedTuple):
    study: str
    title: str
    metadata: JsonObject  # the columns that are common to its foci
    foci: list[JsonObject]


def parse_studyset(text: str, name: str) -> Batch:
    document = _parse_json(text, name)
    if not isinstance(document, dict):
        raise InputError(f"{name}: it is neither a NIMADS study set nor a NiMARE Dataset.")
    parse_experiments = _parse_nimads if "studies" in document else _parse_nimare_dataset
    rows: dict[str, JsonObject] = {}
    label_counts: Counter[str] = Counter()
    for study, title, metadata, foci in parse_experiments(document, name):
        label = f"{study}: {title}"
        label_counts[label] += 1
        if label_counts[label] > 1:
            label += f" (#{label_counts[label]})"
        check_focus_count(len(rows) + len(foci), name)
        common_cells = _to_text_cells(metadata) | {"study": study, "experiment": label}
        for focus_number, focus in enumerate(foci, 1):
            rows[f"{focus_number} of '{label}'"] = common_cells | _to_text_cells(focus)
    if not rows:
        raise InputError(f"{name}: it contains no foci.")
    cells = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)
    cells = cells.reindex(columns=list(dict.fromkeys([*STANDARD_COLUMNS, *cells])))
    return Batch(
        Table(name, cells, row_noun="point"),
        study_rule="the JSON study",
        space_advice="set the space fields",
    )


def _parse_json(text: str, name: str) -> Any:
    def build_object(pairs: list[tuple[str, Any]]) -> JsonObject:
        fields = dict(pairs)
        if len(fields) < len(pairs):  # the later value would silently replace the earlier one
            duplicate_key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{name}: the key '{duplicate_key}' appears twice in one object.")
        return fields

    try:
        return json.loads(text, object_pairs_hook=build_object)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: invalid JSON ({error.msg}).") from error
    except RecursionError:
        raise InputError(f"{name}: it is nested too deeply to be a study set.") from None


def _parse_nimads(document: JsonObject, name: str) -> Iterator[_Experiment]:
    for study_number, study in enumerate(_get_object_list(document, "studies", name), 1):
        label = f"{name} #{study_number}" if study.get("id") in (None, "") else str(study["id"])
        location = f"{name}, study '{label}'"
        study_metadata = _extract_metadata(study, location) | {"title": study.get("name")}
        analyses = _get_object_list(study, "analyses", location)
        for analysis_number, analysis in enumerate(analyses, 1):
            title = str(analysis.get("name") or "").strip()
            title = title or str(analysis.get("id") or analysis_number)
            points = _get_object_list(analysis, "points", location)
            foci = [_parse_nimads_point(point, location) for point in points]
            metadata = study_metadata | _extract_metadata(analysis, location)
            yield _Experiment(label, title, metadata, foci)


def _parse_nimads_point(point: JsonObject, location: str) -> JsonObject:
    coordinates = point.get("coordinates") or [point.get(axis) for axis in AXES]
    if not isinstance(coordinates, list) or len(coordinates) != 3:
        raise InputError(f"{location}: the coordinates {coordinates} are not three numbers.")
    entries = point["values"] if isinstance(point.get("values"), list) else []
    statistics = {
        f"{entry.get('kind') or 'point'}_value": entry.get("value")
        for entry in entries
        if isinstance(entry, dict)
    }
    return dict(zip(AXES, coordinates, strict=True), space=point.get("space")) | statistics


def _parse_nimare_dataset(document: JsonObject, name: str) -> Iterator[_Experiment]:
    for label, study in document.items():
        if not (isinstance(study, dict) and "contrasts" in study):
            raise InputError(
                f"{name}: it is neither a NIMADS study set (which has 'studies') nor a NiMARE "
                f"Dataset ('{label}' has no 'contrasts')."
            )
        location = f"{name}, study '{label}'"
        contrasts = _get_object(study, "contrasts", location)
        for title in contrasts:
            contrast = _get_object(contrasts, title, location)
            coordinates = _get_object(contrast, "coords", location)
            metadata = _extract_metadata(study, location) | _extract_metadata(contrast, location)
            foci = _parse_nimare_coordinates(coordinates, f"{location}, contrast '{title}'")
            yield _Experiment(label, title, metadata, foci)


def _parse_nimare_coordinates(coordinates: JsonObject, location: str) -> list[JsonObject]:
    """Transpose one list per axis into rows. Other lists of the same length are statistics."""
    columns = {
        key: value if isinstance(value, list) else [value]
        for key, value in coordinates.items()
        if value is not None and key not in ("study", "experiment")
    }
    focus_count, *other_lengths = {len(columns.get(axis, [])) for axis in AXES}
    if other_lengths:
        raise InputError(f"{location}: x, y and z differ in length.")
    if len(columns.get("space", [])) == 1:
        columns["space"] = columns["space"] * focus_count
    columns = {key: values for key, values in columns.items() if len(values) == focus_count}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _extract_metadata(parent: JsonObject, location: str) -> JsonObject:
    """Return the scalar fields of a study or an experiment, which become columns."""
    fields = {key: parent[key] for key in _PUBLICATION_FIELDS if key in parent}
    fields |= _get_object(parent, "metadata", location) | _get_object(parent, "labels", location)
    sample_size = fields.pop("sample_sizes", None) or fields.pop("sample_size", None)
    if isinstance(sample_size, list):  # one size per group of subjects
        is_numeric = all(isinstance(size, int | float) for size in sample_size)
        sample_size = sum(sample_size) if is_numeric else None
    if sample_size:
        fields["Subjects"] = sample_size
    return {
        key: value
        for key, value in fields.items()
        if key.lower() not in STANDARD_COLUMNS and not isinstance(value, list | dict)
    }


def _to_text_cells(fields: JsonObject) -> dict[str, str]:
    return {key: str(value) for key, value in fields.items() if value not in (None, "")}


def _get_object(parent: JsonObject, key: str, location: str) -> JsonObject:
    value = parent.get(key) or {}
    if not isinstance(value, dict):
        raise InputError(f"{location}: '{key}' must be an object.")
    return value


def _get_object_list(parent: JsonObject, key: str, location: str) -> list[JsonObject]:
    values = parent.get(key) or []
    if not (isinstance(values, list) and all(isinstance(value, dict) for value in values)):
        raise InputError(
            f"{location}: '{key}' must be a list of objects. If it lists ids, export the study "
            "set in nested form."
        )
    return values
