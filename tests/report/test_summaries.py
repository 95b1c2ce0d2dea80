import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmark_binarsity import BinarsityClassifier, BinarsityClassifierCV, BinarsityRegressor
from benchmark_binarsity.report import illustrations, plot_effects, plot_path
from benchmark_binarsity.report.answers import for_labels, for_prediction
from benchmark_binarsity.report.results import Results
from benchmark_binarsity.report.shapes import strongest_shapes
from benchmark_binarsity.report.tables import TIED, multilabel_table, prediction_table, race_times
from benchmark_binarsity.report.views import score_against_time


@pytest.fixture
def results():
    """The splits differ far more than the methods do, so only pairing can tell them apart."""
    splits, wobble = np.array([0.7, 0.8, 0.9, 0.75, 0.85]), np.array([1, -1, 1, -1, -1]) / 100
    methods = {
        "slow": (splits, 9),
        "close": (splits + wobble, 1),
        "behind": (splits - 0.01 + wobble / 50, 2),
    }
    shared = {
        "p_obj_task": "prediction",
        "objective_name": "binarsity[task=prediction]",
        "dataset_name": "d",
    }
    shared |= dict.fromkeys(
        ["log_loss", "accuracy", "tuning_time", "fit_time", "predict_time", "model_bytes"], 1
    )
    shared |= {"kind": "binary", "data_note": "", "note": "", "rows": 67, "test_rows": 33}
    rows = [
        shared | {"solver_name": name, "idx_rep": split, "auc": auc, "time": time}
        for name, (aucs, time) in methods.items()
        for split, auc in enumerate(aucs)
    ]
    return Results(pd.DataFrame(rows))


def test_the_leaderboard_pairs_its_splits(results):
    cells = prediction_table("d", results.rows).cells
    assert cells[["Method", "Verdict"]].values.tolist() == [
        ["slow", "best"],
        ["close", TIED],
        ["behind", "worse"],
    ]
    # t = 2.776 with 4 degrees of freedom, times sqrt(1.2e-4 * (1/5 + 33/67)).
    assert cells["From the best"][1] == "-0.002 ± 0.025"
    assert "The quickest of them is close" in for_prediction(results.rows, cells)
    one_split = prediction_table("d", results.rows.query("idx_rep == 0")).cells
    assert one_split["Verdict"][1] == "one split cannot say"


def test_a_method_that_finished_one_split_is_not_ranked(results):
    rows = results.rows.query("solver_name != 'behind' or idx_rep == 2")
    verdicts = prediction_table("d", rows).cells["Verdict"].tolist()
    assert verdicts == ["best", TIED, "not ranked: finished 1 of 5 splits"]


def test_an_overspending_rule_does_not_win(results):
    rows = results.rows.assign(k=np.nan, beta=1.0, false_negative_risk=1 - results.rows["auc"])
    rows = rows.assign(**dict.fromkeys(["share_over_budget", "set_size", "precision", "recall"], 0))
    rows["false_positives"] = np.where(rows["solver_name"] == "slow", 1.5, 0.9)
    cells = multilabel_table("d", rows).cells
    assert cells.set_index("Method")["Verdict"]["slow"] == "over the budget"
    assert for_labels(rows, cells).startswith("At β=1, close misses the fewest labels while")


def test_the_strongest_shape_is_found_among_all_classes(rng):
    X = pd.DataFrame({"age": rng.random(600), "noise": rng.random(600)})
    y = np.where(rng.random(600) < 0.3, 2, X["age"] > 0.5)
    found = strongest_shapes(BinarsityClassifier().fit(X, y), ["low", "high", "mid"])
    assert {shape["name"] for shape in found[:2]} == {"age, for class low", "age, for class high"}


def test_the_pareto_front_leaves_out_what_is_slower_and_worse(results):
    front = next(score_against_time(results)).series[0]
    assert (front.x, front.y) == ([1, 9, 9], pytest.approx([0.798, 0.798, 0.8]))


def test_race_times():
    errors = {"exact": [1, 1e-7, 0], "between": [1, 1e-5, 1e-7], "never": [1, 1e-3, 1e-4]}
    rows = [
        {
            "solver_name": name,
            "idx_rep": 0,
            "stop_val": step,
            "time": step / 10,
            "suboptimality": error,
        }
        for name, values in errors.items()
        for step, error in zip([0, 1, 10], values, strict=True)
    ]
    assert race_times(pd.DataFrame(rows)).to_dict() == pytest.approx(
        {"exact": 0.1, "between": 0.6, "never": np.inf}
    )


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


def test_files_of_one_name_in_two_folders_stay_apart(results):
    def rows_of(path):
        return results.rows.assign(dataset_name=f"file[path={path},target=y]", p_dataset_path=path)

    def titles(*paths):
        return list(dict(Results(pd.concat(map(rows_of, paths))).cases("prediction")))

    assert titles("a/t.csv") == ["t.csv, target=y"]
    assert titles("a/t.csv", "b/t.csv") == ["a/t.csv, target=y", "b/t.csv, target=y"]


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
