"""`bayespot demo`."""

from pathlib import Path

from bayespot.cli.common import OutputOption, OverwriteOption, SeedOption, run_analysis


def run_demo_command(
    *, output: OutputOption = None, overwrite: OverwriteOption = False, seed: SeedOption = 1
) -> None:
    """Find three lesions in a simulated image, and four clusters in a simulated meta-analysis.

    Writes to bayespot-demo, and to its subdirectory foci.
    """
    from bayespot import cluster_foci, find_regions
    from bayespot.mcmc.seeding import resolve_seed
    from bayespot.simulate import BRAIN_CENTRES, brain_foci, lesion_image

    seed = resolve_seed(seed)
    output_directory = output or Path("bayespot-demo")

    image, labels = lesion_image(rng=seed)
    run_analysis(lambda: find_regions(image, spacing=1, rng=seed), output_directory, overwrite)
    areas = (str((labels == label).sum()) for label in range(1, labels.max() + 1))
    print(f"The image was simulated, with lesions of {', '.join(areas)} mm².\n")

    foci = brain_foci(rng=seed)
    run_analysis(lambda: cluster_foci(foci, rng=seed), output_directory / "foci", overwrite)
    print(f"The foci were simulated, with clusters at {', '.join(map(str, BRAIN_CENTRES))}.")
