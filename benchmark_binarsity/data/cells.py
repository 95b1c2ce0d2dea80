"""Columns of text as the numbers, dates, flags or levels that they spell."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from .dates import are_dates, parse_dates, refuse

_MISSING = ["", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n"]
# These can be real levels, but never real numbers or dates.
_NOT_A_VALUE = r"(?i)none|nil|missing|n\.a\.|[-–—.]+|#[a-z/0]+[!?]"
_CURRENCY = r"(?:\b[A-Z]{1,2})?\$|[¢£¥₠-₿]|\b(?:USD|EUR|GBP|CHF)\b"
_WITH_UNIT = r"[-+]?[\d.,]*\d [A-Za-z°µ/²³]+\.?"
_WHOLE = r"(?:\d+|[1-9]\d?\d?(?:{0}\d\d\d?)*{0}\d\d\d)"
_NUMBER = r"(?i)[-+]?(?:(?:" + _WHOLE + r"(?:{1}\d*)?|{1}\d+)(?:e[-+]?\d+)?|inf)"
_PATTERNS = {".": _NUMBER.format(",", r"\."), ",": _NUMBER.format(r"\.", ",")}
_COMMA = "the decimal mark is a comma"


@dataclass(frozen=True)
class Conventions:
    decimal: str | None
    day_first: bool | None
    categorical: Collection[str]
    header: int | None


def parse_columns(
    table: pd.DataFrame, conventions: Conventions, point_is_usual: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Parse stripped text, indexed by line number. Returns notes on what was decided."""
    notes: list[str] = []
    parsed: dict[str, pd.Series] = {}
    numeric: dict[str, tuple[pd.Series, list[str]]] = {}
    verbatim = {name.casefold() for name in conventions.categorical}
    for name, text in table.items():
        if str(name).casefold() in verbatim:
            parsed[name] = text[text != ""]
            continue
        text = _present(text)
        values = text[~text.str.fullmatch(_NOT_A_VALUE)]
        if values.str.fullmatch(r"0\d{3,}").any():  # postcodes keep their zeros
            parsed[name] = text
        elif are_dates(values):
            parsed[name] = parse_dates(values, conventions.day_first, notes)
        elif marks := _decimal_marks(bare := _bare_numbers(values), values):
            numeric[name] = bare, marks
        elif text.str.lower().isin(["true", "false"]).all():
            parsed[name] = (text.str.lower() == "true").astype("boolean")
        else:
            parsed[name] = _levels(text, notes)
    evident = {marks[0] for _, marks in numeric.values() if len(marks) == 1}
    decimal = conventions.decimal or (evident.pop() if len(evident) == 1 else None)
    for name, (bare, marks) in numeric.items():
        mark = marks[0] if len(marks) == 1 else decimal or _only_reading(bare, point_is_usual)
        if mark == "," and bare.str.contains("[.,]").any() and _COMMA not in notes:
            notes.append(_COMMA)
        digits = bare.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
        parsed[name] = digits.str.removeprefix("+").astype("float64[pyarrow]").astype(float)
    columns = {name: parsed[name].reindex(table.index) for name in table}
    return pd.DataFrame(columns, index=table.index), notes


def _present(text: pd.Series) -> pd.Series:
    is_present = ~text.str.lower().isin(_MISSING)
    is_na = text == "NA"
    # Among codes of two capitals, it is North America or Namibia.
    if is_na.any() and text[is_present].str.fullmatch("[A-Z]{2}").mean() == 1:
        is_present |= is_na
    return text[is_present]


def _bare_numbers(values: pd.Series) -> pd.Series:
    """Without units, currency, percent signs or grouping spaces, and with a plain minus."""
    if not values.str.contains(r"[^-\d.,e]|\d-$").any():
        return values
    if (
        values.str.fullmatch(_WITH_UNIT).all()
        and values.str.replace(r"^\S+", "", regex=True).nunique() == 1
    ):
        return values.str.replace(r" .*", "", regex=True)
    bare = values.str.replace(f"{_CURRENCY}|%", "", regex=True).str.replace("−", "-").str.strip()
    bare = bare.str.replace("[ '’\u00a0\u202f](\\d\\d\\d)", r"\1", regex=True).str.removeprefix("'")
    return bare.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(
        r"^([\d.,]+)-$", r"-\1", regex=True
    )


def _decimal_marks(bare: pd.Series, values: pd.Series) -> list[str]:
    """The decimal marks under which the whole column is numbers; none if it is mostly text."""
    fits = {mark: bare.str.fullmatch(pattern) for mark, pattern in _PATTERNS.items()}
    marks = [mark for mark, fit in fits.items() if fit.all()]
    is_percent = values.str.endswith("%")
    if marks and is_percent.any() and not (is_percent | (bare == "0")).all():
        raise refuse(values, ~is_percent, "has no % sign, unlike other values of its column.")
    if marks and bare is not values:
        signs = values.str.extract(f"({_CURRENCY})")[0].dropna()
        if signs.nunique() > 1:
            raise refuse(values, signs != signs.iloc[0], "is in another currency than those above.")
    if marks or (fits["."] | fits[","]).mean() < 0.5:
        return marks
    best = max(fits.values(), key=lambda fit: fit.sum())
    raise refuse(
        values,
        ~best,
        "is not a number like the rest of its column. Correct it, or list it as categorical.",
    )


def _only_reading(bare: pd.Series, point_is_usual: bool) -> str:
    is_open = bare.str.contains("," if point_is_usual else "[.,]")
    if is_open.any():
        raise refuse(bare, is_open, "may be a fraction or thousands. Set the decimal option.")
    return "."


def _levels(text: pd.Series, notes: list[str]) -> pd.Series:
    """Spellings that differ only in case, spacing or a final period become the most common."""
    spellings = text.value_counts().index.to_series()
    keys = (
        spellings.str.normalize("NFKC")
        .str.casefold()
        .str.removesuffix(".")
        .str.split()
        .str.join(" ")
    )
    if keys.is_unique:
        return text
    usual = spellings.groupby(keys).transform("first")
    example = (usual != spellings).idxmax()
    notes.append(f"in {text.name!r}, spellings such as {example!r} count as {usual[example]!r}")
    return text.map(usual)
