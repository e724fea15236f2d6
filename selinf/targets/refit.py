"""The unpenalized fit of the tested features."""

from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import listing
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Expansion, Loss
from selinf.problems.solver import NoMinimumError, embed, fit_unpenalized, null_solution

_COLLINEAR = 1e-11  # the least share of a column's variance that the others must leave


class Refit(NamedTuple):
    """Coefficients for some columns, with the nuisance coordinates profiled out."""

    loss: Loss
    columns: Ints
    coef: Floats
    inverse: Floats  # of the Hessian
    point: Floats
    expansion: Expansion
    lost: dict[int, str]  # columns whose coefficients cannot be estimated, each with the reason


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
    columns, lost = _independent(loss, columns) if isinstance(loss, LinearLoss) else (columns, {})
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
            if not error.is_local:
                raise
            coef = error.coef
            lost |= dict.fromkeys(error.columns.tolist(), "it separates a few rows perfectly")
    gradient, hessian = block.derivatives(coef)
    scale = 1 / np.sqrt(np.maximum(hessian.diagonal(), 1e-300))
    hessian = hessian * scale * scale[:, None]
    if lost:
        hessian += _COLLINEAR * np.eye(len(hessian))
    elif not loss.quadratic and cholesky_or_none(hessian) is None:
        names = listing(loss.names[column] for column in columns)
        raise ValueError(f"The loss is flat along a combination of {names}. Test fewer features.")
    inverse = np.linalg.inv(hessian) * scale * scale[:, None]
    stepped = coef if lost and not loss.quadratic else coef - inverse @ gradient
    point = embed(loss, columns, coef if one_step_from is not None else stepped)
    return Refit(loss, columns, stepped[:k], inverse[:k, :k], point, loss.expand(point), lost)


def _independent(loss: LinearLoss, columns: Ints) -> tuple[Ints, dict[int, str]]:
    """Refuse collinear columns; if they are so only on held-out rows, drop some and mark all."""
    rows, centred = np.count_nonzero(loss.weights), loss.centred
    held_out = rows < len(loss.weights)
    if len(columns) + centred > rows:
        raise ValueError(
            f"{len(columns)} features are collinear on {rows}{' held-out' if held_out else ''} "
            "rows. Test fewer: select with a larger lam or threshold, or a smaller k."
        )
    Z = loss.design.columns(columns)
    if centred:
        Z -= loss.shares @ Z
    Z *= np.sqrt(loss.shares)[:, None]
    rms = loss.design.rms[columns]
    gram = Z.T @ Z / rms / rms[:, None]
    if cholesky_or_none(gram, np.ones(len(columns))) is not None:
        return columns, {}
    values, vectors = np.linalg.eigh(gram)
    null_space = vectors[:, values <= max(_COLLINEAR, values[0])]
    involved = columns[np.linalg.norm(null_space, axis=1) > 1e-4]
    if not held_out:
        raise ValueError(
            f"The tested columns {listing(loss.names[j] for j in involved)} are collinear"
            f"{' with each other or the intercept' * centred}. Leave one of them out."
        )
    from scipy import linalg

    dropped = linalg.qr(null_space.T, pivoting=True)[2][: null_space.shape[1]]
    reason = "it is constant or collinear on the held-out rows"
    return np.delete(columns, dropped), dict.fromkeys(involved.tolist(), reason)
