"""One call that selects and infers."""

import inspect
from dataclasses import fields
from typing import Any

import numpy as np

from selinf._support.checks import suggestion
from selinf.analysis import Analysis, OneCall
from selinf.problems.adaptive_lasso import AdaptiveLasso
from selinf.problems.forward_stepwise import ForwardStepwise
from selinf.problems.graphical_lasso import GraphicalLasso
from selinf.problems.group_lasso import GroupLasso
from selinf.problems.lar import Lar
from selinf.problems.lasso import Lasso
from selinf.problems.screening import MarginalScreening
from selinf.problems.selector import Selector
from selinf.problems.slope import Slope
from selinf.problems.sqrt_lasso import SqrtLasso
from selinf.problems.stepwise import Stepwise
from selinf.results.fit import Fit
from selinf.selection.randomizers import choose_randomizer
from selinf.targets.controls import read_exposures

_ANALYSIS = set(inspect.signature(Analysis).parameters) - {"X", "y"}
_SELECT = {"among", "draw"}
_INFER = set(inspect.signature(Analysis.infer).parameters) - {"self", "rng", "prespecified"}
_OTHER_NAMES = {  # what scikit-learn, statsmodels and glmnet call our options
    "alpha": "'lam' (the penalty), 'l1_ratio' or 'confidence_level'",
    "fit_intercept": "'intercept'",
    "clusters": "'cluster'",
    "fixed_effects": "'absorb'",
    "level": "'confidence_level'",
    "random_state": "'rng'",
    "seed": "'rng'",
    "weights": "'sample_weight'",
}


def _sorted_options(options: dict[str, Any], *groups: set[str]) -> list[dict[str, Any]]:
    """Deal the options out to the groups of names, and refuse any that none has."""
    known = sorted({"randomizer", "holdout"}.union(*groups))
    for name in options:
        if name not in known:
            ours = _OTHER_NAMES.get(name)
            advice = f"Did you mean {ours}?" if ours else suggestion(name, known)
            raise TypeError(f"There is no option {name!r}. {advice}")
    if "holdout" in options and "randomizer" in options:
        raise ValueError("Give holdout or randomizer, not both.")
    return [{name: options[name] for name in group & options.keys()} for group in groups]


def _start(
    X: Any, y: Any, needs_y: bool, own: dict[str, Any], options: dict[str, Any]
) -> tuple[Analysis, Any]:
    """Return the analysis with its ``own`` options, and the randomizer that the others ask for."""
    if needs_y and y is None and not isinstance(X, str):
        raise ValueError("y is missing. Give a response, or a formula with data=.")
    analysis, holdout = OneCall(X, y, **own), options.get("holdout", 0.2)
    return analysis, choose_randomizer(
        options.get("randomizer", "auto"), analysis._data.family, holdout
    )


def select_and_infer(kind: Any, X: Any, y: Any, options: dict[str, Any]) -> Fit:
    """Deal the options out to an analysis, a problem of this kind and the inference; run them."""
    names = {field.name for field in fields(kind)}
    own, settings, select, infer = _sorted_options(options, _ANALYSIS, names, _SELECT, _INFER)
    problem = kind(**settings)
    analysis, randomizer = _start(X, y, kind is not GraphicalLasso, own, options)
    analysis.select(problem, randomizer, **select)
    return analysis.infer(**infer)


def lasso(X: Any, y: Any = None, lam: float | str | None = None, **options: Any) -> Fit:
    """Select features by the lasso, and test them.

    Parameters
    ----------
    X, y
        As in `Analysis`: arrays, data frames, or a formula with ``data=``.
    lam : float, "cv" or "cv_1se", optional
        By default, the level that about one pure-noise feature is expected to pass.
    **options
        Any argument of `Analysis`, the problem (here `Lasso`), `Analysis.select` or
        `Analysis.infer`; and ``holdout``, for the default randomizer.

    Examples
    --------
    >>> import selinf
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> fit = selinf.lasso(X, y)
    >>> bool(fit.table.loc["bmi", "pvalue"] < 0.001)
    True
    """
    return select_and_infer(Lasso, X, y, {"lam": lam, **options})


def group_lasso(
    X: Any, y: Any = None, groups: Any = None, lam: float | str | None = None, **options: Any
) -> Fit:
    """Select groups by `GroupLasso`, and test them and their members; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 4))
    >>> fit = selinf.group_lasso(X, X[:, 3] + rng.normal(size=100), list("aabb"), lam=0.4)
    >>> fit.group_table.index.tolist()
    ['b']
    """
    return select_and_infer(GroupLasso, X, y, {"groups": groups, "lam": lam, **options})


def forward_stepwise(X: Any, y: Any = None, steps: int | None = None, **options: Any) -> Fit:
    """Add ``steps`` features by `ForwardStepwise`, and test them; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 20))
    >>> selinf.forward_stepwise(X, X[:, 3] - 2 * X[:, 7] + rng.normal(size=100), steps=2).selected
    [7, 3]
    """
    return select_and_infer(ForwardStepwise, X, y, {"steps": steps, **options})


def stepwise(
    X: Any, y: Any = None, criterion: str = "aic", direction: str = "both", **options: Any
) -> Fit:
    """Select whole terms by `Stepwise`, and test them; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> selinf.stepwise(X, X[:, 3] - 2 * X[:, 1] + rng.normal(size=100), "bic").selected
    [1, 3]
    """
    return select_and_infer(
        Stepwise, X, y, {"criterion": criterion, "direction": direction, **options}
    )


def slope(X: Any, y: Any = None, lam: Any = None, **options: Any) -> Fit:
    """Select features by `Slope`, and test them; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> selinf.slope(X, X[:, 3] - 2 * X[:, 1] + rng.normal(size=100), fdr=0.01).selected
    [1, 3]
    """
    return select_and_infer(Slope, X, y, {"lam": lam, **options})


def sqrt_lasso(X: Any, y: Any = None, lam: float | None = None, **options: Any) -> Fit:
    """Select features by `SqrtLasso`, and test them; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> selinf.sqrt_lasso(X, X[:, 3] - 2 * X[:, 1] + rng.normal(size=100), 0.3).selected
    [1, 3]
    """
    return select_and_infer(SqrtLasso, X, y, {"lam": lam, **options})


def adaptive_lasso(X: Any, y: Any = None, lam: float | None = None, **options: Any) -> Fit:
    """Select features by `AdaptiveLasso`, and test them; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> selinf.adaptive_lasso(X, X[:, 3] - 2 * X[:, 1] + rng.normal(size=100), 0.3).selected
    [1, 3]
    """
    return select_and_infer(AdaptiveLasso, X, y, {"lam": lam, **options})


def lar(X: Any, y: Any = None, steps: int | None = None, **options: Any) -> Fit:
    """Take ``steps`` steps of `Lar`, and test their features; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> selinf.lar(X, X[:, 3] - 2 * X[:, 1] + rng.normal(size=100), 2).selected
    [1, 3]
    """
    return select_and_infer(Lar, X, y, {"steps": steps, **options})


def marginal_screening(
    X: Any, y: Any = None, k: int | None = None, threshold: float | None = None, **options: Any
) -> Fit:
    """Keep features by `MarginalScreening`, and test them; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 20))
    >>> selinf.marginal_screening(X, X[:, 3] - X[:, 7] + rng.normal(size=100), k=2).selected
    [3, 7]
    """
    return select_and_infer(MarginalScreening, X, y, {"k": k, "threshold": threshold, **options})


def graphical_lasso(X: Any, lam: float | None = None, **options: Any) -> Fit:
    """Select edges by `GraphicalLasso`, and test their precision entries; options as in `lasso`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> X[:, 2] += X[:, 0]
    >>> selinf.graphical_lasso(X, lam=0.3).selected
    [(0, 2)]
    """
    return select_and_infer(GraphicalLasso, X, None, {"lam": lam, **options})


def after(selector: Any, X: Any, y: Any = None, **options: Any) -> Fit:
    """Test a selection that is already made, by rerunning it.

    The rows are the features that the selector gives on the data as they are.

    Parameters
    ----------
    selector : callable, or scikit-learn estimator, selector or pipeline
        As for `Selector`. It must hold every step that looked at y, tuning included.
    X, y, **options
        As in `lasso`, but by default there is no randomizer and the target is "full".

    Examples
    --------
    >>> import numpy as np, selinf
    >>> from sklearn.feature_selection import SelectKBest, f_regression
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> selinf.after(SelectKBest(f_regression, k=1), X, X[:, 3] + rng.normal(size=100)).selected
    [3]
    """
    usual = {"target": "full"} | ({} if "holdout" in options else {"randomizer": None})
    return select_and_infer(Selector, X, y, usual | options | {"select": selector})


def effect(X: Any, y: Any = None, exposure: Any = None, **options: Any) -> Fit:
    """Estimate an exposure's effect, adjusted for controls that are chosen from the data.

    The controls are the features that a lasso picks for y, and those that one picks for the
    exposure (double selection). Few features must matter, and no confounder be unmeasured.

    Parameters
    ----------
    X, y
        As in `lasso`. X holds the exposures too.
    exposure : feature, or list of them
        The table has a row for each. In this function, give Poisson's time at risk as ``offset``.
    **options
        As in `lasso`, less those that choose the rows or the target. ``keep`` names controls that
        are always used. By default nothing is random. With a ``randomizer``, a ``holdout`` or a
        cross-validated ``lam``, results are also conditional on the selection for y, and longer.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 20))
    >>> X[:, 0] += 2 * X[:, 5]
    >>> fit = selinf.effect(X, X[:, 0] + rng.normal(size=300), exposure=0)
    >>> fit.selected, 5 in fit.controls
    ([0], True)
    """
    if exposure is None:
        raise TypeError("effect needs exposure=, the feature or features whose effect is wanted.")
    groups = (
        _ANALYSIS,
        {"lam", "penalty_factor", "keep"},
        {"draw"},
        {"model", "method", "tol", "confidence_level"},
    )
    own, settings, select, infer = _sorted_options(options, *groups)
    if "holdout" not in options and not isinstance(options.get("lam"), str):
        options = {"randomizer": None} | options
    analysis, randomizer = _start(X, y, True, own, options)
    data = analysis._data
    exposures, predictors = read_exposures(data, exposure)
    kept = data.features.usable([] if settings.get("keep") is None else settings["keep"], "keep")
    names = [data.features.names[j] for j in (*exposures, *kept)]
    settings["keep"] = names
    analysis.select(Lasso(**settings), randomizer, **select)
    controls = sorted({*analysis._selections[0].columns, *predictors}.difference(exposures))
    return analysis._infer_exposures(
        np.array(exposures), np.array(controls, dtype=np.int64), **infer
    )
