"""Neurosynth's two tables: coordinates, and metadata with one row per study."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayespot.errors import InputError
from bayespot.io.foci.batch import Batch
from bayespot.io.tables.delimited import Table, parse_table

METADATA_COLUMNS = ("id", "space")


def is_coordinates_table(table: Table) -> bool:
    return {"id", "table_id"} <= set(table.cells) and "study" not in table.cells


def find_metadata_file(coordinates_path: Path) -> Path | None:
    """Find the metadata file in the same directory. Either of the two files may be gzipped."""
    if "coordinates" not in coordinates_path.name:
        return None
    name = coordinates_path.name.replace("coordinates", "metadata").removesuffix(".gz")
    candidates = [coordinates_path.with_name(name + suffix) for suffix in ("", ".gz")]
    return next(filter(Path.is_file, candidates), None)


def parse_metadata(text: str, name: str) -> Table:
    return parse_table(text, name, METADATA_COLUMNS)


def build_batch(coordinates: Table, metadata_tables: list[Table]) -> Batch:
    """Join the coordinates to their studies' metadata.

    Each table in a paper is an experiment. A study without metadata has an unknown space.
    """
    cells = coordinates.cells
    cells = cells.assign(study=cells["id"], experiment=cells["table_id"])
    if metadata_tables:
        metadata = _concatenate_metadata(metadata_tables)
        cells = cells.join(metadata.drop(columns=cells.columns, errors="ignore"), on="id")
    elif "space" not in cells:
        cells["space"] = None
    notes = []
    if cells["space"].isna().any():
        study_count = cells["id"][cells["space"].isna()].nunique()
        notes.append(
            f"{coordinates.name}: no metadata were found for {study_count:,} of its studies."
        )
    space_advice = (
        "state it in the metadata file" if metadata_tables else "specify its metadata file too"
    )
    return Batch(
        replace(coordinates, cells=cells),
        study_rule="Neurosynth's id",
        space_advice=space_advice,
        notes=notes,
    )


def _concatenate_metadata(tables: list[Table]) -> pd.DataFrame:
    """Return one row per study, indexed by id."""
    metadata = pd.concat([table.cells for table in tables]).drop_duplicates()
    conflicting_ids = metadata["id"][metadata["id"].duplicated()]
    if len(conflicting_ids):
        names = ", ".join(table.name for table in tables)
        raise InputError(f"{names}: the study {conflicting_ids.iloc[0]} has two rows that differ.")
    return metadata.set_index("id")
