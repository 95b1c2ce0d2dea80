"""The commands that make a model and use it."""

import re
import shlex
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from .card_options import CardFlags, card_flags
from .console import interruptible
from .label_options import RULE_FLAGS, fit_labels, label_rule, refuse_flags
from .options import FILE, NEW_FILE, column_roles, file_conventions


def _count_or_auto(context: Any, parameter: Any, text: Any) -> Any:
    return text if text in (None, "auto") else click.IntRange(0).convert(text, parameter, context)


def _times(context: Any, parameter: Any, texts: tuple[str, ...]) -> dict[str, float]:
    """Each time, under its spelling."""
    words = [word.strip() for text in texts for word in text.split(",")]
    if odd := [word for word in words if re.fullmatch(r"0\d+", word)]:
        raise click.BadParameter(
            f"{odd[0]} looks like part of a number. Commas separate the times."
        )
    if odd := [text for text in texts if re.fullmatch(r"\d,\d{3}", text.strip())]:
        raise click.BadParameter(
            f"{odd[0]} could be one time or two. Leave out the comma, or repeat --at."
        )
    try:
        return {word: float(word) for word in words}
    except ValueError:
        raise click.BadParameter("Give times as numbers, such as 365 or 365,730.") from None


def pop_fields(options: dict[str, Any], record: Any) -> dict[str, Any]:
    """Takes out the options that are fields of the given dataclass."""
    return {each.name: options.pop(each.name) for each in fields(record) if each.name in options}


class RecordedCommand(click.Command):
    """A command that keeps its arguments as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = shlex.join(["binarsity", str(self.name), *args])
        return super().parse_args(ctx, args)


@click.command(cls=RecordedCommand)
@click.argument("file", type=FILE)
@column_roles
@click.option(
    "--output",
    type=NEW_FILE,
    default="model.json",
    show_default=True,
    help="The model. Its page goes beside it. For labels, the default is rule.npz.",
)
@click.option(
    "--effects", type=NEW_FILE, help="Also write its table, with intervals: CSV, Excel or Parquet."
)
@click.option("--card", type=NEW_FILE, help="Also write its scorecard, which implies --points.")
@click.option("--no-intervals", is_flag=True, help="Save time by skipping the effects' intervals.")
@click.option(
    "--example-rows",
    type=click.IntRange(0, 1000),
    default=0,
    help="Put this many training rows in the page, to try it on. Default: none.",
)
@click.option(
    "--weight", "sample_weight", metavar="COLUMN", help="How many rows each row counts for."
)
@click.option("--offset", metavar="COLUMN", help="A known part of each row's score.")
@click.option(
    "--loss",
    type=click.Choice(["squared_error", "poisson", "gamma", "tweedie"]),
    help="Another way to set the kind.",
)
@click.option("--power", type=float, help="Of the Tweedie loss, between 1 and 2. Default: 1.5.")
@click.option("--smooth", is_flag=True, help="Give each effect a smooth part beside its steps.")
@click.option(
    "--interactions",
    callback=_count_or_auto,
    metavar="N|auto",
    help="How many pairs of features to find.",
)
@click.option("--pair", nargs=2, multiple=True, metavar="COLUMN COLUMN", help="A pair to fit.")
@click.option(
    "--max-jumps", callback=_count_or_auto, metavar="N|auto", help="Ask for a small model."
)
@click.option("--max-features", type=click.IntRange(0), help="In a small model.")
@click.option("--max-regions", type=click.IntRange(1), help="For each feature of a small model.")
@click.option(
    "--min-region-share", type=click.FloatRange(0, 1), help="Of the rows, in each region."
)
@click.option(
    "--cuts", multiple=True, metavar="COLUMN=A,B", help="A column's cut-points, unpenalised."
)
@click.option(
    "--special",
    multiple=True,
    metavar="[COLUMN=]A,B",
    help="Codes, such as -9, with effects of their own. With no column, in all those of numbers.",
)
@click.option("--increasing", multiple=True, metavar="COLUMN", help="Its effect may only rise.")
@click.option("--decreasing", multiple=True, metavar="COLUMN", help="Its effect may only fall.")
@click.option("--n-bins", type=click.IntRange(2), help="The most bins a feature. Default: 128.")
@click.option(
    "--selection", type=click.Choice(["best", "1se"]), help="1se prefers a simpler model."
)
@click.option(
    "--scoring", metavar="NAME", help="A scikit-learn scorer to tune by. Default: the model's loss."
)
@click.option("--folds", "--splits", "cv", type=click.IntRange(2), default=5, show_default=True)
@click.option("--threads", "n_jobs", type=click.IntRange(1), help="Default: 1.")
@card_flags
@label_rule
@file_conventions
@interruptible()
def fit(file: Path, **options: Any) -> None:
    """Fit a model to FILE by cross-validation, and save it with a page that explains it.

    With --points, also make a scorecard. Its scale is saved, for predict --points to use.

    With --event, fit a survival model. The target is then the time to that event, or to the end of
    the row's follow-up.

    With --budget, --recall or --top-k, fit a rule that gives each row a set of labels. The target
    is then a column that lists a row's labels, or a column of 0s and 1s for each label.
    """
    rule = {name: options.pop(name) for name in RULE_FLAGS}
    if len(options["target"]) > 1 or any(value is not None for value in rule.values()):
        return fit_labels(file, options, rule)

    from ..data.user_file import UserFile
    from .fitting import fit_file
    from .model_outputs import Outputs

    if options["event"]:
        refuse_flags({"exposure", "offset", "loss", "power"}, "a survival model (--event)")
    reading = pop_fields(options, UserFile)
    columns = {role: name for role in ("sample_weight", "offset") if (name := options.pop(role))}
    outputs = Outputs(**pop_fields(options, Outputs))
    card = CardFlags(**pop_fields(options, CardFlags))
    command = click.get_current_context().meta["typed"]
    fit_file(UserFile(str(file), **reading), columns, options, card, outputs, command)


@click.command()
@click.argument("model", type=FILE)
@click.argument("file", type=FILE)
@click.option(
    "--output",
    type=NEW_FILE,
    default="scored.csv",
    show_default=True,
    help="CSV, TSV, Excel or Parquet.",
)
@click.option("--contributions", is_flag=True, help="Add each term's effect on each row.")
@card_flags
@click.option(
    "--reasons",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Add the points, and the N terms that cost each row most of them.",
)
@click.option("--strict", is_flag=True, help="Refuse new levels, codes and missing values.")
@click.option("--exposure", metavar="COLUMN", help="Default: the column that was used in the fit.")
@click.option("--per-unit", is_flag=True, help="Predict for one unit of exposure.")
@click.option("--offset", metavar="COLUMN", help="Default: the column that was used in the fit.")
@click.option(
    "--at",
    multiple=True,
    callback=_times,
    metavar="TIME[,TIME]",
    help="For a survival model: add the chance of having had no event by this time.",
)
@click.option("--prefix", default="", help="For the names of the new columns.")
@file_conventions
@interruptible()
def predict(model: Path, file: Path, output: Path, **options: Any) -> None:
    """Write the rows of FILE again, with the predictions of the saved MODEL or label rule.

    Points are on the scale that was saved by fit --points, unless these options set another.
    """
    from ..data.tables.options import Options
    from ..multilabel.saving.rule_file import is_rule_file
    from .label_predicting import tag_file
    from .predicting import predict_file

    reading = Options(**pop_fields(options, Options))
    if is_rule_file(model):
        refuse_flags(set(options) - {"strict", "prefix"})
        tag_file(model, file, output, reading, strict=options["strict"], prefix=options["prefix"])
    else:
        card = CardFlags(**pop_fields(options, CardFlags))
        predict_file(model, file, output, reading, card, **options)


@click.command()
@click.argument("model", type=FILE)
@click.argument("file", type=FILE)
@click.option("--output", type=NEW_FILE, default="review.html", show_default=True, help="The page.")
@click.option("--target", "-t", metavar="COLUMN", help="Default: the fit's, if FILE has it.")
@click.option("--event", metavar="COLUMN", help="For a survival model. Default: the fit's.")
@click.option(
    "--at",
    type=float,
    metavar="TIME",
    help="For a survival model: the one time at which to check calibration. Default: the median.",
)
@click.option("--exposure", metavar="COLUMN", help="Default: the column that was used in the fit.")
@click.option("--offset", metavar="COLUMN", help="Default: the column that was used in the fit.")
@click.option("--weight", "sample_weight", metavar="COLUMN", help="Default: the fit's weights.")
@click.option("--unweighted", is_flag=True, help="Count every row once, whatever the fit did.")
@click.option(
    "--groups", metavar="COLUMN", help="Rows that are not independent. Default: the fit's."
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="Of the intervals.",
)
@file_conventions
@interruptible()
def review(model: Path, file: Path, output: Path, **options: Any) -> None:
    """Score the saved MODEL on the rows of FILE, and write a page. With no target, drift alone."""
    from ..data.new_rows import ROLES
    from ..data.tables.options import Options
    from ..multilabel.saving.rule_file import is_rule_file
    from .reviewing import review_file

    if is_rule_file(model):
        raise ValueError(f"{model} is a rule for several labels, and review takes one target.")
    reading = pop_fields(options, Options)
    named = {role: name for role in ROLES if (name := options.pop(role, None))}
    review_file(model, file, output, Options(**reading), named, **options)
