"""report.html: one page that works offline."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.shell import command_line
from ..plugins.benchopt_internals import read_metadata, read_results
from .board import Board
from .figures import shape_figure, view_figure
from .limits import limits_summary
from .next_step import next_steps
from .peers import Peers
from .prediction import rank
from .replays import ReplayCheck
from .results import Results, data_title, hints_of
from .tasks import MAX_SHOWN_CASES, TASKS, TaskRecord
from .templating import render
from .verdict import Answer
from .views import View, calibration
from .wording import number

# The journal is what the `binarsity` command knows beyond the result rows: its config, and the runs
# that gave no result. It is kept under this key in a result file's metadata.
JOURNAL = "binarsity_run"
_DASHBOARD_ONLY = ("distance", "jumps")


def load_results(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    return read_results(path), read_metadata(path).get(JOURNAL, {})


def render_report(frame: pd.DataFrame, journal: dict[str, Any], source: Path | None = None) -> str:
    """`source` is the result file, for the command that replays it.

    `binarsity report` adds the `Peers` that it was asked for to the journal, as "peers".
    """
    results, recorded = Results(frame), journal.get("events", [])
    peers = journal.get("peers", Peers())
    sections = [
        _section(results, task, recorded, peers) for task in TASKS if len(results.task(task.name))
    ]
    events = [
        {"details": "", "splits": []}
        | event
        | {"dataset": results.titles.get(event["dataset"], event["dataset"])}
        for event in [*recorded, *_limit_events(results)]
    ]
    hints = hints_of(results.rows)
    return render(
        "report.html",
        title=journal.get("title", "Binarsity benchmark"),
        notes=[note for note in journal.get("notes", []) if note not in hints],
        sections=sections,
        colours=results.colours,
        events=events,
        has_journal=bool(journal),
        facts=_facts(results, journal, source),
        fits=_fits(results),
        next_steps=next_steps(results.task("prediction"), journal.get("fit_command")),
        check=ReplayCheck(**journal["check"]) if "check" in journal else None,
    )


def _section(
    results: Results, task: TaskRecord, events: list[dict[str, Any]], peers: Peers
) -> dict[str, Any]:
    cases = dict(results.cases(task.name))
    makers = [make for name, make in task.views.items() if name not in _DASHBOARD_ONLY]
    views = [view for make in makers for view in make(results)]
    blocks, is_open = [], len(cases) <= MAX_SHOWN_CASES
    overalls = task.overall(results)
    for each in overalls:
        compared = [board for found in peers.compare(each) for board in found.all_boards]
        block = _block(each.title, each.all_boards + compared, each.views, each.answer)
        is_shown = len(overalls) <= MAX_SHOWN_CASES
        blocks.append(block | {"is_open": is_shown, "is_headline": is_shown})
    for case in dict.fromkeys(view.case for view in views if view.case not in cases):
        blocks.append(_block(case, [], [view for view in views if view.case == case]))
    for case, rows in cases.items():
        answer, own = task.answer(rows), [view for view in views if view.case == case]
        has_signal = task.name == "prediction" and answer.leader is not None
        if has_signal and (view := calibration(results, case, rows, answer.leader)):
            own.append(view)
        block = _block(case, task.boards(case, rows), own, answer)
        block |= {"is_open": is_open, "is_headline": is_open and not overalls}
        block |= {"hints": hints_of(rows), "missing_methods": results.missing_methods(rows, events)}
        blocks.append(block | (_fitted_effects(rows) if has_signal else {}))
    return {"id": task.name, "title": task.title, "blocks": blocks, "n_cases": len(cases)}


def _block(
    title: str, boards: list[Board], views: list[View], answer: Answer | None = None
) -> dict[str, Any]:
    figures = [json.loads(view_figure(view).to_json()) for view in views]
    block: dict[str, Any] = {"title": title, "boards": boards, "figures": figures, "answer": answer}
    block |= {"is_open": True, "is_headline": answer is not None}
    return block | {"shapes": None, "small": None, "hints": [], "missing_methods": []}


def _fitted_effects(rows: pd.DataFrame) -> dict[str, Any]:
    """The effects of the variant of binarsity that scored best, and the best small one whole."""
    stored = rows[rows["shapes"].fillna("") != ""].groupby("solver_name")["shapes"].first()
    found: dict[str, Any] = {}
    for name in rank(rows).order:
        if not (name.startswith("binarsity") and (shapes := json.loads(stored.get(name, "[]")))):
            continue
        unit = {"regression": "the prediction", "count": "the log rate"}
        unit |= dict.fromkeys(["gamma", "tweedie"], "the log of the mean cost")
        unit["survival"] = "the log relative hazard"
        unit["binary"] = f"the log-odds of class {shapes[0].get('class')}"
        about = {"method": name}
        by_class = "score in the softmax" if "smooth=True" in name else "log-odds against the rest"
        about["unit"] = unit.get(rows["kind"].iloc[0], f"each class's {by_class}")
        if shapes[-1]["type"] == "table":
            lines = [
                (term, region, number(effect), f"{share:.1%}")
                for term, region, effect, share in shapes.pop()["lines"]
            ]
            found.setdefault("small", about | {"lines": lines})
        if shapes and "shapes" not in found:
            figures = [json.loads(shape_figure(shape).to_json()) for shape in shapes]
            groups = [(shape["name"], shape["groups"]) for shape in shapes if shape.get("groups")]
            found["shapes"] = about | {"figures": figures, "groups": groups}
    return found


def _limit_events(results: Results) -> list[dict[str, Any]]:
    keys = ["dataset_name", "objective_name", "solver_name"]
    found = []
    for (_, objective, solver), rows in results.rows.groupby(keys, sort=False):
        about = {"dataset": data_title(rows.iloc[0]), "objective": objective, "solver": solver}
        if reason := limits_summary(rows):
            found.append(about | {"status": "limited", "reason": reason})
    return found


def _fits(results: Results) -> pd.DataFrame:
    """What each final fit of the prediction task was."""
    names = {"solver_name": "Method", "seed": "Seed", "rows_used": "Rows", "settings": "Settings"}
    if "final_fit" in results.rows:
        names["final_fit"] = "Final fit"
    parts = [
        rows.assign(seed=rows["idx_rep"], rows_used=rows["rows_used"].map("{:,.0f}".format))
        .sort_values(["solver_name", "idx_rep"])[list(names)]
        .rename(columns=names)
        .fillna("")
        .assign(Data=case)
        for case, rows in results.cases("prediction")
        if "rows_used" in rows
    ]
    if not parts:
        return pd.DataFrame()
    return pd.concat(parts) if len(parts) > 1 else parts[0].drop(columns="Data")


def _facts(results: Results, journal: dict[str, Any], source: Path | None) -> dict[str, str]:
    rows = results.rows

    def distinct(column: str) -> str:
        return "; ".join(map(str, rows[column].dropna().unique())) if column in rows else "–"

    first_run = journal.get("command", "not recorded by benchopt run")
    facts = {"Command": first_run}
    if source and "recipe" in rows and rows["recipe"].fillna("").all():
        facts = {
            "Command": command_line(["binarsity", "replay", str(source)]),
            "First run": first_run,
        }
    if "replay_of" in journal:
        facts["Replay of"] = f"{journal['replay_of']}, whose tuning times and limits are shown"
    if "config" in journal:
        facts["Config"] = journal["config"]
    if "data_checksum" in rows:
        first = rows.dropna(subset="data_checksum").groupby("dataset_name").head(1)
        sums = (f"{data_title(row)}: {row['data_checksum'][:16]}" for _, row in first.iterrows())
        facts["Data checksums"] = "\n".join(sums)
    budgets = rows.get("p_obj_budget", pd.Series()).drop_duplicates()
    budgets = pd.to_numeric(budgets, errors="coerce").fillna(float("inf"))
    return facts | {
        "Seeds": "Split 1 has seed 0, split 2 seed 1, and so on: for its rows, folds and fits.",
        "Measured": _dates(rows),
        "Processor": f"{distinct('system-processor')} ({distinct('system-cpus')} cores)",
        "Memory": f"{distinct('system-ram (GB)')} GB",
        "System": f"{distinct('platform')} {distinct('platform-architecture')}",
        "Threads a method": distinct("p_obj_threads"),
        "Time budget a fit": "; ".join(f"{b:g} s" if b < float("inf") else "none" for b in budgets),
        "Versions": distinct("versions"),
    }


def _dates(rows: pd.DataFrame) -> str:
    """When the runs were made, which for cached ones is before their file was."""
    if "measured_at" in rows and rows["measured_at"].notna().all():
        stamps, suffix = rows["measured_at"], " UTC"
    elif "run_date" in rows:
        stamps, suffix = rows["run_date"].astype(str), " or earlier"
    else:
        return "–"
    span = dict.fromkeys(stamp[:16].replace("T", " ") for stamp in (stamps.min(), stamps.max()))
    return " to ".join(span) + suffix
