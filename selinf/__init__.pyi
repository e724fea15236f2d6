from . import adaptive, simulation
from ._support.errors import ConvergenceError
from ._support.progress import config
from .analysis import Analysis
from .estimators import SelectiveLassoClassifier, SelectiveLassoRegressor
from .extensions.cvxpy_loss import CvxpyLoss
from .extensions.errors import InvalidProblemError
from .extensions.problem_checks import check_problem
from .extensions.regreg_loss import RegregLoss
from .extensions.regreg_penalty import RegregPenalty
from .extensions.regreg_shortcut import from_regreg
from .losses.families import RowLoss
from .problems.base import Outcome, Problem, Stage, View
from .problems.forward_stepwise import ForwardStepwise
from .problems.graphical_lasso import GraphicalLasso
from .problems.group_lasso import GroupLasso
from .problems.lasso import Lasso
from .problems.screening import MarginalScreening
from .problems.selector import Selector
from .results.draws import Draws, MonteCarloPValue
from .results.fit import Fit
from .selection.exploration import Exploration
from .selection.queries import Query
from .selection.randomizers import (
    GaussianNoise,
    LaplaceNoise,
    LogisticNoise,
    ResponseNoise,
    RowSplit,
)
from .shortcuts import (
    after,
    effect,
    forward_stepwise,
    graphical_lasso,
    group_lasso,
    lasso,
    marginal_screening,
)

__version__: str

__all__ = [
    "Analysis",
    "ConvergenceError",
    "CvxpyLoss",
    "Draws",
    "Exploration",
    "Fit",
    "ForwardStepwise",
    "GaussianNoise",
    "GraphicalLasso",
    "GroupLasso",
    "InvalidProblemError",
    "LaplaceNoise",
    "Lasso",
    "LogisticNoise",
    "MarginalScreening",
    "MonteCarloPValue",
    "Outcome",
    "Problem",
    "Query",
    "RegregLoss",
    "RegregPenalty",
    "ResponseNoise",
    "RowLoss",
    "RowSplit",
    "SelectiveLassoClassifier",
    "SelectiveLassoRegressor",
    "Selector",
    "Stage",
    "View",
    "adaptive",
    "after",
    "check_problem",
    "config",
    "effect",
    "forward_stepwise",
    "from_regreg",
    "graphical_lasso",
    "group_lasso",
    "lasso",
    "marginal_screening",
    "simulation",
]
