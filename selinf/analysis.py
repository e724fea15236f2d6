"""An analysis: queries asked in turn, then inference that accounts for them all."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Ints
from selinf._support.checks import (
    check_choice,
    check_count,
    check_finite,
    check_flag,
    check_fraction,
)
from selinf._support.report import Report
from selinf._support.seeds import entropy_from, stream
from selinf.inference.choices import Options
from selinf.inference.fits import infer
from selinf.inference.model import Model
from selinf.inference.nulls import draw_under_null
from selinf.inference.posteriors import posterior
from selinf.inference.summary import describe_data
from selinf.inputs.read import read_dataset
from selinf.problems.base import Problem
from selinf.results.draws import Draws
from selinf.results.fit import Fit
from selinf.results.posterior import Posterior
from selinf.selection.data import Data, family_name
from selinf.selection.exploration import Exploration, hand_out
from selinf.selection.information import information_left
from selinf.selection.peeking import PeekGuard
from selinf.selection.queries import Query
from selinf.selection.randomizers import (
    Randomizer,
    Request,
    ResponseNoise,
    RowSplit,
    choose_randomizer,
)
from selinf.selection.record import Selection
from selinf.targets.contrasts import read_contrasts
from selinf.targets.hierarchy import whole_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_QUERY, _INFER, _SAMPLE, _POSTERIOR = range(4)  # keys of the random streams


class Analysis(Report):
    """One data set, the queries asked of it, and inference that is valid given their outcomes.

    Parameters
    ----------
    X : array, data frame, sparse matrix or formula
    y : array or column name, optional
        For Cox, two columns: time and a 0/1 event. Leave it out for a graph.
    family : {"gaussian", "binomial", "poisson", "cox"} or RowLoss
    sigma : float, optional
        The errors' standard deviation, in least squares. By default it is estimated.
    intercept : bool
        Never penalized or tested.
    standardize : bool
        Whether queries see columns of mean square 1. Results are in the user's units either way.
    rng : int or Generator, optional
        Anything that ``numpy.random.default_rng`` takes; mixed with a hash of the response's ranks.
        A rerun repeats even without it.
    data : data frame, optional
        Where a formula and column names are looked up.
    sample_weight, offset : array or column name, optional
    missing : {"raise", "drop"}
        What to do about rows with missing values.
    exposure : array or column name, optional
        For Poisson, each row's time or population at risk. Its logarithm is the offset.
    cluster : array or column name, optional
        Labels of rows that may depend on each other. Splits and folds keep them together, and the
        covariance and the default level allow for them.
    absorb : array or column name, or a list of two, optional
        For least squares, fixed effects to take out of y and of every column.
    strata, entry : array or column name, optional
        For Cox, labels of rows that share a baseline hazard, and the time after which each row is
        at risk. Give start-stop rows a ``cluster`` too.

    Attributes
    ----------
    queries : list of Query

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 50))
    >>> analysis = selinf.Analysis(X, X[:, 4] + rng.normal(size=200))
    >>> screen = analysis.select(selinf.MarginalScreening(k=10))
    >>> model = analysis.select(selinf.Lasso(lam=0.4), among=screen.active)
    >>> analysis.infer(features=[*model.active, 7]).selected
    [4, 7]
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        family: Any = "gaussian",
        sigma: float | None = None,
        intercept: bool = True,
        standardize: bool = True,
        rng: Any = None,
        *,
        data: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        missing: str = "raise",
        exposure: Any = None,
        cluster: Any = None,
        absorb: Any = None,
        strata: Any = None,
        entry: Any = None,
    ) -> None:
        name = family_name(family, y is not None or isinstance(X, str))
        dataset = read_dataset(
            X,
            y,
            data=data,
            family=name,
            intercept=intercept,
            sample_weight=sample_weight,
            offset=offset,
            missing=missing,
            exposure=exposure,
            cluster=cluster,
            absorb=absorb,
            strata=strata,
            entry=entry,
        )
        self._data = Data(dataset, name, family, check_flag("standardize", standardize), sigma)
        self._entropy = entropy_from(rng)
        self._selections: list[Selection] = []
        self._queries: list[Query] = []
        self._guard = PeekGuard()

    @property
    def queries(self) -> list[Query]:
        return list(self._queries)

    def select(
        self,
        problem: Problem,
        randomizer: Any = "auto",
        *,
        among: Any = None,
        draw: Any = None,
        prespecified: bool = False,
    ) -> Query:
        """Solve a selection problem, and record it.

        Parameters
        ----------
        problem : Problem
            Such as `Lasso`. It may be chosen in the light of earlier queries' outcomes.
        randomizer : randomizer, "auto" or None
            By default `ResponseNoise` for least squares, and `RowSplit` otherwise.
        among : list of features, optional
            The candidates; by default all.
        draw : array, optional
            The randomizer's draw, to reproduce a query.
        prespecified : bool
            Declares that this query was planned before any results were seen.
        """
        if not isinstance(problem, Problem) or isinstance(problem, type):
            raise TypeError(f"problem must be an instance such as selinf.Lasso(), not {problem!r}.")
        if among is not None:
            among = np.array(self._data.features.resolve(among, "among"), dtype=np.int64)
        query = self._ask(
            problem, choose_randomizer(randomizer, self._data.family), among, draw, prespecified
        )
        if prespecified:
            self._guard.allow(query.columns)
            self._guard.allow(self._columns(None))
        return self._queries[-1]

    def explore(
        self, holdout: float = 0.2, *, by: str = "auto", prespecified: bool = False
    ) -> Exploration:
        """Hand out a perturbed copy of the data; inference then conditions on the whole copy.

        Parameters
        ----------
        holdout : float
            The share of the information that is kept back.
        by : {"auto", "noise", "rows"}
            Add noise to y, the default for least squares, or show some of the rows.
        prespecified : bool
            As in ``select``.
        """
        kinds: dict[str, Any] = {
            "auto": RowSplit(holdout) if self._data.clustered else "auto",
            "noise": ResponseNoise(holdout),
            "rows": RowSplit(holdout),
        }
        randomizer = choose_randomizer(
            kinds[check_choice("by", by, kinds)], self._data.family, holdout
        )
        return hand_out(self._data, self._ask(None, randomizer, None, None, prespecified).noise)

    def _ask(
        self,
        problem: Problem | None,
        randomizer: Randomizer | None,
        among: Ints | None,
        draw: Any,
        prespecified: bool,
    ) -> Selection:
        self._guard.check_query(prespecified)
        data = self._data
        self._check_data()
        among = np.arange(data.loss.size) if among is None else among
        rng = stream([*self._entropy, *data.seed_words], _QUERY, len(self._selections))
        query = Selection(
            problem,
            randomizer,
            Request(data, among, getattr(problem, "steps", None), draw, rng, self._entropy),
        )
        self._selections.append(query)
        self._queries.append(Query(query))
        return query

    def infer(
        self,
        features: Any = None,
        *,
        contrasts: Any = None,
        target: str = "partial",
        model: str = "auto",
        given: str = "auto",
        method: str = "auto",
        tol: float = 0.005,
        confidence_level: float = 0.95,
        rng: Any = None,
        prespecified: bool = False,
    ) -> Fit:
        """Return p-values and intervals that account for every query.

        Parameters
        ----------
        features : list of features, optional
            The model to test. By default it is the last query's selection, with the main effects
            of its interactions and the rest of its splines and polynomials. Choose them from the
            queries' outcomes and outside knowledge alone.
        contrasts : dict or matrix, optional
            Linear functions to test in place of the coefficients, such as
            ``{"gap": {"bmi": 1, "bp": -1}}``, or rows of weights on ``features``.
        target : {"partial", "full"}
            Coefficients in the model with ``features`` alone, or with every column. With too many
            columns to fit, the latter come from double selection, which needs few to matter.
        model : {"auto", "saturated", "selected", "nonparametric"}
            Assume normal errors of one variance around any mean, or around a linear one in
            ``features``; or only that rows are independent. "auto" is the first, but for counts,
            and where it finds unequal variances, each row takes the larger of two variances.
        given : {"auto", "outcome", "set", "feature"}
            Condition on all that the queries reported, on their sets, or only on each row's own
            feature being selected. The last two give shorter intervals, but then nothing may be
            chosen by signs or order, not even the side of a test. "auto" is "feature" for a full
            target, "set" for groups, stepwise and rules, and "outcome" for the rest, and whenever
            there are several queries, ``features`` or ``contrasts``.
        method : {"auto", "mcmc", "rerun", "ep", "mle", "split"}
            Sample; rerun the selection along each estimate; approximate by expectation
            propagation; maximize the joint selective likelihood; or use only what no query saw.
            "auto" samples where that is possible, and otherwise reruns.
        tol : float
            The largest Monte Carlo standard deviation of a pivot.
        confidence_level : float
        rng : int or Generator, optional
            For the sampler; it does not affect the selection. By default the analysis's.
        prespecified : bool
            Declares that these features were chosen before any results were seen.
        """
        check_fraction("tol", tol)
        check_fraction("confidence_level", confidence_level)
        columns = self._columns(features)
        matrix = (
            None
            if contrasts is None
            else read_contrasts(contrasts, self._data.features, columns)[1]
        )
        self._guard.check(columns, prespecified, matrix)
        options = Options(
            target, model, given, method, features is not None or contrasts is not None
        )
        setting = self._model(columns, options)
        fit = infer(setting, contrasts, tol, confidence_level, self._seed(rng, _INFER))
        self._guard.record(columns, matrix)
        return fit

    def _infer_exposures(
        self,
        exposures: Ints,
        controls: Ints,
        tol: float = 0.005,
        confidence_level: float = 0.95,
        **options: str,
    ) -> Fit:
        check_fraction("tol", tol)
        setting = self._model(exposures, Options(**options)._replace(chose_rows=True), controls)  # type: ignore[arg-type]
        return infer(setting, None, tol, confidence_level, self._seed(None, _INFER))

    def posterior(
        self,
        prior: Any = None,
        draws: int = 4000,
        *,
        chains: int = 4,
        features: Any = None,
        target: str = "partial",
        model: str = "auto",
        confidence_level: float = 0.95,
        rng: Any = None,
        prespecified: bool = False,
    ) -> Posterior:
        """Draw the tested coefficients from their posterior, given every query's outcome.

        It needs what ``method="ep"`` needs: Gaussian noise, and a lasso or a threshold.

        Parameters
        ----------
        prior : frozen scipy.stats law, or a list or dict of them, optional
            The law of each coefficient, in its own units. By default it is flat.
        draws, chains : int
            Draws in each chain, and chains.
        features, target, model, confidence_level, rng, prespecified
            As in ``infer``.
        """
        columns = self._columns(features)
        self._guard.check(columns, prespecified)
        setting = self._model(columns, Options(target, model, "outcome", "mle"))
        result = posterior(
            setting, prior, draws, chains, self._seed(rng, _POSTERIOR), confidence_level
        )
        self._guard.record(columns)
        return result

    def sample(
        self,
        feature: Any = None,
        value: float = 0.0,
        *,
        null_features: Any = None,
        features: Any = None,
        target: str = "partial",
        model: str | None = None,
        draws: int = 2500,
        chains: int = 4,
        rng: Any = None,
        prespecified: bool = False,
    ) -> Draws:
        """Draw the data and each query's solution, given the selection, under a null.

        Parameters
        ----------
        feature, value
            The null that this feature's target has this value.
        null_features : list of features, optional
            In their place, the null that only these features matter; y is then drawn in full.
        features, target, model
            As in ``infer``; ``features`` defaults to those of the latest results. The model
            defaults to "auto", or to "selected" with ``null_features``.
        draws : int
            In each chain. At least 8.
        chains : int
        rng, prespecified
            As in ``infer``.
        """
        check_count("draws", draws, least=8)
        check_count("chains", chains)
        in_full = null_features is not None
        if in_full == (feature is not None) or (
            in_full and (features is not None or target != "partial")
        ):
            raise ValueError("Give sample either one feature, or null_features alone.")
        value = check_finite("value", value)
        if in_full or features is not None or self._guard.shown is None:
            columns = self._columns(null_features if in_full else features)
        else:
            columns = self._guard.shown
        selected = any(set(columns.tolist()) == set(query.columns) for query in self._selections)
        self._guard.check(columns, prespecified or (in_full and selected))
        place = None
        if not in_full:
            found = self._data.features.resolve([feature], "feature")
            if len(found) != 1 or found[0] not in columns:
                raise ValueError(
                    f"{feature!r} is not one of the tested columns. Add it to features."
                )
            place = columns.tolist().index(found[0])
        model = model or ("selected" if in_full else "auto")
        setting = self._model(columns, Options(target, model, "outcome", "mcmc", True, in_full))
        result = draw_under_null(setting, place, value, chains, draws, self._seed(rng, _SAMPLE))
        self._guard.record(columns)
        return result

    def _check_data(self) -> None:
        self._data.check_unchanged()

    def _model(self, columns: Ints, options: Options, controls: Ints | None = None) -> Model:
        self._check_data()
        return Model(self._data, list(self._selections), columns, options, controls)

    def _columns(self, features: Any) -> Ints:
        if features is not None:
            return np.array(self._data.features.usable(features, "features"), dtype=np.int64)
        for query in reversed(self._selections):
            if query.problem is not None:
                return whole_terms(self._data.dataset, query.columns)
        raise ValueError("There is nothing to test: call select first, or give features.")

    def _seed(self, rng: Any, purpose: int) -> list[int]:
        entropy = self._entropy if rng is None else entropy_from(rng)
        return [*entropy, *self._data.seed_words, purpose]

    @property
    def information_left(self) -> float:
        """The share of the information that is sure to be left, whatever was selected."""
        return information_left(self._data, self._selections)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the graph of data, noise, selections and target."""
        from selinf.results.plots.flow import plot_flow

        return plot_flow(self._data, self._selections, self._guard.shown, ax)

    def _report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        notes = [
            *self._data.dataset.notes,
            *(f"{i}. {query}" for i, query in enumerate(self._selections, 1)),
        ]
        notes.append(
            f"Information left for inference: at least {100 * self.information_left:.3g}%, and "
            "more where the selection was clear-cut."
        )
        if self._guard.shown is not None:
            notes.append("Results have been shown: new queries or features must be prespecified.")
        return f"Analysis by {describe_data(self._data)}", notes, []


class OneCall(Analysis):
    """An analysis that ends before its caller can change X, and so need not watch it."""

    def _check_data(self) -> None:
        pass
