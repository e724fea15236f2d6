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
from .inference.repeats import repeat
from .inference.winning import winners
from .losses.families import RowLoss
from .problems.adaptive_lasso import AdaptiveLasso
from .problems.base import Outcome, Problem, Stage, View
from .problems.forward_stepwise import ForwardStepwise
from .problems.graphical_lasso import GraphicalLasso
from .problems.group_lasso import GroupLasso
from .problems.lar import Lar
from .problems.lasso import Lasso
from .problems.screening import MarginalScreening
from .problems.selector import Selector
from .problems.slope import Slope
from .problems.sqrt_lasso import SqrtLasso
from .problems.stepwise import Stepwise
from .results.draws import Draws, MonteCarloPValue
from .results.fit import Fit
from .results.posterior import Posterior
from .results.repeats import Repeats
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
    adaptive_lasso,
    after,
    effect,
    forward_stepwise,
    graphical_lasso,
    group_lasso,
    lar,
    lasso,
    marginal_screening,
    slope,
    sqrt_lasso,
    stepwise,
)

__version__: str

__all__ = [
    "AdaptiveLasso",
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
    "Lar",
    "Lasso",
    "LogisticNoise",
    "MarginalScreening",
    "MonteCarloPValue",
    "Outcome",
    "Posterior",
    "Problem",
    "Query",
    "RegregLoss",
    "RegregPenalty",
    "Repeats",
    "ResponseNoise",
    "RowLoss",
    "RowSplit",
    "SelectiveLassoClassifier",
    "SelectiveLassoRegressor",
    "Selector",
    "Slope",
    "SqrtLasso",
    "Stage",
    "Stepwise",
    "View",
    "adaptive",
    "adaptive_lasso",
    "after",
    "check_problem",
    "config",
    "effect",
    "forward_stepwise",
    "from_regreg",
    "graphical_lasso",
    "group_lasso",
    "lar",
    "lasso",
    "marginal_screening",
    "repeat",
    "simulation",
    "slope",
    "sqrt_lasso",
    "stepwise",
    "winners",
]
