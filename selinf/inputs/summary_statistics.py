"""Reads estimates with their standard errors or covariance, matched by label."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.arrays import Bools, Floats
from selinf._support.checks import as_floats, listing

_ROUNDING = 1e-6  # of a correlation
_PRINTED = 0.01  # the relative error of a standard error that was copied from a table


class SummaryStatistics(NamedTuple):
    """Estimates in the user's order; with no ``correlation`` they are independent."""

    labels: pd.Index
    estimates: Floats
    std_errors: Floats
    correlation: Floats | None

    @property
    def z(self) -> Floats:
        """Each estimate in its standard errors."""
        return self.estimates / self.std_errors


def read_summary_statistics(estimates: Any, std_errors: Any, cov: Any) -> SummaryStatistics:
    """Check and copy the arguments. Labels come from the first of them that has any."""
    if std_errors is None and cov is None:
        raise ValueError("Give std_errors, or the estimates' covariance as cov.")
    estimates, std_errors = (
        pd.Series(given) if isinstance(given, Mapping) else given
        for given in (estimates, std_errors)
    )
    values = _numbers("estimates", estimates)
    if values.ndim != 1 or not len(values):
        raise ValueError(
            f"estimates must be one column of one or more numbers, but has shape {values.shape}."
        )
    tables = (x for x in (estimates, std_errors, cov) if isinstance(x, pd.Series | pd.DataFrame))
    labels = next((x.index for x in tables if len(x) == len(values)), pd.RangeIndex(len(values)))
    _require(np.isfinite(values), "estimates must be finite, and none missing", labels)

    errors = correlation = None
    if std_errors is not None:
        errors = _aligned("std_errors", std_errors, labels, 1)
        _require((errors > 0) & (errors < np.inf), "std_errors must be positive and finite", labels)
    if cov is not None:
        implied, correlation = _split_covariance(_aligned("cov", cov, labels, 2), labels)
        if errors is not None:
            rule = (
                "cov must have the squares of std_errors on its diagonal (for a correlation matrix "
                "R, pass R * np.outer(std_errors, std_errors))"
            )
            _require(np.isclose(errors, implied, rtol=_PRINTED, atol=0), rule, labels)
        errors = implied
    assert errors is not None
    with np.errstate(over="ignore"):
        rule = "estimates must be within 1e100 standard errors of 0"
        _require(np.abs(values) / errors < 1e100, rule, labels)
    return SummaryStatistics(labels, values, errors, correlation)


def _numbers(name: str, values: Any) -> Floats:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    return as_floats(name, values)


def _require(holds: Bools, rule: str, labels: pd.Index) -> None:
    if not holds.all():
        raise ValueError(f"{rule}. That fails for {listing(labels[~holds].tolist())}.")


def _aligned(name: str, values: Any, labels: pd.Index, dimensions: int) -> Floats:
    """Return an array with each axis in the order of ``labels``."""
    array, shape = _numbers(name, values), (len(labels),) * dimensions
    if array.ndim == 0 and dimensions == 1:
        return np.full(shape, array)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but there are {len(labels)} estimates.")
    for axis, own in enumerate(values.axes if isinstance(values, pd.Series | pd.DataFrame) else []):
        if not own.equals(labels):
            if own.has_duplicates or labels.has_duplicates:
                raise ValueError(f"{name} cannot be matched to the estimates: labels repeat.")
            order = own.get_indexer(labels)
            _require(order >= 0, f"{name} must have the estimates' labels", labels)
            array = array.take(order, axis)
    return array


def _split_covariance(cov: Floats, labels: pd.Index) -> tuple[Floats, Floats | None]:
    """Return the standard errors, and the correlations unless all are 0."""
    _require(np.isfinite(cov).all(axis=1), "cov must be finite, with nothing missing", labels)
    _require(cov.diagonal() > 0, "cov must have positive variances", labels)
    errors = np.sqrt(cov.diagonal())
    if np.count_nonzero(cov) == len(cov):
        return errors, None
    correlation = cov / errors / errors[:, None]
    symmetric = np.abs(correlation - correlation.T).max(axis=1) <= _ROUNDING
    _require(symmetric, "cov is not a covariance, which must be symmetric", labels)
    try:
        correlation_root(correlation)
    except np.linalg.LinAlgError:
        raise ValueError(
            "cov is not a covariance: it is not positive semidefinite, so some combination of the "
            "estimates would have a negative variance."
        ) from None
    np.fill_diagonal(correlation, 1.0)
    return errors, correlation


def correlation_root(correlation: Floats) -> Floats:
    """Return a Cholesky factor, lifted just enough that a singular matrix has one."""
    return np.linalg.cholesky(correlation + _ROUNDING * np.eye(len(correlation)))
