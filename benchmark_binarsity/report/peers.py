"""Each method's error and time over those of a chosen peer, or over published errors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..data.suite import DEVELOPMENT_SETS
from .board import Board, labelled
from .overall import Overall, SetTables, each_set_board
from .standings import ERROR_FLOOR
from .wording import ratio

# Each of our baselines, and the method and variant of TabArena's that is nearest to it.
PUBLISHED = {
    "bagged-lightgbm": ("LightGBM", "default"),
    "gradient-boosting": ("LightGBM", "tuned"),
    "random-forest": ("RandomForest", "tuned"),
    "lasso": ("Linear", "tuned"),
    "catboost": ("CatBoost", "default"),
    "ebm": ("EBM", "default"),
    "ebm[bags=2]": ("EBM", "default"),
}
_HALVES = " Binarsity was developed on the development sets, and not on the untouched ones."


@dataclass(frozen=True)
class Comparison:
    peer: str | None  # None stands for the published errors
    boards: list[Board]  # with a line for each method
    long_boards: list[Board]  # with a line for each set

    @property
    def all_boards(self) -> list[Board]:
        return [*self.boards, *self.long_boards]


@dataclass(frozen=True)
class Peers:
    """What the methods are to be compared with."""

    methods: Sequence[str] = ()
    published: dict[tuple[str, str, str], float] = field(default_factory=dict)  # see `PUBLISHED`

    def compare(self, overall: Overall) -> Iterator[Comparison]:
        """One comparison for each peer that this overall result has."""
        if (tables := overall.tables) is None:
            return
        order = list(overall.boards[0].cells["Method"])
        for peer in self.methods:
            if pairs := _pairs(order, peer):
                yield _against_peer(overall.title, tables, peer, pairs)
        if len(ratios := _over_published(tables, order, self.published)):
            yield _against_published(overall.title, tables, ratios)


def _pairs(methods: list[str], peer: str) -> dict[str, str]:
    """Each method's peer. One that ran at several sizes is taken at that method's own size."""
    if peer in methods:
        return {method: peer for method in methods if method != peer}
    sized = {
        method: f"{peer}[{size[0]}]"
        for method in methods
        if (size := re.search(r"max_jumps=[^,\]]*", method))
    }
    return {method: other for method, other in sized.items() if method != other in methods}


def _against_peer(title: str, tables: SetTables, peer: str, pairs: dict[str, str]) -> Comparison:
    own, other = (
        tables.errors[list(names)].set_axis(list(pairs), axis=1)
        for names in (pairs, pairs.values())
    )
    # The leaderboard gives a failed run the worst error. Here, that would flatter the other side.
    is_shared = own.notna() & other.notna()
    own, other = own.where(is_shared), other.where(is_shared)
    errors = _ratios(_by_set(own).mean(), _by_set(other).mean())
    own_time, other_time = (
        _by_set(tables.seconds[list(names)].set_axis(list(pairs), axis=1).where(is_shared)).mean()
        for names in (pairs, pairs.values())
    )
    times = (own_time / other_time).where(lambda ratios: (ratios > 0) & (ratios < np.inf))
    halves = _halves(tables.sets)
    scope = " Only the splits that both methods finished count." + _HALVES * bool(halves)
    n_partial = _by_set(~is_shared).any().sum()
    limits = [
        f"one of the two lacks a result on {n} of {len(errors)} sets" if n else ""
        for n in n_partial
    ]
    error_title, time_title = (f"{title}, {what} over {peer}" for what in ("error", "time"))
    return Comparison(
        peer,
        [
            _error_board(error_title, scope, limits, errors, _less_one_split(own, other), halves),
            _time_board(time_title, scope, limits, times, halves),
        ],
        [
            each_set_board(error_title, f"Error over {peer}'s", errors, tables.sets),
            each_set_board(time_title, f"Time over {peer}'s", times, tables.sets),
        ],
    )


def _by_set(table: pd.DataFrame) -> pd.api.typing.DataFrameGroupBy:
    return table.groupby(level=0, sort=False)


def _ratios(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    floor = ERROR_FLOOR * np.maximum(own, other) + np.finfo(float).tiny
    return (own + floor) / (other + floor)


def _means(ratios: pd.DataFrame, groups: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Geometric means over all the sets that have a ratio, and over each group of them."""
    logs = np.log(ratios)
    parts = {"Mean": logs} | {name: logs[is_member] for name, is_member in groups.items()}
    return {name: np.exp(part.mean()) for name, part in parts.items()}


def _suite_names(sets: pd.DataFrame) -> pd.Series:
    """Each set's name in the suite. It is missing for sets from elsewhere."""
    names = sets.get("p_dataset_set", pd.Series(index=sets.index, dtype=object))
    return names.where(sets["dataset_name"].str.startswith("suite["))


def _halves(sets: pd.DataFrame) -> dict[str, pd.Series]:
    names = _suite_names(sets)
    was_used = names.isin(DEVELOPMENT_SETS)
    halves = {"Development": was_used, "Untouched": names.notna() & ~was_used}
    return {name: is_member for name, is_member in halves.items() if is_member.any()}


def _less_one_set(ratios: pd.DataFrame) -> pd.DataFrame:
    """Sets × methods: the geometric mean without that set."""
    logs = np.log(ratios)
    return np.exp((logs.sum() - logs) / (logs.count() - 1))


def _less_one_split(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Splits × methods: the geometric mean without that split. A set goes with its only split."""
    ratios = _ratios(_by_set(own).mean(), _by_set(other).mean())
    logs, sets = np.log(ratios), own.index.get_level_values(0)
    n_left = _by_set(own).transform("count") - 1
    rests = ((_by_set(each).transform("sum") - each) / n_left for each in (own, other))
    change = np.log(_ratios(*rests)) - logs.loc[sets].to_numpy()
    without_set = _less_one_set(ratios).loc[sets].to_numpy()
    return np.exp(logs.mean() + change / logs.count()).mask(n_left == 0, without_set)


def _error_board(
    title: str,
    scope: str,
    limits: list[str],
    ratios: pd.DataFrame,
    less_one_split: pd.DataFrame,
    halves: dict[str, pd.Series],
) -> Board:
    numbers = pd.DataFrame(_means(ratios, halves))
    numbers.insert(1, "Median", ratios.median())
    cells = numbers.map(ratio)
    wins, n_sets = (ratios < 1).sum(), ratios.count()
    cells.insert(2, "Wins", wins.map(str) + " of " + n_sets.map(str))
    numbers = numbers.assign(Wins=wins, Sets=n_sets)
    for name, means in {
        "One set out": _less_one_set(ratios),
        "One split out": less_one_split,
    }.items():
        low, high = means.min(), means.max()
        cells[name] = (low.map(ratio) + "–" + high.map(ratio)).where(low.notna(), "–")
        numbers[f"{name}, low"], numbers[f"{name}, high"] = low, high
    caption = (
        "The geometric mean and the median of the sets' ratios, and the sets on which the ratio is "
        "below 1. The last columns give the range of the mean when any one set, or any one split, "
        f"is left out.{scope}"
    )
    return Board(title, caption, labelled(cells), limits, labelled(numbers))


def _time_board(
    title: str, scope: str, limits: list[str], ratios: pd.DataFrame, halves: dict[str, pd.Series]
) -> Board:
    numbers = pd.DataFrame(_means(ratios, halves)).assign(Largest=ratios.max())
    numbers.insert(1, "Median", ratios.median())
    caption = f"The geometric mean, the median and the largest of the sets' ratios.{scope}"
    return Board(title, caption, labelled(numbers.map(ratio)), limits, labelled(numbers))


def _over_published(
    tables: SetTables, order: list[str], published: dict[tuple[str, str, str], float]
) -> pd.DataFrame:
    """Sets × baselines. It has no rows if nothing was published for any of them."""
    means, names = _by_set(tables.errors).mean(), _suite_names(tables.sets)
    ratios = {
        method: means[method] / [published.get((*key, name), np.nan) for name in names]
        for method in order
        if (key := PUBLISHED.get(method))
    }
    return pd.DataFrame(ratios, means.index).dropna(axis=1, how="all").dropna(how="all")


def _against_published(title: str, tables: SetTables, ratios: pd.DataFrame) -> Comparison:
    is_whole = tables.sets.loc[ratios.index, "data_note"] == ""
    numbers = pd.DataFrame(_means(ratios, {"Whole sets": is_whole, "Sampled sets": ~is_whole}))
    cells = numbers.map(ratio).assign(Sets=ratios.count().map(str))
    cells.insert(0, "Published", [", ".join(PUBLISHED[method]) for method in ratios])
    title = f"{title}, error over the published one"
    caption = (
        "Geometric means. TabArena's splits and bagging differ from these, so this can show only "
        "a gross fault in a baseline."
    )
    numbers = labelled(numbers.assign(Sets=ratios.count()))
    board = Board(title, caption, labelled(cells), [""] * len(cells), numbers)
    by_set = each_set_board(title, "Error over the published one", ratios, tables.sets)
    return Comparison(None, [board], [by_set])
