"""Telling the numbers that someone typed from those that a spreadsheet only rounded."""

from decimal import Decimal

import numpy as np

# Numbers that agree this closely are the same. That allows for single precision, and for the nine
# decimals or ten digits with which a spreadsheet writes a cell that has no format.
SAME = 2e-7


def are_same(given: np.ndarray, own: np.ndarray) -> np.ndarray:
    largest = np.abs(own[np.isfinite(own)]).max(initial=0)
    return np.isclose(given, own, rtol=SAME, atol=SAME * min(largest, 0.01))


def last_place(number: float) -> float:
    """The unit of its last decimal, or 1 for a whole number."""
    exponent = Decimal(f"{number:.15g}").as_tuple().exponent
    return 10.0 ** min(exponent, 0) if isinstance(exponent, int) else 0.0


def are_roundings(
    given: np.ndarray, own: np.ndarray, places: np.ndarray | float | None = None
) -> np.ndarray:
    """Whether each is the model's own number, rounded at `places` or else at its last decimal."""
    places = np.array([last_place(each) for each in given]) if places is None else places
    with np.errstate(invalid="ignore"):  # bounds can be infinite
        return are_same(given, own) | (np.abs(given - own) <= places * (0.5 + SAME))


def finest_place(given: np.ndarray, own: np.ndarray) -> float:
    """The last decimal that a column keeps, by its cells that may be the model's own numbers."""
    kept = given[are_roundings(given, own) & np.isfinite(given)]
    return min(map(last_place, kept), default=1.0)


def rounded_with_column(given: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The cells that differ from the model's own by a rounding that their whole column shares.

    Among cells with all their digits, 1.2 in place of 1.2345 was typed. It was too among cells with
    two decimals. A column may keep a number of decimals or a number of significant digits.
    """
    is_witness = are_roundings(given, own) & np.isfinite(given) & (given != 0)
    if not is_witness.any():
        return np.zeros(len(given), bool)
    places = np.array([last_place(each) for each in given[is_witness]])
    with np.errstate(divide="ignore", invalid="ignore"):
        leading = 10.0 ** np.floor(np.log10(np.abs(own)))
        relative = (places / leading[is_witness]).min()
        by_digits = are_roundings(given, own, leading * relative)
    by_decimals = are_roundings(given, own, places.min())
    # A few short numbers that were typed can look like a column of few significant digits.
    is_by_digits = (by_digits & ~by_decimals).sum() > 1
    return (by_digits if is_by_digits else by_decimals) & ~are_same(given, own)
