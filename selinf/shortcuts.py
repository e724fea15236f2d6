"""One call that selects and infers."""

import inspect
from dataclasses import fields
from typing import Any

from selinf._support.checks import suggestion
from selinf.analysis import Analysis
from selinf.problems.graphical_lasso import GraphicalLasso
from selinf.problems.group_lasso import GroupLasso
from selinf.problems.lasso import Lasso
from selinf.problems.screening import MarginalScreening
from selinf.problems.stepwise import ForwardStepwise
from selinf.results.fit import Fit
from selinf.selection.randomizers import choose_randomizer

_ANALYSIS = set(inspect.signature(Analysis).parameters) - {"X", "y"}
_SELECT = {"among", "draw"}
_INFER = set(inspect.signature(Analysis.infer).parameters) - {"self", "rng", "prespecified"}
_OTHER_NAMES = {  # what scikit-learn, statsmodels and glmnet call our options
    "alpha": "'lam' (the penalty), 'l1_ratio' or 'confidence_level'",
    "fit_intercept": "'intercept'",
    "level": "'confidence_level'",
    "random_state": "'rng'",
    "seed": "'rng'",
    "weights": "'sample_weight'",
}


def _select_and_infer(kind: Any, X: Any, y: Any, options: dict[str, Any]) -> Fit:
    groups = _ANALYSIS, {field.name for field in fields(kind)}, _SELECT, _INFER
    known = sorted({"randomizer", "holdout"}.union(*groups))
    for name in options:
        if name not in known:
            ours = _OTHER_NAMES.get(name)
            advice = f"Did you mean {ours}?" if ours else suggestion(name, known)
            raise TypeError(f"There is no option {name!r}. {advice}")
    analysis_options, problem_options, select_options, infer_options = (
        {name: value for name, value in options.items() if name in group} for group in groups
    )
    if y is None and not isinstance(X, str) and kind is not GraphicalLasso:
        raise ValueError("y is missing. Give a response, or a formula with data=.")
    if "holdout" in options and "randomizer" in options:
        raise ValueError("Give holdout or randomizer, not both.")
    problem = kind(**problem_options)
    analysis = Analysis(X, y, **analysis_options)
    randomizer = choose_randomizer(
        options.get("randomizer", "auto"), analysis._data.family, options.get("holdout", 0.2)
    )
    analysis.select(problem, randomizer, **select_options)
    return analysis.infer(**infer_options)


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
    return _select_and_infer(Lasso, X, y, {"lam": lam, **options})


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
    return _select_and_infer(GroupLasso, X, y, {"groups": groups, "lam": lam, **options})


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
    return _select_and_infer(ForwardStepwise, X, y, {"steps": steps, **options})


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
    return _select_and_infer(MarginalScreening, X, y, {"k": k, "threshold": threshold, **options})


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
    return _select_and_infer(GraphicalLasso, X, None, {"lam": lam, **options})
