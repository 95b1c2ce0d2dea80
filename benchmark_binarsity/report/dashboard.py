"""The views as plots of Benchopt's own dashboard."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from benchopt import BasePlot

from ..plugins.base import inert
from .results import Results
from .tables import LEADERBOARDS
from .views import VIEWS, Series, View

_NOTHING = "not in this run"


class _CasePlot(BasePlot):
    """One menu lists what this run has to show, so no view can name something absent."""

    @property
    def options(self) -> dict[str, Any]:
        return {"figure": self._list}

    @abstractmethod
    def _make(self, results: Results) -> dict[str, Any]: ...

    def _list(self, df: pd.DataFrame) -> list[str]:
        self._made = {inert(name): made for name, made in self._make(Results(df)).items()}
        return list(self._made) or [_NOTHING]


class ViewPlot(_CasePlot):
    type = "scatter"
    views: list[str]  # keys of VIEWS

    def _make(self, results: Results) -> dict[str, View]:
        makers = {name: make for task in VIEWS.values() for name, make in task.items()}
        return {
            f"{name}: {view.case}": view for name in self.views for view in makers[name](results)
        }

    def plot(self, df: pd.DataFrame, figure: str) -> list[dict[str, Any]]:
        series = self._made[figure].series if figure in self._made else []
        return [_trace(each, marker) for marker, each in enumerate(series)]

    def get_metadata(self, df: pd.DataFrame, figure: str) -> dict[str, str]:
        view = self._made.get(figure) or View(_NOTHING, self.name, "", "", "linear", [])
        labels = {"xlabel": view.x_label, "ylabel": view.y_label, "scale": view.scale}
        return {"title": inert(f"{view.title}\n{view.case}")} | labels


def _trace(series: Series, marker: int) -> dict[str, Any]:
    trace = {"x": series.x, "y": series.y, "label": inert(series.label), "color": series.colour}
    if series.spread:
        trace["y_low"] = np.subtract(series.y, series.spread).tolist()
        trace["y_high"] = np.add(series.y, series.spread).tolist()
    return trace | {"marker": marker}


class LeaderboardPlot(_CasePlot):
    type = "table"

    def _make(self, results: Results) -> dict[str, pd.DataFrame]:
        return {
            f"{task}: {case}": make(case, rows).cells
            for task, make in LEADERBOARDS.items()
            for case, rows in results.cases(task)
        }

    def plot(self, df: pd.DataFrame, figure: str) -> list[list[Any]]:
        lines = (
            self._made[figure].map(lambda cell: inert(cell).replace(" ", "\u00a0")).values.tolist()
        )
        return [[number, *line] for number, line in enumerate(lines, 1)]

    def get_metadata(self, df: pd.DataFrame, figure: str) -> dict[str, Any]:
        return {"title": figure, "columns": ["#", *self._made[figure].columns]}
