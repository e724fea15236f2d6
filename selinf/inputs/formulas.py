"""Formulas, through formulaic. This module is imported only when one is given."""

import re
import warnings
from collections.abc import Collection, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Term, Token

from selinf._support.checks import listing, suggestion
from selinf.inputs.columns import Column, series_values
from selinf.inputs.factors import Coded, as_factor, as_text, code_frame, non_numeric, with_columns
from selinf.inputs.formula_terms import describe_terms, term_name
from selinf.inputs.matrices import dense_matrix
from selinf.inputs.numbers_as_text import refuse_numbers_as_text
from selinf.inputs.spelling import is_text

_QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""
_DOTTED = re.compile(rf"{_QUOTED}|(?<![\w.])[^\W\d]\w*(?:\.\w+)+")
# The names in a Python expression, leaving out text, functions, attributes and keywords.
_VARIABLE = re.compile(
    rf"""`([^`]+)`|Q\(['"](.+?)['"]\)|{_QUOTED}|(?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))"""
)
_LOGIC = re.compile(r"[~&|^]")
_READS_TEXT = re.compile(r"""\bC\(|['"]|[=!]=|\.(?:astype|isin|map|str)\b""")
_ADVICE = "Change the transform, or drop the rows that it does not suit."
_FORMULA_ERRORS = (FormulaicError, SyntaxError)


class Model(NamedTuple):
    """A parsed formula."""

    responses: list[Term]
    terms: list[Term]  # without the intercept
    intercept: bool
    columns: list[str]  # those of the data that either side uses
    only_in_calls: set[str]  # of those, the ones that are never a term or a response as they are
    dot: bool  # whether "." stands for the other columns


def parse_formula(text: str, columns: list[str], reserved: Collection[Hashable]) -> Model:
    """Parse a formula, in which "." is every column but the response's and the reserved ones."""
    known = set(columns)
    # Python would read alk.phos as an attribute of alk.
    quoted = _DOTTED.sub(lambda name: f"`{name[0]}`" if name[0] in known else name[0], text)
    responses, _ = _sides(quoted, [])
    _check_names(quoted, columns)
    taken = {*reserved, *_variables(responses, columns)}
    _, right = _sides(quoted, [name for name in columns if name not in taken])
    terms = [term for term in right if term.degree > 0]
    used = _variables(responses + terms, columns)
    only_in_calls = set(used).difference(_factors(responses + terms, Factor.EvalMethod.LOOKUP))
    dot = any(token.token == "." for token in tokenize(quoted))
    return Model(responses, terms, len(terms) < len(right), used, only_in_calls, dot)


def _sides(text: str, dot: list[str]) -> tuple[list[Term], list[Term]]:
    try:
        formula = Formula.from_spec(text, context={"__formulaic_variables_available__": dot})
    except _FORMULA_ERRORS as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"The formula {text!r} cannot be read: {reason}") from error
    left, right = getattr(formula, "lhs", SimpleFormula([])), getattr(formula, "rhs", formula)
    if not (isinstance(left, SimpleFormula) and isinstance(right, SimpleFormula)):
        raise ValueError(f'The formula {text!r} has parts joined by "|", which is not supported.')
    return list(left), list(right)


def _check_names(text: str, columns: list[str]) -> None:
    """Check tokens, not terms: a slip after a minus sign would silently leave a column in."""
    tokens = list(tokenize(text))
    names = {token.token for token in tokens if token.kind is Token.Kind.NAME}
    unknown = sorted(names.difference(columns, ["."]))
    if unknown:
        raise ValueError(
            f"The formula uses {unknown[0]!r}, which is not a column of data. "
            f"{suggestion(unknown[0], columns)}"
        )
    if "1" in columns and ("1" in names or any(token.token == "." for token in tokens)):
        raise ValueError(
            "A formula cannot tell the column named 1 from the intercept. Rename the columns, or "
            "pass the frame as X."
        )


def _factors(terms: Iterable[Term], method: Any) -> list[str]:
    return [part.expr for term in terms for part in term.factors if part.eval_method is method]


def _mentioned(expressions: Iterable[str]) -> set[str]:
    return {"".join(groups) for code in expressions for groups in _VARIABLE.findall(code)}


def _variables(terms: list[Term], columns: list[str]) -> list[str]:
    bare = set(_factors(terms, Factor.EvalMethod.LOOKUP))
    used = bare | _mentioned(_factors(terms, Factor.EvalMethod.PYTHON))
    return [name for name in columns if name in used]


def _is_column(term: Term) -> bool:
    return len(term.factors) == 1 and term.factors[0].eval_method is Factor.EvalMethod.LOOKUP


def response_columns(model: Model, frame: pd.DataFrame) -> list[Column]:
    """Evaluate the left side on complete rows."""
    columns = []
    for term in model.responses:
        if _is_column(term):
            values = series_values(frame[term.factors[0].expr])
        else:
            coded = code_terms([term], frame, intercept=True)
            if len(coded.names) != 1:
                raise ValueError(f"The response {term_name(term)!r} must be a single column.")
            values = coded.X[:, 0]
        columns.append(Column(f"y ({term_name(term)!r})", values))
    return columns


def code_terms(terms: list[Term], frame: pd.DataFrame, intercept: bool) -> Coded:
    """Evaluate terms on complete rows."""
    if all(map(_is_column, terms)):  # formulaic takes seconds over thousands of plain columns
        return code_frame(frame[[term.factors[0].expr for term in terms]], intercept)
    constant = [Term([Factor("1", eval_method="literal")])] if intercept else []
    frame = _prepare(terms, frame)
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            # Rows with no level would otherwise join the baseline.
            warnings.simplefilter("error", DataMismatchWarning)
            matrix = SimpleFormula(constant + terms).get_model_matrix(
                frame, context={}, na_action="raise", output="numpy"
            )
        X = dense_matrix(np.asarray(matrix)[:, len(constant) :])
    except (ValueError, DataMismatchWarning) as error:
        raise ValueError(f"The formula gives NaN or unusable values: {error} {_ADVICE}") from error
    except (*_FORMULA_ERRORS, TypeError) as error:
        raise ValueError(
            f"The formula cannot be evaluated: {error} It can use the columns of data, NumPy as np "
            "and formulaic's transforms; an offset goes in offset=."
        ) from error
    names: list[Hashable] = []
    factors: dict[Hashable, list[int]] = {}
    for term, _, columns in matrix.model_spec.structure[len(constant) :]:
        labels = [column.replace("`", "") for column in columns]
        if labels and labels != [term_name(term)]:
            factors[term_name(term)] = list(range(len(names), len(names) + len(labels)))
        names += labels
    broken = [names[j] for j in np.flatnonzero(~np.isfinite(X).all(axis=0))]
    if broken:
        raise ValueError(f"The formula gives infinite values in {listing(broken)}. {_ADVICE}")
    sources = {term: _variables([term], frame.columns.tolist()) for term in terms}
    return Coded(X, names, factors, describe_terms(matrix.model_spec, X, frame, sources))


def _prepare(terms: list[Term], frame: pd.DataFrame) -> pd.DataFrame:
    """Give the columns dtypes under which the result does not depend on how they were stored."""
    frame = frame[_variables(terms, frame.columns.tolist())]
    labelled = set(non_numeric(frame))
    bare = set(_factors(terms, Factor.EvalMethod.LOOKUP))
    calls = _factors(terms, Factor.EvalMethod.PYTHON)
    declared = _mentioned(call for call in calls if call.startswith("C("))
    logical = _mentioned(call for call in calls if _LOGIC.search(re.sub(_QUOTED, "", call)))
    computed = _mentioned(call for call in calls if not _READS_TEXT.search(call))
    changed: dict[Hashable, Any] = {}
    for name, series in frame.items():
        if name in logical and series.dtype.kind in "biu":  # which floats have no operators for
            changed[name] = series.to_numpy(bool if series.dtype.kind == "b" else np.int64)
        elif name not in labelled:
            # Floats, since small integer types overflow in products; but levels read [T.2].
            values = series.to_numpy(np.float64)
            whole = name in declared and (values % 1 == 0).all()
            changed[name] = values.astype(np.int64) if whole else values
        elif name in bare:
            factor = as_factor(series)
            changed[name] = factor if len(factor.categories) > 1 else np.ones(len(frame))
        elif isinstance(series.dtype, pd.CategoricalDtype):
            changed[name] = series.array.remove_unused_categories()
        elif name in computed and is_text(series):
            refuse_numbers_as_text(name, as_text(series))
    return with_columns(frame, changed)
