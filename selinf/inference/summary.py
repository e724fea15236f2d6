"""The plain words above a result's table."""

from collections.abc import Hashable

from selinf._support.checks import listing, named
from selinf.inference.model import Model
from selinf.selection.combinations import EXACT
from selinf.selection.data import Data
from selinf.selection.record import Selection
from selinf.targets.covariance import LARGER, SANDWICH

_FEWEST_EVENTS, _EVENTS_PER_FEATURE = 50, 10
_KINDS = {
    "gaussian": "least squares",
    "binomial": "logistic regression",
    "poisson": "Poisson regression",
    "cox": "Cox regression",
    "custom": "a custom loss",
    "graph": "a precision matrix",
}
_EFFECTS = {
    "binomial": "coefficients (log odds ratios)",
    "poisson": "coefficients (log rate ratios)",
    "cox": "coefficients (log hazard ratios)",
    "graph": "entries of the precision matrix",
}
_GIVEN = {"set": "the selected set", "feature": "the selection of each row's own feature"}
_KEPT = (
    " Such a row is adjusted only for the other tested features, which were chosen for predicting "
    "y, so a confounder may be missing. For the effect of an exposure, use selinf.effect."
)
_ORTHOGONAL = "Double selection keeps that choice from biasing the estimates"
_MOST_NOTES = 5  # of one kind
_SPLIT = "all that it saw, which is sample splitting"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def describe_data(data: Data) -> str:
    """Name the loss and the size of the data."""
    events = f"{_count(data.events() or 0, 'event')}, " if data.family == "cox" else ""
    columns = _count(data.dataset.X.shape[1], "column")
    dataset, extras = data.dataset, ""
    if dataset.strata is not None:
        extras += f", {dataset.strata.max() + 1} strata"
    if dataset.absorb:
        counts = " and ".join(str(codes.max() + 1) for codes in dataset.absorb)
        extras += f", {counts} fixed effects absorbed"
    return f"{_KINDS[data.family]} ({data.n} rows, {events}{columns}{extras})"


def describe(model: Model, count: int, held_whole: list[Selection]) -> list[str]:
    """Return a title, then what was assumed and conditioned on."""
    data = model.data
    kind = "Selective" if model.all_queries else "Ordinary"
    notes = [f"{kind} inference for {describe_data(data)}", *data.dataset.notes]
    if not model.all_queries:
        notes.append(
            "There was no query, so no selection is accounted for. If these features were picked "
            "by looking at y, the p-values are too small: use selinf.after."
        )
    for query in model.all_queries:
        held = f"The results are conditional on {_held(model, query, held_whole)}"
        notes.append(f"{query}. {held if model.conditional else _ORTHOGONAL}.")
        if query.outcome.kept and model.controls is None:
            notes.append(
                f"In its model whatever the data say: {named(query.names(query.outcome.kept))}."
            )
            if model.target == "partial" and data.family != "graph":
                notes[-1] += _KEPT
    if count == 0:
        return [*notes, "Nothing was selected, so there is nothing to test."]
    notes += [_target(model), *_comparisons(model), _assumptions(model)]
    if model.verdict.accuracy == EXACT:
        notes.append("Accuracy: exact under these assumptions, up to mc_error.")
    else:
        notes.append(
            f"Accuracy: {model.verdict.accuracy}, since {'; '.join(model.verdict.reasons)}."
        )
    events = data.events()
    if events is not None and model.rows is not None:
        events = round(events * len(model.rows) / data.n)
    if events is not None and events < max(
        _FEWEST_EVENTS, _EVENTS_PER_FEATURE * len(model.columns)
    ):
        notes.append(
            f"Warning: {_count(events, 'event')} {'is' if events == 1 else 'are'} too few for the "
            f"normal approximation with {_count(len(model.columns), 'feature')}. It needs "
            f"{_FEWEST_EVENTS}, and {_EVENTS_PER_FEATURE} for each feature."
        )
    return notes


def describe_rare(widened: list[Hashable], separating: list[Hashable]) -> list[str]:
    """Name the rows that are tested with more caution, and left out of joint tests."""
    notes = {
        "Widened, and left out of joint tests, for resting on under five rows": widened,
        "Given Firth's estimate and an interval with one end, and left out of joint tests, for "
        "separating some rows perfectly": separating,
    }
    return [f"{note}: {named(names)}." for note, names in notes.items() if names]


def _held(model: Model, query: Selection, held_whole: list[Selection]) -> str:
    if model.method == "split":
        return _SPLIT
    if query in held_whole and query.problem is not None:
        return f"{_SPLIT}, because its selected columns are collinear"
    held = (
        _GIVEN.get(model.given, query.outcome.conditions_on)
        if query.problem
        else query.outcome.conditions_on
    )
    return held + ", by rerunning it along each estimate" * (
        model.methods[query] == "rerun" and query.problem is not None
    )


def _target(model: Model) -> str:
    names = model.data.features.names
    what = _EFFECTS.get(model.data.family, "coefficients")
    among = "the tested features alone" if model.target == "partial" else "every feature"
    if model.controls is not None:
        chosen = listing((names[j] for j in model.controls), 30) or "none"
        return (
            f"Targets: {what} of the exposures, adjusted for every other feature. The controls "
            f"that predict y or an exposure stand in for those: {chosen}."
        )
    how = ", by double selection" * model.double_selection
    how += "" if model.rows is None else f", fitted on the {len(model.rows)} held-out rows"
    how += "" if model.one_step_from is None else ", by one Newton step from the lasso"
    how += f", shrunk by {model.overfit.shrinkage:.3g} for overfitting" * bool(
        model.overfit.shrinkage < 1
    )
    return f"Targets: {what} in the model with {among}{how}."


def _comparisons(model: Model) -> list[str]:
    """Say what rows are compared with, where that is not what their names suggest."""
    names, notes = model.data.features.names, []
    for column, others in list(model.refit.aliased.items())[:_MOST_NOTES]:
        if others:
            notes.append(
                f"Aliased: {names[column]!r} is a combination of "
                f"{named([names[j] for j in others])}, and is left out. So those rows are "
                "compared with it, and carry any effect of its own."
            )
    inside, partial = set(model.columns.tolist()), []
    for name, term in (model.data.dataset.terms or {}).items():
        out = [
            level for j, level in zip(term.columns, term.levels, strict=False) if j not in inside
        ]
        if (
            term.kind == "factor"
            and out
            and not set(model.features.tolist()).isdisjoint(term.columns)
            and not model.double_selection
        ):
            pooled = [term.reference, *out] if term.reference is not None else out
            partial.append(f"{name!r} with {listing(pooled, 6)}")
    if partial:
        more = f"; and likewise {len(partial) - _MOST_NOTES} more" * (len(partial) > _MOST_NOTES)
        notes.append(
            "Only some levels of a factor are in the model, so they are compared with the rest "
            f"pooled: {'; '.join(partial[:_MOST_NOTES])}{more}."
        )
    return notes


def _assumptions(model: Model) -> str:
    data = model.data
    if data.clustered:
        count = data.loss.clusters.count
        return f"Assumed: {count} independent clusters from any law (cluster-robust covariance)."
    if model.variance == SANDWICH:
        return "Assumed: independent rows from any law (sandwich covariance)."
    if model.variance == LARGER:
        found = "Counts are often overdispersed"
        if data.family == "gaussian":
            name = data.feature_with_variance
            found = f"Unequal variances were found: the errors' spread changes with {named([name])}"
        return (
            f"Assumed: independent rows. {found}, so each row takes the larger of its usual "
            "variance and the sandwich's."
        )
    if data.family != "gaussian":
        return "Assumed: independent rows that follow the family's model."
    mean = (
        "any mean" if model.name == "saturated" else "a mean that is linear in the tested features"
    )
    if data.given_sigma is not None:
        sigma = f"σ = {data.given_sigma:.4g}, as given"
    elif model.on_sphere:
        sigma = "σ unknown"
    else:
        value, freedom, source = data.sigma_estimate[:3]
        sigma = f"σ estimated as {value:.4g} by {source}, on {freedom} degrees of freedom"
        sigma += ". No unequal variances were found" * model.tested_variances
    return f"Assumed ({model.name} model): independent normal errors around {mean}; {sigma}."
