"""Settles what "auto" means for the model, the conditioning and the method."""

from typing import NamedTuple

from selinf._support.checks import check_choice
from selinf.selection.data import Data
from selinf.selection.record import Selection
from selinf.targets.covariance import LARGER, OWN, SANDWICH

_MOST_PAIRS = 20_000  # of a winner and a loser, each of which may be a face of B

_MOST_SAMPLED = 50  # Many correlated scores mix slowly, and a screen is cheap to rerun.


class Options(NamedTuple):
    """What the user asked of an inference."""

    target: str = "partial"
    model: str = "auto"
    given: str = "auto"
    method: str = "auto"
    chose_rows: bool = False  # whether features or contrasts were passed
    in_full: bool = False  # whether whole data sets are to be drawn

    def check(self) -> None:
        """Refuse a value that does not exist."""
        check_choice("target", self.target, ["partial", "full"])
        check_choice("model", self.model, ["auto", "saturated", "selected", "nonparametric"])
        check_choice("given", self.given, ["auto", "outcome", "set", "feature"])
        check_choice("method", self.method, ["auto", "mcmc", "ep", "mle", "rerun", "split"])


def choose_variance(data: Data, model: str) -> str:
    """Return the family's own variance, the sandwich, or for each target the larger of the two."""
    has_own = data.family == "gaussian" or (
        data.family in ("binomial", "poisson", "cox") and not data.weighted
    )
    if model == "nonparametric" or data.clustered or not has_own:
        return SANDWICH
    if model == "auto" and data.family == "gaussian" and data.given_sigma is None:
        return OWN if data.feature_with_variance is None else LARGER
    return LARGER if model == "auto" and data.family == "poisson" else OWN


def choose_given(options: Options, queries: list[Selection]) -> str:
    """Condition on less wherever that is safe, and shortens intervals."""
    if options.given != "auto":
        return "outcome" if options.method == "split" and options.given == "set" else options.given
    if len(queries) != 1 or queries[0].problem is None or options.method not in ("auto", "rerun"):
        return "outcome"
    query = queries[0]
    event, noise = query.traits["event"], query.noise.enters
    if options.chose_rows:
        # Reruns cannot hold a group's direction, and only reruns serve one without noise.
        return (
            "set"
            if event == "groups" and (noise == "nowhere" or options.method == "rerun")
            else "outcome"
        )
    stepped = query.steps is not None
    slow = query.traits.get("lam") == "cv" and query.outcome.reruns is None
    if slow or ("steps" in query.traits and noise == "objective"):
        return "outcome"
    if options.target == "full" and query.data.family != "graph":
        return "feature"
    screened = query.outcome.reruns and query.stages and not query.stages[0].fitted
    if screened and len(query.columns) > _MOST_SAMPLED:
        return "set"
    return "set" if stepped or event in ("groups", "rule") or _has_many_faces(query) else "outcome"


def choose_method(options: Options, given: str, query: Selection) -> str:
    """Return how one query's term of log w is found."""
    if options.method != "auto":
        return options.method
    if query.problem is None:
        return "mcmc"
    return "rerun" if given != "outcome" or not query.stages or _has_many_faces(query) else "mcmc"


def _has_many_faces(query: Selection) -> bool:
    """Say whether a top-k rule compares so many pairs that its chain would take many seconds."""
    pairs = (len(stage.active) * len(stage.inactive) for stage in query.stages if stage.ranked)
    return query.noise.enters == "data" and any(count > _MOST_PAIRS for count in pairs)
