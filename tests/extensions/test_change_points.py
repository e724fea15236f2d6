"""The example that tests the change points which ruptures finds."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from selinf.simulation import run

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "change_points.py"
infer_changes = runpy.run_path(EXAMPLE)["infer_changes"]


def test_the_manual_lists_it_whole():
    page = (ROOT / "docs" / "after.md").read_text(encoding="utf-8")
    assert EXAMPLE.read_text(encoding="utf-8") in page


def test_the_targets_are_differences_between_segments():
    y = np.repeat([0.0, 8.0, 3.0], 20) + np.random.default_rng(0).normal(size=60)
    first, middle, last = y.reshape(3, 20).mean(axis=1)
    fit = infer_changes(y, count=2)
    assert fit.selected == ["jump at 20", "jump at 40", "last less first"]
    jumps = [middle - first, last - middle, last - first]
    np.testing.assert_allclose(fit.table["naive_estimate"], jumps)
    assert (fit.table["pvalue"] < 1e-6).all()


@pytest.mark.parametrize("sigma", [1.0, None])
def test_null_pvalues_are_not_too_small_where_the_naive_ones_are(sigma):
    def method(y, rng):
        return infer_changes(y, count=2, sigma=sigma), 0.0

    summary = run(lambda rng: rng.normal(size=60), method, 200, raise_errors=True).summary()
    selective, naive = summary.loc["method"], summary.loc["method (naive)"]
    assert naive["type_1_error"] > 0.5
    assert abs(selective["type_1_error"] - 0.1) < 3 * selective["type_1_error_se"] < 0.06
    assert selective["null_uniformity_pvalue"] > 0.001
