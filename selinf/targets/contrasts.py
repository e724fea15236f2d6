"""Reads the linear functions that a user asks to test."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import as_floats
from selinf.inputs.features import Features


def read_contrasts(
    contrasts: Any, features: Features, tested: Ints
) -> tuple[list[Hashable], Floats]:
    """Return the contrasts' names, and a matrix with a row for each tested feature."""
    if hasattr(contrasts, "iterrows"):
        contrasts = {name: dict(row) for name, row in contrasts.iterrows()}
    if not isinstance(contrasts, Mapping):
        rows = np.atleast_2d(as_floats("contrasts", contrasts))
        contrasts = {f"contrast {number + 1}": row for number, row in enumerate(rows)}
    places = {column: place for place, column in enumerate(tested.tolist())}
    matrix = np.zeros((len(tested), len(contrasts)))
    for column, (name, weights) in zip(matrix.T, contrasts.items(), strict=True):
        if hasattr(weights, "items"):
            for feature, weight in weights.items():
                found = features.resolve([feature], f"contrast {name!r}")
                if len(found) != 1 or found[0] not in places:
                    raise ValueError(
                        f"Contrast {name!r} uses {feature!r}, which is not one of the tested "
                        "columns. Add it to features."
                    )
                column[places[found[0]]] += as_floats(f"Contrast {name!r}", weight)
        elif np.shape(weights) == column.shape:
            column[:] = weights
        else:
            raise ValueError(
                f"Contrast {name!r} needs a weight for each of the {len(tested)} tested features, "
                "or a dict from features to weights, as in contrasts={'gap': {'a': 1, 'b': -1}}."
            )
        if not (np.isfinite(column).all() and column.any()):
            raise ValueError(f"Contrast {name!r} needs finite weights that are not all 0.")
    return list(contrasts), matrix
