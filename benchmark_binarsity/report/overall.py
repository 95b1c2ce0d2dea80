"""The answer, leaderboards and figures over all the data sets of a run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .board import Board, labelled
from .limits import held_back
from .results import Results, data_title
from .standings import (
    ELO_ANCHOR,
    ELO_LEVEL,
    Standings,
    geometric_mean,
    mean_ranks,
    pareto_front,
    relative_errors,
    sets_won,
    standings,
    typical_cost,
)
from .verdict import Answer
from .views import COST_LABEL, Series, View, front_guide, not_drawn
from .wording import REGIONS_NOTE, kilobytes, listed, ratio, seconds, whole

ALL_SETS = "All sets"
# Upper limits on the training rows. TabArena's small sets have up to 2,500 rows, two thirds of
# which are for training.
SIZES = {"Small": 1700, "Medium": 7000, "Large": np.inf}
KINDS = {
    "binary": "Binary",
    "multiclass": "Multiclass",
    "regression": "Numbers",
    "count": "Counts",
    "gamma": "Costs",
    "tweedie": "Costs with zeros",
    "survival": "Times to an event",
}
# With fewer sets, even winning on all of them does not pass the sign test.
MIN_SETS_FOR_ADVICE = 6
_NO_MEAN_ERROR = "a run gave no result, and no constant ran to stand in for it"


@dataclass(frozen=True)
class SetTables:
    errors: pd.DataFrame  # (set, split) × methods
    seconds: pd.DataFrame  # likewise
    relative: pd.DataFrame  # sets × methods
    costs: pd.DataFrame  # methods × "cost", "model_bytes" and "regions"
    sets: pd.DataFrame  # each set's "title", "kind" and "rows", with the rest of its first result
    limited: pd.Series  # on how many sets the time budget limited each method


@dataclass(frozen=True)
class Overall:
    title: str
    answer: Answer
    boards: list[Board]  # the main one first
    views: list[View] = field(default_factory=list)
    # Tables that are too long for a terminal.
    long_boards: list[Board] = field(default_factory=list)
    objective: str = ""  # the name of the setting whose rows it sums up
    tables: SetTables | None = None  # where the methods are ranked by an error

    @property
    def all_boards(self) -> list[Board]:
        return [*self.boards, *self.long_boards]


@dataclass(frozen=True)
class ErrorMeasure:
    """How a task's rows become errors."""

    task: str
    errors: Callable[[pd.DataFrame], pd.DataFrame]  # of one set: splits × methods
    is_constant: Callable[[str], bool]
    meaning: str  # of the error
    absence: str = "no result"  # what a missing error stands for


def overalls(results: Results, measure: ErrorMeasure) -> Iterator[Overall]:
    """One for each setting of the objective under which several methods ran on several sets."""
    rows = results.task(measure.task)
    for objective, own in rows.groupby("objective_name", sort=False):
        if (tables := _tables(own, measure)) is None:
            continue
        settings = objective.removesuffix("]").partition(",")[2]
        has_others = rows["objective_name"].nunique() > 1
        title = f"{ALL_SETS}, {settings}" if settings and has_others else ALL_SETS
        found = standings(tables.errors)
        boards = [_leaderboard(title, tables, found, measure), _wins_board(title, found)]
        if groups := _groups(tables.sets):
            boards.insert(1, _breakdown(title, tables, found, groups))
        views = list(_views(title, tables, results.colours))
        by_set = _by_set(title, tables, found)
        answer = _answer(tables, found)
        yield Overall(title, answer, boards, views, [by_set], str(objective), tables)


def _tables(rows: pd.DataFrame, measure: ErrorMeasure) -> SetTables | None:
    methods = sorted(name for name in rows["solver_name"].unique() if not measure.is_constant(name))
    if len(methods) < 2 or rows["dataset_name"].nunique() < 2:
        return None
    by_set = {name: measure.errors(own) for name, own in rows.groupby("dataset_name", sort=False)}
    everyone = pd.concat(by_set, names=["dataset_name", "idx_rep"])
    errors = everyone.reindex(columns=methods).dropna(how="all")
    names = errors.index.unique(0)
    if len(names) < 2:
        return None
    constant = everyone[list(filter(measure.is_constant, everyone))].max(axis=1)
    columns = ["cost", "model_bytes", "regions"]
    keys = [rows[key] for key in ("dataset_name", "idx_rep", "solver_name")]
    spent = rows.reindex(columns=columns).astype(float).groupby(keys).mean()
    costs = pd.DataFrame({name: typical_cost(spent[name].unstack(), errors) for name in columns})
    sets = rows.groupby("dataset_name").head(1).set_index("dataset_name", drop=False).loc[names]
    sets = sets.assign(title=sets.apply(data_title, axis=1))
    limited = held_back(rows).groupby("solver_name")["dataset_name"].nunique()
    times = spent["cost"].unstack().reindex_like(errors)
    return SetTables(errors, times, relative_errors(errors, constant), costs, sets, limited)


def _answer(tables: SetTables, found: Standings) -> Answer:
    leader, *others = found.elo.index
    relative = geometric_mean(tables.relative)
    figures = f"mean rank {found.mean_rank[leader]:.1f}, Elo {found.elo['rating'][leader]:.0f}"
    unsure = [other for other in others if not found.significant_wins.loc[leader, other]]
    if not unsure:
        headline = f"Try {leader} first: over {found.n_sets} sets, it has {figures}."
        details = ["It beats each other method on more sets than chance would explain."]
    else:
        headline = f"{leader} ranks first over {found.n_sets} sets: {figures}."
        details = [f"Its lead over {listed(unsure)} may be chance."]
        if found.n_sets < MIN_SETS_FOR_ADVICE:
            details = [f"Fewer than {MIN_SETS_FOR_ADVICE} sets cannot show that a lead is real."]
    for column, name in [("cost", "time"), ("model_bytes", "size")]:
        if front := pareto_front(tables.costs[column], relative):
            details.append(f"Unbeaten on both error and {name}: {listed(front, most=8)}.")
    details += not_drawn(relative.index[relative.isna()], _NO_MEAN_ERROR)
    return Answer(headline, details, leader, [] if unsure else [leader])


def _leaderboard(title: str, tables: SetTables, found: Standings, measure: ErrorMeasure) -> Board:
    order = found.elo.index
    relative, costs = geometric_mean(tables.relative)[order], tables.costs.loc[order]
    medians, wins = tables.relative.median(skipna=False)[order], sets_won(tables.errors)[order]
    elos = [
        f"{each.rating:.0f} ({each.low:.0f} to {each.high:.0f})" for each in found.elo.itertuples()
    ]
    cells = pd.DataFrame({
        "Mean rank": found.mean_rank.map("{:.2f}".format),
        "Elo": elos,
        "Error over the best": relative.map(ratio),
        "Median": medians.map(ratio),
        "Wins": wins.map(str),
        "Time": costs["cost"].map(seconds),
        "Size": costs["model_bytes"].map(kilobytes),
    })  # fmt: skip
    main = ["Method", *cells]
    if costs["regions"].notna().any():
        cells["Regions"] = costs["regions"].map(whole)
    numbers = pd.DataFrame({
        "Mean rank": found.mean_rank,
        "Elo": found.elo["rating"].round(),
        "Elo, low": found.elo["low"].round(),
        "Elo, high": found.elo["high"].round(),
        "Error": relative,
        "Median": medians,
        "Wins": wins,
        "Seconds": costs["cost"],
    })  # fmt: skip
    anchor = ELO_ANCHOR if ELO_ANCHOR in order else "the mean"
    caption = (
        f"{found.n_sets} sets, each counting equally. The error is {measure.meaning}. Elo has "
        f"{anchor} at {ELO_LEVEL}, and a 95% interval from resampling the sets. Error, time and "
        "size are geometric means. The median is that of the error over the best, and a win is a "
        "set on which no method has a lower mean error. A run with no result ranks last, and takes "
        "the worst error (at least a constant's), time and size on its split."
    )
    caption += REGIONS_NOTE if "Regions" in cells else ""
    limits = [_limits(tables, method, measure.absence) for method in order]
    sizes = pd.DataFrame({"kB": costs["model_bytes"] / 1000, "Regions": costs["regions"]})
    sizes = sizes.reset_index(drop=True)
    return Board(title, caption, labelled(cells), limits, labelled(numbers), main, sizes)


def _limits(tables: SetTables, method: str, absence: str) -> str:
    n_sets = len(tables.sets)
    n_missed = tables.errors[method].isna().groupby(level=0).any().sum()
    counts = {absence: n_missed, "held back by the time budget": tables.limited.get(method)}
    return "; ".join(f"{what} on {n} of {n_sets} sets" for what, n in counts.items() if n)


def _groups(sets: pd.DataFrame) -> dict[str, pd.Index]:
    """The sets of each kind and of each size, where they are not all alike."""
    sizes = pd.cut(sets["rows"], [0, *SIZES.values()], labels=list(SIZES))
    kinds = pd.Series(pd.Categorical(sets["kind"].map(KINDS), KINDS.values()), sets.index)
    return {
        f"{name} ({len(members)})": members.index
        for labels in (kinds, sizes)
        if labels.nunique() > 1
        for name, members in labels.groupby(labels, observed=True)
    }


def _breakdown(
    title: str, tables: SetTables, found: Standings, groups: dict[str, pd.Index]
) -> Board:
    order = found.elo.index
    ranks = pd.DataFrame(
        {name: mean_ranks(tables.errors.loc[sets]) for name, sets in groups.items()}
    )
    errors = pd.DataFrame(
        {name: geometric_mean(tables.relative.loc[sets]) for name, sets in groups.items()}
    )
    cells = ranks.map("{:.1f}".format) + ", " + errors.map(ratio)
    small, medium, _ = SIZES.values()
    caption = (
        "Mean rank, and error over the best. The number of sets is in brackets. Small tables "
        f"have up to {small:,} training rows, and large ones more than {medium:,}."
    )
    return _plain_board(f"{title}, by target and size", caption, cells.loc[order], ranks.loc[order])


def _wins_board(title: str, found: Standings) -> Board:
    wins = found.wins.mask(np.eye(len(found.wins), dtype=bool))
    places = [f"#{place}" for place in range(1, len(wins) + 1)]
    wins.columns = places
    cells = wins.map(lambda share: "" if np.isnan(share) else f"{share:.0%}")
    cells.insert(0, "Place", places)
    caption = (
        "The percentage of splits on which a line's method beats each other one. Column #1 is the "
        f"method in place 1, {found.elo.index[0]}, and so on. A draw counts as half."
    )
    return _plain_board(f"{title}, wins", caption, cells, (100 * wins).round())


def _by_set(title: str, tables: SetTables, found: Standings) -> Board:
    relative = tables.relative[found.elo.index]
    return each_set_board(title, "Error over the best", relative, tables.sets)


def each_set_board(title: str, meaning: str, ratios: pd.DataFrame, sets: pd.DataFrame) -> Board:
    """Sets × methods, with the methods numbered, since their names would not fit."""
    places = ", ".join(f"#{k} is {name}" for k, name in enumerate(ratios, 1))
    ratios = ratios.reindex(sets.index).set_axis(sets["title"].to_numpy())
    ratios = ratios.set_axis([f"#{k}" for k in range(1, ratios.shape[1] + 1)], axis=1)
    caption = f"{meaning} on each set. {places}."
    return _plain_board(f"{title}, each set", caption, ratios.map(ratio), ratios.round(3), "Set")


def _plain_board(
    title: str, caption: str, cells: pd.DataFrame, numbers: pd.DataFrame, first: str = "Method"
) -> Board:
    return Board(
        title, caption, labelled(cells, first), [""] * len(cells), labelled(numbers, first)
    )


def _views(title: str, tables: SetTables, colours: dict[str, str]) -> Iterator[View]:
    relative = geometric_mean(tables.relative)
    for name, label, costs in [
        ("time", COST_LABEL, tables.costs["cost"]),
        ("size", "kB of the model", tables.costs["model_bytes"] / 1000),
    ]:
        points = pd.DataFrame({"x": costs, "y": relative}).dropna()
        series = [Series(method, colours[method], [x], [y]) for method, x, y in points.itertuples()]
        notes = not_drawn(relative.index[relative.isna()], _NO_MEAN_ERROR)
        notes += not_drawn(relative.dropna().index.difference(points.index), f"no {name} is known")
        if costs.notna().any():
            labels = label, "error over the best"
            shown = [front_guide(series), *series] if series else []
            yield View(title, f"Error against {name}", *labels, "semilog-x", shown, " ".join(notes))
