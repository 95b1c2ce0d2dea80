"""A leaderboard, as the terminal, the report, the dashboard and exported files all show it."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Board:
    title: str
    caption: str
    cells: pd.DataFrame  # text; the first column names the method
    limits: list[str]  # one for each line
    # The main columns as numbers, for the dashboard, which sorts text by its letters.
    numbers: pd.DataFrame
    # Those of `cells` that fit a terminal, if not all do.
    main_columns: list[str] | None = None
    # Columns of numbers for which a CSV file has room, and the dashboard has not.
    more_numbers: pd.DataFrame | None = None


def labelled(table: pd.DataFrame, name: str = "Method") -> pd.DataFrame:
    """The table with its index as its first column."""
    return table.rename_axis(index=name, columns=None).reset_index()
