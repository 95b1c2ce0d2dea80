"""Finding the table among a sheet's cells: its header, and the titles and totals around it."""

import re

import pandas as pd

_TOTAL = r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt)\s*:?"
_DASHES = r"[-=_–—]*"
_NUMBER = r"[-+]?(?:\d[\d,.]*|\.\d+)(?:[eE][-+]?\d+)?"


def find_table(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Named columns of stripped text. Rows are indexed by line number, in and out."""
    cells = cells.apply(lambda column: column.str.strip())
    filled = cells != ""
    if not filled.any(axis=None):
        raise ValueError("the file is empty.")
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    n_filled = filled.sum(axis=1)[cells.index]
    # A header names every column, except perhaps an index; titles and notes are narrower.
    is_wide = n_filled >= min(max(n_filled.head(50).max() - 1, 2), n_filled.max())
    first = is_wide.idxmax()
    notes = [f"skipped what stands above line {first}"] if first != cells.index[0] else []
    header, body = cells.loc[first], cells.loc[first:].iloc[1:]
    if body.empty:
        raise ValueError("the file has no data rows.")
    names = [" ".join(name.split()) or f"column_{k}" for k, name in enumerate(header, 1)]
    if _is_data(header, body):
        if notes:
            raise ValueError(
                f"line {first} holds data, and no line above it has a name for each of its "
                f"{len(names)} columns."
            )
        names, body = [f"column_{k}" for k in range(1, len(names) + 1)], cells
        notes.append("no header: the columns are named column_1, column_2, ...")
    if repeated := list(pd.Index(names)[pd.Index(names).duplicated()]):
        raise ValueError(f"line {first} has several columns named {repeated[0]!r}.")
    aside = _not_data(header, body, n_filled[body.index])
    if aside.any():
        lines = ", ".join(map(str, body.index[aside][:5]))
        notes.append(
            f"skipped {aside.sum()} lines of units, totals, notes or repeated headers ({lines})"
        )
    body = body[~aside].set_axis(names, axis=1)
    unnamed = [name for name, cell in zip(names, header, strict=True) if not cell]
    return body.drop(columns=[name for name in unnamed if (body[name] == "").all()]), notes


def _numeric_columns(body: pd.DataFrame) -> pd.Series:
    return pd.Series({k: body[k].head(50).str.fullmatch(_NUMBER).mean() > 0.5 for k in body})


def _is_data(first_row: pd.Series, body: pd.DataFrame) -> bool:
    """Whether the first row has numbers wherever the rows below do."""
    above = first_row[_numeric_columns(body) & (first_row != "")]
    return bool(len(above) and above.str.fullmatch(_NUMBER).all())


def _not_data(header: pd.Series, body: pd.DataFrame, n_filled: pd.Series) -> pd.Series:
    leading = body.iloc[:, 0]
    is_lone = (n_filled == 1) & (leading != "") & (body.shape[1] > 1)
    is_lone &= ~leading.str.fullmatch(_NUMBER)
    is_total = leading.str.fullmatch(_TOTAL)
    is_total &= is_total.sum() == 1  # several are a level that happens to have this name
    is_footer = (is_lone | is_total)[::-1].cummin()[::-1]
    is_repeat = (leading == header.iloc[0]) & (not header.str.fullmatch(_NUMBER).any())
    is_repeat[is_repeat] = (body[is_repeat] == header).all(axis=1)
    # Units under the header: all in brackets, or words above columns of numbers only.
    second = body.iloc[0][body.iloc[0] != ""]
    is_unit = second.str.fullmatch(r"[\[(]\D.*[\])]") | (
        _numeric_columns(body.iloc[1:])[second.index]
        & second.str.fullmatch(r"(?i)\D+[23]?")
        & ~second.str.fullmatch(r"(?i)n/?an?|null|none|[-+]?inf|[-?.]")
    )
    is_repeat.iloc[0] |= is_unit.all() or (
        is_unit.sum() > 1 and not second.str.fullmatch(_NUMBER).any()
    )
    is_rule = leading.str.fullmatch(_DASHES)
    is_rule[is_rule] = (
        body[is_rule].map(lambda cell: re.fullmatch(_DASHES, cell)).notna().all(axis=1)
    )
    return is_footer | is_rule | (is_lone & leading.str.startswith("#")) | is_repeat
