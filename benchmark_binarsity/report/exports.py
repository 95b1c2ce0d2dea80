"""A run's leaderboards as one table of numbers, as LaTeX, or as critical-difference diagrams."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ..core.wording import counted
from ..plugins.tasks.base import dashboard_safe
from .board import Board
from .critical_difference import Diagram, figure_bytes, rank_test
from .latex import PREAMBLE, latex_table
from .overall import ALL_SETS, SetTables
from .peers import Comparison, Peers
from .results import Results
from .tasks import TASKS
from .wording import unranked_note

# Results hold look-alikes of these characters, for the dashboard's sake. Few fonts have them.
_AS_WRITTEN = {ord(dashboard_safe(character)): character for character in '<>&"\\'}


@dataclass(frozen=True)
class Leaderboard:
    task: str
    board: Board
    unranked: dict[str, str]  # what became of the methods with no result
    tables: SetTables | None = None  # if it ranks errors over several sets
    comparisons: list[Comparison] = field(default_factory=list)


def leaderboards(results: Results, events: list[dict[str, Any]], peers: Peers) -> list[Leaderboard]:
    """The overall ones, and each data set's own where no overall one sums it up."""
    found = []
    for task in TASKS:
        overalls, unranked = task.overall(results), results.unranked(task.name, events)
        for each in overalls:
            compared = list(peers.compare(each))
            found.append(Leaderboard(task.name, each.boards[0], unranked, each.tables, compared))
        summed_up = {each.objective for each in overalls}
        for case, rows in () if overalls and task.shows_only_overall else results.cases(task.name):
            if rows["objective_name"].iloc[0] not in summed_up:
                found.append(Leaderboard(task.name, task.boards(case, rows)[0], unranked))
    return found


def as_numbers(boards: Sequence[Leaderboard], scope: str) -> pd.DataFrame:
    """A line for each method on each board. Comparisons add columns."""
    parts = []
    for each in boards:
        table = pd.concat([each.board.numbers, each.board.more_numbers], axis=1)
        for board in (board for compared in each.comparisons for board in compared.boards):
            name = board.title.removeprefix(f"{each.board.title}, ")
            table = table.join(board.numbers.set_index("Method").add_prefix(f"{name}: "), "Method")
        table["Limits"] = each.board.limits
        absent = [
            {"Method": method, "Limits": f"no result on any set: {status}"}
            for method, status in each.unranked.items()
        ]
        table = pd.concat([table, pd.DataFrame(absent)]) if absent else table
        table.insert(0, "Data", each.board.title + scope)
        table.insert(0, "Task", each.task)
        parts.append(table)
    whole = pd.concat(parts, ignore_index=True).rename(columns=_as_written)
    for column in ("Data", "Method", "Limits"):
        whole[column] = whole[column].map(_as_written, na_action="ignore")
    return whole[[*whole.columns.drop("Limits"), "Limits"]]


def as_latex(boards: Sequence[Leaderboard], scope: str) -> str:
    tables = []
    for each in boards:
        compared = [board for comparison in each.comparisons for board in comparison.boards]
        for board in [each.board, *compared]:
            notes = unranked_note(each.unranked) if board is each.board else []
            shown = replace(
                board,
                title=_as_written(board.title + scope),
                cells=board.cells.map(_as_written).rename(columns=_as_written),
                main_columns=board.main_columns and list(map(_as_written, board.main_columns)),
                limits=list(map(_as_written, board.limits)),
            )
            tables.append(latex_table(shown, list(map(_as_written, notes))))
    return PREAMBLE + "\n".join(tables)


def as_figure(boards: Sequence[Leaderboard], scope: str, file_format: str) -> bytes:
    ranked = [(each, each.tables.errors) for each in boards if each.tables is not None]
    if not ranked:
        raise ValueError(
            "A critical-difference figure needs two or more methods, other than the constant, on "
            "two or more data sets of the prediction or the multi-label task."
        )
    diagrams = []
    for each, errors in ranked:
        title = each.board.title + scope
        title = f"{each.task}: {title}" if len(ranked) > 1 else "" if title == ALL_SETS else title
        n_missed = errors.isna().groupby(level=0).any().sum()
        missed = ", ".join(f"{name} on {counted(n, 'set')}" for name, n in n_missed.items() if n)
        notes = [f"A run with no result ranks last: {missed}."] * bool(missed)
        notes += unranked_note(each.unranked)
        test = rank_test(errors.rename(columns=_as_written))
        diagrams.append(Diagram(test, _as_written(title), list(map(_as_written, notes))))
    return figure_bytes(diagrams, file_format)


def _as_written(text: str) -> str:
    return text.translate(_AS_WRITTEN)
