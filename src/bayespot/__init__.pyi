from .cohort.api import run_cohort as run_cohort
from .cohort.result import CohortResult as CohortResult
from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import FailedCaseWarning as FailedCaseWarning
from .errors import InputError as InputError
from .foci.api import cluster_foci as cluster_foci
from .foci.result import FociResult as FociResult
from .io.foci.reader import read_foci as read_foci
from .loading import load as load
from .regions.api import find_regions as find_regions
from .regions.data import Region as Region
from .regions.result import RegionResult as RegionResult

__version__: str
