"""Every form of the same data gives the same result."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import selinf
from tests.cases import (
    assert_same,
    assert_usable,
    every_family,
    every_problem,
    make,
    make_graph,
    respond,
    words,
)


def as_table(X, y):
    """Return one frame, and the left side of its formula."""
    if y.ndim == 2:
        return X.assign(time=y[:, 0], event=y[:, 1]), "time + event"
    return X.assign(y=y), "y"


@every_problem
@every_family
def test_containers_and_dtypes(select, family):
    X, y = make(family)
    X = (2 * X).round()
    fit = select(X, y, family=family)
    frames = [X.astype(dtype) for dtype in (int, "int8", "float32", "Int64", "Float64", object)]
    for frame in [*frames, pl.DataFrame(X.to_dict("list"))]:
        other = select(frame, y, family=family)
        assert other.selected == fit.selected
        assert_same(fit, other)
    for matrix in X.to_numpy(int), X.to_numpy().tolist(), sparse.csr_array(X), sparse.coo_matrix(X):
        other = select(matrix, y, family=family)
        assert X.columns[other.selected].tolist() == fit.selected
        assert_same(fit, other)
    for response in pd.DataFrame(y), pl.DataFrame(y), y.tolist(), y.astype(object):
        assert_same(fit, select(X, response, family=family))


@every_problem
def test_forms_of_two_classes(select):
    X, y = make("binomial")
    fit, labels = select(X, y, family="binomial"), np.where(y, "yes", "no")
    for response in y > 0, pd.Series(y, dtype="boolean"), y + 1, pd.Categorical(labels), labels:
        other = select(X, response, family="binomial")
        assert_same(fit, other)
    assert "'yes' counts as 1" in words(other)


def test_two_classes_under_least_squares_get_a_note():
    assert 'use family="binomial"' in words(selinf.lasso(*make("binomial")))
    assert "binomial" not in words(selinf.lasso(*make("poisson")))


@every_family
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_formula_equals_its_columns(family, library):
    X, y = make(family)
    table, left = as_table(X.assign(arm=np.resize(["a", "b", "c"], 200)), y)
    formula = f"{left} ~ x0 + I(x2 ** 2) + arm + x1 + x0:x1"
    fit = selinf.lasso(
        formula, data=library.DataFrame(table.to_dict("list")), family=family, lam=0.005
    )
    columns = {"x0": X.x0, "I(x2 ** 2)": X.x2**2, "arm[T.b]": table.arm == "b"}
    columns |= {"arm[T.c]": table.arm == "c", "x1": X.x1, "x0:x1": X.x0 * X.x1}
    other = selinf.lasso(pd.DataFrame(columns), y, family=family, lam=0.005)
    pd.testing.assert_frame_equal(fit.table, other.table, rtol=1e-4)


def test_forms_of_a_graph():
    X = make_graph().round()
    fit = selinf.graphical_lasso(X)
    for form in X.astype("Int64"), pl.DataFrame(X.to_dict("list")), sparse.csr_array(X):
        assert_same(fit, selinf.graphical_lasso(form))


def wide_and_sparse(family, n, p):
    rng = np.random.default_rng(0)
    signals, places = rng.normal(size=(n, 2)), rng.integers([n, p - 2], size=(10 * p, 2)).T
    noise = sparse.coo_array((rng.normal(size=10 * p), tuple(places)), shape=(n, p - 2))
    return sparse.hstack([signals, noise]), respond(family, signals.sum(axis=1), rng)


@every_family
@pytest.mark.parametrize(
    "problem",
    [
        selinf.Lasso(0.12),
        selinf.GroupLasso(np.arange(5000) // 2, 0.12),
        selinf.ForwardStepwise(2),
        selinf.MarginalScreening(2),
    ],
    ids=["lasso", "group", "stepwise", "top"],
)
def test_sparse_columns_are_never_made_dense(family, problem):
    X, y = wide_and_sparse(family, 2000, 5000)
    tracemalloc.start()
    try:
        analysis = selinf.Analysis(X, y, family)
        analysis.select(problem)
        fit = analysis.infer()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert {0, 1} <= set(fit.selected)
    assert peak < 8 * np.prod(X.shape) / 2


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_cross_validation_makes_only_its_working_set_dense(family, monkeypatch):
    X, y = wide_and_sparse(family, 400, 2000)
    sizes = []
    for kind in sparse.csr_array, sparse.csc_array:

        def spy(self, *args, convert=kind.toarray, **options):
            sizes.append(np.prod(self.shape))
            return convert(self, *args, **options)

        monkeypatch.setattr(kind, "toarray", spy)
    fit = selinf.lasso(X, y, "cv_1se", family=family, features=[0, 1])
    assert 0 < max(sizes) < np.prod(X.shape) / 2
    monkeypatch.undo()
    assert_same(fit, selinf.lasso(X.toarray(), y, "cv_1se", family=family, features=[0, 1]))


@every_problem
@every_family
def test_rows_are_never_misaligned(select, family):
    X, y = make(family)
    with pytest.raises(ValueError, match=r"different pandas indexes.*Align"):
        select(X, pd.DataFrame(y).iloc[::-1], family=family)
    with pytest.raises(ValueError, match="X and offset have different pandas indexes"):
        select(X, y, family=family, offset=X.x7.iloc[::-1])
    with pytest.raises(ValueError, match="'x0'"):
        select(X.rename(columns={"x5": "x0"}), y, family=family)
    index = np.arange(200)[::-1] // 2
    labelled = select(X.set_axis(index), pd.DataFrame(y, index), family=family)
    assert_same(select(X, y, family=family), labelled)


@every_problem
@every_family
def test_missing_values(select, family):
    X, y = make(family)
    holed, holed_y = X.astype({"x4": "Float64"}), y.copy()
    holed.loc[:2, "x2"], holed.loc[2:3, "x4"], holed_y[4] = np.nan, pd.NA, np.nan
    with pytest.raises(
        ValueError, match=r"5 of 200 rows:.*3 in column 'x2', 2 in column 'x4'.*drop"
    ):
        select(holed, holed_y, family=family)
    fit = select(holed, holed_y, family=family, missing="drop")
    assert "Dropped 5 of 200 rows" in words(fit)
    assert_same(fit, select(X[5:], y[5:], family=family))


def test_the_documented_examples_run():
    text = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text(encoding="utf-8")
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, namespace)
    fits = [value for value in namespace.values() if isinstance(value, selinf.Fit)]
    assert len(fits) >= 4
    for fit in fits:
        assert fit.selected
        assert_usable(fit)
