"""Stored results open in later releases."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import selinf
from tests.cases import make, words

RELEASED = Path(__file__).parents[1] / "data" / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
FITS = [name for name, answers in EXPECTED.items() if "selected" in answers]


def released(name):
    return pickle.loads((RELEASED / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("stored_again", [False, True])
@pytest.mark.parametrize("name", FITS)
def test_released_fits_give_their_numbers(name, stored_again):
    fit, expected = released(name), EXPECTED[name]
    if stored_again:
        fit = pickle.loads(pickle.dumps(fit))
    assert json.loads(json.dumps(fit.selected)) == expected["selected"]
    for pvalues in fit.table.pvalue, fit.pvalues():
        np.testing.assert_allclose(pvalues, expected["pvalue"], rtol=1e-9)
    ends = np.reshape(expected["conf_int(0.8)"], (-1, 2))
    np.testing.assert_allclose(fit.conf_int(0.8), ends, rtol=1e-7)
    # A far null needs new draws, whose error is in proportion to the p-value's logarithm.
    far = np.log(expected["pvalues(null=1.5)"])
    np.testing.assert_allclose(np.log(fit.pvalues(null=1.5)), far, rtol=0.02, atol=1e-7)
    assert "Made with selinf 0.1.0" in words(fit)


def test_the_released_estimator_and_adaptive_result():
    model, effect = released("regressor"), released("average_effect")
    units = pd.DataFrame(np.eye(8), columns=model.feature_names_in_)
    np.testing.assert_allclose(model.predict(units) - model.intercept_, model.coef_, atol=1e-12)
    np.testing.assert_allclose(model.coef_, EXPECTED["regressor"]["coef_"])
    np.testing.assert_allclose(model.result_.pvalues(), EXPECTED["regressor"]["pvalue"])
    estimate, ends = EXPECTED["average_effect"].values()
    np.testing.assert_allclose([effect.estimate, *effect.conf_int(0.8)], [estimate, *ends])
    assert "overall" in str(effect)


def test_released_draws_and_randomizers():
    draws, model = pickle.loads((RELEASED.parent / "draws_and_estimator_0.1.0.pickle").read_bytes())
    assert draws.response.shape == (2, 20, 30)
    assert draws.pvalue(lambda X, y: 1.0) == 1
    assert model.randomizer == selinf.RowSplit(0.3)


def test_a_new_process_needs_only_pickle():
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).selected)"
    out = subprocess.check_output(
        [sys.executable, "-c", code, RELEASED / "sphere.pickle"], text=True
    )
    assert out.strip() == str(EXPECTED["sphere"]["selected"])


def test_a_new_pickle_names_no_private_class_and_ignores_the_order_of_fields():
    fit = selinf.lasso(*make())
    assert pickle.dumps(fit).count(b"selinf.") == 1
    state = fit.__getstate__()
    assert (state["format"], state["version"]) == (1, selinf.__version__)
    state["fields"]["_pivots"] = dict(reversed(state["fields"]["_pivots"].items()))
    copy = selinf.Fit.__new__(selinf.Fit)
    copy.__setstate__(state)
    assert copy.conf_int(0.8).equals(fit.conf_int(0.8))
    assert copy.pvalues(null=3).equals(fit.pvalues(null=3))


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("selinf._support.storage.FORMAT", 99)
        stored = pickle.dumps(selinf.lasso(*make()))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade selinf"):
        pickle.loads(stored)
