"""Ray et al., section 4: the emotion meta-analysis."""

import pandas as pd

from . import foci_competitors as methods

METHODS = {"paper": "paper preset", "default": "default"}
QUICK_PRECISIONS = (0.05, 0.5)  # instead of the DIC search; few sticks make a fast fit
CLUSTER_COLUMNS = ["cluster", "anatomy", "x", "y", "z", "foci", "studies", "existence"]

# Every figure in the text of section 4. The translation has lost its tables and its precisions.
PUBLISHED = [
    {"method": "published: mixture of DPs", "clusters": 14, "groups": 4, "remark": "72 hours a fit"}
    | {"affective_first": 14, "fear_second": 5, "sad_second": 2},
    {"method": "published: spatial Cox process", "clusters": 53},
    {"method": "published: K-means", "clusters": 20},
]


def run_study(study):
    path = study.data_directory / "emotion" / "emodb07.csv"
    precisions = QUICK_PRECISIONS if study.is_quick else None
    arguments = [
        (
            str(path),
            model,
            precisions if model == "paper" else None,
            str(study.output_directory.resolve()),
        )
        for model in METHODS
    ]
    analyses = dict(
        zip(METHODS.values(), study.map_cached(analyse_emotions, arguments), strict=True)
    )
    for name in ("dic", "clusters", "groups", "emotions"):
        rows = [
            {"method": method, **row}
            for method, analysis in analyses.items()
            for row in analysis[name]
        ]
        study.write_table(f"foci_real_{name}", pd.DataFrame(rows))
    overview = [{"method": method, **analysis["overview"]} for method, analysis in analyses.items()]
    study.write_table("foci_real", pd.DataFrame(overview + PUBLISHED))


def analyse_emotions(path, model, precisions, output):
    """The paper's 437 "studies" are contrasts. The coordinates are MNI already."""
    result, seconds = methods.measure_cpu_time(
        methods.fit_bayespot,
        path,
        "Contrast",
        model,
        0,
        space="mni",
        by="Emotion",
        precisions=precisions,
    )
    result.save(f"{output}/foci_real_{model}", overwrite=True)
    foci = result.foci
    by_roi = foci.groupby(foci["ROI"].where(foci["ROI"].isin(["yes", "no"]), "unknown"))
    subsets = {"all": foci} | {f"ROI={value}": rows for value, rows in by_roi}
    emotions = {name: _tabulate_emotions(rows, foci) for name, rows in subsets.items()}
    cluster_rows = emotions["all"].drop(index=0, errors="ignore")
    overview = {
        "clusters": result.count,
        "groups": result.study_groups.nunique(),
        "in_no_cluster": (result.labels == 0).mean(),
        "affective_first": (cluster_rows["first"] == "aff").sum(),
        "fear_second": (cluster_rows["second"] == "fear").sum(),
        "sad_second": (cluster_rows["second"] == "sad").sum(),
        "precisions": " ".join(map(str, result.summary["precisions"] or ())),
        "converged": result.converged,
        "seconds": seconds,
    }
    return {
        "overview": overview,
        "dic": result.summary["dic"],
        "clusters": result.clusters[CLUSTER_COLUMNS].to_dict("records"),
        "groups": result.group_shifts.to_dict("records"),
        "emotions": pd.concat(emotions, names=["foci"]).reset_index().to_dict("records"),
    }


def _tabulate_emotions(rows, foci):
    """Count `rows` by cluster, from 0 for none, and by each emotion in `foci`."""
    counts = pd.crosstab(rows["cluster"], rows["Emotion"])
    counts = counts.reindex(columns=foci["Emotion"].value_counts().index, fill_value=0)
    ranks = counts.where(counts > 0).rank(axis=1, method="min", ascending=False)

    def list_emotions_at_rank(rank):
        return ranks.apply(lambda row: " = ".join(row.index[row == rank]), axis=1)

    return counts.assign(first=list_emotions_at_rank(1), second=list_emotions_at_rank(2))
