"""`binarsity report`: the page, the leaderboard or its figure, from a result file."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.files import replacing
from ..data import read_table
from ..plugins.tasks.base import dashboard_safe
from ..report import exports
from ..report.exports import Leaderboard
from ..report.latex import needs_unicode_engine
from ..report.page import load_results
from ..report.peers import PUBLISHED, Peers
from ..report.results import Results
from ..report.terminal import captioned, summary
from .console import say, warn
from .saving import latest_results, save_report
from .table_output import check_output, write_table

PAGES, TABLES, FIGURES = (".html", ".htm"), (".csv", ".tex"), (".pdf", ".svg")
SUFFIXES = (*PAGES, *TABLES, *FIGURES)


def write_report(
    results: Path,
    output: str | None,
    against: Sequence[str],
    without: Sequence[str],
    log_loss: bool,
    published: Path | None,
) -> None:
    path, source = _output_path(results, output), latest_results(results)
    if log_loss and published:
        raise ValueError("The published errors of two classes are 1 − AUC: leave out --log-loss.")
    frame, journal = load_results(source)
    Results(frame)  # refuses another benchmark's results
    inputs = [source, published, *frame.get("p_dataset_path", pd.Series()).dropna().unique()]
    frame, events = _without_sets(frame, journal.get("events", []), without)
    frame = _by_log_loss(frame) if log_loss else frame
    scope = f", without {', '.join(without)}" * bool(without) + ", by log loss" * log_loss
    peers = Peers(
        list(dict.fromkeys(map(dashboard_safe, against))),
        _read_published(published) if published else {},
    )
    chosen, is_page = Results(frame), path.suffix.lower() in PAGES
    needs_boards = against or published or not is_page
    boards = exports.leaderboards(chosen, events, peers) if needs_boards else []
    _check_peers(boards, peers, published)
    say(summary(chosen, events))
    for each in boards:
        for comparison in each.comparisons:
            say("\n".join(captioned(each.task, board) for board in comparison.boards))
    say(f"\nResults:   {source}{scope}")
    if is_page:
        title = journal.get("title", "Binarsity benchmark") + scope
        shown = journal | {"title": title, "events": events, "peers": peers}
        save_report(frame, shown, source.resolve(), path)
    else:
        _export(boards, scope, path, [Path(each) for each in inputs if each])


def _output_path(results: Path, output: str | None) -> Path:
    if output is None:
        return (results if results.is_dir() else results.parent) / "report.html"
    path = Path(output)
    is_format = path.suffix.lower() in SUFFIXES
    if output.endswith(("/", os.sep)) or not path.suffix or (path.is_dir() and not is_format):
        return path / "report.html"
    if not is_format:
        raise ValueError(
            f"Cannot write {path.name}: the name must end in .html for the page, .csv or .tex for "
            "the leaderboard, or .pdf or .svg for the figure. For a new folder, end it with /."
        )
    if path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder. For a page in it, end it with /.")
    return path


def _without_sets(
    frame: pd.DataFrame, events: list[dict[str, Any]], names: Sequence[str]
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    if not names:
        return frame, events
    whole = frame["dataset_name"]
    sets = [line for _, line in frame.drop_duplicates("dataset_name").iterrows()]
    is_out = whole.isin([each for name in names for each in _sets_named(name, sets)])
    if is_out.all():
        raise ValueError("--without leaves no data set.")
    left_out = set(whole[is_out])
    return frame[~is_out], [event for event in events if event["dataset"] not in left_out]


def _sets_named(name: str, sets: list[pd.Series]) -> list[str]:
    """Their whole names. `sets` has one result row of each."""
    found = [each for each in sets if dashboard_safe(name) in map(dashboard_safe, _aliases(each))]
    if not found:
        known = ", ".join(sorted({_aliases(each)[0] for each in sets}))
        raise ValueError(f"These results have no set {name!r}. They have: {known}.")
    if len(paths := sorted({_aliases(each)[0] for each in found})) > 1:
        raise ValueError(f"{name!r} names several files: {', '.join(paths)}. Give one path.")
    return [each["dataset_name"] for each in found]


def _aliases(row: pd.Series) -> list[str]:
    """What a user may call a result's data set. The first one tells it from the others."""
    if pd.notna(path := row.get("p_dataset_path")):
        parts = Path(path).parts
        endings = [str(Path(*parts[k:])) for k in range(len(parts))]
        return [*endings, Path(path).stem, row["dataset_name"]]
    return [str(each) for each in (row.get("p_dataset_set"), row["dataset_name"]) if pd.notna(each)]


def _by_log_loss(frame: pd.DataFrame) -> pd.DataFrame:
    has_log_loss = frame.get("objective_log_loss", pd.Series()).notna()
    if not has_log_loss.any():
        raise ValueError("--log-loss is for predictions of classes, and these results have none.")
    return frame.assign(objective_by_log_loss=has_log_loss)


def _read_published(path: Path) -> dict[tuple[str, str, str], float]:
    table, keys = read_table(path), ["method", "variant", "set"]
    if missing := [name for name in [*keys, "error"] if name not in table]:
        raise ValueError(
            f"{path} has no column {missing[0]!r}. It needs set, method, variant and error."
        )
    errors = table.dropna(subset="error").set_index(keys)["error"]
    if (
        not pd.api.types.is_numeric_dtype(errors)
        or not errors.between(0, float("inf"), "neither").all()
    ):
        raise ValueError(f"The errors in {path} must be positive numbers.")
    if errors.index.has_duplicates:
        repeated = errors.index[errors.index.duplicated()][0]
        raise ValueError(f"{path} has several errors for {', '.join(map(str, repeated))}.")
    return errors.to_dict()


def _check_peers(boards: list[Leaderboard], peers: Peers, published: Path | None) -> None:
    methods = {name for each in boards if each.tables is not None for name in each.tables.errors}
    if (peers.methods or published) and not methods:
        raise ValueError(
            "--against and --published need two or more methods, other than the constant, on two "
            "or more data sets of the prediction or the multi-label task."
        )
    compared = {comparison.peer for each in boards for comparison in each.comparisons}
    if unknown := [peer for peer in peers.methods if peer not in compared]:
        raise ValueError(
            f"{unknown[0]!r} is not a ranked method. These are: {', '.join(sorted(methods))}."
        )
    if published and None not in compared:
        raise ValueError(
            f"{published} has no error for any of these sets and methods. It is looked up for the "
            f"suite's sets, and for {', '.join(PUBLISHED)}."
        )


def _export(boards: list[Leaderboard], scope: str, path: Path, inputs: list[Path]) -> None:
    suffix, content, notes = path.suffix.lower(), None, []
    if suffix == ".tex":
        source = exports.as_latex(boards, scope)
        content = source.encode()
        if needs_unicode_engine(source):
            notes.append("a name has characters that need XeLaTeX or LuaLaTeX, and a font for them")
    elif suffix in FIGURES:
        with warnings.catch_warnings(record=True, action="always") as caught:
            content = exports.as_figure(boards, scope, suffix.removeprefix("."))
        if suffix == ".pdf" and any("missing from" in str(each.message) for each in caught):
            notes.append("the font lacks some characters of a name; an SVG file keeps them")
    path.parent.mkdir(parents=True, exist_ok=True)
    check_output(path, SUFFIXES, *filter(Path.exists, inputs))
    with replacing(path) as draft:
        if content is None:
            notes += write_table(exports.as_numbers(boards, scope), draft, suffix)
        else:
            draft.write_bytes(content)
    say(f"{'Figure:' if suffix in FIGURES else 'Table:':<11}{path}")
    for note in notes:
        warn(f"{note}.")
