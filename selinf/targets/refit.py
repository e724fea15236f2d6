"""The unpenalized fit of the tested features."""

from typing import Any, NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import listing
from selinf.losses.design import weighted_gram
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Expansion, Loss
from selinf.problems.solver import NoMinimumError, embed, fit_unpenalized, null_solution

_COLLINEAR = 1e-11  # the least share of a column's variance that the others must leave
_UNDETERMINED = 1e6  # the variance of a standardized coefficient, times the number of rows
SEPARATES = "it separates some rows perfectly"


class Refit(NamedTuple):
    """Coefficients for some columns, with the nuisance coordinates profiled out."""

    loss: Loss
    columns: Ints
    coef: Floats
    inverse: Floats  # of the Hessian
    point: Floats
    expansion: Expansion
    lost: dict[int, str]  # columns whose coefficients cannot be estimated, each with the reason
    aliased: dict[int, list[int]]  # the columns that were left out, and those they combine

    def hat_basis(self) -> Floats:
        """Return Q, where QQᵀ is a regression's hat matrix for rows weighted by their curvature."""
        around: Any = self.expansion
        root = np.sqrt(around.derivatives.diagonal)[:, None]
        # This is root times the columns; for Cox, less their means over each row's risk sets.
        rows = around.derivatives.hessian_times(around.columns(self.columns)) / np.maximum(
            root, 1e-150
        )
        scale = np.sqrt(np.abs(self.inverse.diagonal()))
        values, vectors = np.linalg.eigh(self.inverse / scale / scale[:, None])
        basis = rows @ (scale[:, None] * vectors * np.sqrt(np.maximum(values, 0.0)))
        return (
            np.hstack([basis, root / np.linalg.norm(root)])
            if getattr(self.loss, "intercept", False)
            else basis
        )


def cholesky_or_none(gram: Floats, sizes: Floats | None = None) -> Floats | None:
    """Return the lower Cholesky factor, or None if some columns are collinear."""
    try:
        factor = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        return None
    sizes = gram.diagonal() if sizes is None else sizes
    return factor if np.all(factor.diagonal() ** 2 > _COLLINEAR * sizes) else None


def refit(loss: Loss, columns: Ints, *, one_step_from: Floats | None = None) -> Refit:
    """Fit some columns to convergence, or by one Newton step from a point."""
    lost, aliased, separated = dict[int, str](), dict[int, list[int]](), False
    if isinstance(loss, LinearLoss):
        columns, lost, aliased = _independent(loss, columns)
    block, k = loss.block(columns), len(columns)
    if one_step_from is not None:
        coef = np.append(one_step_from[columns], one_step_from[loss.size :])
    elif loss.quadratic:
        coef = np.append(np.zeros(k), loss.start())
    else:
        try:
            coef = fit_unpenalized(
                loss, block, np.append(np.zeros(k), null_solution(loss).point[loss.size :])
            )
        except NoMinimumError as error:
            if not isinstance(loss, LinearLoss):
                raise
            coef, separated = error.coef, True
            lost |= dict.fromkeys(error.columns.tolist(), SEPARATES)
    gradient, hessian = block.derivatives(coef)
    scale = 1 / np.sqrt(np.maximum(hessian.diagonal(), 1e-300))
    hessian = hessian * scale * scale[:, None]
    flat = not loss.quadratic and cholesky_or_none(hessian) is None
    if flat and not isinstance(loss, LinearLoss):
        names = listing(loss.names[column] for column in columns)
        raise ValueError(f"The loss is flat along a combination of {names}. Test fewer features.")
    if separated or flat:
        hessian += _COLLINEAR * np.eye(len(hessian))
    inverse = np.linalg.inv(hessian) * scale * scale[:, None]
    if isinstance(loss, LinearLoss) and (separated or flat):
        # Whatever only the perfectly fitted rows determine is lost with them.
        variances = inverse.diagonal()[:k] * loss.design.rms[columns] ** 2
        reason = SEPARATES if separated else "the loss is flat along it"
        lost = dict.fromkeys(columns[~(np.abs(variances) < _UNDETERMINED)].tolist(), reason) | lost
    stepped = coef if separated or flat else coef - inverse @ gradient
    point = embed(loss, columns, coef if one_step_from is not None else stepped)
    expansion = loss.expand(point)
    return Refit(loss, columns, stepped[:k], inverse[:k, :k], point, expansion, lost, aliased)


def _independent(
    loss: LinearLoss, columns: Ints
) -> tuple[Ints, dict[int, str], dict[int, list[int]]]:
    """Leave out each column that earlier ones determine, as R's lm does."""
    rows = np.count_nonzero(loss.weights)
    held_out = rows < len(loss.weights)
    if len(columns) > loss.freedom:
        raise ValueError(
            f"{len(columns)} features are collinear on {rows}{' held-out' if held_out else ''} "
            "rows. Test fewer: select with a larger lam or threshold, or a smaller k."
        )
    rms = loss.design.rms[columns]
    Z = loss.design.shared_columns(columns)
    shares = loss.shares
    if loss.family.shift_invariant:  # A row that is never at risk of an event tells nothing.
        shares = shares * (loss.likelihood.derivatives(loss.offset).diagonal > 0)
        shares /= shares.sum()
    if loss.strata is None:
        means = shares @ Z * loss.centred
        gram = loss.design.shared_gram(columns, shares) - np.outer(means, means)
    else:
        gram = weighted_gram(loss.within_strata(Z, shares), shares)
    gram /= np.outer(rms, rms)
    if cholesky_or_none(gram, np.ones(len(columns))) is not None:
        return columns, {}, {}
    left, kept, aliased = gram.copy(), list[int](), {}
    for j, column in enumerate(columns.tolist()):
        if left[j, j] > _COLLINEAR:
            left[j:, j:] -= np.outer(left[j:, j], left[j, j:] / left[j, j])
            kept.append(j)
        else:
            weights = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, j])
            aliased[column] = columns[kept][np.abs(weights) > 1e-4].tolist()
    if held_out:  # The others' coefficients would mean something else than on all the rows.
        involved = [j for column, others in aliased.items() for j in (column, *others)]
        return (
            columns[kept],
            dict.fromkeys(involved, "it is constant or collinear on the held-out rows"),
            {},
        )
    alone = "it is constant " + (
        "on the rows that count" if loss.strata is None else "within strata"
    )
    lost = {
        column: "it is collinear with earlier columns" if others else alone
        for column, others in aliased.items()
    }
    return columns[kept], lost, aliased
