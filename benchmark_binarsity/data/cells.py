"""Columns of text as the numbers, dates, flags or levels that they spell."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

_MISSING = ["", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n"]
# These can be real levels, but never real numbers or dates.
_NOT_A_VALUE = r"(?i)none|nil|missing|n\.a\.|[-–—.]+|#[a-z/0]+[!?]"
_UNITS = r"[$€£¥%]|\b(?:USD|EUR|GBP|CHF)\b"
_WHOLE = r"(?:\d+|[1-9]\d?\d?(?:{0}\d\d\d?)*{0}\d\d\d)"
_NUMBER = r"(?i)[-+]?(?:(?:" + _WHOLE + r"(?:{1}\d*)?|{1}\d+)(?:e[-+]?\d+)?|inf)"
_PATTERNS = {".": _NUMBER.format(",", r"\."), ",": _NUMBER.format(r"\.", ",")}
_TIME = r"(?:(?:T|,? +)\d\d?:\d\d.*)?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(?:\d{4}|\d\d)"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_NAMED = rf"(?:\w+,? )?(?:{_DAY}[- ]?{_MONTH}|{_MONTH} {_DAY}),?[- ]?\d{{2,4}}"
_DATE = rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}){_TIME}"


@dataclass(frozen=True)
class Conventions:
    decimal: str | None
    day_first: bool | None
    categorical: Collection[str]


def parse_columns(
    table: pd.DataFrame, conventions: Conventions, point_is_usual: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Parse stripped text, indexed by line number. Returns notes on what was decided."""
    notes: list[str] = []
    parsed: dict[str, pd.Series] = {}
    numeric: dict[str, tuple[pd.Series, list[str]]] = {}
    verbatim = {name.casefold() for name in conventions.categorical}
    for name, text in table.items():
        text = text[~text.str.lower().isin(_MISSING)]
        values = text[~text.str.fullmatch(_NOT_A_VALUE)]
        is_code = values.str.fullmatch(r"0\d{3,}").any()  # postcodes keep their zeros
        if str(name).casefold() in verbatim or is_code:
            parsed[name] = text
        elif values.str.fullmatch(_DATE).mean() > 0.5:
            parsed[name] = _dates(values, conventions.day_first)
        elif marks := _decimal_marks(bare := _bare_numbers(values), values):
            numeric[name] = bare, marks
        elif text.str.lower().isin(["true", "false"]).all():
            parsed[name] = (text.str.lower() == "true").astype("boolean")
        else:
            parsed[name] = _levels(text, notes)
    evident = {marks[0] for _, marks in numeric.values() if len(marks) == 1}
    decimal = conventions.decimal or (evident.pop() if len(evident) == 1 else None)
    if decimal == ",":
        notes.append("the decimal mark is a comma")
    for name, (bare, marks) in numeric.items():
        mark = marks[0] if len(marks) == 1 else decimal or _only_reading(bare, point_is_usual)
        digits = bare.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
        parsed[name] = digits.str.removeprefix("+").astype("float64[pyarrow]").astype(float)
    columns = {name: parsed[name].reindex(table.index) for name in table}
    return pd.DataFrame(columns, index=table.index), notes


def _refuse(values: pd.Series, is_bad: pd.Series, problem: str) -> ValueError:
    line = is_bad.idxmax()
    return ValueError(f"line {line}, column {values.name!r}: {values[line]!r} {problem}")


def _bare_numbers(values: pd.Series) -> pd.Series:
    """Without currency and percent signs or grouping spaces, and with a plain leading minus."""
    if not values.str.contains(r"[^-\d.,e]|\d-$").any():
        return values
    bare = values.str.replace(_UNITS, "", regex=True).str.replace("−", "-").str.strip()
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
        raise _refuse(values, ~is_percent, "has no % sign, unlike other values of its column.")
    if marks or (fits["."] | fits[","]).mean() < 0.5:
        return marks
    best = max(fits.values(), key=lambda fit: fit.sum())
    raise _refuse(
        values,
        ~best,
        "is not a number like the rest of its column. Correct it, or list it as categorical.",
    )


def _only_reading(bare: pd.Series, point_is_usual: bool) -> str:
    is_open = bare.str.contains("," if point_is_usual else "[.,]")
    if is_open.any():
        raise _refuse(bare, is_open, "may be a fraction or thousands. Set the decimal option.")
    return "."


def _dates(values: pd.Series, day_first: bool | None) -> pd.Series:
    distinct = values.drop_duplicates()
    fields = distinct.str.extract(f"^{_YEAR_LAST}").dropna().astype(int)
    first, second = fields[0], fields[1]
    if day_first is None:
        day_first = bool((first > 12).any())
        if not day_first and (second <= 12).all() and (first != second).any():
            problem = "may start with the day or the month. Set the day-first option."
            raise _refuse(values, first != second, problem)
    if (is_wrong := (second if day_first else first) > 12).any():
        raise _refuse(values, is_wrong, "has its day and month in another order than expected.")
    year_last = distinct.index.isin(fields.index)
    with warnings.catch_warnings(action="ignore"):
        parts = [
            pd.to_datetime(part, format="mixed", dayfirst=order, utc=True, errors="coerce")
            for part, order in [(distinct[year_last], day_first), (distinct[~year_last], False)]
        ]
    dates = pd.concat([part.dt.as_unit("us") for part in parts])[distinct.index].dt.tz_localize(
        None
    )
    if (is_bad := dates.isna() | ~distinct.str.fullmatch(_DATE)).any():
        problem = (
            "is not a date like the rest of its column. Correct it, or list it as categorical."
        )
        raise _refuse(values, is_bad, problem)
    return values.map(pd.Series(dates.to_numpy(), distinct.to_numpy()))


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
