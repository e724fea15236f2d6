import io
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb, to_rgba
from scipy import integrate, stats

import selinf

# Matplotlib cannot read this as mathematics, so drawing fails unless it is treated as text.
DOLLARS = r"$\price_^$"


@pytest.fixture(autouse=True)
def style_is_kept_and_nothing_is_shown(monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show was called"))
    plt.figure()  # settles the backend, which is among the rcParams
    plt.close("all")
    before = dict(plt.rcParams)
    yield
    plt.close("all")
    assert dict(plt.rcParams) == before


def table(n=200, p=6):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, p)), columns=[DOLLARS, *(f"x{j}" for j in range(1, p))])
    return X, X[DOLLARS] - 0.4 * X["x1"] + 0.2 * X["x2"] + rng.normal(size=n)


def one_column(estimate, lam):
    """An unrandomized lasso whose estimate is N(θ, 1/100), selected if it is beyond ``lam``."""
    x = np.tile([-1.0, 1.0], 50)
    y = estimate * x + np.tile([1, 1, -1, -1], 25)
    return selinf.lasso(x, y, lam=lam, sigma=1.0, randomizer=None)


def named(artists, name):
    (found,) = (artist for artist in artists if artist.get_label().startswith(name))
    return found


def intervals(ax, name):
    return np.array([s[:, 0] for s in named(ax.collections, name).get_segments() if len(s)])


def marks(ax, marker):
    return [
        point for line in ax.lines if line.get_marker() == marker for point in line.get_xydata()
    ]


def assert_readable(ax, texts):
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts]
    assert min(text.get_size() for text in texts) >= 7
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    page = ax.figure.bbox.padded(1)
    assert all(page.contains(*box.min) and page.contains(*box.max) for box in boxes)


def graph_fit(**options):
    X, _ = table(600, 5)
    X["x1"] += X[DOLLARS]
    X["x3"] -= X["x2"]
    return selinf.graphical_lasso(X, **{"lam": 0.2, "keep": [("x1", "x4")]} | options)


def spline_fit():
    X, y = table()
    return selinf.group_lasso(f"y ~ bs(`{DOLLARS}`, df=4) + x1", data=X.assign(y=y))


def sampled():
    analysis = selinf.Analysis(*table(), sigma=1.0)
    analysis.select(selinf.Lasso(0.2))
    return analysis.sample(DOLLARS, 1.0, draws=50, chains=3)


PLOTS = {
    "forest": lambda ax: selinf.lasso(*table()).plot(ax),
    "density": lambda ax: selinf.lasso(*table()).plot_density(DOLLARS, 1.0, ax),
    "curve": lambda ax: spline_fit().plot_curve(DOLLARS, ax),
    "graph": lambda ax: graph_fit().plot_graph(ax),
    "traces": lambda ax: sampled().plot(ax=ax),
    "flow": lambda ax: selinf.Analysis(*table()).plot(ax),
}


@pytest.mark.parametrize("kind", PLOTS)
def test_plots_use_the_given_axes_and_the_style(kind):
    with plt.style.context("dark_background"):
        ax = plt.subplots()[1]
        assert PLOTS[kind](ax) is ax
        ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    assert len(plt.get_fignums()) == 1
    colors = [artist.get_color() for artist in [*ax.lines, *ax.texts]]
    colors += [patch.get_edgecolor() for patch in ax.patches]
    assert min(max(to_rgb(color)) for color in colors) > 0.5


@pytest.mark.parametrize("kind", PLOTS)
def test_plots_refuse_what_is_not_one_axes(kind):
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        PLOTS[kind](plt.figure())


def test_forest_shows_both_intervals_in_the_rows_of_their_names():
    fit = selinf.lasso(*table(), confidence_level=0.9)
    ax = fit.plot()
    assert [text.get_text() for text in ax.get_yticklabels()] == fit.selected
    assert ax.yaxis_inverted()
    np.testing.assert_allclose(intervals(ax, "selective 90%"), fit.conf_int())
    np.testing.assert_allclose(intervals(ax, "naive 90%"), fit.conf_int(naive=True))
    for marker, column in [("o", "estimate"), ("s", "naive_estimate")]:
        values, rows = np.transpose(marks(ax, marker))
        np.testing.assert_allclose(values, fit.table[column])
        np.testing.assert_array_equal(rows.round(), ax.get_yticks())


def shortest_interval_in_markers(ax):
    ax.figure.draw_without_rendering()
    ends = ax.transData.transform([(x, 0) for x in intervals(ax, "naive").ravel()])[:, 0]
    size = max(line.get_markersize() for line in ax.lines if line.get_marker() == "s")
    return np.min(ends[1::2] - ends[::2]) / (size * ax.figure.dpi / 72)


def test_forest_does_not_depend_on_units_and_says_its_scale():
    X, y = table()
    fit = selinf.lasso(X * [1e-3, 1e3, 1, 1, 1, 1], y)
    ax, sd = fit.plot(), (X * [1e-3, 1e3, 1, 1, 1, 1])[fit.selected].std(ddof=0)
    assert ax.get_xlabel() == "coefficient per standard deviation"
    np.testing.assert_allclose(intervals(ax, "selective"), fit.conf_int().mul(sd, axis=0))
    assert shortest_interval_in_markers(ax) > 2 > shortest_interval_in_markers(fit.plot(per=None))
    ax = fit.plot(per={"x1": 500}, labels={"x1": DOLLARS})
    assert ax.get_yticklabels()[1].get_text() == f"{DOLLARS} (per 500)"
    np.testing.assert_allclose(intervals(ax, "naive")[1], 500 * fit.conf_int(naive=True).iloc[1])


@pytest.mark.parametrize("ratios", [False, True])
def test_no_interval_of_wcgs_hides_behind_its_marker(real_data, ratios):
    options = {"data": real_data("wcgs"), "family": "binomial", "missing": "drop"}
    fit = selinf.lasso("chd ~ . - typechd - timechd - behave", keep=["dibep"], **options)
    ax = fit.plot(ratios=ratios)
    assert shortest_interval_in_markers(ax) > 2
    assert ax.get_xlabel().endswith("per standard deviation, or between levels")
    assert "dibep[T.B] (vs A)" in [text.get_text() for text in ax.get_yticklabels()]


def test_one_huge_effect_among_many_is_written_out_and_squeezes_nothing():
    X, y = table(300, 20)
    fit = selinf.Analysis(X, y + 50 * X.x9).infer(features=list(X))
    ax = fit.plot()
    assert np.median(np.ptp(intervals(ax, "naive"), axis=1)) > 0.05 * np.ptp(ax.get_xlim())
    (note,) = ax.texts
    assert note.get_text() == "{:.3g} ({:.3g}, {:.3g})".format(*fit.table.loc["x9"])
    assert note.get_position()[1] == 9


def test_edges_in_unlike_units_are_drawn_in_standard_errors():
    X, _ = table(600, 4)
    X = X.assign(x1=X.x1 + X[DOLLARS], x3=1e3 * (X.x3 - X.x2))
    ax = selinf.graphical_lasso(X, 0.2).plot()
    assert ax.get_xlabel() == "precision entry in naive standard errors"
    np.testing.assert_allclose(np.ptp(intervals(ax, "naive"), axis=1), 2 * stats.norm.ppf(0.975))


def test_the_drawn_curve_and_band_pass_through_the_computed_ones():
    fit = spline_fit()
    ax, curve = fit.plot_curve(DOLLARS), fit.curve(DOLLARS)
    drawn = named(ax.lines, "estimate").get_data()
    np.testing.assert_allclose(np.interp(curve.index, *drawn), curve.estimate)
    x, y = named(ax.collections, "selective 95%").get_paths()[0].vertices.T
    for value, row in curve.iterrows():
        ends = y[np.isclose(x, value)]
        np.testing.assert_allclose([ends.min(), ends.max()], row[["ci_low", "ci_high"]])
    assert ax.get_xlabel() == DOLLARS


def test_forest_is_readable_with_sixty_long_names():
    X, y = table(300, 60)
    X.columns = [f"{'a very long description, ' * 5}{j}" for j in range(60)]
    analysis = selinf.Analysis(X, y.to_numpy())
    ax = analysis.infer(features=list(X)).plot()
    assert len({text.get_text() for text in ax.get_yticklabels()}) == 60
    assert_readable(ax, ax.get_yticklabels())
    assert ax.bbox.width > 3 * ax.figure.dpi


def test_an_enormous_interval_ends_in_an_arrow_and_squeezes_nothing():
    fit = one_column(0.2001, lam=0.2)
    assert fit.table["ci_low"].item() < -100
    ax = fit.plot()
    assert np.ptp(intervals(ax, "naive")) > 0.25 * np.ptp(ax.get_xlim())
    assert [x for x, _ in marks(ax, "<")] == [ax.get_xlim()[0]]
    assert not marks(ax, "o")  # The estimate is out of view too, and is not drawn at the edge.


def test_ratios_are_on_a_log_axis_and_a_row_without_an_estimate_says_so():
    X, y = table(300)
    X["rare"] = X.index.isin(X.index[y > 0][:4])
    fit = selinf.lasso(X, y > 0, family="binomial", keep=["rare"])
    assert list(fit.not_estimable) == ["rare"]
    ax = fit.plot(ratios=True, per=None)
    assert ax.get_xscale() == "log"
    assert ax.get_xlabel().startswith("odds ratio per unit")
    np.testing.assert_allclose(intervals(ax, "selective"), np.exp(fit.conf_int().dropna()))
    (note,) = ax.texts
    assert note.get_text() == "not estimable"
    assert round(note.get_position()[1]) == fit.selected.index("rare")
    assert ax.get_xlim()[0] < 1 < ax.get_xlim()[1]


def test_ratios_too_large_for_a_float_still_draw():
    X, y = table(300)
    ax = selinf.lasso(X * 1e-4, y > 0, family="binomial").plot(ratios=True)
    ax.figure.draw_without_rendering()
    assert np.isfinite(np.log(ax.get_xlim())).all()
    assert marks(ax, ">")


def test_empty_fits_say_so():
    assert selinf.lasso(*table(), lam=9.0).plot().texts[0].get_text() == "Nothing was selected"
    ax = graph_fit(lam=9.0, keep=None).plot_graph()
    assert "No edge was selected" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize(("sign", "value"), [(1, 0.0), (-1, 0.0), (1, 0.4), (1, -30.0)])
def test_density_is_the_truncated_normal_without_randomization(sign, value):
    ax = one_column(sign * 0.25, lam=0.2).plot_density(0, value)
    t, height = named(ax.lines, "given the selection").get_data()
    law = stats.truncnorm((0.2 - sign * value) / 0.1, np.inf, sign * value, 0.1)
    away = np.abs(sign * t - 0.2) > 1e-9
    np.testing.assert_allclose(height[away], law.pdf(sign * t[away]), rtol=2e-3, atol=1e-9)
    t, height = named(ax.lines, "unadjusted").get_data()
    np.testing.assert_allclose(height, stats.norm.pdf(t, value, 0.1), rtol=2e-3, atol=1e-9)
    assert named(ax.lines, "observed").get_xdata()[0] == pytest.approx(sign * 0.25)
    assert ax.get_xlim()[0] < min(value, sign * 0.25) < max(value, sign * 0.25) < ax.get_xlim()[1]


def test_density_has_the_pivot_as_its_area_below_the_observed_estimate():
    fit = selinf.lasso(*table(40), lam=0.05)
    assert len(fit.selected) >= 3
    for feature in fit.selected:
        value = fit.table.loc[feature, "ci_low"]
        ax = fit.plot_density(feature, value)
        t, height = named(ax.lines, "given the selection").get_data()
        below = t <= named(ax.lines, "observed").get_xdata()[0]
        assert integrate.trapezoid(height[below], t[below]) == pytest.approx(0.975, abs=1e-3)


def test_graph_joins_the_right_nodes_and_shows_sign_and_significance():
    ax = graph_fit().plot_graph()
    nodes = {tuple(text.xy): text.get_text() for text in ax.texts}
    assert len(nodes) == 5
    drawn = {
        frozenset(nodes[tuple(end)] for end in segment): (
            tuple(lines.get_color()[0]),
            lines.get_linestyle()[0][1] is None,
        )
        for lines in ax.collections
        for segment in lines.get_segments()
    }
    # Columns that move together have a negative precision entry.
    assert drawn.pop(frozenset([DOLLARS, "x1"])) == (to_rgba("C1"), True)
    assert drawn.pop(frozenset(["x2", "x3"])) == (to_rgba("C0"), True)
    assert not drawn.pop(frozenset(["x1", "x4"]))[1]
    assert not drawn
    assert_readable(ax, ax.texts)


def test_traces_are_the_chains():
    draws = sampled()
    ax = draws.plot()
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines[:3]], draws.target)
    assert named(ax.lines, "observed").get_ydata()[0] == draws.observed
    ax = draws.plot(f"coef[0]: {DOLLARS}")
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], draws.coef[0][..., 0])
    ax.figure.draw_without_rendering()


def links(ax):
    return {patch.get_label() for patch in ax.patches if "among" in patch.get_label()}


def test_flow_shows_noise_selections_and_what_was_chosen_among_what():
    analysis = selinf.Analysis(*table(p=30))
    analysis.explore()
    screen = analysis.select(selinf.MarginalScreening(k=10), selinf.LaplaceNoise(0.05))
    others = [f"x{j}" for j in range(1, 30) if f"x{j}" not in screen.active]
    rest = analysis.select(selinf.MarginalScreening(k=3), None, among=others)
    analysis.select(selinf.MarginalScreening(k=2), among=screen.active[:5])
    analysis.select(selinf.ForwardStepwise(4), among=screen.active + rest.active)
    ax = analysis.plot()
    assert links(ax) == {"4 among 2", "5 among 2", "5 among 3"}
    texts = [text.get_text() for text in ax.texts]
    assert sum("Noise" in text for text in texts) == 4
    assert set(texts) >= {
        "Data\n200 rows\n30 columns",
        "1. Free exploration",
        "LaplaceNoise\nscale 0.05",
        "5. ForwardStepwise\n4 of 13 from 2, 3",
        "Target\n4 features",
    }


@pytest.mark.parametrize("count", [0, 1, 20])
def test_flow_is_readable(count):
    analysis, among = selinf.Analysis(*table(p=30)), None
    for step in range(count):
        among = analysis.select(selinf.MarginalScreening(k=25 - step), among=among).active
    ax = analysis.plot()
    assert links(ax) == {f"{row + 1} among {row}" for row in range(1, count)}
    assert len(ax.texts) == 2 + 2 * count
    assert_readable(ax, ax.texts)


def test_bad_requests_name_the_cause_and_leave_no_figure():
    fit, draws = selinf.lasso(*table()), sampled()
    gap = {"gap": {(DOLLARS, "x1"): 1, ("x2", "x3"): -1}}
    for plot, message in [
        (lambda: fit.plot(ratios=True), "Ratios need"),
        (lambda: fit.plot(per="SD"), "per must be"),
        (lambda: fit.plot_curve("x1"), "has no curve"),
        (lambda: fit.plot_density("x11"), "was not tested"),
        (lambda: fit.plot_density(DOLLARS, np.nan), "finite number"),
        (fit.plot_graph, "fit of a graph"),
        (graph_fit(contrasts=gap).plot_graph, "contrasts"),
        (lambda: draws.plot("targe"), "Did you mean 'target'"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot()
    assert not plt.get_fignums()
