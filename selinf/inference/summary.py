"""The plain words above a result's table."""

from selinf._support.checks import named
from selinf.inference.model import Model
from selinf.selection.combinations import EXACT
from selinf.selection.data import Data
from selinf.selection.record import Selection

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
_SPLIT = "all that it saw, which is sample splitting"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def describe_data(data: Data) -> str:
    """Name the loss and the size of the data."""
    events = f"{_count(data.events() or 0, 'event')}, " if data.family == "cox" else ""
    columns = _count(data.dataset.X.shape[1], "column")
    return f"{_KINDS[data.family]} ({data.n} rows, {events}{columns})"


def describe(model: Model, count: int, held_whole: list[Selection]) -> list[str]:
    """Return a title, then what was assumed and conditioned on."""
    data = model.data
    notes = [f"Selective inference for {describe_data(data)}", *data.dataset.notes]
    for query in model.all_queries:
        held = _SPLIT if model.method == "split" else query.outcome.conditions_on
        if query in held_whole and query.stages and model.method != "split":
            held = f"{_SPLIT}, because its selected columns are collinear"
        notes.append(f"{query}. The results are conditional on {held}.")
        if query.outcome.kept:
            kept = named([data.features.names[column] for column in query.outcome.kept])
            notes.append(f"In its model whatever the data say: {kept}.")
    if count == 0:
        return [*notes, "Nothing was selected, so there is nothing to test."]
    notes += [_target(model), _assumptions(model)]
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


def _target(model: Model) -> str:
    what = _EFFECTS.get(model.data.family, "coefficients")
    among = "the tested features alone" if model.target == "partial" else "every feature"
    rows = "" if model.rows is None else f", fitted on the {len(model.rows)} held-out rows"
    step = "" if model.one_step_from is None else ", by one Newton step from the lasso"
    return f"Targets: {what} in the model with {among}{rows}{step}."


def _assumptions(model: Model) -> str:
    data = model.data
    if model.sandwich:
        return "Assumed: independent rows from any law (sandwich covariance)."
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
        value, freedom, source = data.sigma_estimate
        sigma = f"σ estimated as {value:.4g} by {source}, on {freedom} degrees of freedom"
    return f"Assumed ({model.name} model): independent normal errors around {mean}; {sigma}."
