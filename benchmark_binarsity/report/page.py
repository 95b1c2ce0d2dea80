"""report.html: one page that works offline."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from benchopt.results import read_results
from benchopt.results.parquet import get_metadata
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from .answers import ANSWERS
from .figures import shape_figure, view_figure
from .results import Results
from .tables import LEADERBOARDS, caveats, race_table
from .views import VIEWS

# The key under which the `binarsity` command keeps its journal in a result file's metadata.
JOURNAL = "binarsity_run"
TASK_TITLES = {
    "prediction": "Prediction",
    "optimization": "Optimisation",
    "multilabel": "Multi-label",
}
# A sweep has many settings of one data set: its curves say more than a table for each.
MAX_OPEN_CASES = 12
_DASHBOARD_ONLY = ("distance", "jumps")


def load_results(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    return read_results(path), get_metadata(path).get(JOURNAL, {})


def write_report(frame: pd.DataFrame, journal: dict[str, Any], path: Path) -> None:
    results = Results(frame)
    sections = [_section(results, task) for task in TASK_TITLES if len(results.task(task))]
    events = [
        event | {"dataset": results.titles.get(event["dataset"], event["dataset"])}
        for event in journal.get("events", [])
    ]
    loader = PackageLoader("benchmark_binarsity.report", "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("report.html").render(
        title=journal.get("title", "Binarsity benchmark"),
        notes=journal.get("notes", []),
        sections=sections,
        colours=results.colours,
        events=[*events, *caveats(results)],
        has_journal=bool(journal),
        facts=_facts(results, journal),
        plotly=get_plotlyjs(),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")


def _section(results: Results, task: str) -> dict[str, Any]:
    cases = dict(results.cases(task))
    views = [
        v
        for name, make in VIEWS[task].items()
        if name not in _DASHBOARD_ONLY
        for v in make(results)
    ]
    blocks = []
    if task == "optimization" and len(cases) > 1:
        blocks.append(_block("All sets", race_table(results), []))
    for case in dict.fromkeys(view.case for view in views if view.case not in cases):
        blocks.append(_block(case, None, [view for view in views if view.case == case]))
    for case, rows in cases.items():
        table = LEADERBOARDS[task](case, rows)
        block = _block(case, table, [view for view in views if view.case == case])
        block["is_open"] = len(cases) <= MAX_OPEN_CASES
        block["answer"] = ANSWERS[task](rows, table.cells) if task in ANSWERS else ""
        block["shapes"] = _shapes(rows) if task == "prediction" else None
        blocks.append(block)
    return {"id": task, "title": TASK_TITLES[task], "blocks": blocks}


def _block(title: str, table: Any, views: list[Any]) -> dict[str, Any]:
    figures = [json.loads(view_figure(view).to_json()) for view in views]
    return {"title": title, "table": table, "figures": figures} | {
        "answer": "", "shapes": None, "is_open": True,
    }  # fmt: skip


def _shapes(rows: pd.DataFrame) -> dict[str, Any] | None:
    """The additive model's step functions, and the pairs of a variant that has some."""
    drawn = rows[
        (rows["shapes"].fillna("") != "") & rows["solver_name"].str.startswith("binarsity")
    ]
    if drawn.empty:
        return None
    first, *others = (json.loads(text) for text in drawn.sort_values("solver_name")["shapes"])
    pairs = [shape for shapes in others for shape in shapes if shape["type"] == "grid"][:3]
    unit = {"regression": "the prediction", "count": "the log rate"}
    if rows["kind"].iloc[0] == "binary" and first:
        unit["binary"] = f"the log-odds of class {first[0]['class']}"
    return {
        "unit": unit.get(rows["kind"].iloc[0], "each class's log-odds against the rest"),
        "has_pairs": bool(pairs),
        "figures": [json.loads(shape_figure(shape).to_json()) for shape in first + pairs],
    }


def _facts(results: Results, journal: dict[str, Any]) -> dict[str, str]:
    def distinct(column: str) -> str:
        return (
            "; ".join(map(str, results.rows[column].dropna().unique()))
            if column in results.rows
            else "–"
        )

    return {
        "Command": journal.get("command", "not recorded by benchopt run"),
        "Date": distinct("run_date")[:16].replace("T", " "),
        "Processor": f"{distinct('system-processor')} ({distinct('system-cpus')} cores)",
        "Memory": f"{distinct('system-ram (GB)')} GB",
        "System": f"{distinct('platform')} {distinct('platform-architecture')}",
        "Threads a method": distinct("p_obj_threads"),
        "Time budget a fit": f"{distinct('p_obj_budget')} s",
        "Versions": distinct("versions"),
    }
