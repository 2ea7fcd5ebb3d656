"""The exception and the warnings that users handle."""


class InputError(ValueError):
    """Input that cannot be analysed. The message names the file, the location and the cause."""


class ConvergenceWarning(UserWarning):
    """Sampling ended before the chains met the convergence criteria."""


class FailedCaseWarning(UserWarning):
    """Some of a cohort's cases could not be analysed."""
