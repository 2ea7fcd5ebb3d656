"""`load`: reading a saved result."""

from os import PathLike

from bayespot.foci.result import FociResult
from bayespot.io.results.datatree import read_summary, read_tree
from bayespot.regions.result import RegionResult


def load(folder: str | PathLike[str]) -> RegionResult | FociResult:
    """Read a saved result.

    Parameters
    ----------
    folder : path-like
        A directory written by a result's `save` method or by the command, in this release or an
        earlier one. Only its posterior.nc is read.

    Returns
    -------
    RegionResult or FociResult
        The result, with every attribute that it had when it was saved.

    Raises
    ------
    InputError
        If the directory holds no result, a corrupt one, or one of a later format version.

    Examples
    --------
    >>> import bayespot
    >>> from bayespot.simulate import lesion_image
    >>> image, _ = lesion_image(side=40, count=1, rng=0)
    >>> directory = bayespot.find_regions(image, rng=0).save("lesion-regions")
    >>> bayespot.load(directory).count
    1
    """
    tree = read_tree(folder)
    return FociResult(tree) if read_summary(tree)["analysis"] == "foci" else RegionResult(tree)
