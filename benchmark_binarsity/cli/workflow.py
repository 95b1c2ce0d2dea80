"""One run from start to finish: the folder, the runs, the result file and the pages."""

import contextlib
import io
import shlex
import sys
import warnings
from pathlib import Path
from typing import Any

import click
import pandas as pd
import yaml
from benchopt.plotting import plot_benchmark
from benchopt.results import save_results
from benchopt.results.parquet import update_metadata

from ..report.answers import ANSWERS
from ..report.page import JOURNAL, write_report
from ..report.results import Results
from ..report.tables import LEADERBOARDS, race_table
from .runner import PROBLEMS, run_benchmark
from .workspace import lay_plugins

CONFIG_KEYS = ["objective", "dataset", "solver", "n-repetitions", "max-runs", "timeout", "seed"]
MAX_PRINTED_CASES = 12


def prepare(folder: Path) -> Path:
    folder = folder.resolve()  # workers elsewhere need the same absolute path
    for name in lay_plugins(folder):
        click.echo(f"Keeping your edited {name}.")
    return folder


def read_config(name: str, folder: Path) -> dict[str, Any]:
    path = Path(name) if Path(name).is_file() else folder / "configs" / f"{name}.yml"
    if not path.is_file():
        names = sorted(path.stem for path in folder.glob("configs/*.yml"))
        raise ValueError(f"{name!r} is neither a file nor one of the configs: {', '.join(names)}.")
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise ValueError(f"{path} must map options to their values.")
    config = {str(key).replace("_", "-"): value for key, value in content.items()}
    if unknown := [key for key in config if key not in CONFIG_KEYS]:
        raise ValueError(f"{path} has the option {unknown[0]!r}; the options are {CONFIG_KEYS}.")
    return config


def run_and_report(
    folder: Path, config: dict[str, Any], parallel: Any, n_jobs: int | None, **journal: Any
) -> int:
    """Returns the exit status."""
    outcome = run_benchmark(folder, config, parallel, n_jobs)
    journal |= {"events": outcome.events, "command": shlex.join(["binarsity", *sys.argv[1:]])}
    frame = pd.DataFrame(outcome.rows)
    if len(frame):
        _print_summary(Results(frame))
        # Benchopt warns that it numbers the file, whose name is printed below.
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            path = save_results(frame, folder / "outputs" / "results.parquet")
            update_metadata(path, {JOURNAL: journal})
            plot_benchmark(path, folder, display=False)
        click.echo(f"\nResults:   {path}")
        click.echo(f"Dashboard: {next(path.parent.glob(f'*_{path.stem}.html'))}")
    else:
        click.echo("No method produced a result.", err=True)
    write_report(frame, journal, folder / "report.html")
    click.echo(f"Report:    {folder / 'report.html'}")
    return 130 if outcome.has("interrupted") else int(outcome.has(*PROBLEMS) or frame.empty)


def _print_summary(results: Results) -> None:
    for task, make_table in LEADERBOARDS.items():
        cases = dict(results.cases(task))
        if task == "optimization" and len(cases) > 1:
            cells = race_table(results).cells.set_index("Method").T
            click.echo(f"\noptimization: time to 1e-6\n{cells.to_string()}")
        elif len(cases) <= MAX_PRINTED_CASES:
            for case, rows in cases.items():
                cells = make_table(case, rows).cells
                shown = cells.iloc[:, :4] if task == "multilabel" else cells.iloc[:, :3]
                if task == "prediction":
                    shown = shown.join(cells[["Tuning", "Final fit"]])
                click.echo(f"\n{task}: {case}\n{shown.to_string(index=False)}")
                if task in ANSWERS:
                    click.echo(ANSWERS[task](rows, cells))
