"""The one table of which combinations exist, and how exact each is."""

import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

EXACT, ASYMPTOTIC, APPROXIMATE, REFUSED = "exact", "asymptotic", "approximate", "refused"
_NOT_LEAST_SQUARES = ("binomial", "poisson", "cox", "custom", "graph")
_HEAVY = ("LaplaceNoise", "LogisticNoise")
_INDEPENDENT = ("GaussianNoise", *_HEAVY)
_SELECTING = ("box", "ranked", "groups", "rule")
_BY_MEASURE, _PROPAGATED = ("mcmc", "ep", "mle"), ("ep", "mle")


class Rule(NamedTuple):
    """A verdict on the cases that have one of the listed values for each listed trait."""

    verdict: str
    when: dict[str, tuple[str, ...]]
    reason: str


def _rule(verdict: str, reason: str, **when: str | tuple[str, ...]) -> Rule:
    return Rule(verdict, {k: (v,) if isinstance(v, str) else v for k, v in when.items()}, reason)


# The trait "event" is the shape of B: "box", "ranked" (top k, stepwise), "groups",
# "rule" (none that can be described) or "exploration".
RULES = [
    _rule(
        REFUSED,
        "ResponseNoise needs least squares, since noise cannot be added to this response. "
        "Use RowSplit.",
        randomizer="ResponseNoise",
        family=_NOT_LEAST_SQUARES,
    ),
    _rule(
        REFUSED,
        "Without a randomizer, the group lasso's directions fix the data. Use given='set', or a "
        "randomizer.",
        randomizer="None",
        event="groups",
        given="outcome",
    ),
    _rule(
        REFUSED,
        "This way to select has no objective to add noise to. Use ResponseNoise or RowSplit.",
        randomizer=_INDEPENDENT,
        omega="not taken",
    ),
    _rule(
        REFUSED,
        "given='feature' needs target='full': a partial target changes with the other selected "
        "features, so they must be held fixed too. Use given='set'.",
        given="feature",
        target="partial",
    ),
    _rule(
        REFUSED,
        "given='feature' needs exactly one query, since later ones may rest on the whole of an "
        "earlier selection. Use given='set'.",
        given="feature",
        queries=("none", "several"),
    ),
    _rule(
        REFUSED,
        "Only reruns can condition on less than the whole outcome. Use method='rerun', or "
        "given='outcome'.",
        given=("set", "feature"),
        method=(*_BY_MEASURE, "split"),
        event=_SELECTING,
    ),
    _rule(
        REFUSED,
        "This selection has no reference measure to sample or approximate. Use method='rerun'.",
        event="rule",
        method=_BY_MEASURE,
    ),
    _rule(
        REFUSED,
        "Reruns cannot hold a group's direction fixed. Use given='set'.",
        method="rerun",
        event="groups",
        given="outcome",
    ),
    _rule(
        REFUSED,
        "Each step's own noise is tied to the order of entry. Use given='outcome', or "
        "ResponseNoise or RowSplit.",
        randomizer=_INDEPENDENT,
        steps="several",
        given=("set", "feature"),
    ),
    _rule(
        REFUSED,
        "Clusters need the sandwich covariance. Leave model out.",
        rows="clustered",
        model=("saturated", "selected"),
    ),
    *(
        _rule(
            REFUSED,
            "Fixed effects are absorbed on all the rows, so none are left out of them. Use "
            "ResponseNoise.",
            effects="absorbed",
            randomizer="RowSplit",
            **when,
        )
        for when in ({"method": "split"}, {"event": "exploration"})
    ),
    *(
        _rule(
            REFUSED,
            "A whole noisy response cannot be held fixed where rows are clustered. Split the rows "
            "instead.",
            rows="clustered",
            randomizer="ResponseNoise",
            **when,
        )
        for when in ({"method": "split"}, {"event": "exploration"})
    ),
    _rule(
        REFUSED,
        "Drawing the data in full needs the fixed effects as columns, not absorbed.",
        null="model",
        effects="absorbed",
    ),
    _rule(
        REFUSED,
        "The graphical lasso needs a randomizer, such as RowSplit.",
        randomizer="None",
        family="graph",
    ),
    _rule(
        REFUSED,
        "Cross-validation would see the unperturbed data, which is selection that is not "
        "accounted for. Use ResponseNoise or RowSplit, or give lam a number.",
        randomizer=("None", *_INDEPENDENT),
        lam="cv",
    ),
    _rule(
        REFUSED,
        "method='split' needs ResponseNoise, RowSplit or GaussianNoise: the others leave no "
        "independent part of the data. Use method='mcmc'.",
        method="split",
        randomizer=("None", *_HEAVY),
    ),
    *(
        _rule(
            REFUSED,
            "Conditioning on a whole noisy response needs normal errors of equal variance, which "
            "model='nonparametric' does not assume. Split the rows instead.",
            model="nonparametric",
            randomizer="ResponseNoise",
            **when,
        )
        for when in ({"method": "split"}, {"event": "exploration"})
    ),
    _rule(
        REFUSED,
        "Expectation propagation (method='ep' or 'mle') needs Gaussian randomization. "
        "Use method='mcmc'.",
        method=_PROPAGATED,
        randomizer=_HEAVY,
    ),
    _rule(
        REFUSED,
        "method='ep' cannot hold its accuracy for the group lasso, top-k screening or stepwise "
        "selection. Use method='mcmc'.",
        method=_PROPAGATED,
        event=("ranked", "groups"),
    ),
    _rule(
        REFUSED,
        "method='ep' cannot integrate over the residual, as model='selected' asks here. "
        "Use method='mcmc'.",
        method=_PROPAGATED,
        residual="free",
    ),
    _rule(
        REFUSED,
        "Drawing the data in full needs least squares.",
        null="model",
        family=_NOT_LEAST_SQUARES,
    ),
    _rule(
        REFUSED,
        "Drawing the data in full cannot follow a RowSplit. Use ResponseNoise.",
        null="model",
        randomizer="RowSplit",
    ),
    _rule(
        REFUSED,
        "Drawing the data in full needs a law for them: use model='selected'.",
        null="model",
        model=("auto", "saturated", "nonparametric"),
    ),
    _rule(ASYMPTOTIC, "the estimates are taken to be normal", family=_NOT_LEAST_SQUARES),
    _rule(ASYMPTOTIC, "the estimates are taken to be normal", variance="sandwich"),
    _rule(
        ASYMPTOTIC,
        "the noise of a row split is taken to be normal",
        randomizer="RowSplit",
        method=(*_BY_MEASURE, "rerun"),
        event=_SELECTING,
    ),
    _rule(APPROXIMATE, "σ is estimated", sigma="estimated"),
    _rule(APPROXIMATE, "the variances are estimated", variance="larger", family="gaussian"),
    _rule(
        APPROXIMATE,
        "reruns without noise can miss a stretch under a quarter of a standard error",
        method="rerun",
        randomizer="None",
    ),
    _rule(APPROXIMATE, "the maximizer of the likelihood is taken to be normal", method="mle"),
    _rule(APPROXIMATE, "few features are taken to matter", controls="selected"),
    _rule(
        APPROXIMATE,
        "the level was raised until the selection could be tested, and is treated as fixed",
        lam="raised",
    ),
    _rule(
        APPROXIMATE,
        "the choice of lam is accounted for to second order",
        lam="cv",
        method=(*_BY_MEASURE, "rerun"),
    ),
    _rule(
        APPROXIMATE,
        "the default threshold follows the spread of y, and is treated as fixed",
        lam="spread",
        family="gaussian",
    ),
    _rule(APPROXIMATE, "expectation propagation is an approximation", method=_PROPAGATED),
]


@functools.cache
def _matching(case: frozenset[tuple[str, str]]) -> list[int]:
    traits = dict(case)
    fits = (all(traits.get(name) in values for name, values in rule.when.items()) for rule in RULES)
    return [number for number, fit in enumerate(fits) if fit]


class Verdict(NamedTuple):
    """The rules that some cases meet."""

    accuracy: str  # the weakest of their verdicts
    reasons: list[str]
    asymptotic: bool  # whether any of them rests on the central limit theorem


def judge(cases: Iterable[Mapping[str, str]]) -> Verdict:
    """Judge some cases together, and raise if one is refused."""
    numbers = {number for case in cases for number in _matching(frozenset(case.items()))}
    matches = [RULES[number] for number in sorted(numbers)]
    if matches and matches[0].verdict == REFUSED:
        raise ValueError(matches[0].reason)
    reasons = list(dict.fromkeys(rule.reason for rule in matches))
    verdicts = [EXACT, *(rule.verdict for rule in matches)]
    return Verdict(verdicts[-1], reasons, ASYMPTOTIC in verdicts)


def markdown_table() -> str:
    """Return the rules as they stand in the docs."""
    lines = ["| When | Verdict | Why |", "|---|---|---|"]
    for verdict, when, reason in RULES:
        traits = "; ".join(f"{trait}: {', '.join(values)}" for trait, values in when.items())
        lines.append(f"| {traits} | {verdict} | {reason} |")
    return "\n".join(lines)
