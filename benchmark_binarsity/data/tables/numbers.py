"""Numbers as people write them. Cells are stripped text, indexed by line."""

import pandas as pd

from .options import refuse

_CURRENCY = r"(?:\b[A-Z]{1,2})?\$|[¢£¥₠-₿]|\b(?:USD|EUR|GBP|CHF)\b"
_WHOLE = r"(?:\d+|[1-9]\d?\d?(?:{0}\d\d\d?)*{0}\d\d\d)"
_NUMBER = r"(?i)[-+]?(?:(?:" + _WHOLE + r"(?:{1}\d*)?|{1}\d+)(?:e[-+]?\d+)?|inf)"
# Python's \d would take the digits of any script, which Arrow cannot convert.
_NUMBER = _NUMBER.replace(r"\d", "[0-9]")
_PATTERNS = {".": _NUMBER.format(",", r"\."), ",": _NUMBER.format(r"\.", ",")}


def are_codes(cells: pd.Series) -> bool:
    """Postcodes and diagnoses keep their zeros. Fractions padded to one width are numbers."""
    has_fractions = cells.str.fullmatch(r"0\d+\.\d+").any() and cells.str.len().nunique() > 1
    return bool(has_fractions or cells.str.fullmatch(r"0\d{3,}").any())


def as_numbers(bare: pd.Series, mark: str) -> pd.Series:
    """Floats, unless they would round long whole numbers."""
    digits = bare.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
    numbers = digits.str.removeprefix("+").astype("float64[pyarrow]").astype(float)
    long = digits[numbers.abs() >= 2**53]
    if not digits.str.fullmatch(r"[-+]?\d+").all() or all(float(c) == int(c) for c in long):
        return numbers
    return digits.map(int).astype("Int64") if numbers.abs().max() < 2**63 else digits


def bare_numbers(values: pd.Series) -> pd.Series:
    """Without units, currency, percent signs or grouping spaces, and with a plain minus."""
    if not values.str.contains(r"[^-\d.,e]|\d-$").any():
        return values
    has_units = values.str.fullmatch(r"[-+]?[\d.,]*\d [A-Za-z°µ/²³]+\.?").all()
    if has_units and values.str.replace(r"^\S+", "", regex=True).nunique() == 1:
        return values.str.replace(r" .*", "", regex=True)
    bare = values.str.replace(f"{_CURRENCY}|%", "", regex=True).str.replace("−", "-").str.strip()
    bare = bare.str.replace("[ '’\u00a0\u202f](\\d\\d\\d)", r"\1", regex=True).str.removeprefix("'")
    return bare.str.replace(r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)


def decimal_marks(bare: pd.Series, values: pd.Series) -> list[str]:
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
    problem = "is not a number like the rest of its column. Correct it, or list it as categorical."
    raise refuse(values, ~max(fits.values(), key=lambda fit: fit.sum()), problem)
