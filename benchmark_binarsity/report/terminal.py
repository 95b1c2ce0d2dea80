"""The results as text for a terminal."""

import textwrap
from typing import Any

from .board import Board
from .results import Results, hints_of
from .tasks import MAX_SHOWN_CASES, TASKS
from .verdict import Answer
from .wording import unranked_note

WIDTH = 100


def summary(results: Results, events: list[dict[str, Any]]) -> str:
    parts = []
    for task in TASKS:
        cases = dict(results.cases(task.name))
        overalls = task.overall(results)
        if len(cases) > MAX_SHOWN_CASES:
            parts.append(f"\n{task.name}: {len(cases)} cases, which the report shows.")
        elif not (overalls and task.shows_only_overall):
            for case, rows in cases.items():
                notes = [f"Check: {hint}." for hint in hints_of(rows)]
                notes += results.missing_methods(rows, events)
                board = task.boards(case, rows)[0]
                parts += [_table(task.name, board), _advice(task.answer(rows), notes)]
        # The overall result comes last, so that it stays on the screen.
        for overall in overalls if len(overalls) <= MAX_SHOWN_CASES else ():
            main, *others = overall.boards
            parts += [captioned(task.name, board) for board in others]
            parts += [
                _table(task.name, main),
                _advice(overall.answer, unranked_note(results.unranked(task.name, events))),
            ]
    return "\n".join(parts)


def captioned(task: str, board: Board) -> str:
    return "\n".join([_table(task, board), *_wrapped(board.caption)])


def _advice(answer: Answer, notes: list[str]) -> str:
    texts = [answer.headline, " ".join(answer.details), *notes]
    return "\n".join(["", *(line for text in texts for line in _wrapped(text))])


def _table(task: str, board: Board) -> str:
    cells = board.cells[board.main_columns or list(board.cells)]
    widths = [max(len(name), *cells[name].map(len)) for name in cells]

    def aligned(values: Any) -> str:
        return "  ".join(map(str.ljust, values, widths)).rstrip()

    lines = ["", f"{task}: {board.title}", aligned(cells.columns)]
    for values, limits in zip(cells.values, board.limits, strict=True):
        lines += [aligned(values), *_wrapped(limits and f"({limits})", "    ")]
    return "\n".join(lines)


def _wrapped(text: str, indent: str = "") -> list[str]:
    options: Any = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.wrap(text, WIDTH, initial_indent=indent, subsequent_indent=indent, **options)
