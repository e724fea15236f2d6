"""Set a fit beside the truth: a block of plain columns, with one entry per tested feature."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf.simulation.estimates import Estimates, one_per_row
from selinf.simulation.instance import Instance

# "feature" holds labels; every other column is a list of floats.
type Block = dict[str, list[Any]]

RESULTS = ("estimate", "pivot", "pvalue", "ci_low", "ci_high")


def label(feature: Any) -> Any:
    """Return a feature's name in a form that a checkpoint gives back unchanged."""
    if isinstance(feature, (int, np.integer)):
        return int(feature)
    is_edge = isinstance(feature, (tuple, list, np.ndarray))
    return tuple(map(label, feature)) if is_edge else str(feature)


def score(result: Any, instance: Any, level: float) -> dict[str, Block]:
    """Return the "features" block of a fit or a (fit, truth) pair, and any "groups" block."""
    paired = type(result) is tuple and len(result) == 2
    fit, truth = result if paired else (result, None)
    if isinstance(fit, Estimates) and truth is None:
        truth = fit.truth
    if hasattr(fit, "table") and hasattr(fit, "selected"):
        features = list(fit.selected)
        truth, is_signal = _truth(fit, features, truth, instance)
        table = _columns(fit.table)
        columns = _results(fit, table, truth, level) | _naive_results(fit, table, truth, level)
    elif hasattr(fit, "estimate") and hasattr(fit, "std_error") and truth is not None:
        features = list(range(np.size(fit.estimate)))
        truth, is_signal = _truth(fit, features, truth, instance)
        columns = _reported_results(fit, truth, level)
    else:
        raise TypeError(
            "A method must return a fit (with selected, table, conf_int and pivot), Estimates, "
            f"a pair (result, truth) or a dict of those, not {type(fit).__name__}."
        )
    columns |= {"truth": truth, "is_null": truth == 0, "is_signal": is_signal}
    blocks = {"features": _block(features, columns)}
    if getattr(fit, "groups", None):
        blocks["groups"] = _group_block(fit, blocks["features"])
    return blocks


def _truth(fit: Any, features: list[Any], given: Any, instance: Any) -> tuple[Floats, Floats]:
    """Return each row's true value, and whether its feature is a signal."""
    if given is None:
        if not isinstance(instance, Instance):
            raise TypeError(
                f"The design returned a {type(instance).__name__}, not an Instance, so the method "
                "must supply the truth: return the pair (fit, truth)."
            )
        return instance.truth(fit), instance.is_signal(features)
    truth = one_per_row("truth", given, len(features))
    if not np.isfinite(truth).all():
        raise ValueError("truth must be finite.")
    return truth, truth != 0


def _columns(table: Any) -> dict[str, Any]:
    """Return a dict of arrays; taking a frame's columns one by one costs more than all else."""
    if isinstance(table, dict):
        return table
    return dict(zip(table.columns.tolist(), table.to_numpy().T, strict=True))


def _results(fit: Any, table: dict[str, Any], truth: Floats, level: float) -> dict[str, Any]:
    if not len(truth):
        return {}
    interval = _columns(fit.conf_int(level))
    return {
        "estimate": table["estimate"],
        "pivot": fit.pivot(truth),
        "pvalue": table["pvalue"],
        "ci_low": interval["ci_low"],
        "ci_high": interval["ci_high"],
    }


def _naive_results(fit: Any, table: dict[str, Any], truth: Floats, level: float) -> dict[str, Any]:
    if not (len(truth) and hasattr(fit, "naive_std_error")):
        return {}
    naive = Estimates(table["naive_estimate"], fit.naive_std_error, truth)
    results = _results(naive, naive.table, truth, level)
    if "naive_pvalue" in table:
        results["pvalue"] = table["naive_pvalue"]
    return {f"naive_{name}": values for name, values in results.items()}


def _reported_results(result: Any, truth: Floats, level: float) -> dict[str, Any]:
    """Score an estimate and its standard error, preferring the result's own interval and test."""
    normal = Estimates(result.estimate, result.std_error, truth)
    results = _results(normal, normal.table, truth, level)
    if hasattr(result, "conf_int"):
        results["ci_low"], results["ci_high"] = result.conf_int(level)
    results["pvalue"] = getattr(result, "pvalue", results["pvalue"])
    return results


def _group_block(fit: Any, features: Block) -> Block:
    names = list(fit.group_table.index)
    row_of = {feature: row for row, feature in enumerate(features["feature"])}
    members = [[row_of[label(feature)] for feature in fit.groups[name]] for name in names]
    columns = {
        "pvalue": fit.group_table["pvalue"],
        "is_null": [all(features["is_null"][row] for row in rows) for rows in members],
        "is_signal": [any(features["is_signal"][row] for row in rows) for rows in members],
    }
    return _block(names, columns)


def _block(features: Iterable[Any], columns: dict[str, Any]) -> Block:
    block = {"feature": list(map(label, features))}
    for name, values in columns.items():
        block[name] = one_per_row(name, values, len(block["feature"])).tolist()
    return block
