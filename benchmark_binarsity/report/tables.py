"""Each task's leaderboard."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from .results import Results, data_title, rule_setting, score_of

RACE_PRECISION = 1e-6
TIED = "cannot be told apart from the best"


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    cells: pd.DataFrame  # text; the first column names the method


def seconds(value: float) -> str:
    if not np.isfinite(value):
        return "–"
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.{1 if value < 100 else 0}f} s"


def number(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:#.4g}" if abs(value) < 1000 else f"{value:,.0f}"


def _brief(value: float, sign: str = "") -> str:
    return f"{value:{sign}.2g}" if abs(value) < 99 else f"{value:{sign},.0f}"


def _spread(values: pd.Series) -> str:
    mean = number(values.mean())
    return f"{mean} ± {_brief(values.std())}" if values.count() > 1 else mean


def paired_margin(differences: pd.Series, rows: pd.DataFrame) -> float:
    """Half the 95% interval of a mean difference over the splits of one method's `rows`.

    Splits share rows, so the plain variance is too small: this is Nadeau and Bengio's correction.
    """
    n_splits = differences.count()
    if n_splits < 2:
        return np.nan
    test_to_train = (rows["test_rows"] / rows["rows"]).mean()
    variance = differences.var() * (1 / n_splits + test_to_train)
    return float(stats.t.ppf(0.975, n_splits - 1) * np.sqrt(variance))


def standings(
    rows: pd.DataFrame, column: str, higher_is_better: bool
) -> dict[str, tuple[str, str]]:
    """From the best method on, each one's paired distance from it, and a verdict."""
    by_split = rows.pivot_table(index="idx_rep", columns="solver_name", values=column, dropna=False)
    means, counts = by_split.mean() * (-1 if higher_is_better else 1), by_split.count()
    # A mean over fewer splits is no rival to one over all.
    order = sorted(by_split, key=lambda method: (-counts[method], means[method]))
    found = {order[0]: ("", "best")}
    for method in order[1:]:
        own = rows[rows["solver_name"] == method]
        differences = by_split[method] - by_split[order[0]]
        margin = paired_margin(differences, own)
        distance = _brief(differences.mean(), "+")
        if counts[method] < counts[order[0]]:
            found[method] = "", f"not ranked: finished {counts[method]} of {len(by_split)} splits"
        elif np.isnan(margin):
            found[method] = distance, "one split cannot say"
        else:
            verdict = "worse" if abs(differences.mean()) > margin else TIED
            found[method] = f"{distance} ± {_brief(margin)}", verdict
    return found


def prediction_table(title: str, rows: pd.DataFrame) -> Table:
    score, n_splits = score_of(rows), rows["idx_rep"].nunique()
    others = {"log_loss": "Log loss", "accuracy": "Accuracy"} if score.column == "auc" else {}
    others |= {"rmse": "RMSE"} if score.column == "deviance" else {}
    lines = []
    for method, (distance, verdict) in standings(
        rows, score.column, score.higher_is_better
    ).items():
        own = rows[rows["solver_name"] == method]
        verdict += " (subsampled)" if own["note"].str.contains("subsampled").any() else ""
        line = {"Method": method, score.name: _spread(own[score.column])}
        line |= {"From the best": distance, "Verdict": verdict}
        line |= {name: number(own[column].mean()) for column, name in others.items()}
        times = {"Tuning": "tuning_time", "Final fit": "fit_time", "Prediction": "predict_time"}
        line |= {name: seconds(own[column].mean()) for name, column in times.items()}
        lines.append(line | {"Size": f"{own['model_bytes'].mean() / 1000:,.0f} kB"})
    caption = _over_splits(n_splits) + (
        " The distance from the best is paired by split, with a 95% interval corrected for the "
        "splits' overlap."
        if n_splits > 1
        else " Repeat the run (-r 5) for intervals."
    )
    return Table(title, caption, pd.DataFrame(lines))


def race_times(rows: pd.DataFrame) -> pd.Series:
    """Each solver's median time to the race's precision; infinite where it never got there."""
    runs = rows.groupby(["solver_name", "idx_rep"])[["stop_val", "time", "suboptimality"]]
    return runs.apply(_time_to_precision).groupby(level=0).median()


def _time_to_precision(run: pd.DataFrame) -> float:
    """Late iterations are not all recorded, so the first to get there is interpolated."""
    steps, times, errors = run.to_numpy(float).T
    reached = np.flatnonzero(errors <= RACE_PRECISION)
    if not len(reached) or reached[0] == 0:
        return times[0] if len(reached) else np.inf
    span = [reached[0], reached[0] - 1]
    step = np.interp(np.log(RACE_PRECISION), np.log(errors[span] + 1e-300), steps[span])
    return float(np.interp(np.ceil(step), steps, times))


def _against_tick(times: pd.Series) -> pd.Series:
    ratios = times.get("tick", np.nan) / times
    return ratios.map(lambda ratio: f"{ratio:,.1f}×" if 0 < ratio < np.inf else "–")


def _race_cells(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells if (cells["Against tick"] != "–").any() else cells.drop(columns="Against tick")
    return cells.rename_axis("Method").reset_index()


def _over_splits(n_splits: int) -> str:
    return f"Mean ± standard deviation over {n_splits} splits." if n_splits > 1 else "One split."


def optimization_table(title: str, rows: pd.DataFrame) -> Table:
    times = race_times(rows).sort_values()
    last = rows.groupby(["solver_name", "idx_rep"]).tail(1).groupby("solver_name")
    cells = pd.DataFrame({
        "Time to 1e-6": times.map(lambda time: seconds(time) if time < np.inf else "not reached"),
        "Against tick": _against_tick(times),
        "Final gap": last["duality_gap"].max().map("{:.1e}".format),
        "Iterations": last["stop_val"].median().map("{:.0f}".format),
        "Jumps": last["jumps"].median().map("{:.0f}".format),
    }).loc[times.index]  # fmt: skip
    caption = (
        "Median time to a relative suboptimality of 1e-6. The optimum is certified to a duality "
        f"gap of {rows['optimum_gap'].max():.0e}."
    )
    return Table(title, caption, _race_cells(cells))


def race_table(results: Results) -> Table:
    cases = {title: race_times(rows) for title, rows in results.cases("optimization")}
    times = pd.DataFrame(cases)
    overall = times.map(np.log).mean(axis=1, skipna=False).map(np.exp).sort_values()
    cells = times.map(seconds).assign(**{"Geometric mean": overall.map(seconds)})
    cells["Against tick"] = _against_tick(overall)
    caption = "Time to a relative suboptimality of 1e-6. A dash: skipped, or not reached."
    return Table("All sets", caption, _race_cells(cells.loc[overall.index]))


def _label_standings(rows: pd.DataFrame) -> dict[str, str]:
    """Verdicts at one setting. Overspending buys a lower risk, so it does not rank."""
    over = set()
    for method, own in rows.groupby("solver_name"):
        excess = own["false_positives"] - own["beta"].astype(float)
        margin = paired_margin(excess, own)
        if excess.mean() > np.nan_to_num(margin):
            over.add(method)
    kept = rows[~rows["solver_name"].isin(over)]
    ranked = standings(kept, "false_negative_risk", False) if len(kept) else {}
    verdicts = {method: verdict for method, (_, verdict) in ranked.items()}
    return verdicts | dict.fromkeys(sorted(over), "over the budget")


def multilabel_table(title: str, rows: pd.DataFrame) -> Table:
    lines = []
    rows = rows.sort_values(["k", "beta"])
    by_setting = rows.groupby(rows.apply(rule_setting, axis=1), sort=False)
    entries = [
        (setting, method, verdict, rivals[rivals["solver_name"] == method])
        for setting, rivals in by_setting
        for method, verdict in _label_standings(rivals).items()
    ]
    for setting, method, verdict, own in entries:
        line = {"Method": method, "Setting": setting}
        line["Missed labels (risk)"] = _spread(own["false_negative_risk"])
        line["False positives"] = _spread(own["false_positives"])
        line["Verdict"] = verdict if setting else ""  # with no K or β, nothing is held equal
        means = {"Rows over β": "share_over_budget", "Set size": "set_size"}
        means |= {"Precision": "precision", "Recall": "recall"}
        line |= {name: number(own[column].astype(float).mean()) for name, column in means.items()}
        line |= {
            "Fit": seconds(own["fit_time"].mean()),
            "Prediction": seconds(own["predict_time"].mean()),
        }
        lines.append(line)
    caption = _over_splits(rows["idx_rep"].nunique()) + (
        " Verdicts compare risks at one setting, paired by split. Where a built-in rule names no "
        "estimator, it uses logistic regression."
    )
    return Table(title, caption, pd.DataFrame(lines))


LEADERBOARDS = {
    "prediction": prediction_table,
    "optimization": optimization_table,
    "multilabel": multilabel_table,
}


def caveats(results: Results) -> list[dict[str, str]]:
    """What the rows themselves say went short: subsampling, budgets, non-convergence."""
    found = []
    keys = ["dataset_name", "objective_name", "solver_name"]
    for (_, objective, solver), rows in (
        results.rows.groupby(keys, sort=False) if results.colours else ()
    ):
        last = rows.groupby("idx_rep").tail(1)
        notes: dict[str, set[int]] = defaultdict(set)
        for split, note in rows.set_index("idx_rep").get("note", pd.Series()).dropna().items():
            for part in filter(None, note.split("; ")):
                notes[part].add(split + 1)
        if (
            last["p_obj_task"].iloc[0] == "optimization"
            and not last["converged"].astype(bool).all()
        ):
            gap = last["duality_gap"].max()
            notes[f"stopped before converging, at a duality gap of {gap:.1e}"] = set()
        about = {"dataset": data_title(last.iloc[0]), "objective": objective, "solver": solver}
        for note, splits in sorted(notes.items()):
            if 0 < len(splits) < len(last):
                note += f" (split {', '.join(map(str, sorted(splits)))})"
            status = "subsampled" if note.startswith("subsampled") else "limited"
            found.append(about | {"status": status, "reason": note})
    return found
