"""Each task's leaderboard."""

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


def _number(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:#.4g}" if abs(value) < 1000 else f"{value:,.0f}"


def _brief(value: float, sign: str = "") -> str:
    return f"{value:{sign}.2g}" if abs(value) < 99 else f"{value:{sign},.0f}"


def _spread(values: pd.Series) -> str:
    mean = _number(values.mean())
    return f"{mean} ± {_brief(values.std())}" if values.count() > 1 else mean


def paired_margin(differences: pd.Series, test_to_train: float) -> float:
    """Half the 95% interval of a mean difference over splits.

    Splits share rows, so the plain variance is too small: this is Nadeau and Bengio's correction.
    """
    n_splits = differences.count()
    if n_splits < 2:
        return np.nan
    variance = differences.var() * (1 / n_splits + test_to_train)
    return float(stats.t.ppf(0.975, n_splits - 1) * np.sqrt(variance))


def prediction_table(title: str, rows: pd.DataFrame) -> Table:
    score = score_of(rows)
    by_split = rows.pivot_table(
        index="idx_rep", columns="solver_name", values=score.column, dropna=False
    )
    order = by_split.mean().sort_values(ascending=not score.higher_is_better).index
    others = {"log_loss": "Log loss", "accuracy": "Accuracy"} if score.column == "auc" else {}
    others |= {"rmse": "RMSE"} if score.column == "deviance" else {}
    lines = []
    for method in order:
        own = rows[rows["solver_name"] == method]
        differences = by_split[method] - by_split[order[0]]
        margin = paired_margin(differences, (own["test_rows"] / own["rows"]).mean())
        distance = _brief(differences.mean(), "+") + (
            "" if np.isnan(margin) else f" ± {_brief(margin)}"
        )
        verdict = "worse" if abs(differences.mean()) > margin else TIED
        verdict = "one split cannot say" if np.isnan(margin) else verdict
        verdict += " (subsampled)" if own["note"].str.contains("subsampled").any() else ""
        line = {"Method": method, score.name: _spread(own[score.column])}
        line["From the best"], line["Verdict"] = (
            ("", "best") if method == order[0] else (distance, verdict)
        )
        line |= {name: _number(own[column].mean()) for column, name in others.items()}
        times = {"Tuning": "tuning_time", "Final fit": "fit_time", "Prediction": "predict_time"}
        line |= {name: seconds(own[column].mean()) for name, column in times.items()}
        lines.append(line | {"Size": f"{own['model_bytes'].mean() / 1000:,.0f} kB"})
    caption = _over_splits(len(by_split)) + (
        " The distance from the best is paired by split, with a 95% interval corrected for the "
        "splits' overlap."
        if len(by_split) > 1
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


def multilabel_table(title: str, rows: pd.DataFrame) -> Table:
    lines = []
    settings = rows.apply(rule_setting, axis=1)
    for (method, setting), own in rows.groupby(["solver_name", settings], sort=False):
        line = {"Method": method, "Setting": setting}
        line["Missed labels (risk)"] = _spread(own["false_negative_risk"])
        line["False positives"] = _spread(own["false_positives"])
        means = {"Rows over β": "share_over_budget", "Set size": "set_size"}
        means |= {"Precision": "precision", "Recall": "recall"}
        line |= {name: _number(own[column].astype(float).mean()) for name, column in means.items()}
        line |= {
            "Fit": seconds(own["fit_time"].mean()),
            "Prediction": seconds(own["predict_time"].mean()),
        }
        lines.append(line)
    caption = _over_splits(rows["idx_rep"].nunique())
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
        notes = {
            part for note in rows.get("note", pd.Series()).dropna() for part in note.split("; ")
        }
        if (
            last["p_obj_task"].iloc[0] == "optimization"
            and not last["converged"].astype(bool).all()
        ):
            notes.add(
                f"stopped before converging, at a duality gap of {last['duality_gap'].max():.1e}"
            )
        about = {"dataset": data_title(last.iloc[0]), "objective": objective, "solver": solver}
        for note in sorted(notes - {""}):
            status = "subsampled" if note.startswith("subsampled") else "limited"
            found.append(about | {"status": status, "reason": note})
    return found
