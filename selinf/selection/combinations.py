"""The one table of which combinations exist, and how exact each is."""

import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

EXACT, ASYMPTOTIC, APPROXIMATE, REFUSED = "exact", "asymptotic", "approximate", "refused"
_NOT_LEAST_SQUARES = ("binomial", "poisson", "cox", "custom", "graph")
_HEAVY = ("LaplaceNoise", "LogisticNoise")


class Rule(NamedTuple):
    """A verdict on the cases that have one of the listed values for each listed trait."""

    verdict: str
    when: dict[str, tuple[str, ...]]
    reason: str


def _rule(verdict: str, reason: str, **when: str | tuple[str, ...]) -> Rule:
    return Rule(verdict, {k: (v,) if isinstance(v, str) else v for k, v in when.items()}, reason)


# The trait "event" is the shape of B: "box", "ranked" (top k, stepwise), "groups" or "exploration".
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
        "The group lasso needs a randomizer: without one, its directions fix the data.",
        randomizer="None",
        event="groups",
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
        randomizer=("None", "GaussianNoise", *_HEAVY),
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
        "method='ep' needs Gaussian randomization. Use method='mcmc'.",
        method="ep",
        randomizer=_HEAVY,
    ),
    _rule(
        REFUSED,
        "method='ep' cannot hold its accuracy for the group lasso, top-k screening or stepwise "
        "selection. Use method='mcmc'.",
        method="ep",
        event=("ranked", "groups"),
    ),
    _rule(
        REFUSED,
        "method='ep' cannot integrate over the residual, as model='selected' asks here. "
        "Use method='mcmc'.",
        method="ep",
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
        model=("saturated", "nonparametric"),
    ),
    _rule(ASYMPTOTIC, "the estimates are taken to be normal", family=_NOT_LEAST_SQUARES),
    _rule(ASYMPTOTIC, "the estimates are taken to be normal", model="nonparametric"),
    _rule(
        ASYMPTOTIC,
        "the noise of a row split is taken to be normal",
        randomizer="RowSplit",
        method=("mcmc", "ep"),
        event=("box", "ranked", "groups"),
    ),
    _rule(APPROXIMATE, "σ is estimated", sigma="estimated"),
    _rule(
        APPROXIMATE,
        "the choice of lam is accounted for to second order",
        lam="cv",
        method=("mcmc", "ep"),
    ),
    _rule(
        APPROXIMATE,
        "the default threshold follows the spread of y, and is treated as fixed",
        lam="spread",
        family="gaussian",
    ),
    _rule(APPROXIMATE, "expectation propagation is an approximation", method="ep"),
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
