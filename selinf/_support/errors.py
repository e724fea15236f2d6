"""Errors that more than one layer raises."""


class ConvergenceError(RuntimeError):
    """A solver or a chain did not reach the accuracy asked for, so no number is given.

    Examples
    --------
    >>> import selinf
    >>> issubclass(selinf.ConvergenceError, RuntimeError)
    True
    """


class PerfectFitError(ValueError):
    """The columns determine y, which leaves no noise to test against."""
