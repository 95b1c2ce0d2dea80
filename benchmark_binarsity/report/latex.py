"""Leaderboards as LaTeX tables, in which every name stays text."""

import re
import unicodedata
from collections.abc import Sequence

from .board import Board

PREAMBLE = "% Needs \\usepackage{booktabs,graphicx}.\n"
_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "λ": "lambda"}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the end of a row, a bare [ or * would be read as its argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {letter: f"$\\{name}$" for letter, name in _GREEK.items()}
    | {
        "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
        "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}", "–": "--", "−": "$-$", "±": r"$\pm$", "×": r"$\times$",
    }
)  # fmt: skip
# A table that is wider than the text is scaled down to it.
_FITTED = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def escaped(text: str) -> str:
    text = "".join(" " if unicodedata.category(each) == "Cc" else each for each in text)
    # Two hyphens, commas or apostrophes would be joined into another sign.
    return "{}".join(part.translate(_ESCAPES) for part in re.split(r"(?<=[-,'])(?=[-,'])", text))


def needs_unicode_engine(source: str) -> bool:
    """Whether it has characters beyond the Latin alphabets, which pdfLaTeX would refuse."""
    return any(character > "\u017f" for character in source)


def latex_table(board: Board, notes: Sequence[str] = ()) -> str:
    """The board's main columns. Its limits are numbered footnotes."""
    cells = board.cells[board.main_columns or list(board.cells)]
    footnotes = list(dict.fromkeys(filter(None, board.limits)))
    marks = {limit: rf"\textsuperscript{{{k}}}" for k, limit in enumerate(footnotes, 1)}

    def row(values: Sequence[str], mark: str = "") -> str:
        first, *others = map(escaped, values)
        return " & ".join([first + mark, *others]) + r" \\"

    below = [f"{mark}{escaped(limit)}." for limit, mark in marks.items()]
    below += map(escaped, notes)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(f'{board.title}. {board.caption}')}}}",
        r"\smallskip",
        _FITTED,
        rf"\begin{{tabular}}{{l{'r' * (cells.shape[1] - 1)}}}",
        r"\toprule",
        row(list(cells)),
        r"\midrule",
        *(
            row(values, marks.get(limit, ""))
            for values, limit in zip(cells.values, board.limits, strict=True)
        ),
        r"\bottomrule",
        r"\end{tabular}}",
        *([r"\par\smallskip\footnotesize\raggedright", *below] if below else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
