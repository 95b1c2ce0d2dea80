"""`fit --special`: the codes that the user declares, and a hint at those left undeclared."""

import re

import numpy as np
import pandas as pd

from ..core.shell import command_line
from ..core.wording import counted
from ..data.special_codes import find_special_codes, spelled
from ..data.user_file import find_column, name_list

# Beyond this many columns, a message counts the rest.
MAX_NAMED = 5


def declared_codes(texts: tuple[str, ...], X: pd.DataFrame) -> dict[str, list[float]]:
    """Each text is COLUMN=A,B, or A,B for every column of numbers. They add up."""
    numeric = [name for name in X if X[name].dtype.kind in "iuf"]
    declared: dict[str, set[float]] = {}
    for text in texts:
        name, _, listed = text.rpartition("=")
        names = [find_column(X, name, "as a feature, in --special")] if name else numeric
        if not names:
            raise ValueError("--special applies to columns of numbers, and no feature is one.")
        if not set(names) <= set(numeric):
            raise ValueError(
                f"--special applies to columns of numbers, and {names[0]!r} was read as "
                f"{'dates or times' if X[names[0]].dtype.kind in 'mM' else 'categories'}."
            )
        for each in names:
            declared.setdefault(each, set()).update(_codes(listed, text))
    return {name: sorted(declared[name]) for name in numeric if name in declared}


def _codes(listed: str, text: str) -> list[float]:
    words = [word.strip().replace("−", "-") for word in listed.split(",")]
    if odd := [word for word in words if re.fullmatch(r"0\d+", word)]:
        raise ValueError(
            f"In --special {text}, {odd[0]} looks like part of a number. Commas separate the codes."
        )
    try:
        codes = [float(word) for word in words]
    except ValueError:
        codes = [np.nan]
    if not np.isfinite(codes).all():
        raise ValueError(
            f"--special takes numbers, such as age=-7,-8, or -7,-8 for every column, not {text!r}. "
            "Missing values already have an effect of their own."
        )
    return codes


def code_notes(declared: dict[str, list[float]], X: pd.DataFrame) -> list[str]:
    """Where each declared code was found. The estimator warns of one that no row has."""
    notes = []
    for code in sorted({code for codes in declared.values() for code in codes}):
        counts = {name: (X[name] == code).sum() for name in declared if code in declared[name]}
        if names := [name for name in counts if counts[name]]:
            cells = counted(sum(counts.values()), "cell")
            notes.append(f"the code {spelled(code)} is in {cells} of {name_list(names, MAX_NAMED)}")
    return notes


def code_hints(declared: dict[str, list[float]], X: pd.DataFrame) -> list[str]:
    left = {
        name: [code for code in codes if code not in declared.get(name, [])]
        for name, codes in find_special_codes(X).items()
    }
    if not (left := {name: codes for name, codes in left.items() if codes}):
        return []
    codes = sorted({code for own in left.values() for code in own})
    # One flag serves every column, unless a code is an ordinary value in one of them.
    found = {name: {*left.get(name, []), *declared.get(name, [])} for name in X}
    is_shared = len(left) > 1 and not any(
        X[name].isin(set(codes) - found[name]).any() for name in X.select_dtypes("number")
    )
    values = [_listed(codes)] if is_shared else [f"{k}={_listed(own)}" for k, own in left.items()]
    flags = command_line([word for value in values for word in ("--special", value)])
    what, remedy = "special codes", "effects of their own"
    if len(codes) == 1:
        what, remedy = "a special code", "an effect of its own"
    return [
        f"{_listed(codes, ', ')} in {name_list(left, MAX_NAMED)} may be {what}, such as "
        f'"no record". For {remedy}, add: {flags}'
    ]


def _listed(codes: list[float], separator: str = ",") -> str:
    return separator.join(map(spelled, codes))
