"""A Benchopt result file, arranged for summaries.

A case is one data set under one setting of the objective. Methods are compared within a case.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..plugins.tasks.base import dashboard_safe

PALETTE = [
    "#1f5fa8", "#e07b00", "#2a9d4b", "#c8322c", "#8356b5", "#8c564b", "#d3569f", "#17a2b8",
    "#8a8a10", "#555555", "#6fa8dc", "#f2b05e", "#7fc97f", "#f08080", "#b79ed8", "#00584f",
]  # fmt: skip
CONSTANT = "constant"


@dataclass(frozen=True)
class Score:
    column: str
    name: str
    short: str
    higher_is_better: bool
    # A smaller difference does not matter in practice. It is a convention, and was not tuned.
    margin: float = 0.01
    is_relative: bool = True

    @property
    def margin_text(self) -> str:
        if self.is_relative:
            return f"{self.margin:.0%} of the {self.short}"
        return f"{self.margin:g} {self.short}"


SCORES = {
    "binary": Score("auc", "AUC", "AUC", True, is_relative=False),
    "multiclass": Score("auc", "AUC (one against the rest)", "AUC", True, is_relative=False),
    "regression": Score("rmse", "RMSE", "RMSE", False),
    "count": Score("deviance", "Poisson deviance", "deviance", False),
    "gamma": Score("deviance", "Gamma deviance", "deviance", False),
    "tweedie": Score("deviance", "Tweedie deviance", "deviance", False),
    "survival": Score("harrell_c", "Harrell's C", "C", True, is_relative=False),
}
LOG_LOSS = Score("log_loss", "Log loss", "log loss", False)


class Results:
    def __init__(self, frame: pd.DataFrame) -> None:
        names = {
            name: name.removeprefix("objective_") for name in frame if name != "objective_name"
        }
        self.rows = frame.rename(columns=names)
        if frame.empty:
            self.rows = pd.DataFrame(
                columns=["p_obj_task", "dataset_name", "objective_name", "solver_name"]
            )
        elif "p_obj_task" not in frame or "kind" not in self.rows:
            raise ValueError("These are not results of the binarsity benchmark.")
        if "tuning_time" in self.rows:
            self.rows["cost"] = self.rows["tuning_time"] + self.rows["fit_time"]
        elif "time" in self.rows:
            self.rows["cost"] = self.rows["time"]
        self._as_run = frame.get("dataset_name", pd.Series()).reset_index(drop=True)
        self.rows = self.rows.reset_index(drop=True)
        if "p_dataset_path" in frame and frame["p_dataset_path"].nunique() == 1:
            # Folders only matter where they tell two files apart.
            path = frame["p_dataset_path"].dropna().iloc[0]
            whole, short = dashboard_safe(path), dashboard_safe(Path(path).name)
            self.rows["dataset_name"] = self.rows["dataset_name"].str.replace(whole, short)
        sets = self.rows.groupby(frame["dataset_name"].to_numpy()) if len(frame) else ()
        self.titles = {name: data_title(rows.iloc[0]) for name, rows in sets}
        # Each method keeps one colour throughout. The tasks share no method.
        self.colours = {
            name: nth_colour(position)
            for _, rows in self.rows.groupby("p_obj_task")
            for position, name in enumerate(sorted(rows["solver_name"].unique()))
        }

    def task(self, name: str) -> pd.DataFrame:
        return self.rows[self.rows["p_obj_task"] == name]

    def missing_methods(self, rows: pd.DataFrame, events: list[dict[str, Any]]) -> list[str]:
        """A sentence for each method that is missing from a case, on some splits or all."""
        case = self._as_run[rows.index[0]], rows["objective_name"].iloc[0]
        sentences = []
        for event in events:
            if (event["dataset"], event["objective"]) == case:
                splits = ", ".join(map(str, event.get("splits", ())))
                where = f" (split {splits})" if splits and event["status"] != "skipped" else ""
                status = "was skipped" if event["status"] == "skipped" else event["status"]
                reason = event["reason"].splitlines()[0].rstrip(".")
                sentences.append(f"{event['solver']} {status}{where}: {reason}.")
        return sentences

    def unranked(self, task: str, events: list[dict[str, Any]]) -> dict[str, str]:
        """What became of each of the task's methods that has no result on any set."""
        ranked = {"every method", *self.task(task)["solver_name"]}
        return {
            event["solver"]: event["status"]
            for event in events
            if f"task={task}" in event["objective"] and event["solver"] not in ranked
        }

    def cases(self, task: str, by_objective: bool = True) -> Iterator[tuple[str, pd.DataFrame]]:
        """The task's rows for each data set, and for each of the objective's settings."""
        rows = self.task(task)
        if len(rows):  # real data first
            rows = rows.sort_values(
                "data_note", key=lambda notes: notes == "simulated", kind="stable"
            )
        keys = ["dataset_name", "objective_name"] if by_objective else ["dataset_name"]
        for _, case in rows.groupby(keys, sort=False) if len(rows) else ():
            first = case.iloc[0]
            settings = first["objective_name"].removesuffix("]").partition(",")[2]
            if rows["objective_name"].nunique() == 1:
                settings = re.sub(r"budget=[^,]*", "", settings).replace(",,", ",").strip(",")
            title = data_title(first)
            yield f"{title}, {settings}" if by_objective and settings else title, case


def nth_colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def data_title(row: pd.Series) -> str:
    name, note = row["dataset_name"], row["data_note"]
    if named := re.fullmatch(
        r"(?:tabular|suite|survival|multilabel|file)\[(?:set|path)=(.*)\]", name
    ):
        name = re.sub(r",(?=\w+=)", ", ", re.sub(r"=\('([^']*)',\)", r"=\1", named[1]))
    if row["dataset_name"].startswith("suite["):  # its note already says if it was sampled
        name = re.sub(r", (max_rows|splits)=\w+", "", name)
    return f"{name} ({note})" if note and not name.startswith(note) else name


def score_of(rows: pd.DataFrame) -> Score:
    if rows.get("by_log_loss", pd.Series()).eq(True).any():
        return LOG_LOSS
    return SCORES[rows["kind"].iloc[0]]


def overlap_of(rows: pd.DataFrame) -> float:
    """Test rows over training rows, which says how much two splits have in common."""
    return float((rows["test_rows"] / rows["rows"]).mean())


def hints_of(rows: pd.DataFrame) -> list[str]:
    texts = rows.get("data_hints", pd.Series()).dropna().unique()
    return list(dict.fromkeys(hint for text in texts for hint in text.splitlines()))


def rule_setting(row: pd.Series) -> str:
    parts = [
        f"{sign}={row[key]:g}" for key, sign in [("k", "K"), ("beta", "β")] if pd.notna(row[key])
    ]
    return ", ".join(parts)
