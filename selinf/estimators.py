"""The selective lasso as scikit-learn estimators, which also select features."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from selinf._support.arrays import Bools, Floats
from selinf._support.errors import PerfectFitError
from selinf.analysis import Analysis, OneCall
from selinf.problems.lasso import Lasso
from selinf.results.fit import Fit
from selinf.selection.randomizers import choose_randomizer
from selinf.targets.refit import SEPARATES, refit

_SPARSE = ["csc", "csr"]
_NO_RESULT = "No inference is possible, so result_ is None."


class _SelectiveLasso(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        lam: float | str | None = None,
        *,
        l1_ratio: float = 1.0,
        penalty_factor: Any = None,
        positive: bool = False,
        keep: Any = None,
        randomizer: Any = "auto",
        holdout: float = 0.2,
        fit_intercept: bool = True,
        standardize: bool = True,
        target: str = "partial",
        model: str = "auto",
        method: str = "auto",
        tol: float = 0.005,
        confidence_level: float = 0.95,
        random_state: Any = None,
    ) -> None:
        self.lam = lam
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.keep = keep
        self.randomizer = randomizer
        self.holdout = holdout
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.target = target
        self.model = model
        self.method = method
        self.tol = tol
        self.confidence_level = confidence_level
        self.random_state = random_state

    def _validated(self, X: Any, y: Any, **checks: Any) -> tuple[Any, Any]:
        """Apply scikit-learn's input rules, and put back the names that they strip."""
        X, y = validate_data(self, X, y, accept_sparse=_SPARSE, ensure_min_samples=3, **checks)
        if hasattr(self, "feature_names_in_"):
            wrap = pd.DataFrame.sparse.from_spmatrix if sparse.issparse(X) else pd.DataFrame
            X = wrap(X, columns=self.feature_names_in_)
        return X, y

    def _select(self, X: Any, y: Any, family: str, sigma: float | None = None) -> Analysis:
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31, size=4)
        analysis = OneCall(X, y, family, sigma, self.fit_intercept, self.standardize, seed)
        analysis.select(
            Lasso(self.lam, self.l1_ratio, self.penalty_factor, self.positive, keep=self.keep),
            choose_randomizer(self.randomizer, family, self.holdout),
        )
        return analysis

    def _infer(self, analysis: Analysis) -> Fit | None:
        fit = analysis.infer(
            target=self.target,
            model=self.model,
            method=self.method,
            tol=self.tol,
            confidence_level=self.confidence_level,
        )
        if fit.selected and fit.naive_std_error.isna().all():
            warnings.warn(
                f"The selected features separate the classes (separation). {_NO_RESULT}",
                stacklevel=3,
            )
            return None
        return fit

    def _store(self, analysis: Analysis, result: Fit | None) -> tuple[Floats, float]:
        """Keep the selection and the result, and return the predictor's slopes and intercept."""
        query = analysis._selections[0]
        loss: Any = analysis._data.loss
        columns = np.array(query.columns, dtype=np.int64)
        fit = refit(loss, columns)
        point = query.stages[0].point if SEPARATES in fit.lost.values() else fit.point
        self.result_, self.lam_ = result, query.outcome.lam
        self.support_ = np.isin(np.arange(loss.size), columns)
        coef = point[: loss.size] / loss.design.scale
        return coef, float(point[loss.size :].sum() - loss.design.center @ coef)

    def _linear_predictor(self, X: Any) -> Floats:
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, accept_sparse=_SPARSE, reset=False)
        return np.asarray(X @ self.coef_.ravel() + self.intercept_)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "coef_")
        return self.support_.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = False
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SelectiveLassoRegressor(RegressorMixin, _SelectiveLasso):  # type: ignore[misc]
    """`lasso` for least squares, as a scikit-learn regressor and feature selector.

    ``predict`` uses the unpenalized refit on the selected features, and ``transform`` keeps those
    features. Neither looks at the p-values. X must be numeric: encode factors first.

    ``result_`` accounts for this estimator's selection alone. It is not valid after an earlier
    step that looked at y, or for parameters that a search chose: use ``lam="cv"`` or `Analysis`.

    ``fit`` takes no ``sample_weight``, which in scikit-learn stands for repeated rows: no random
    selection can match those. `lasso` takes weights.

    Parameters
    ----------
    lam, l1_ratio, penalty_factor, positive, keep
        As for `Lasso`. ``lam`` is scikit-learn's ``alpha`` when ``standardize`` is False.
    randomizer : randomizer, "auto" or None
        As in `Analysis.select`.
    holdout : float
        The share of the information that the "auto" randomizer hides from the selection.
    sigma, fit_intercept, standardize, random_state
        `Analysis`'s ``sigma``, ``intercept``, ``standardize`` and ``rng``. A refit on the same
        data repeats even without ``random_state``.
    target, model, method, tol, confidence_level
        As in `Analysis.infer`.

    Attributes
    ----------
    result_ : Fit or None
        The selective p-values and intervals; None, with a warning, if X determines y exactly.
    coef_ : ndarray of shape (n_features,)
        The refit, and 0 elsewhere. Selection biases it away from 0; ``result_`` has estimates
        that allow for that.
    intercept_ : float
    support_ : ndarray of bool
        The selected features.
    lam_ : float
        The penalty that was used.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 20))
    >>> model = selinf.SelectiveLassoRegressor(lam=0.4).fit(X, X[:, 4] + rng.normal(size=200))
    >>> model.result_.selected, model.transform(X).shape
    ([4], (200, 1))
    """

    def __init__(
        self,
        lam: float | str | None = None,
        *,
        l1_ratio: float = 1.0,
        penalty_factor: Any = None,
        positive: bool = False,
        keep: Any = None,
        randomizer: Any = "auto",
        holdout: float = 0.2,
        sigma: float | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        target: str = "partial",
        model: str = "auto",
        method: str = "auto",
        tol: float = 0.005,
        confidence_level: float = 0.95,
        random_state: Any = None,
    ) -> None:
        # scikit-learn reads the parameters off the signature, so each must be spelled out.
        super().__init__(
            lam,
            l1_ratio=l1_ratio,
            penalty_factor=penalty_factor,
            positive=positive,
            keep=keep,
            randomizer=randomizer,
            holdout=holdout,
            fit_intercept=fit_intercept,
            standardize=standardize,
            target=target,
            model=model,
            method=method,
            tol=tol,
            confidence_level=confidence_level,
            random_state=random_state,
        )
        self.sigma = sigma

    def fit(self, X: Any, y: Any) -> Self:
        """Select features, test them, and refit on them."""
        X, y = self._validated(X, y, y_numeric=True)
        try:
            analysis = self._select(X, y, "gaussian", self.sigma)
            result = self._infer(analysis)
        except PerfectFitError as error:
            warnings.warn(f"{error} {_NO_RESULT}", stacklevel=2)
            # A trace of noise gives the penalty and the randomizer a scale, so that it can predict.
            y = y + 1e-6 * y.std() * np.random.default_rng(0).standard_normal(len(y))
            analysis, result = self._select(X, y, "gaussian", self.sigma), None
        self.coef_, self.intercept_ = self._store(analysis, result)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the refit's predictions."""
        return self._linear_predictor(X)


class SelectiveLassoClassifier(ClassifierMixin, _SelectiveLasso):  # type: ignore[misc]
    """The logistic `lasso` for two classes, as a scikit-learn classifier and feature selector.

    It works as `SelectiveLassoRegressor` does, and has its parameters apart from ``sigma``.
    Coefficients are log odds ratios in favour of ``classes_[1]``.

    If the selected features separate the classes, the unpenalized refit does not exist. ``fit``
    then warns, ``result_`` is None, and predictions come from the lasso's own coefficients.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    coef_ : ndarray of shape (1, n_features)
    intercept_ : ndarray of shape (1,)
    result_, support_, lam_, n_features_in_, feature_names_in_
        As for `SelectiveLassoRegressor`.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 10))
    >>> y = np.where(2 * X[:, 4] + rng.logistic(size=300) > 0, "yes", "no")
    >>> model = selinf.SelectiveLassoClassifier(lam=0.1).fit(X, y)
    >>> model.result_.selected, model.predict(3 * np.eye(10)[[4]]).tolist()
    ([4], ['yes'])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Select features, test them, and refit on them."""
        X, y = self._validated(X, y)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise ValueError(f"Only binary classification is supported, but y is {kind}.")
        classes, codes = np.unique(y, return_inverse=True)
        analysis = self._select(X, codes, "binomial")
        coef, intercept = self._store(analysis, self._infer(analysis))
        self.classes_, self.coef_, self.intercept_ = classes, coef[None], np.array([intercept])
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the log odds of ``classes_[1]``."""
        return self._linear_predictor(X)

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of each of ``classes_``."""
        return np.asarray(special.expit(np.outer(self.decision_function(X), [-1, 1])))

    def predict(self, X: Any) -> Any:
        """Return the likelier class."""
        later = self.decision_function(X) > 0
        return self.classes_[later.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
