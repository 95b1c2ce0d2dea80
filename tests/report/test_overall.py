import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from benchmark_binarsity.report import labels, prediction, sizes
from benchmark_binarsity.report.dashboard import LeaderboardPlot
from benchmark_binarsity.report.page import render_report
from benchmark_binarsity.report.results import Results
from benchmark_binarsity.report.standings import (
    PSEUDO_DRAWS,
    geometric_mean,
    relative_errors,
    standings,
    typical_cost,
)
from benchmark_binarsity.report.terminal import summary

NAN = np.nan
ERRORS = pd.DataFrame(
    [[1, 2, 3], [2, 1, 3], [1, 1, NAN], [5, 4, 6], [7, 9, 8], [NAN, 3, NAN]],
    pd.MultiIndex.from_tuples([("x", 0), ("x", 1), ("x", 2), ("y", 0), ("z", 0), ("z", 1)]),
    ["a", "b", "c"],
    float,
)


def test_ranks_wins_and_elo_against_a_count_by_hand():
    found = standings(ERRORS)
    by_hand = {"a": [1.5, 2, 1.75], "b": [1.5, 1, 2], "c": [3, 3, 2.25]}
    assert found.mean_rank.to_dict() == pytest.approx({k: np.mean(v) for k, v in by_hand.items()})
    wins = {"ab": 0.5 + 0 + 0.5, "ac": 1 + 1 + 0.75, "bc": 1 + 1 + 0.5}
    wins |= {pair[::-1]: 3 - won for pair, won in wins.items()}
    for first, second in permutations("abc", 2):
        assert found.wins.loc[first, second] == pytest.approx(wins[first + second] / 3)

    def surprise(free):
        elo = dict(zip("abc", [*free, -sum(free)], strict=True))
        chances = {pair: 1 / (1 + 10 ** ((elo[pair[1]] - elo[pair[0]]) / 400)) for pair in wins}
        return -sum((wins[pair] + PSEUDO_DRAWS / 2) * np.log(chances[pair]) for pair in wins)

    best = optimize.minimize(surprise, [50, 50], method="Nelder-Mead", options={"fatol": 1e-12}).x
    assert_allclose(
        found.elo["rating"][list("abc")], 1000 + np.append(best, -best.sum()), atol=0.01
    )
    assert (found.elo["low"] < found.elo["rating"]).all()
    assert (found.elo["rating"] < found.elo["high"]).all()
    anchored = standings(ERRORS.rename(columns={"c": "random-forest"})).elo["rating"]
    assert anchored["random-forest"] == pytest.approx(1000)


@pytest.mark.parametrize("seed", range(4))
def test_a_missing_run_never_helps(seed):
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(5), range(2)])
    errors, costs = (pd.DataFrame(rng.uniform(1, 2, (10, 4)), index) for _ in range(2))
    constant = pd.Series(2.0, index)
    failed = errors.copy()
    failed.iloc[np.argsort(errors[0].to_numpy())[-3:], 0] = NAN  # its worst splits
    before, after = standings(errors), standings(failed)
    assert after.mean_rank[0] >= before.mean_rank[0]
    assert after.elo["rating"][0] <= before.elo["rating"][0] + 1e-3
    whole, cut = (geometric_mean(relative_errors(each, constant))[0] for each in (errors, failed))
    assert cut > whole
    assert np.isnan(geometric_mean(relative_errors(failed, constant[:0]))[0])
    assert (
        typical_cost(costs.mask(failed.isna()), failed)[0]
        >= typical_cost(costs.mask(failed.isna(), costs.iloc[:, 1:].max(axis=1), axis=0), errors)[0]
    )


def test_a_perfect_score_leaves_the_ratios_finite():
    errors = ERRORS.dropna() - 1
    assert np.isfinite(relative_errors(errors, errors["c"])).all(axis=None)


def frame_of(n_sets):
    shared = {"objective_name": "binarsity[task=prediction]", "p_obj_task": "prediction"}
    shared |= {"data_note": "", "note": "", "shapes": "", "idx_rep": 0, "test_rows": 33}
    shared |= {"p_obj_rows": None, "p_obj_candidates": None, "fit_time": 0, "predict_time": 0}
    shared |= {"log_loss": 1, "accuracy": 1}
    methods = {"<good>": (0.1, 9), "quick": (0.2, 1), "poor": (0.3, 5), "constant": (0.5, 0.1)}
    return pd.DataFrame(
        shared
        | {
            "dataset_name": f"set {k}",
            "kind": ["binary", "regression"][k % 2],
            "rows": 1000 * k + 9,
        }
        | {"solver_name": name, "auc": 1 - error, "rmse": 10 * error}
        | {"tuning_time": time, "model_bytes": 1000 / time}
        for k in range(n_sets)
        for name, (error, time) in methods.items()
        if (name, k) != ("poor", 0)
    )


def test_the_overall_result_is_in_the_terminal_and_heads_the_report():
    frame = frame_of(14)
    (overall,) = prediction.overall(Results(frame))
    assert overall.answer.offered == ["<good>"]
    assert "error and time: quick and <good>." in overall.answer.details[1]
    main, breakdown, _ = overall.boards
    assert main.cells["Error over the best"].tolist()[:2] == ["1.000", "2.000"]
    assert main.cells["Median"].tolist() == ["1.000", "2.000", "2.999"]
    assert main.cells["Wins"].tolist() == ["14", "0", "0"]
    assert main.limits == ["", "", "no result on 1 of 14 sets"]
    groups = ["Binary (7)", "Numbers (7)", "Small (2)", "Medium (5)", "Large (7)"]
    assert list(breakdown.cells)[1:] == groups
    event = {"objective": "binarsity[task=prediction]", "solver": "mine", "status": "failed"}
    text = summary(Results(frame), [event])
    assert "Try <good> first" in text
    assert "no result on any set: mine (failed)." in text
    page = render_report(frame, {})
    assert "<good>" not in page
    assert page.index("Try &lt;good&gt; first") < page.index("set 0")


def test_the_page_says_why_a_method_is_not_in_the_overall_plots():
    frame = frame_of(3)
    for view in prediction.overall(Results(frame))[0].views:
        assert "poor" in [series.label for series in view.series]
        assert not view.note
    frame = frame[frame["solver_name"] != "constant"]
    (overall,) = prediction.overall(Results(frame))
    reason = "Left out of the plots: poor, as a run gave no result, and no constant ran"
    assert [view.note.startswith(reason) for view in overall.views] == [True, True]
    assert reason in render_report(frame, {})


def test_the_plot_of_sizes_says_why_a_model_is_not_in_its_mean():
    names = {"<good>": "a[max_jumps=2]", "quick": "a[max_jumps=4]", "poor": "b[max_jumps=2]"}
    frame = frame_of(3).replace({"solver_name": names}).assign(regions=5)
    *_, mean = sizes.error_against_regions(Results(frame))
    assert [series.label for series in mean.series] == ["a"]
    assert mean.note == "Left out of the plots: b[max_jumps=2], as a set has no result."


def test_the_dashboards_tables_keep_the_winner_first():
    class Plot(LeaderboardPlot):
        name = "leaderboard"

    frame, plot = frame_of(3), Plot()
    for figure in plot._list(frame):
        lines, about = plot.plot(frame, figure), plot.get_metadata(frame, figure)
        assert [line[0] for line in lines] == list(range(1, len(lines) + 1))
        assert "default_order_column" not in about, "the page then sorts by the first"
        if about["columns"][:2] == ["Place", "Method"]:
            assert lines[0][1] == "＜good＞"
    for figure in ("wins", "each set"):
        title = plot.get_metadata(frame, f"prediction: All sets, {figure}")["title"]
        assert re.search("#1 is .*＜good＞", title)


def test_a_few_sets_give_no_advice_and_one_gives_no_overall_result():
    (overall,) = prediction.overall(Results(frame_of(5)))
    assert (overall.answer.leader, overall.answer.offered) == ("<good>", [])
    assert prediction.overall(Results(frame_of(1))) == []


def test_label_rules_get_one_answer_and_a_table_of_what_they_spent():
    curves = {"thrifty": [(0.5, 0.5, 0.4), (1, 0.9, 0.3)]}
    curves |= {"lavish": [(0.5, 0.8, 0.45), (1, 1.15, 0.0)], "lone": [(NAN, 1.25, 0.1)]}
    shared = {"objective_name": "binarsity[task=multilabel]", "p_obj_task": "multilabel"}
    shared |= {"kind": "multilabel", "data_note": "", "idx_rep": 0}
    shared |= {"rows": 6700, "test_rows": 3300}
    frame = pd.DataFrame(
        shared
        | {"dataset_name": name, "solver_name": rule, "k": NAN, "beta": beta, "time": 1}
        | {"false_positives": spent, "false_negative_risk": risk}
        for name in "xy"
        for rule, points in curves.items()
        for beta, spent, risk in points
    )
    (found,) = labels.overall(Results(frame))
    numbers = found.boards[0].numbers.set_index("Method")
    assert list(numbers.index) == ["thrifty", "lavish", "lone"]
    assert numbers["Error"].notna().tolist() == [True, False, False]
    assert found.answer.headline.startswith("For 1 false positive a row, thrifty ranks first")
    assert found.answer.details[0] == "It kept to the budget with β=1 on every set."
    spent = found.boards[-1].cells.set_index("Method")["y"].to_dict()
    assert spent == {"thrifty": "0.90 held", "lavish": "1.15 OVER"}
