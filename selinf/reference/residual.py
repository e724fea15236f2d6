"""The residual of the selected model, which is not held fixed and which the queries share."""

from typing import Any

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats
from selinf.reference.factors import Factors, factors
from selinf.reference.pieces import join
from selinf.samplers.measure import GAUSSIAN, Affine, Latent, Measure
from selinf.selection.record import Selection
from selinf.targets.estimates import Targets
from selinf.targets.refit import Refit


class Residual:
    """The part of a least-squares residual that some query can notice, in an orthonormal basis.

    Vectors over the rows are multiplied by the roots of the weights, which makes them isotropic.
    """

    def __init__(self, refit: Refit, queries: list[Selection]) -> None:
        loss: Any = refit.loss
        self.queries, self.root = queries, np.sqrt(loss.weights)
        model = np.column_stack(
            [loss.design.columns(refit.columns), np.ones((len(loss.y), int(loss.intercept)))]
        )
        self.model = np.linalg.qr(self.root[:, None] * model)[0]
        self.observed = self.root * (loss.y - loss.predictor(refit.point))
        self.freedom = len(loss.y) - model.shape[1]
        noticed = np.setdiff1d([j for query in queries for j in _noticed(query)], refit.columns)
        if len(noticed) > len(loss.y):
            vectors = np.eye(len(loss.y))
        else:
            vectors = loss.design.columns(noticed.astype(np.int64)) * self.root[:, None]
            vectors /= np.linalg.norm(vectors, axis=0)
        vectors -= self.model @ (self.model.T @ vectors)
        basis, sizes, _ = np.linalg.svd(vectors, full_matrices=False)
        self.basis = basis[:, sizes > 1e-7]
        self.size = self.basis.shape[1]

    def own_sigma(self) -> float:
        """Return the selected model's estimate of σ."""
        if self.freedom < 1 or not self.observed.any():
            raise ValueError("The tested features fit y perfectly, so σ is unknown. Give sigma.")
        return float(np.sqrt(self.observed @ self.observed / self.freedom))

    def measure(
        self, targets: Targets, sigma: float, *, split: bool = False
    ) -> tuple[Measure, list[Factors], Floats]:
        """Return the product of all factors, each query's own, and the observed latent data."""
        shifts = sigma * self.root[:, None] * self.basis / (self.root @ self.root)
        own = [factors(query, targets, shifts, split=split) for query in self.queries]
        joined = join([factor for some in own for factor in some.measures], len(targets), self.size)
        start = self.observed @ self.basis / sigma
        return moved_latent(joined, -start), own, start

    def sphere(self, start: Floats) -> Latent:
        """Return the latent data's law given the residual's norm, in units of ``own_sigma``."""
        return Latent(start, float(np.sqrt(self.freedom)), self.freedom - self.size)


def _noticed(query: Selection) -> list[int]:
    if query.noise.response_precision:  # The rest of its noisy response is held fixed.
        return query.columns
    return [*query.candidates.tolist(), *query.columns]


def moved_latent(measure: Measure, centre: Floats, spread: Floats | None = None) -> Measure:
    """Rewrite a measure in u, where the old latent data are centre + u @ spread."""

    def moved(part: Affine) -> Affine:
        by_latent = part.by_latent if spread is None else spread @ part.by_latent
        return part._replace(values=part.values + centre @ part.by_latent, by_latent=by_latent)

    return measure._replace(noise=moved(measure.noise), rows=moved(measure.rows))


def absorbed(measure: Measure, start: Floats) -> tuple[Measure, Latent, Floats, Floats]:
    """Fold Gaussian noise that involves the latent data alone into their normal law.

    Returns the measure and the law in new latent data u, and the centre and spread that undo them.
    """
    noise = measure.noise
    others = np.abs(np.vstack([noise.by_coef, noise.by_shift])).max(axis=0, initial=0.0)
    alone = (measure.laws == GAUSSIAN) & (
        others < 1e-9 * np.abs(noise.by_latent).max(axis=0, initial=0.0)
    )
    if not alone.any():
        return measure, Latent(start), np.zeros(len(start)), np.eye(len(start))
    rates = noise.by_latent[:, alone]
    factor = np.linalg.cholesky(np.eye(len(start)) + rates @ rates.T)
    spread = linalg.solve_triangular(factor, np.eye(len(start)), lower=True)
    centre = -(spread @ (rates @ noise.values[alone])) @ spread
    rest = Affine(*(part.compress(~alone, axis=-1) for part in noise))
    measure = moved_latent(measure._replace(noise=rest, laws=measure.laws[~alone]), centre, spread)
    return measure, Latent((start - centre) @ factor), centre, spread
