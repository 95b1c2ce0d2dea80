import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    BinarsitySurvival,
)
from benchmark_binarsity.report import illustrations, plot_effects, plot_path
from benchmark_binarsity.report.figures import shape_figure
from benchmark_binarsity.report.shapes import shapes, strongest_shapes


def test_the_strongest_shape_is_found_among_all_classes(rng):
    X = pd.DataFrame({"age": rng.random(600), "noise": rng.random(600)})
    y = np.where(rng.random(600) < 0.3, 2, X["age"] > 0.5)
    found = strongest_shapes(BinarsityClassifier().fit(X, y), ["low", "high", "mid"])
    assert {shape["name"] for shape in found[:2]} == {"age, for class low", "age, for class high"}


def test_model_plots_draw_the_effects(customers, tmp_path):
    X, y = customers
    X = X.rename(columns={"age": r"$\age$"})
    model = BinarsityClassifierCV(8, interactions=[(0, 2)]).fit(X, y)
    (axes,) = plot_effects(model, [r"$\age$"]).axes
    expected = model.effects().set_index("term").loc[r"$\age$", "effect"]
    assert_allclose(axes.patches[0].get_data().values, expected)
    figure = plot_effects(
        BinarsityClassifier(interactions=[(0, 2)], interaction_alpha=1e-3).fit(X, y)
    )
    assert sum(len(axes.images) for axes in figure.axes) == 1
    figure.savefig(tmp_path / "effects.png")  # which would fail on a name read as mathematics
    assert_allclose(
        plot_path(model).axes[0].lines[0].get_ydata(), model.cv_results_["scores"].mean(axis=0)
    )
    with pytest.raises(ValueError, match="no term 'height'"):
        plot_effects(model, ["height"])
    plt.close("all")


def test_the_theorys_rates_hold(rng):
    small, large = illustrations.additive_errors(np.array([2000, 64_000]), 3, 1)
    assert -0.85 < np.log(large / small) / np.log(32) < -0.55
    assert 0 < illustrations.excess_risk(4, 64_000, rng) < 5 * 4 * np.log(320) / 64_000


def test_plots_keep_a_rare_strong_level_and_tame_a_sentinel(rng):
    region = np.append(np.repeat(np.arange(30), 100), [30] * 30)
    amount = np.where(rng.random(len(region)) < 0.05, -999_999, rng.random(len(region)))
    X = pd.DataFrame({"region": region.astype(str), "amount": amount})
    model = BinarsityRegressor(1e-4).fit(X, region / 10 + 9 * (region == 30) + (amount > 0.5))
    bars, steps = plot_effects(model, ["region", "amount"]).axes
    assert max(bar.get_width() for bar in bars.patches) > 9
    assert "11 weaker groups not shown" in bars.get_xlabel()
    assert steps.get_xlim()[0] > -1
    assert steps.get_xlabel() == "left end not to scale"


def test_no_rows_are_drawn_at_impossible_values(rng):
    X = pd.DataFrame({"age": rng.integers(0, 90, 3000), "share": rng.integers(0, 11, 3000) / 10})
    found = {s["name"]: s for s in shapes(BinarsityRegressor().fit(X, X["age"] + X["share"]))}
    assert (found["age"]["bars"][0], found["age"]["bars"][-1]) == (0, 89)
    assert (found["share"]["bars"][0], found["share"]["bars"][-1]) == pytest.approx(
        (0, 1), abs=0.015
    )


def test_the_cuts_of_a_skewed_column_can_be_seen(rng):
    X = pd.DataFrame({"income": rng.lognormal(10, 2, 5000)})
    y = np.digitize(X["income"], [5000, 20_000, 60_000])
    (axes,) = plot_effects(BinarsityRegressor().fit(X, y)).axes
    cuts = axes.patches[0].get_data().edges[1:-1]
    assert np.ptp(cuts) > 0.4 * np.ptp(axes.get_xlim())
    assert "not to scale" in axes.get_xlabel()
    ticks = [float(label.get_text().replace(",", "")) for label in axes.get_xticklabels()]
    assert ticks[0] < 1000 < 5000 < ticks[2] < 60_000 < ticks[-1]


def test_every_fused_level_is_named(rng):
    X = pd.DataFrame({"town": rng.choice([f"town number {k}" for k in range(12)], 3000)})
    (shape,) = shapes(BinarsityRegressor(0.02).fit(X, X["town"] == "town number 3"))
    assert sorted(", ".join(shape["regions"]).split(", ")) == sorted(X["town"].unique())
    assert [label for label, _ in shape["groups"]] == ["town number 0 + 10 more"]


def with_bands(model):
    """Bands of a different width in each line, so that one in the wrong place shows."""
    table = model.effects()
    widths = np.linspace(0.01, 0.02, len(table)) + np.arange(len(table)) % 2
    return table.assign(effect_low=table["effect"] - widths, effect_high=table["effect"] + widths)


@pytest.fixture
def paired(rng):
    """Two pairs of unlike strength. No row is both old and in the north."""
    X = pd.DataFrame({"age": rng.integers(6, size=900), "zone": rng.choice([*"nsew"], 900)})
    X = X.assign(size=rng.integers(4, size=900)).query("age < 4 or zone != 'n'")
    y = 4 * (X["zone"] == "n") * (X["age"] > 1) + 6 * (X["zone"] == "s") * (X["age"] > 3)
    y = y + (X["size"] > 1) * (X["age"] > 2) + 0.1 * rng.normal(size=len(X))
    pairs = [("age", "zone"), ("age", "size")]
    return BinarsityRegressor(1e-3, interactions=pairs, interaction_alpha=1e-3).fit(X, y)


def test_each_band_is_drawn_at_its_own_effect(customers):
    X, y = customers
    model = BinarsityClassifier(2e-3).fit(X, np.where(X["member"] & (y == "left"), "lost", y))
    table = with_bands(model)
    figure = plot_effects(model, ["age", "o'clock"], label="stayed", intervals=table)
    own = table[table["class"] == "stayed"].set_index("term")[["effect_low", "effect_high"]]
    heights = figure.axes[0].collections[1].get_paths()[0].vertices[:, 1]
    assert set(heights) == set(own.loc["age"].to_numpy().ravel())
    whiskers = np.array(figure.axes[1].collections[0].get_segments())[:, :, 0]
    assert_allclose(whiskers, own.loc["o'clock"])
    for wrong in model.effects(), table[1:], table[::-1]:
        with pytest.raises(ValueError, match="effect_intervals gave for this model"):
            plot_effects(model, label="stayed", intervals=wrong)
    plt.close("all")


def test_heat_maps_share_a_scale_leave_empty_cells_blank_and_dot_the_clear_ones(paired):
    table = with_bands(paired)
    figure = plot_effects(paired, ["age × zone", "age × size"], intervals=table)
    strong, weak = (axes for axes in figure.axes if axes.images)
    assert strong.images[0].get_clim() == weak.images[0].get_clim()
    cells = table[table["term"] == "age × zone"]
    assert (cells["count"] == 0).any()
    assert strong.images[0].get_array().mask.ravel().tolist() == (cells["count"] == 0).tolist()
    cells = table[table["term"] == "age × size"]
    is_clear = (cells["effect_low"] * cells["effect_high"] > 0) & (cells["count"] > 0)
    assert 0 < len(weak.collections[-1].get_offsets()) == is_clear.sum() < len(cells)
    plt.close("all")


def test_the_reports_heat_maps_count_rows_and_earlier_shapes_still_draw(paired):
    grids = [s for s in json.loads(json.dumps(strongest_shapes(paired))) if s["type"] == "grid"]
    strong, weak = (shape_figure(shape).data[0] for shape in grids)
    assert (weak.zmin, weak.zmax) == (strong.zmin, strong.zmax)
    counts = paired.effects().query("term == 'age × zone'")["count"].tolist()
    assert [value is None for row in strong.z for value in row] == [not n for n in counts]
    assert [int(text.split("rows: ")[1]) for row in strong.hovertext for text in row] == counts
    released = "name", "strength", "type", "is_ordered", "axes", "labels", "effects"
    earlier = shape_figure({key: grids[0][key] for key in released}).data[0]
    assert_allclose(earlier.z, grids[0]["effects"])


@pytest.mark.parametrize(("common", "others"), [(-1, (1, 800)), (0, (1, 800)), (999, (0, 998))])
def test_a_value_that_most_rows_share_has_a_bar_that_shows(rng, common, others):
    days = np.where(rng.random(4000) < 0.82, common, rng.integers(*others, 4000))
    (shape,) = shapes(BinarsityRegressor().fit(pd.DataFrame({"days": days}), days > 300))
    widths = np.diff(shape["bars"]) / np.ptp(shape["bounds"])
    assert widths.min() >= 0
    assert widths[np.argmax(shape["density"])] > 0.01


def test_the_largest_group_of_levels_is_never_left_out():
    levels = np.append(np.repeat(np.arange(-15, 16), 20), [0] * 3000)
    X = pd.DataFrame({"shop": levels.astype(str)})
    (shape,) = shapes(BinarsityRegressor(1e-5).fit(X, levels))
    assert "weaker groups not shown" in shape["axis"]
    assert "0" in shape["labels"]


def test_levels_that_hold_commas_are_quoted():
    X = pd.DataFrame({"town": ["Ayr, North", "Bath", "Ely", "(missing)", None] * 40})
    (shape,) = shapes(BinarsityRegressor(0.01).fit(X, [0, 0, 5, 9, 20] * 40))
    assert shape["labels"] == ['"Ayr, North", Bath', "Ely", '"(missing)"', "(missing)"]
    assert shape["table"]["names"] == shape["labels"]


def test_a_term_that_is_not_drawn_does_not_set_the_scale(rng):
    X = pd.DataFrame(rng.random((500, 2)), columns=["strong", "weak"])
    model = BinarsityRegressor().fit(X, 100 * (X["strong"] > 0.5) + 10 * (X["weak"] > 0.5))
    assert np.ptp(plot_effects(model, "weak").axes[0].get_ylim()) < 20
    assert np.ptp(plot_effects(model).axes[1].get_ylim()) > 90


def test_beyond_given_cuts_the_rows_are_drawn_as_far_as_the_steps(rng):
    X = pd.DataFrame({"age": rng.uniform(30, 85, 200)})
    (shape,) = shapes(BinarsityRegressor(cuts={"age": [50, 65]}).fit(X, X["age"]))
    assert shape["bars"] == shape["bounds"]


def test_a_survival_models_ticks_are_hazard_ratios(rng):
    X = pd.DataFrame({"age": rng.integers(20, 80, 400), "sex": rng.choice(["f", "m"], 400)})
    rates = 2.0 ** (1 * (X["age"] > 50) + (X["sex"] == "m"))
    y = pd.DataFrame({"event": True, "time": rng.exponential(1 / rates)})
    model = BinarsitySurvival(interactions=[(0, 1)], interaction_alpha=1e-3).fit(X, y)
    steps, bars, _, colours = plot_effects(model, ["age", "sex", "age × sex"]).axes
    for axis in (steps.yaxis, bars.xaxis, colours.yaxis):
        ratios = [float(label.get_text().lstrip("×")) for label in axis.get_ticklabels()]
        assert axis.get_label_text() == "hazard ratio" and len(ratios) > 2
        assert_allclose(np.exp(axis.get_ticklocs()), ratios)
    plt.close("all")


def test_special_values_are_drawn_apart_and_a_small_models_table_has_its_pair(rng):
    score = np.where(rng.random(2000) < 0.2, rng.choice([-8, -7], 2000), rng.integers(9, size=2000))
    X = pd.DataFrame({"score": score, "age": rng.integers(6, size=2000)})
    y = 3 * (score == -8) + (score > 4) + 2 * ((score > 6) & (X["age"] > 3)) + rng.random(2000)
    codes = {"score": [-8, -7]}
    model = BinarsityRegressorCV(max_jumps=6, special_values=codes, interactions=[(0, 1)], cv=2)
    effects = model.fit(X, y).effects()
    own = effects.query("term == 'score'")
    special = own.dropna(subset="special")["effect"].tolist()
    steps, grid, _ = plot_effects(model, ["score", "score × age"]).axes
    assert_allclose(steps.patches[0].get_data().values, own["effect"][:-2])
    drawn = {line.get_label(): line.get_ydata()[0] for line in steps.lines[1:]}
    assert drawn == dict(zip(["special -8", "special -7"], special, strict=True))
    assert [each.get_text() for each in grid.get_yticklabels()][-2:] == [
        "(special -8)",
        "(special -7)",
    ]
    plt.close("all")
    *stored, table = json.loads(json.dumps(strongest_shapes(model)))
    figures = {shape["name"]: shape_figure(shape) for shape in stored}
    assert_allclose(figures["score: special values"].data[0].x, special)
    cells = effects.query("term == 'score × age' and effect != 0")
    listed = [line[2] for line in table["lines"] if line[0] == "score × age"]
    assert listed == cells["effect"].tolist() != []
