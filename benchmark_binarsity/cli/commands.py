"""The commands and their options. Benchopt is imported only once a command needs it."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from ..core.shell import command_line
from .adjusting import adjust
from .console import say, tolerate_any_encoding
from .exporting import export
from .model_commands import fit, predict, review
from .options import FILE, FOLDER, column_roles, file_conventions, fit_command, where_to_run
from .workspace import SOURCE

TEMPLATES = {
    path.stem.removeprefix("template_"): path for path in SOURCE.glob("solvers/template_*.py")
}


class _Seconds(click.ParamType):
    name = "seconds"

    def convert(self, value: Any, parameter: Any, context: Any) -> float | None:
        if str(value).lower() in ("none", "off", "inf"):
            return None
        if not (seconds := click.FLOAT.convert(value, parameter, context)) > 0:
            self.fail(f"{value} is not a positive number. For no budget, write none.")
        return seconds


def _work_folder_option(default: str) -> Any:
    return click.option(
        "--output", type=FOLDER, default=default, show_default=True, help="The work folder."
    )


_results_argument = click.argument("results", type=click.Path(exists=True, path_type=Path))


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        tolerate_any_encoding()
        return super().main(*arguments, **options)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (ValueError, OSError, SyntaxError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="benchmark_binarsity")
def main() -> None:
    """Which method should you use on tabular or multi-label data, and what does it cost?"""


main.add_command(fit)
main.add_command(predict)
main.add_command(review)
main.add_command(adjust)
main.add_command(export)


@main.command()
@click.argument("config", required=False)
@_work_folder_option("binarsity-run")
@click.option("--solver", "-s", multiple=True, help="A solver's name or file, as for benchopt run.")
@click.option(
    "--add",
    multiple=True,
    metavar="SOLVER",
    help="A solver to add to the config's, or else to the work folder's latest run.",
)
@click.option("--dataset", "-d", multiple=True, help="A data set, such as 'tabular[set=adult]'.")
@click.option(
    "--objective", "-o", multiple=True, help="A task, such as 'binarsity[task=prediction]'."
)
@click.option("--n-repetitions", "-r", type=click.IntRange(1), help="Splits, or repeated timings.")
@where_to_run
def run(
    config: str | None,
    output: Path,
    add: tuple[str, ...],
    jobs: int | None,
    parallel_config: Path | None,
    **given: Any,
) -> None:
    """Run the default benchmark, or CONFIG: a shipped config's name, or a YAML file."""
    from .workflow import earlier_run, read_config, run_and_report, work_folder

    with work_folder(output) as folder:
        settings = read_config(config, folder) if config else {}
        journal = {"title": "Binarsity benchmark" + (f": {Path(config).stem}" if config else "")}
        is_chosen = config or given["solver"] or given["dataset"] or given["objective"]
        if add and not is_chosen and (earlier := earlier_run(folder)):
            settings, journal = earlier
        settings |= {key.replace("_", "-"): value for key, value in given.items() if value}
        if add:
            named = settings.get("solver") or ["*"]
            settings["solver"] = [*([named] if isinstance(named, str | dict) else named), *add]
        sys.exit(run_and_report(folder, settings, parallel_config, jobs, **journal))


@main.command()
@click.argument("file", type=FILE)
@column_roles
@_work_folder_option("binarsity-compare")
@click.option(
    "--method",
    "-m",
    "methods",
    multiple=True,
    help="A solver's name or file. Repeatable. Default: the usual methods for the target.",
)
@click.option("--budget", type=_Seconds(), default=20.0, show_default=True,
              help="Processor time for each method on each split, or none.")  # fmt: skip
@click.option("--splits", type=click.IntRange(1), default=5, show_default=True)
@click.option(
    "--threads", type=click.IntRange(1), default=1, show_default=True, help="For each method."
)
@file_conventions
@where_to_run
def compare(
    file: Path,
    output: Path,
    methods: tuple[str, ...],
    budget: float | None,
    splits: int,
    threads: int,
    jobs: int | None,
    parallel_config: Path | None,
    **reading: Any,
) -> None:
    """Compare the methods on FILE: CSV, TSV, Excel, Parquet or ARFF."""
    from ..data.user_file import UserFile

    to_fit = fit_command(file, reading)
    if len(reading["target"]) == 1:
        reading["target"] = reading["target"][0]
    reading["path"] = str(file.resolve())
    user_file = UserFile(**reading)
    data = user_file.load()
    say(f"Read {file.name}:", user_file.notes)
    for split in range(splits):
        data.checked_split(split)
    kind = data.kind
    del data  # the workers read their own

    from ..report.tasks import MULTILABEL, PREDICTION, SURVIVAL_METHODS
    from .workflow import run_and_report, work_folder

    task = MULTILABEL if kind == "multilabel" else PREDICTION
    usual = SURVIVAL_METHODS if kind == "survival" else task.methods
    config = {
        # As a mapping: Benchopt's parser of "name[...]" would alter some paths.
        "dataset": [
            {"file": {key: [value] for key, value in reading.items() if value not in (None, ())}}
        ],
        "objective": [{"binarsity": {"task": task.name, "budget": budget, "threads": threads}}],
        "solver": [*(methods or usual), task.constant],
        "n-repetitions": splits,
    }
    journal = {
        "title": f"Which method for {file.name}?",
        "notes": user_file.notes,
        "fit_command": to_fit,
    }
    with work_folder(output) as folder:
        sys.exit(run_and_report(folder, config, parallel_config, jobs, **journal))


@main.command()
@_results_argument
@_work_folder_option("binarsity-replay")
@where_to_run
def replay(results: Path, output: Path, jobs: int | None, parallel_config: Path | None) -> None:
    """Repeat the final fits of RESULTS with their recorded rows and settings; check the scores."""
    from .replay import replay as replay_file
    from .saving import latest_results
    from .workflow import work_folder

    results = latest_results(results)
    with work_folder(output) as folder:
        sys.exit(replay_file(results, folder, parallel_config, jobs))


@main.command()
@_results_argument
@click.option(
    "--output",
    type=click.Path(),
    help="The page (.html, or a folder), the leaderboard (.csv, .tex) or a critical-difference "
    "figure (.pdf, .svg). Default: report.html beside RESULTS.",
)
@click.option(
    "--against",
    multiple=True,
    metavar="METHOD",
    help="Also give each method's error and time over this one's.",
)
@click.option("--without", multiple=True, metavar="SET", help="Leave out this data set.")
@click.option("--log-loss", is_flag=True, help="Rank classes by log loss instead of AUC.")
@click.option(
    "--published", type=FILE, help="A CSV file of TabArena's errors, to check the baselines by."
)
def report(results: Path, output: str | None, **choices: Any) -> None:
    """Write the report of RESULTS: a result file, or a folder, whose latest one is taken."""
    from .reporting import write_report

    write_report(results, output, **choices)


@main.command("new-solver")
@click.argument("name")
@click.option("--task", type=click.Choice(sorted(TEMPLATES)),
              default="prediction", show_default=True)  # fmt: skip
@click.option("--output", type=FOLDER, default=".", help="The folder to write NAME.py in.")
def new_solver(name: str, task: str, output: Path) -> None:
    """Start a solver plugin called NAME from the task's template."""
    from ..report.tasks import TASKS

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise ValueError("NAME must start with a letter, and hold only letters, digits, - and _.")
    template = TEMPLATES[task].read_text(encoding="utf-8")
    path = output / f"{name.replace('-', '_')}.py"
    output.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(template.replace('"my-solver"', f'"{name}"'))
    rival = next(record.rival for record in TASKS if record.name == task)
    say(f"Wrote {path}. Run it with:\n  binarsity run -s {command_line([str(path)])} -s {rival}")


@main.command()
@click.argument("name", type=click.Choice(["weights", "maps", "additive", "oracle"]))
@click.option("--output", type=FOLDER, default="binarsity-figures", show_default=True)
def illustrate(name: str, output: Path) -> None:
    """Draw one of the paper's illustrations."""
    from ..data.dataset import Unavailable
    from ..report import illustrations

    try:
        figure = getattr(illustrations, name)()
    except Unavailable as error:
        raise click.ClickException(str(error)) from error
    output.mkdir(parents=True, exist_ok=True)
    figure.savefig(output / f"{name}.png", dpi=100)
    say(f"Wrote {output / name}.png")
