"""The saved format of a foci result. docs/result-format.md gives each key's meaning."""

from typing import Any, NotRequired, TypedDict

from bayespot.io.results.schema import CHAIN_DRAW, SAMPLE_STATS, CommonSummary, GroupSchema


class SettingsRecord(TypedDict):
    """Keywords of `cluster_foci`."""

    study: str | None
    space: str | None
    where: dict[str, list[str]]
    by: str | None
    atlas: str | None
    model: NotRequired[str]
    precisions: NotRequired[list[float] | None]
    chains: int
    strict: bool


class InputRecord(TypedDict):
    """What was read, selected and converted."""

    rows: int
    foci: int
    where: dict[str, list[str]]
    study_rule: str | None
    studies: int | None
    experiments: int | None
    repeated_experiments: list[Any]
    space: str | None
    space_filled: NotRequired[int]
    converted: int
    reading_notes: list[str]
    repeats: NotRequired[int]  # added by the analysis, like the next
    outside_brain: NotRequired[int]


class NoisePriorRecord(TypedDict):
    shape: float
    scale: float


class PriorsRecord(TypedDict):
    ndim: int
    low: list[float]
    high: list[float]
    scales: list[float]
    freedom: float
    shift_spread: float
    shift_limit: float
    strata: list[float]
    faintest: float
    most_components: int
    mean_components: float
    background: float
    concentration: float
    sticks: int
    within: float
    precisions: list[float]
    group_precisions: list[float]
    noise: NotRequired[NoisePriorRecord | None]


class RidgelineRecord(TypedDict):
    deep: float
    shallow: float
    between_heaps: float
    most_scale_ratio: float


class RulesRecord(TypedDict):
    valleys: RidgelineRecord
    across_studies: bool
    least_foci: int
    least_support: float


class DicRecord(TypedDict):
    alpha: float
    alpha_p: float
    dic: float
    effective_parameters: float
    clusters: int
    converged: bool


class FociSummary(CommonSummary):
    anatomy: list[str] | None
    echo_share: float
    one_study_heaps: float
    at_most_components: float
    precisions: NotRequired[list[float] | None]
    dic: NotRequired[list[DicRecord]]
    input: InputRecord
    notes: list[str]
    settings: SettingsRecord
    priors: PriorsRecord
    rules: RulesRecord


_MNI_GRID = ("i", "j", "k")

POSTERIOR = GroupSchema(
    required={
        "count": CHAIN_DRAW,
        "components": CHAIN_DRAW,
        "background_share": CHAIN_DRAW,
        "echo_share": CHAIN_DRAW,
        "study_groups": CHAIN_DRAW,
        "share": (*CHAIN_DRAW, "cluster"),
        "centre": (*CHAIN_DRAW, "cluster", "axis"),
    },
    has_coordinates=True,
)
CLUSTERS = GroupSchema(
    required={
        "existence": ("cluster",),
        "share": ("cluster",),
        "centre": ("cluster", "axis"),
        "centre_interval": ("end", "cluster", "axis"),
        "covariance": ("cluster", "axis", "other_axis"),
    }
)
MEMBERSHIP = GroupSchema(required={"label": ("focus",), "probability": ("focus",)})
MIXTURE = GroupSchema(
    required={
        "cluster": ("kept_draw", "component"),
        "weight": ("kept_draw", "component"),
        "centre": ("kept_draw", "component", "row"),
        "factor": ("kept_draw", "component", "row", "column"),
        "precision": ("kept_draw", "component"),
        "shares": ("kept_draw", "component", "sub_cluster"),
        "atoms": ("kept_draw", "component", "sub_cluster", "row"),
        "stratum_shares": ("kept_draw", "stratum"),
        "new_shift": ("kept_draw", "row"),
    },
    attributes=("ndim", "within", "faintest"),
)
DOMAIN = GroupSchema(
    required={"origin": ("axis",), "axes": ("fitted_axis",), "scales": ("fitted_axis",)},
    optional={"shells": _MNI_GRID},
    attributes=("far_spread",),
)
STUDIES = GroupSchema(
    required={
        "group": ("study",),
        "shift": ("study", "axis"),
        "group_shift": ("shift_group", "axis"),
        "group_shift_interval": ("end", "shift_group", "axis"),
    },
    is_optional=True,
)
MAPS = GroupSchema(required={"density": _MNI_GRID, "labels": _MNI_GRID}, is_optional=True)
# The input table. `encode_frame` adds a variable column_N for each of its columns.
OBSERVED_DATA = GroupSchema(required={"columns": ("byte",)})

GROUPS = {
    "posterior": POSTERIOR,
    "sample_stats": SAMPLE_STATS,
    "clusters": CLUSTERS,
    "membership": MEMBERSHIP,
    "mixture": MIXTURE,
    "domain": DOMAIN,
    "studies": STUDIES,
    "maps": MAPS,
    "observed_data": OBSERVED_DATA,
}
