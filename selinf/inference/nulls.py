"""Draws from the reference measure under the two kinds of null: of one target, or of a model."""

from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf.inference.model import Model
from selinf.reference.chains import Chains, run_chains, with_shift_as_coordinate
from selinf.reference.factors import Factors, factors
from selinf.reference.pieces import join
from selinf.reference.residual import Residual, absorbed
from selinf.results.draws import Draws, Responses
from selinf.samplers.measure import Latent, Measure
from selinf.selection.queries import in_column_order
from selinf.selection.record import Selection
from selinf.targets.estimates import Targets
from selinf.weights.base_law import NORMAL


def draw_under_null(
    model: Model, place: int | None, value: float, chains: int, draws: int, seed: list[int]
) -> Draws:
    """Sample with the feature at ``place`` equal to ``value`` or, without one, under the model."""
    data, residual = model.data, model.residual
    sigma = model.sigma
    if place is None and data.given_sigma is None:
        sigma = residual.own_sigma()  # type: ignore[union-attr]
    places = [] if place is None else [place]
    targets = model.targets(model.coefficients()[:, places], sigma)
    if model.lost:
        column, reason = next(iter(model.lost.items()))
        raise ValueError(f"{data.features.names[column]!r} is not estimable: {reason}.")
    scale = targets.signs * targets.std_error
    centre = (value - targets.estimate) / scale
    # Every feature's direction stays free in the queries' noise, as it does in ``infer``.
    every = model.targets(model.coefficients(), sigma) if places else targets
    if residual is None:
        own, start = [factors(query, every) for query in model.queries], np.empty(0)
        measure = join([factor for some in own for factor in some.measures], len(every), 0)
    else:
        measure, own, start = residual.measure(every, sigma)  # type: ignore[arg-type]
    noise, rows = (
        part._replace(by_shift=part.by_shift[places]) for part in (measure.noise, measure.rows)
    )
    measure = measure._replace(noise=noise, rows=rows)

    if residual is not None and model.on_sphere:
        found = run_chains(
            *_on_sphere(measure, residual, start, centre), NORMAL, chains, draws, seed
        )
        x, latent = found.latent[..., : len(places)] + centre, found.latent[..., len(places) :]
    else:
        measure, prior, middle, spread = absorbed(measure, start)
        base = NORMAL if place is None else model.base_law
        if places:
            measure = with_shift_as_coordinate(measure, centre[0], base[0, 1])
        found = run_chains(measure, prior, base, chains, draws, seed)
        x, latent = (
            found.coef[..., len(measure.lower) - len(places) :],
            middle + found.latent @ spread,
        )
    coef, subgradient = _by_query(model, own, found)
    responses = None
    if data.family == "gaussian" and sigma is not None:
        responses = _responses(model, targets, sigma, x, latent, centre, seed)
    return Draws(
        feature=None if place is None else data.features.names[model.features[place]],
        value=None if place is None else value,
        observed=None if place is None else float(targets.estimate[0]),
        coef=coef,
        subgradient=subgradient,
        _target=None if place is None else targets.estimate[0] + scale[0] * x[..., 0],
        _names=[_labels(query) for query in model.all_queries if query.stages],
        _responses=responses,
    )


def _on_sphere(
    measure: Measure, residual: Residual, start: Floats, centre: Floats
) -> tuple[Measure, Latent]:
    """Under a null value, the target's own direction is part of the residual and of its sphere."""
    noise, rows = (
        part._replace(
            values=part.values + centre @ part.by_shift,
            by_latent=np.vstack([part.by_shift, part.by_latent]),
        )
        for part in (measure.noise, measure.rows)
    )
    radius = float(np.sqrt(residual.freedom + centre @ centre))
    prior = residual.sphere(np.append(-centre, start))._replace(radius=radius)
    return measure._replace(noise=noise, rows=rows), prior


def _by_query(model: Model, own: list[Factors], found: Chains) -> tuple[list[Floats], list[Floats]]:
    """Read each query's β̂ and ẑ off the rows, of which it has none for what is held fixed."""
    counts = {
        query: sum(len(m.rows.values) for m in some.measures)
        for query, some in zip(model.queries, own, strict=True)
    }
    coefs, subgradients, start = list[Floats](), list[Floats](), 0
    for query in model.all_queries:
        stop = start + counts.get(query, 0)
        coef, subgradient = [], []
        for stage in query.stages:
            directions, magnitudes = stage.polar()
            parts = []
            for observed in (magnitudes, stage.subgradient[stage.inactive]):
                moving = start < stop
                parts.append(found.z[..., start : start + len(observed)] if moving else observed)
                start += moving * len(observed)
            coef.append(parts[0] @ directions.T)
            subgradient.append(parts[1])
        start = stop
        if query.stages:
            for whole, parts, active in ((coefs, coef, True), (subgradients, subgradient, False)):
                if len({part.ndim for part in parts}) > 1:
                    parts = [
                        np.broadcast_to(part, (*found.z.shape[:2], part.shape[-1]))
                        for part in parts
                    ]
                joined = in_column_order(query.stages, parts, active=active)
                whole.append(np.broadcast_to(joined, (*found.z.shape[:2], joined.shape[-1])))
    return coefs, subgradients


def _labels(query: Selection) -> tuple[list[Any], list[Any]]:
    stages = query.stages
    active = in_column_order(stages, [stage.columns[stage.active] for stage in stages], active=True)
    rest = in_column_order(
        stages, [stage.columns[stage.inactive] for stage in stages], active=False
    )
    return query.names(active), query.names(rest)


def _responses(
    model: Model,
    targets: Targets,
    sigma: float,
    x: Floats,
    latent: Floats,
    centre: Floats,
    seed: list[int],
) -> Responses:
    """Describe each draw's y: linear in the chain's draws, plus what no query could notice."""
    data, residual = model.data, model.residual
    loss: Any = data.loss
    expansion: Any = targets.refit.expansion
    directions, y = targets.row_shifts(expansion) / loss.shares[:, None], loss.y
    observed = data.dataset.X, loss.y, loss.weights
    if residual is None:
        return Responses(*observed, y, directions, x, None, seed)
    root = residual.root
    directions = np.hstack([directions, sigma * residual.basis / root[:, None]])
    y = y - residual.observed / root
    fixed = np.hstack([residual.model, residual.basis])
    if model.on_sphere:
        shown = np.sum(latent**2, axis=-1) + np.sum((x - centre) ** 2, axis=-1)
        spread = sigma * np.sqrt(np.maximum(residual.freedom + centre @ centre - shown, 0.0))
    else:
        # Each noisy response is a measurement of the rest of the residual.
        noises = [query.noise for query in model.queries if query.noise.response_precision]
        precision = 1 / sigma**2 + sum(noise.response_precision for noise in noises)
        seen = [
            (residual.observed + root * noise.draw) * noise.response_precision for noise in noises
        ]
        mean = sum(seen, 0 * root) / precision
        y = y + (mean - fixed @ (fixed.T @ mean)) / root
        spread = np.full(x.shape[:2], precision**-0.5)
    return Responses(
        *observed,
        y,
        directions,
        np.concatenate([x, latent], axis=-1),
        (fixed, spread, model.on_sphere),
        seed,
    )
