"""A model as the source of one Python module that needs only the standard library."""

from importlib.resources import files

import numpy as np

from .baseline import Baseline
from .model import FittedModel
from .python_functions import public_functions
from .python_tables import block, column_tables, literal, mapping, output_tables

_DOCSTRING = '''"""A model exported by benchmark_binarsity. It needs only the standard library.

`score(row)` takes a dict with a value for each of COLUMNS, in which None or NaN is missing. The
score is the intercept in TABLES, plus one effect from each term. A value takes the first line of
the term that it fits:

    ('=', x, effect)          It is exactly x.
    ('<=', x, effect)         It is at most x.
    ('>', x, effect)          It is above x.
    ('any', effect)           It is not missing.
    ('in', levels, effect)    It is one of these levels.
    ('missing', effect)       It is missing.
    ('unseen', effect)        It is a level that training did not have.

In a pair, each line ends in a list of effects, one for each region `across` the column `by`.
Durations are in seconds, and dates in seconds since 1970 began in UTC.
"""'''
_END_OF_IMPORTS = "\n# The code from here on"


def module_source(model: FittedModel) -> str:
    runtime = files(__package__).joinpath("python_runtime.py").read_text(encoding="utf-8")
    imports, heading, code = runtime.split('"""', 2)[2].partition(_END_OF_IMPORTS)
    outputs = "TABLES" if len(model.outputs) == 1 else "*(TABLES[label] for label in CLASSES)"
    head = [_DOCSTRING, imports.strip(), *_tables(model)]
    if model.baseline is not None:
        head += _baseline(model.baseline)
    parts = ["\n\n".join(head), *public_functions(model), heading + code]
    parts.append(f"_SCORER = _Scorer(COLUMNS, {outputs})")
    return "\n\n\n".join(part.strip() for part in parts) + "\n"


def _tables(model: FittedModel) -> list[str]:
    formats = (model.source or {}).get("formats", {})
    statements = [f"COLUMNS = {column_tables(model.binning, model.outputs, formats)}"]
    tables = [output_tables(model.binning, output) for output in model.outputs]
    if model.classes is not None:
        classes = [
            label if isinstance(label, str | int | float | np.number | np.bool_) else str(label)
            for label in model.classes.tolist()
        ]
        statements.insert(0, f"CLASSES = {literal(classes)}")
        if len(tables) > 1:
            tables = [mapping(dict(zip(classes, tables, strict=True)))]
    return [*statements, f"TABLES = {tables[0]}"]


def _baseline(baseline: Baseline) -> list[str]:
    steps = zip(baseline.times.astype(float), baseline.cumulative_hazard, strict=True)
    lines = [f"({literal(time)}, {literal(hazard)})," for time, hazard in steps]
    return [
        f"# The longest time in training.\nFOLLOW_UP = {literal(baseline.follow_up)}",
        "# Each time of an event, and the cumulative hazard just after it, for a score of 0.\n"
        f"BASELINE = {block('[', lines, ']')}",
    ]
