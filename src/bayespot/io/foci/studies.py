"""Assigning foci to studies, and counting and comparing the experiments."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayespot.errors import InputError
from bayespot.formatting import format_count, format_list
from bayespot.io.foci.batch import AXES
from bayespot.io.foci.origins import RowOrigins
from bayespot.io.tables.columns import find_column, make_unique_column_name, map_unique_texts
from bayespot.io.tables.delimited import MISSING_VALUES

# Experiment numbers count as unique across a file if there are this many experiments per repeat.
_MIN_EXPERIMENTS_PER_REPEATED_NUMBER = 20


class StudySummary(NamedTuple):
    """The outcome of `summarise_studies`."""

    study_count: int | None  # None without studies
    experiment_count: int | None  # None with neither studies nor experiments
    repeated_experiments: list[str]  # such as "'Lee: fear' in a.txt and b.txt"
    notes: list[str]


def normalise_study_labels(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return `table` with one label per study, and a note on any merged spellings.

    Labels are merged if they differ only in letter case or whitespace, or if they are the DOI and
    the PMID of one paper.
    """
    if "study" not in table or table["study"].dtype.kind == "i":
        return table, []
    labels = table["study"]
    if {"DOI", "PMID"} <= set(table):
        linked_rows = table[(labels == table["DOI"]) & table["PMID"].notna()]
        doi_by_pmid = dict(zip(linked_rows["PMID"].astype(str), linked_rows["DOI"], strict=True))
        labels = map_unique_texts(labels, lambda label: doi_by_pmid.get(label, label) or None)
    first_spellings: dict[str, str] = {}
    canonical_labels = {
        label: first_spellings.setdefault(" ".join(label.casefold().split()), label)
        for label in labels.dropna().unique()
    }
    merges = [
        f"'{label}' as '{canonical}'"
        for label, canonical in canonical_labels.items()
        if label != canonical
    ]
    note = f"Letter case and spacing do not tell studies apart: read {format_list(merges)}."
    return table.assign(study=labels.map(canonical_labels)), [note] if merges else []


def assign_studies(table: pd.DataFrame, study: Any, name: str) -> tuple[pd.DataFrame, str]:
    """Return `table` with its study column set from `study`, and the study rule.

    `study` is a column name, or one label per row. An existing study column is renamed.
    """
    if isinstance(study, str):
        column = find_column(table, study, name)
        labels, study_rule = table[column], f"the column '{column}'"
        if column == "study":
            return table, study_rule
    else:
        try:
            labels = pd.Series(study).set_axis(table.index)
            pd.unique(labels)  # raises TypeError for unhashable labels, such as lists
        except (TypeError, ValueError):
            raise InputError(
                f"{name}: study must be a column name, or one label for each of the "
                f"{format_count(len(table), 'point')}."
            ) from None
        study_rule = "the label given for each point"
    original_column = make_unique_column_name("study", table, prefix="original_")
    return table.rename(columns={"study": original_column}).assign(study=labels), study_rule


def check_study_labels(table: pd.DataFrame, origins: RowOrigins) -> None:
    """Reject missing study labels.

    A blank may mean "as above" or "unknown", and the wrong choice would merge or split studies.
    """
    labels = map_unique_texts(table["study"], lambda text: text.strip().lower())
    unlabelled_rows = table.index[labels.isin(MISSING_VALUES)]
    if len(unlabelled_rows):
        raise InputError(
            f"{origins.format_location(unlabelled_rows[0])}: the study is missing for "
            f"{len(unlabelled_rows):,} of {format_count(len(table), 'focus')}, starting here. "
            "Name the study in every row."
        )


def summarise_studies(
    table: pd.DataFrame, study_rule: str | None, file_names: pd.Series
) -> StudySummary:
    """Count the studies and experiments, and find repeats. `file_names` has one name per row.

    An experiment is a unique combination of study, experiment label and file.
    """
    keys = table[[column for column in ("study", "experiment") if column in table]]
    keys = keys.assign(file=file_names)
    groups = keys.groupby(list(keys), sort=False, dropna=False, observed=True)
    experiment_indices = groups.ngroup().to_numpy()
    experiments = keys[~pd.Series(experiment_indices).duplicated().to_numpy()]
    study_count = None
    if study_rule:
        study_count = keys["study"].nunique()
        notes = [
            f"The study is {study_rule}: {format_count(study_count, 'study')}, "
            f"{format_count(len(experiments), 'experiment')}.",
            *_describe_multi_study_experiments(experiments),
            *_describe_multi_file_studies(experiments),
        ]
    else:
        notes = ["No studies are named, so there are no study effects."]
    repeats = []
    if file_names.nunique() > 1:
        repeats = _find_repeated_experiments(table, experiment_indices, experiments)
    if repeats:
        notes.append(
            f"Found in two files and kept in both: {format_count(len(repeats), 'experiment')} "
            f"({format_list(repeats, separator='; ')})."
        )
    return StudySummary(
        study_count=study_count,
        experiment_count=len(experiments) if study_rule or "experiment" in keys else None,
        repeated_experiments=repeats,
        notes=notes,
    )


def _describe_multi_study_experiments(experiments: pd.DataFrame) -> list[str]:
    """Return a note on experiment numbers that occur in several studies of a file.

    If the numbers are otherwise unique across the file, a repeat suggests a typing error.
    """
    if "experiment" not in experiments or experiments["experiment"].dtype.kind != "i":
        return []
    duplicates = experiments[experiments.duplicated(["file", "experiment"])]
    if not 0 < len(duplicates) <= len(experiments) / _MIN_EXPERIMENTS_PER_REPEATED_NUMBER:
        return []
    numbers = format_list(duplicates["experiment"].unique())
    return [f"An experiment that spans studies counts once in each: {numbers}."]


def _describe_multi_file_studies(experiments: pd.DataFrame) -> list[str]:
    labels = experiments.drop_duplicates(["study", "file"])["study"]
    duplicates = labels[labels.duplicated()].unique()
    if not len(duplicates):
        return []
    return [
        "A study that is named in several files counts once: "
        f"{format_count(len(duplicates), 'study')} ({format_list(duplicates, separator='; ')})."
    ]


def _find_repeated_experiments(
    table: pd.DataFrame, experiment_indices: np.ndarray, experiments: pd.DataFrame
) -> list[str]:
    """Describe each experiment that an earlier file also has, with the same labels or foci.

    `experiment_indices` maps the rows of `table` to those of `experiments`.
    """
    points = table[[axis for axis in AXES if axis in table]].round().to_numpy().tolist()
    point_sets = defaultdict(set)
    for experiment_index, point in zip(experiment_indices.tolist(), points, strict=True):
        point_sets[experiment_index].add(tuple(point))
    first_files: dict[Hashable, str] = {}
    repeats = []
    for point_set, row in zip(point_sets.values(), experiments.to_dict("records"), strict=True):
        file_name, study, experiment = row["file"], row.get("study"), row.get("experiment")
        # A single focus can recur by coincidence, so its study must match too.
        keys: list[Hashable] = [(frozenset(point_set), study if len(point_set) == 1 else None)]
        if pd.notna(study) and pd.notna(experiment):
            keys.append((study, experiment))
        matching_files = [first_files.setdefault(key, file_name) for key in keys]
        earlier_files = [name for name in matching_files if name != file_name]
        if earlier_files:
            label = next((name for name in (experiment, study) if pd.notna(name)), "all foci")
            repeats.append(f"'{label}' in {earlier_files[0]} and {file_name}")
    return repeats
