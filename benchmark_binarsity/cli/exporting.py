"""`binarsity export`: a saved model as a Python module or as SQL."""

from pathlib import Path
from typing import Any

import click

from ..core.files import replacing
from .console import say
from .options import FILE, NEW_FILE


@click.command()
@click.argument("model", type=FILE)
@click.option(
    "--to",
    "language",
    type=click.Choice(["python", "sql", "sqlite", "duckdb", "postgresql"], case_sensitive=False),
    required=True,
    help="A module that needs only the standard library, standard SQL, or a dialect.",
)
@click.option("--output", type=NEW_FILE, help="A .py or .sql file. Default: standard output.")
@click.option("--table", metavar="NAME", help="In SQL, qualify the columns with this table's name.")
def export(model: Path, language: str, output: Path | None, table: str | None) -> None:
    """Write the saved MODEL as source code, which scores rows without this package."""
    from ..models.estimators import load_model
    from ..multilabel.saving.rule_file import is_rule_file
    from .table_output import check_output

    is_python = language == "python"
    if is_python and table is not None:
        raise ValueError("--table applies only to SQL.")
    if is_rule_file(model):
        raise ValueError(f"{model} is a rule for several labels, and export takes one target.")
    if output is not None:
        check_output(output, (".py",) if is_python else (".sql",), model)
    estimator = load_model(model)
    source = estimator.to_python() if is_python else _sql(estimator, table, language)
    # As bytes, since a console's encoding or line ends would alter the names and the levels.
    if output is None:
        click.echo(source.encode(), nl=False)
        return
    with replacing(output) as draft:
        draft.write_bytes(source.encode())
    say(f"Wrote {output}")


def _sql(estimator: Any, table: str | None, language: str) -> str:
    """What goes between SELECT and FROM: one expression, or a named one for each class."""
    from ..models.fitted.sql_syntax import quote

    found = estimator.to_sql(table, dialect=None if language == "sql" else language)
    if isinstance(found, str):
        return found + "\n"
    names = [quote(f"score_{label}", '"') for label in found]
    return ",\n".join(map("{} AS {}".format, found.values(), names)) + "\n"
