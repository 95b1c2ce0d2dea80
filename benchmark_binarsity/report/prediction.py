"""The prediction task's leaderboard and answer."""

from dataclasses import replace

import pandas as pd

from .board import Board
from .limits import budget_caveat, limits_summary
from .overall import ErrorMeasure, Overall, overalls
from .results import CONSTANT, Results, overlap_of, score_of
from .verdict import CHANCE, Answer, Ranking, advise, is_beyond_chance
from .wording import REGIONS_NOTE, kilobytes, mean_and_spread, number, over_splits, seconds, whole

# What stands beside each main score.
OTHER_SCORES = {
    "auc": {"log_loss": "Log loss", "accuracy": "Accuracy"},
    "log_loss": {"auc": "AUC", "accuracy": "Accuracy"},
    "deviance": {"rmse": "RMSE"},
    "harrell_c": {"uno_c": "Uno's C", "integrated_brier": "Integrated Brier"},
}


def errors(rows: pd.DataFrame) -> pd.DataFrame:
    score = score_of(rows)
    by_split = rows.groupby(["idx_rep", "solver_name"])[score.column].mean().unstack()
    return 1 - by_split if score.higher_is_better else by_split


def overall(results: Results) -> list[Overall]:
    meaning = "the score that ranks each set: 1 − AUC, log loss, RMSE or deviance"
    kinds = set(results.task("prediction").get("kind", ()))
    if "survival" in kinds:
        meaning = f"{meaning}, or " * (len(kinds) > 1) + "1 − Harrell's C"
    return list(overalls(results, ErrorMeasure("prediction", errors, CONSTANT.__eq__, meaning)))


def rank(rows: pd.DataFrame) -> Ranking:
    score = score_of(rows)
    return Ranking(errors(rows), overlap_of(rows), score.margin, score.is_relative, [CONSTANT])


def has_learned(rows: pd.DataFrame) -> bool:
    """Whether any method beats a constant by more than the best of them would on noise."""
    methods = rows[rows["solver_name"] != CONSTANT].groupby("solver_name")
    if "gain" not in rows or rows["gain"].isna().any() or not len(methods):
        return True  # there is no evidence either way
    return any(
        is_beyond_chance(own["gain"], own["gain_error"].mean(), own, len(methods))
        for _, own in methods
    )


def answer(rows: pd.DataFrame) -> Answer:
    ranking, score = rank(rows), score_of(rows)
    means = rows.groupby("solver_name")[[score.column, "cost"]].mean()
    scores = {name: f"{score.short} {number(value)}" for name, value in means[score.column].items()}
    if not has_learned(rows):
        headline = "Nothing was learned: no method beats a constant by more than chance would."
        detail = (
            f"The highest scorer is {ranking.best}, with {scores[ranking.best]} on "
            f"{rows['test_rows'].mean():,.0f} test rows. More rows may show a weak effect."
        )
        return Answer(headline, [detail, *budget_caveat(rows)])
    advice = advise(ranking, scores, means["cost"], score.margin_text)
    scale = (
        [f"A constant has {scores[CONSTANT]}."]
        if CONSTANT in scores.keys() - {ranking.best}
        else []
    )
    return replace(advice, details=[*advice.details, *scale, *budget_caveat(rows)])


def boards(title: str, rows: pd.DataFrame) -> list[Board]:
    ranking, score = rank(rows), score_of(rows)
    has_signal = has_learned(rows)
    others = OTHER_SCORES.get(score.column, {})
    times = {"Tuning": "tuning_time", "Final fit": "fit_time", "Prediction": "predict_time"}
    lines, numbers, limits = [], [], []
    for method in ranking.order:
        own = rows[rows["solver_name"] == method]
        verdict = (
            ranking.verdict(method) if has_signal or method not in ranking.complete else CHANCE
        )
        verdict = "for scale" if method == CONSTANT else verdict
        size = own["model_bytes"].mean()
        line = {"Method": method, score.name: mean_and_spread(own[score.column])}
        line["From the best"] = ranking.distance(method, -1 if score.higher_is_better else 1)
        line |= {"Verdict": verdict}
        line |= {name: number(own[column].mean()) for column, name in others.items()}
        line |= {name: seconds(own[column].mean()) for name, column in times.items()}
        line["Size"] = kilobytes(size)
        if "regions" in rows:
            line["Regions"] = whole(own["regions"].mean())
        lines.append(line)
        limits.append(limits_summary(own))
        numbers.append(
            {"Method": method, score.short: own[score.column].mean(), "Verdict": verdict}
            | {"Seconds": own["cost"].mean(), "kB": size / 1000}
        )
    caption = over_splits(ranking.n_splits) + " Times are processor time."
    if ranking.n_splits > 1:
        caption += (
            " The distance from the best is paired by split, with a 95% interval corrected for "
            f"the splits' overlap. The margin is {score.margin_text}."
        )
    else:
        caption += " Repeat the run with five splits for intervals."
    caption += REGIONS_NOTE if "regions" in rows else ""
    main = ["Method", score.name, "From the best", "Verdict", "Tuning", "Final fit"]
    return [Board(title, caption, pd.DataFrame(lines), limits, pd.DataFrame(numbers), main)]
