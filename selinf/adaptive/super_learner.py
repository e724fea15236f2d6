"""The super learner: the convex combination of learners with the least cross-validated error."""

from typing import Any, Self

import numpy as np
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.model_selection import KFold, StratifiedKFold

from selinf._support.arrays import Floats


class _Mixture(BaseEstimator):  # type: ignore[misc]
    """The last stage of a stack: weights that are not negative and add up to 1."""

    def _fit_weights(self, errors: Floats, sample_weight: Any) -> Self:
        """Minimize the mixture's squared error; ``errors`` is rows × outputs × learners."""
        shares = np.ones(len(errors)) if sample_weight is None else np.asarray(sample_weight, float)
        scaled = errors * np.sqrt(shares / shares.sum())[:, None, None]
        scaled = scaled.reshape(-1, errors.shape[-1])
        self.risks_ = np.square(scaled).sum(axis=0)
        # For u = s·w with w in the simplex, ‖Eu‖² + (1 − s)² is least at the best w whatever s
        # is. So one non-negative least-squares solve, rescaled, is exact.
        scaled /= np.sqrt(self.risks_.min()) or 1.0
        system = np.vstack([scaled, np.ones(len(self.risks_))])
        solution = nnls(system, np.append(np.zeros(len(scaled)), 1.0))[0]
        self.weights_ = solution / solution.sum()
        return self


class _MeanMixture(RegressorMixin, _Mixture):  # type: ignore[misc]
    def fit(self, X: Floats, y: Floats, sample_weight: Any = None) -> Self:
        return self._fit_weights((X - np.asarray(y, float)[:, None])[:, None, :], sample_weight)

    def predict(self, X: Floats) -> Floats:
        return np.asarray(X @ self.weights_)


class _ProbabilityMixture(ClassifierMixin, _Mixture):  # type: ignore[misc]
    def fit(self, X: Floats, y: Floats, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        errors = self._by_class(X) - (y[:, None] == self.classes_)[:, :, None]
        # Halved, so that with two classes the risk is the usual Brier score.
        return self._fit_weights(errors / np.sqrt(2), sample_weight)

    def predict_proba(self, X: Floats) -> Floats:
        return np.asarray(np.clip(self._by_class(X) @ self.weights_, 0, 1))

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _by_class(self, X: Floats) -> Floats:
        if len(self.classes_) == 2:  # Stacking passes only the second class's probability.
            return np.stack([1 - X, X], axis=1)
        return X.reshape(len(X), -1, len(self.classes_)).transpose(0, 2, 1)


class _SuperLearner:
    """What the regressor and the classifier add to scikit-learn's stacking."""

    # Stacking reads these; here they are constants, not parameters.
    passthrough = False
    verbose = 0

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimators = estimators
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Fit every learner, and weight them by their cross-validated predictions."""
        cv = self.cv
        if isinstance(cv, int | np.integer):
            # Stacking would cut the rows in order, which misleads it when they are sorted.
            splitter = StratifiedKFold if is_classifier(self) else KFold
            self.cv = splitter(cv, shuffle=True, random_state=self.random_state)
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        try:
            super().fit(X, y, **weighting)  # type: ignore[misc]
        finally:
            self.cv = cv
        mixture = self.final_estimator_  # type: ignore[attr-defined]
        self.weights_, self.cv_risks_ = mixture.weights_, mixture.risks_
        return self


class SuperLearnerRegressor(_SuperLearner, StackingRegressor):  # type: ignore[misc]
    """The convex combination of regressors with the least cross-validated squared error.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The named candidates. They are cloned.
    cv : int or splitter
        A number of shuffled folds, or any scikit-learn splitter.
    n_jobs : int, optional
        How many fits joblib runs at once.
    random_state : int, RandomState or None
        Seeds the shuffle.

    Attributes
    ----------
    weights_ : numpy.ndarray
        Each candidate's weight; none is negative, and they add up to 1.
    cv_risks_ : numpy.ndarray
        Each candidate's cross-validated mean squared error.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from selinf.adaptive import SuperLearnerRegressor
    >>> library = [("line", LinearRegression()), ("tree", DecisionTreeRegressor(random_state=0))]
    >>> model = SuperLearnerRegressor(library).fit(*load_diabetes(return_X_y=True))
    >>> bool(model.weights_[0] > 0.8)
    True
    """

    stack_method = "predict"
    final_estimator = _MeanMixture()


class SuperLearnerClassifier(_SuperLearner, StackingClassifier):  # type: ignore[misc]
    """The convex combination of class probabilities with the least cross-validated Brier score.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The named candidates, each with ``predict_proba``. They are cloned.
    cv : int or splitter
        A number of shuffled, stratified folds, or any scikit-learn splitter.
    n_jobs : int, optional
        How many fits joblib runs at once.
    random_state : int, RandomState or None
        Seeds the shuffle.

    Attributes
    ----------
    weights_ : numpy.ndarray
        Each candidate's weight; none is negative, and they add up to 1.
    cv_risks_ : numpy.ndarray
        Each candidate's cross-validated Brier score.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from selinf.adaptive import SuperLearnerClassifier
    >>> library = [("bayes", GaussianNB()), ("prior", DummyClassifier())]
    >>> model = SuperLearnerClassifier(library).fit(*load_iris(return_X_y=True))
    >>> model.weights_.round(1).tolist()
    [1.0, 0.0]
    """

    stack_method = "predict_proba"
    final_estimator = _ProbabilityMixture()
