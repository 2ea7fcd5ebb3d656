"""Converting the domain and the mixture, which `log_density` needs, to and from saved groups."""

from xarray import Dataset

from bayespot.foci.model.domain import Domain
from bayespot.foci.model.predictive import Kernel, Mixture
from bayespot.io.results.foci_schema import DOMAIN, MIXTURE


def encode_domain(domain: Domain) -> Dataset:
    return DOMAIN.build_dataset(
        {
            "origin": domain.origin,
            "axes": domain.axes,
            "scales": domain.scales,
            "shells": domain.stratum_map,
        },
        attributes={"far_spread": domain.outer_sd},
    )


def decode_domain(dataset: Dataset) -> Domain:
    return Domain(
        origin=dataset["origin"].to_numpy(),
        axes=dataset["axes"].to_numpy(),
        scales=dataset["scales"].to_numpy(),
        outer_sd=float(dataset.attrs["far_spread"]),
        stratum_map=dataset["shells"].to_numpy() if "shells" in dataset else None,
    )


def encode_mixture(mixture: Mixture, kernel: Kernel) -> Dataset:
    return MIXTURE.build_dataset(
        {
            "cluster": mixture.cluster_labels,
            "weight": mixture.weight,
            "centre": mixture.centre,
            "factor": mixture.base_cholesky,
            "precision": mixture.dp_concentration,
            "shares": mixture.stick_weights,
            "atoms": mixture.atoms,
            "stratum_shares": mixture.stratum_weights,
            "new_shift": mixture.new_study_shift,
        },
        attributes={
            "ndim": kernel.ndim,
            "within": kernel.within_fraction,
            "faintest": kernel.intensity_cutoff,
        },
    )


def decode_mixture(dataset: Dataset) -> tuple[Mixture, Kernel]:
    mixture = Mixture(
        cluster_labels=dataset["cluster"].to_numpy(),
        weight=dataset["weight"].to_numpy(),
        centre=dataset["centre"].to_numpy(),
        base_cholesky=dataset["factor"].to_numpy(),
        dp_concentration=dataset["precision"].to_numpy(),
        stick_weights=dataset["shares"].to_numpy(),
        atoms=dataset["atoms"].to_numpy(),
        stratum_weights=dataset["stratum_shares"].to_numpy(),
        new_study_shift=dataset["new_shift"].to_numpy(),
    )
    kernel = Kernel(
        ndim=int(dataset.attrs["ndim"]),
        within_fraction=float(dataset.attrs["within"]),
        intensity_cutoff=float(dataset.attrs["faintest"]),
    )
    return mixture, kernel
