"""Opens what release 0.1.0 pickled, which had no format number and named private classes.

Its objects are read by position or attribute, as that release laid them out, and rewritten as the
plain records of format 1. A class that it names and that still exists is only a container here.
"""

import pkgutil
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

KIND = "__selinf__"  # the key that marks a record, and gives its kind
_GONE = {
    *("data", "draws", "pivot_rows", "randomizers"),
    *(f"weights.{name}" for name in ("estimation", "line", "sphere")),
    *(f"problems.{name}" for name in ("design", "families", "features", "linear", "loss")),
}
_TUPLES = {
    "Affine": "values by_coef by_shift by_latent",
    "Region": "blocks lower upper scale observed",
    "Determinant": "matrix owners diagonal",
    "Measure": "noise laws rows region lower upper determinant",
    "Latent": "start radius hidden",
    "PivotRows": "size law covered observed scale",
}


class _Old:
    """Stands in for a private class that is gone: it keeps its arguments and its attributes."""

    items: tuple[Any, ...]

    def __new__(cls, *items: Any) -> _Old:
        self = super().__new__(cls)
        self.items = items
        return self

    def __iter__(self) -> Any:
        return iter(self.items)


class _OldModules:
    """Imports each module that is gone. A public name in it is today's class."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        return ModuleSpec(name, self) if package == "selinf" and module in _GONE else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def find(name: str) -> Any:
            if name in pkgutil.resolve_name("selinf:__all__"):
                return pkgutil.resolve_name(f"selinf:{name}")
            if name.startswith("__"):
                raise AttributeError(name)
            return type(name, (_Old,), {})

        vars(module)["__getattr__"] = find


def answer_to_old_names() -> None:
    """Let plain ``pickle.load`` find the modules that old pickles name."""
    sys.meta_path.append(_OldModules())


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """Return a result's state in the current format."""
    if "format" in state:
        return state
    fields = {name: _record(value) for name, value in state.items()}
    return {"format": 1, "version": "0.1.0", "fields": fields}


def _make(kind: str, **fields: Any) -> dict[str, Any]:
    return {KIND: kind, **fields}


def _record(old: Any) -> Any:
    kind = type(old).__name__
    if kind in _TUPLES:
        return _make(kind, **dict(zip(_TUPLES[kind].split(), map(_record, old), strict=True)))
    if kind == "Responses":
        data, *rest = old
        X, y = tuple(data.dataset)[:2]
        named = zip(["centre", "directions", "amounts", "free", "seed"], rest, strict=True)
        return _make(kind, X=X, y=y, weights=data.loss.weights, **dict(named))
    if kind == "SliceEngine":
        return _make(kind, measure=_record(old._measure), latent=_record(old._latent))
    if kind in ("LineLaw", "SphereLaw"):
        fields = {name.lstrip("_"): _record(value) for name, value in vars(old).items()}
        del fields["items"]
        if kind == "LineLaw":
            fields["term"] = _term(*fields.pop("batches")[0])
        return _make(kind, **fields)
    return old


def _term(rows: Any, engines: list[Any], quadratic: Any, limits: Any) -> dict[str, Any]:
    import numpy as np

    records = []
    for engine, numbers in engines:
        record = _record(engine)
        if record is engine:
            record, left_over = _gaussian_engine(engine)
            quadratic = quadratic + left_over[numbers]
        records.append((record, numbers))
    curves = np.pad(limits, ((0, 0), (0, 4)))[:, None]
    return _make("Term", curves=curves, quadratic=quadratic, engines=records)


def _gaussian_engine(old: Any) -> tuple[dict[str, Any], Any]:
    """Rebuild a measure from its Gaussian form; return also the quadratic that it leaves out."""
    import numpy as np

    root, (targets, k) = np.linalg.cholesky(old.precision), old.tilt.shape
    values, by_shift = np.linalg.solve(root, old.gradient), np.linalg.solve(root, old.tilt.T).T
    nothing, blocks = np.empty(0), np.empty((0, 5), dtype=np.int64)
    if type(old).__name__ == "GibbsEngine":
        lower, upper = tuple(old._polytope)[4:6]
        region, by_coef = tuple(old._faces or [(blocks, *[nothing] * 4), np.empty((k, 0))])[:2]
        region = tuple(region)
        rows = region[4], by_coef, np.zeros((targets, by_coef.shape[1]))
    else:
        vectors, shift, low, high, blur = tuple(old._sites)[4:9]
        lower, upper, zeros = low[:k], high[:k], np.zeros(len(low) - k)
        region = np.array([[0, 1, 0, 0, len(zeros)]]), low[k:], high[k:], np.sqrt(blur[k:]), zeros
        rows = zeros, vectors[k:].T, shift[:, k:]

    def record(kind: str, *parts: Any) -> dict[str, Any]:
        parts = tuple(part if type(part) is dict else np.array(part, order="C") for part in parts)
        return _make(kind, **dict(zip(_TUPLES[kind].split(), parts, strict=True)))

    measure = record(
        "Measure",
        record("Affine", values, root, by_shift, np.empty((0, k))),
        np.ones(k, dtype=np.int64),
        record("Affine", *rows, np.empty((0, len(rows[0])))),
        record("Region", *region),
        lower,
        upper,
        record("Determinant", np.empty((0, 0)), np.empty(0, dtype=np.int64), nothing),
    )
    left_over = old.quadratic + np.column_stack([by_shift @ values, np.sum(by_shift**2, axis=1)])
    return _make(type(old).__name__, measure=measure), left_over
