"""How results are pickled: a format number, and every part as a kind with its fields by name.

No private class is named in a pickle, so each is free to move, or to reorder its fields. A field
that is added needs a default. Any other change needs a new format, and a step in `migration`.
"""

import inspect
import pkgutil
from functools import cached_property
from typing import Any

from selinf._support.migration import KIND, upgraded
from selinf._support.version import __version__

FORMAT = 1
# Each kind is rebuilt by passing its fields to the class, which keeps them under the same names.
_HOMES = {
    "PivotRows": "results.pivot_rows",
    "Responses": "results.draws",
    "ModelTerm": "inputs.dataset",
    "LineLaw": "weights.line_law",
    "SphereLaw": "weights.sphere_law",
    "HybridLaw": "weights.hybrid_law",
    "Term": "weights.terms",
    **dict.fromkeys(["GibbsEngine", "SliceEngine", "PropagationEngine"], "weights.engines"),
    **dict.fromkeys(["Measure", "Affine", "Region", "Determinant", "Latent"], "samplers.measure"),
}


def _packed(value: Any) -> Any:
    kind = type(value)
    if kind.__module__ == f"selinf.{_HOMES.get(kind.__name__)}":
        names = inspect.signature(kind).parameters
        return {KIND: kind.__name__} | {name: _packed(getattr(value, name)) for name in names}
    if kind is dict:
        return {key: _packed(item) for key, item in value.items()}
    return kind(map(_packed, value)) if kind in (list, tuple) else value


def _unpacked(value: Any) -> Any:
    if type(value) is dict and KIND in value:
        kind = pkgutil.resolve_name(f"selinf.{_HOMES[value[KIND]]}:{value[KIND]}")
        return kind(**{name: _unpacked(field) for name, field in value.items() if name != KIND})
    if type(value) is dict:
        return {key: _unpacked(item) for key, item in value.items()}
    return type(value)(map(_unpacked, value)) if type(value) in (list, tuple) else value


class Stored:
    """A result that later releases can open."""

    version = __version__  # of the release that made it

    def __getstate__(self) -> dict[str, Any]:
        fields = {
            name: _packed(value)
            for name, value in vars(self).items()
            if name != "version"
            and not isinstance(getattr(type(self), name, None), cached_property)
        }
        return {"format": FORMAT, "version": self.version, "fields": fields}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("format", 0) > FORMAT:
            raise ValueError(
                f"This result was stored by selinf {state['version']} in format {state['format']}, "
                f"but selinf {__version__} reads formats up to {FORMAT}. Upgrade selinf."
            )
        state = upgraded(state)
        fields = {name: _unpacked(value) for name, value in state["fields"].items()}
        vars(self).update(fields, version=state["version"])
