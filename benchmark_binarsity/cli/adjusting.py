"""The command `binarsity adjust`. Its work is in `adjusted_file.py`, which is slower to import."""

from pathlib import Path
from typing import Any

import click

from .console import interruptible
from .model_commands import RecordedCommand, pop_fields
from .options import FILE, NEW_FILE, file_conventions


@click.command(cls=RecordedCommand)
@click.argument("model", type=FILE)
@click.argument("file", type=FILE)
@click.option(
    "--effects", "edited", type=FILE, help="An edited copy of MODEL's table. Default: no edits."
)
@click.option("--effects-sheet", metavar="NAME", help="Its sheet, if the workbook has several.")
@click.option(
    "--refit", is_flag=True, help="Refit the other effects. FILE must be the one of the fit."
)
@click.option("--exact", is_flag=True, help="Take a rounded column's numbers as edits too.")
@click.option("--output", type=NEW_FILE, required=True, help="The model. Its page goes beside it.")
@click.option(
    "--new-effects", type=NEW_FILE, help="Its table. Default: beside it, ending in -effects."
)
@click.option("--card", type=NEW_FILE, help="Also write its scorecard, if MODEL has one.")
@click.option(
    "--example-rows",
    type=click.IntRange(0, 1000),
    default=0,
    help="Put this many rows of FILE in the page, to try it on. Default: none.",
)
@click.option("--target", "-t", metavar="COLUMN", help="Default: the fit's.")
@click.option("--event", metavar="COLUMN", help="For a survival model. Default: the fit's.")
@click.option("--exposure", metavar="COLUMN", help="Default: the fit's.")
@click.option("--offset", metavar="COLUMN", help="Default: the fit's.")
@click.option("--weight", "sample_weight", metavar="COLUMN", help="Default: the fit's.")
@click.option("--unweighted", is_flag=True, help="Count every row once, whatever the fit did.")
@file_conventions
@interruptible()
def adjust(model: Path, file: Path, edited: Path | None, output: Path, **options: Any) -> None:
    """Set effects of the saved MODEL by hand, and rebalance it on the rows of FILE.

    Edit the ratios or the effects in a copy of the table from fit --effects. The new model shows
    those numbers, and its fitted total over FILE is the observed one. With no table, it is only
    rebalanced.
    """
    from ..data.new_rows import ROLES
    from ..data.tables.options import Options
    from ..multilabel.saving.rule_file import is_rule_file
    from .adjusted_file import adjust_file
    from .model_outputs import Outputs
    from .table_output import SUFFIXES

    if is_rule_file(model):
        raise ValueError(f"{model} is a rule for several labels, and has no effects to adjust.")
    if not edited and (options["exact"] or options["effects_sheet"]):
        raise ValueError("--exact and --effects-sheet apply only with --effects.")
    suffix = edited.suffix if edited and edited.suffix.lower() in SUFFIXES else ".csv"
    table = options.pop("new_effects") or output.with_name(f"{output.stem}-effects{suffix}")
    outputs = Outputs(output, table, options.pop("card"), True, options.pop("example_rows"))
    reading = Options(**pop_fields(options, Options))
    named = {role: name for role in ROLES if (name := options.pop(role, None))}
    command = click.get_current_context().meta["typed"]
    adjust_file(model, file, edited, reading, named, outputs, command, **options)
