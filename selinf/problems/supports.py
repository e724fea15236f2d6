"""Reads which columns a user's function or scikit-learn estimator selected."""

import inspect
from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Ints
from selinf._support.checks import suggestion


def read_answer(answer: Any, names: list[Hashable]) -> list[int]:
    """Return the positions that a mask, some names or some numbers stand for."""
    if isinstance(answer, tuple) and len(answer) == 1 and isinstance(answer[0], np.ndarray):
        answer = answer[0]  # as np.where gives it
    if isinstance(answer, str | Integral) and not isinstance(answer, bool):
        answer = [answer]
    if not hasattr(answer, "__iter__"):
        raise TypeError(f"The selector must return names, numbers or a mask, not {answer!r}.")
    items = answer.tolist() if hasattr(answer, "tolist") else list(answer)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        labels = getattr(answer, "index", None)
        if len(items) != len(names):
            raise ValueError(
                f"The selector's mask has {len(items)} entries for {len(names)} columns."
            )
        if not hasattr(labels, "tolist") or set(labels) != set(names):  # type: ignore[arg-type]
            return np.flatnonzero(items).tolist()
        items = [label for label, chosen in zip(labels, items, strict=True) if chosen]  # type: ignore[arg-type]
    places = {name: place for place, name in enumerate(names)}
    by_number = not any(isinstance(name, Integral) for name in names)
    found = []
    for item in items:
        if by_number and isinstance(item, Integral) and 0 <= int(item) < len(names):
            found.append(int(item))
        elif isinstance(item, Hashable) and not isinstance(item, float) and item in places:
            found.append(places[item])
        else:
            raise ValueError(
                f"The selector returned {item!r}, which is not a feature. {suggestion(item, names)}"
            )
    if len(found) == len(names) > 2 and set(items) <= {0, 1}:
        raise ValueError("The selector returned 0s and 1s. For a mask, return booleans.")
    return found


def read_estimator(fitted: Any, names: list[Hashable]) -> list[int]:
    """Return the positions of the columns that a fitted estimator, selector or pipeline uses."""
    fitted = getattr(fitted, "best_estimator_", fitted)
    steps = _steps(fitted)
    sources, known, before = np.arange(len(names)), False, None
    labels = (
        np.array(
            [name if isinstance(name, str) else f"x{j}" for j, name in enumerate(names)], object
        )
        if len(steps) > 1
        else sources
    )
    for _, step in steps:
        step = getattr(step, "best_estimator_", step)
        if step is not steps[0][1] and hasattr(step, "feature_names_in_"):
            sources, labels = _renamed(sources, labels, step.feature_names_in_, before)
        if (mask := _used(step)) is not None:
            if len(mask) != len(sources):
                raise TypeError(
                    f"{type(step).__name__} sees {len(mask)} columns in place of {len(sources)}, "
                    "and the steps before it do not name them. Apply those steps to X first."
                )
            sources, labels, known = sources[mask], labels[mask], True
        elif step is not steps[-1][1] and hasattr(step, "get_feature_names_out"):
            made = step.get_feature_names_out(getattr(step, "feature_names_in_", labels))
            sources, labels = _renamed(sources, labels, made, step)
        before = step
    if not known:
        raise TypeError(
            f"{type(fitted).__name__} has no get_support, coef_ or feature_importances_, so what "
            "it selected is unknown. Give a function (X, y) that returns the features."
        )
    return sources.tolist()


def _steps(estimator: Any) -> list[tuple[str, Any]]:
    """Return the steps of a pipeline, each with the prefix of its options."""
    if not hasattr(estimator, "steps") or not hasattr(estimator, "named_steps"):
        return [("", estimator)]
    steps = [(name, step) for name, step in estimator.steps if step not in (None, "passthrough")]
    return [(f"{name}__{inner}", part) for name, step in steps for inner, part in _steps(step)]


def _used(step: Any) -> Any:
    if hasattr(step, "get_support"):
        return step.get_support()
    for attribute in ("coef_", "feature_importances_"):
        if (sizes := getattr(step, attribute, None)) is not None:
            sizes = sizes.toarray() if hasattr(sizes, "toarray") else sizes
            return np.atleast_2d(sizes).any(axis=0)
    return None


def _renamed(sources: Ints, labels: Any, made: Any, step: Any) -> tuple[Ints, Any]:
    """Return the source and the label of each column that a transformer makes."""
    if np.array_equal(made, labels):
        return sources, labels
    offered: list[Iterable[int]] = [range(len(labels))] * len(made)
    if hasattr(step, "output_indices_"):  # Each part of a ColumnTransformer has its own columns.
        from sklearn.utils import _safe_indexing

        places = pd.DataFrame([range(len(labels))], columns=labels)
        for name, _, columns in step.transformers_:
            own = np.ravel(_safe_indexing(places, columns, axis=1)).tolist()
            for place in range(len(made))[step.output_indices_[name]]:
                offered[place] = own
    found = [_origin(name, labels, own, step) for name, own in zip(made, offered, strict=True)]
    return sources[found], made


def _origin(made: str, labels: Any, offered: Iterable[int], step: Any) -> int:
    """Find the column that a transformer's output is named after, such as "cat__sex_f"."""
    tails = made, made.partition("__")[2]
    fits = [
        (len(labels[place]), place)
        for place in offered
        if any(f"{tail}_".startswith(f"{labels[place]}_") for tail in tails)
    ]
    if not fits:
        raise TypeError(
            f"{type(step).__name__} makes {made!r}, which is not one of the columns of X, so it "
            "cannot be tested. Apply that step to X first."
        )
    return max(fits)[1]


def requires_weights(select: Any) -> bool:
    """Say whether a function has a ``sample_weight`` that cannot be left out."""
    if hasattr(select, "fit"):
        return False
    parameter = inspect.signature(select).parameters.get("sample_weight")
    return parameter is not None and parameter.default is parameter.empty


def weight_options(select: Any) -> list[str]:
    """Return the options that take row weights; none if some step would see y without them."""

    def takes_weights(function: Any) -> bool:
        parameters = inspect.signature(function).parameters.values()
        return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)

    if not hasattr(select, "fit"):
        return ["sample_weight"] * takes_weights(select)
    options = []
    for prefix, step in _steps(select):
        inner = getattr(step, "estimator", None)
        supervised = (
            inner is not None or not hasattr(step, "transform") or hasattr(step, "score_func")
        )
        if not supervised and not step.__sklearn_tags__().target_tags.required:
            continue
        if not takes_weights(step.fit):
            return []
        if inner is None or "sample_weight" in inspect.signature(step.fit).parameters:
            options.append(f"{prefix}sample_weight")
        elif passed_on := weight_options(inner):
            options += [prefix + option for option in passed_on]
        else:
            return []
    return options
